"""The views that score a set's rows by its current model, in plain SQL."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from fdt.errors import FdtError
from fdt.model.model import LEAF, Model
from fdt.sqlgen import limits
from fdt.sqlgen.decisions import FEW_CLASSES, Outcome, decide_by_blends
from fdt.sqlgen.inputs import Inputs, used_features
from fdt.sqlgen.names import Names
from fdt.sqlgen.text import ZERO, Steps, added, call, case, lines, tall_case
from fdt.store import scoring_walk
from fdt.store.loads import SIDES, Tables
from fdt.store.model_tables import MOST_WRITTEN_RULES
from fdt.store.scoring_walk import Splits, Walk

# A server parses a view anew for every query, and training waits while it is created.
MOST_BYTES = 2_000_000
MOST_ADDENDS = 20_000
MOST_LEVELS = 120

_ROW = ("source", "id", "actual")
# The columns of the model's tables and of the steps, from which an input's name must differ.
_TAKEN = (
    *_ROW,
    *scoring_walk.COLUMNS,
    *"version parent split_score gap_share rest_share a b c d term tree root".split(),  # noqa: SIM905
    *("category", "membership", "attribute", "text", "class_index", "score", "n"),
    *("rule_class", "support", "prediction", "agrees", "backing"),
)


def scoring_views(tables: Tables, model: Model | None, version: int | None) -> dict[str, str]:
    """Each view's name and SELECT. They are staged together, so none may name another.

    `model` is None before the first training, and when `version` cannot score this load's columns.
    A view that cannot answer has the one row (version, unavailable), which gives the reason.
    """

    def select(write: Callable[["_Query"], str]) -> str:
        try:
            if version is None:
                raise FdtError("No model is current. Train one with `fdt train`.")
            if model is None:
                raise FdtError(f"Version {version} cannot score this set's columns. Train again.")
            statement = write(_Query(tables, model, version))
            limits.at_most(len(statement.encode()), MOST_BYTES, "bytes", "a view")
        except FdtError as refusal:
            reason = tables.session.dialect.text(str(refusal))
            return f"SELECT {version or 'NULL + 0'} AS version, {reason} AS unavailable"
        return statement

    views = (_Query.scores, _Query.firings, _Query.memberships, _Query.confusion)
    return {view.__name__: select(view) for view in views}


def walking_select(
    tables: Tables, model: Model, version: int, table: str, key: str, columns: Mapping[str, str]
) -> str:
    """What `scores` has, for other rows: those of `table`, with their unique `key` as `id`.

    `columns` gives the table's name for each column that the model reads.
    """
    return _Query(tables, model, version).scores_of(table, key, columns)


class _Query:
    """One view in the making."""

    def __init__(self, tables: Tables, model: Model, version: int) -> None:
        self._dialect = dialect = tables.session.dialect
        limits.refuse_too_wide(model, len(used_features(model)))
        limits.at_most(len(model.planes.node), MOST_ADDENDS, "oblique addends", "a view")
        limits.at_most(int(model.depths.max()), MOST_LEVELS, "levels", "a view")
        longest_sum = int(np.diff(model.plane_bounds).max())
        limits.at_most(longest_sum, dialect.deepest_expression, "nested operators", dialect.title)
        self._tables, self._model, self._version = tables, model, f"{version} AS version"
        self._steps, self._names = Steps(dialect, ""), Names(dialect, _TAKEN)
        inputs = Inputs(model, self._steps, self._names, as_codes=True)
        self._walk = Walk(tables.session, model, version, inputs)

    def scores(self) -> str:
        """Each row's decision."""
        self._read(SIDES)
        columns = self._decide().columns(self._model, self._dialect)
        return self._steps.result(["id", *columns, self._version, "source", "actual"])

    def scores_of(self, table: str, key: str, columns: Mapping[str, str]) -> str:
        self._steps.source = f"{table} AS fdt_rows"
        self._walk.read_inputs(self._steps, self._sources(columns), [(key, "id")])
        outcome = self._decide().columns(self._model, self._dialect)
        return self._steps.result(["id", *outcome, self._version])

    def confusion(self) -> str:
        """How many test rows of each class got each decision."""
        self._read(["test"])
        predicted = self._dialect.text_sql.format(self._decide().prediction)
        self._steps.add(
            "decisions", "Each row's decision.", [f"{predicted} AS predicted"], once=True
        )
        columns = ["actual", "predicted", "COUNT(*) AS n", self._version]
        return self._steps.result(columns, "GROUP BY actual, predicted")

    def memberships(self) -> str:
        """Each row's degree in each of `terms`, whether or not the row gets to that branch."""
        model, walk = self._model, self._walk
        limits.at_most(model.n_rules, MOST_WRITTEN_RULES, "rules", "the table of terms")
        self._read(SIDES)
        splits = Splits(walk, np.flatnonzero(model.nodes.feature != LEAF), "p", "n", "m")
        degree = tall_case([(splits.enters(), splits.degree())], ZERO)
        joins = [walk.join("JOIN", "nodes", "p", f"p.feature <> {LEAF}"), *splits.joins("JOIN")]
        joins.append(walk.join("JOIN", "terms", "t", "t.node = n.node"))
        columns = ["id", "t.node", "t.attribute", "t.term", "t.text", f"{degree} AS membership"]
        return self._steps.result([*columns, self._version, "source"], lines(*joins))

    def firings(self) -> str:
        """Each rule that fires for a row. The one that `decides` is that of `predictions.rule`."""
        model, steps, classes = self._model, self._steps, range(len(self._model.classes))
        self._read(SIDES)
        self._walk.add_steps(steps)
        row = f"OVER (PARTITION BY {', '.join(_ROW)}"
        scores, counts, blends = (self._per_class(word) for word in ("leaf", "rows", "score"))
        self._add_leaves(
            "leaves",
            "The scores and training rows of each rule that fires.",
            [*_sums("l.score", scores), *_sums("l.n", counts)],
            grouped=[f"{steps.source}.rule", "strength", "share"],
        )

        weights = np.ones(len(classes)) if model.class_weights is None else model.class_weights
        weighted = [
            f"{self._dialect.number(w)} * {n}" for w, n in zip(weights, counts, strict=True)
        ]
        rule_class = tall_case([(f"{added(counts)} > 0", _argmax(weighted))], _argmax(scores))
        steps.carried += ["rule", "strength", "share", *counts]
        totals = [f"SUM(share * {s}) {row}) AS {b}" for s, b in zip(scores, blends, strict=True)]
        steps.add(
            "scores", "The row's scores.", [f"{rule_class} AS rule_class", *totals], once=False
        )
        steps.carried.append("rule_class")
        outcome = decide_by_blends(model, steps, self._names, blends)

        steps.carried = [*_ROW, "rule", "strength", "share", "rule_class"]
        columns = [
            f"{self._dialect.text_sql.format(outcome.prediction)} AS prediction",
            f"rule_class = {outcome.of_chosen(list(map(str, classes)))} AS agrees",
            f"share * {outcome.of_chosen(counts)} / (1 + {added(counts)}) AS backing",
        ]
        steps.add("backing", "How far each rule speaks for the decision.", columns, once=True)
        place = f"ROW_NUMBER() {row} ORDER BY share > 0 DESC, agrees DESC, backing DESC, rule)"
        columns = ["id", "rule", "strength", f"{place} = 1 AS decides", "prediction"]
        return steps.result([*columns, self._version, "source"])

    def _read(self, sides: Sequence[str]) -> None:
        tables, dialect = self._tables, self._dialect
        sources = self._sources(tables.load.stored)
        columns = [f"{tables.key} AS fdt_id", f"{tables.label} AS fdt_actual"]
        listed = ", ".join([*columns, *dict.fromkeys(sources.values())])
        selects = [
            f"SELECT {dialect.text_sql.format(dialect.text(side))} AS fdt_source, {listed} "
            f"FROM {tables.name(side)}"
            for side in sides
        ]
        self._steps.source = f"({' UNION ALL '.join(selects)}) AS fdt_rows"
        self._walk.read_inputs(self._steps, sources, [(f"fdt_{name}", name) for name in _ROW])

    def _sources(self, columns: Mapping[str, str]) -> dict[int, str]:
        features, quoted = self._model.features, self._dialect.identifier
        return {i: quoted(columns[features[i].column]) for i in used_features(self._model)}

    def _decide(self) -> Outcome:
        self._walk.add_steps(self._steps)
        blends = self._per_class("score")
        comment = "For each class, the sum over the rules of share x score."
        if len(blends) <= FEW_CLASSES:
            self._add_leaves("scores", comment, _sums("share * l.score", blends))
        else:
            # Each column looks at every row that it sums, so with many the rows are made few first.
            self._add_leaves("sums", comment, ["SUM(share * l.score) AS score"], ["l.class_index"])
            self._steps.source += " AS l"
            by_row = f"GROUP BY {', '.join(self._steps.carried)}"
            columns = _sums("l.score", blends)
            self._steps.add("scores", "A column per class.", columns, once=False, clauses=by_row)
        return decide_by_blends(self._model, self._steps, self._names, blends)

    def _add_leaves(
        self, name: str, comment: str, sums: Sequence[str], grouped: Sequence[str] = ()
    ) -> None:
        # A leaf has no row for a class that it neither scores nor counts.
        join = self._walk.join("LEFT JOIN", "leaves", "l", f"l.rule = {self._steps.source}.rule")
        clauses = lines(join, f"GROUP BY {', '.join([*self._steps.carried, *grouped])}")
        self._steps.add(name, comment, [*grouped, *sums], once=False, clauses=clauses)

    def _per_class(self, word: str) -> list[str]:
        return [self._names.quoted(f"{word} {label}") for label in self._model.classes]


def _sums(amount: str, names: Sequence[str]) -> list[str]:
    return [
        f"SUM({case([(f'l.class_index = {index}', amount)], ZERO)}) AS {name}"
        for index, name in enumerate(names)
    ]


def _argmax(values: Sequence[str]) -> str:
    arms = " ".join(f"WHEN {value} THEN {index}" for index, value in enumerate(values))
    return f"CASE {call('GREATEST', values)} {arms} END"
