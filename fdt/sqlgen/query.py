"""A model as one self-contained SELECT, with the answers that Python gives."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from fdt.data.features import Part
from fdt.model.model import LEAF, PLANE, Model
from fdt.sqlgen import arrays, limits
from fdt.sqlgen.branches import branches_of
from fdt.sqlgen.decisions import Outcome, by_rule, decide_by_blends, decide_by_rule
from fdt.sqlgen.dialects import Dialect
from fdt.sqlgen.inputs import Inputs, used_features
from fdt.sqlgen.names import Names, probability_columns
from fdt.sqlgen.text import ONE, ZERO, Steps, added
from fdt.sqlgen.trees import Trees, is_crisp

__all__ = ["create_view_sql", "probability_columns", "select_sql"]

# What rounding may leave between one and a sum that is meant to be one.
_ROUNDING = 2e-15


def select_sql(
    model: Model,
    dialect: Dialect,
    table: str,
    *,
    version: int,
    key: str | None = None,
    columns: Mapping[str, str] | None = None,
    not_null: Collection[str] = (),
    carry: Sequence[tuple[str, str]] = (),
) -> str:
    """Score the rows of `table`, which is a quoted name or a query in brackets.

    The result has `id` (from the table's column `key`), `prediction`, `confidence`, the
    `probability_columns`, `version`, and each (expression, name) in `carry`.
    `columns` gives the table's name for a feature's column where it differs.
    `not_null` names the table's columns that hold no NULL.
    """
    used = used_features(model)
    sources = {index: model.features[index].column for index in used}
    sources = {index: (columns or {}).get(name, name) for index, name in sources.items()}
    complete = {
        index
        for index in used
        if sources[index] in not_null
        and model.features[index].part is Part.NUMBER
        and not dialect.has_nan
    }
    limits.refuse_too_large(model, dialect, len(used) + len(carry), _is_one_case(model, complete))

    keyed = [] if key is None else [(dialect.identifier(key), "id")]
    names = Names(dialect)
    passed = [(sql, names.quoted(name)) for sql, name in [*keyed, *carry]]
    steps = Steps(dialect, f"{table} AS fdt_rows")
    inputs = Inputs(model, steps, names)
    inputs.add_steps({index: dialect.identifier(name) for index, name in sources.items()}, passed)
    outcome = _score(model, steps, names, inputs, complete)

    handed_on = [
        inner if inner == dialect.identifier(name) else f"{inner} AS {dialect.identifier(name)}"
        for inner, (_, name) in zip(steps.carried, [*keyed, *carry], strict=True)
    ]
    results = [*outcome.columns(model, dialect), f"{version} AS version"]
    statement = _heading(model, dialect, version) + steps.result(
        [*handed_on[: len(keyed)], *results, *handed_on[len(keyed) :]]
    )
    limits.at_most(len(statement.encode()), limits.MOST_BYTES, "bytes", "one statement")
    return statement


def create_view_sql(select: str, dialect: Dialect, view: str) -> str:
    """The statement that deploys a SELECT under the quoted name `view`."""
    return f"{dialect.create_view_sql.format(view)}\n{select}"


def _score(
    model: Model, steps: Steps, names: Names, inputs: Inputs, complete: Collection[int]
) -> Outcome:
    dialect, splits = steps.dialect, {}
    for node in np.flatnonzero(model.nodes.feature != LEAF).tolist():
        nullable = model.nodes.feature[node] != PLANE and model.nodes.feature[node] not in complete
        splits[node] = branches_of(model, node, inputs.of_split(node), dialect, nullable)
    trees = Trees(model, splits, dialect)

    if _is_one_case(model, complete):
        rule = names.quoted("rule")
        comment = "The tree: the number of the one rule that the row meets."
        steps.add("rules", comment, [f"{trees.deciding_rule()} AS {rule}"], once=True)
        return decide_by_rule(model, rule, dialect)
    blends = [names.quoted(f"score {label}") for label in model.classes]
    if dialect.walks_arrays and not all(map(is_crisp, splits.values())):
        arrays.add_scores(model, steps, names, splits, blends)
        return decide_by_blends(model, steps, names, blends)
    if model.inference == "strongest":
        _add_strongest(model, steps, names, trees, inputs.columns, blends)
        return decide_by_blends(model, steps, names, blends)
    sum_to_one = model.link == "normalise" and _conserves_weight(model)
    _add_weighted(model, steps, trees, blends, sum_to_one)
    return decide_by_blends(model, steps, names, blends, sum_to_one)


def _add_weighted(
    model: Model, steps: Steps, trees: Trees, blends: Sequence[str], sum_to_one: bool
) -> None:
    """Each class walks the trees anew, so one that follows from the others is spared the walk."""
    scores = model.scores * model.tree_weights[model.tree_of[model.leaves], None]
    if model.link == "softmax":
        scores = scores - scores[:, :1]
    elif sum_to_one:
        scores = scores[:, 1:] / model.tree_weights.sum()
    walked = blends[1:] if sum_to_one else blends
    columns = [
        f"{steps.dialect.double(trees.blend(column))} AS {name}"
        for column, name in zip(scores.T, walked, strict=True)
    ]
    comment = "For each class, the sum over the rules of strength x score."
    if model.link == "softmax":
        comment += " Scores are relative to the first class."
    steps.add("scores", comment, columns, once=True)
    if sum_to_one:
        rest = f"GREATEST({ONE} - ({added(walked)}), {ZERO}) AS {blends[0]}"
        comment = "The first class has what the others leave."
        steps.add("shares", comment, [rest, *walked], once=False)


def _add_strongest(
    model: Model,
    steps: Steps,
    names: Names,
    trees: Trees,
    inputs: Sequence[str],
    blends: Sequence[str],
) -> None:
    dialect = steps.dialect
    strength, rule = names.quoted("strength"), names.quoted("rule")
    greatest = f"{dialect.double(trees.greatest_strength())} AS {strength}"
    steps.add("strengths", "How strongly the strongest rule fires.", [*inputs, greatest], once=True)
    first = f"{trees.deciding_rule(strength)} AS {rule}"
    steps.add("rules", "The first rule that fires so strongly.", [strength, first], once=True)
    columns = [
        f"{strength} * {by_rule(rule, scores * model.tree_weights[0], dialect)} AS {name}"
        for scores, name in zip(model.scores.T, blends, strict=True)
    ]
    steps.add("scores", "That rule alone gives the scores.", columns, once=True)


def _is_one_case(model: Model, complete: Collection[int]) -> bool:
    """Whether the model is one tree in which every row reaches exactly one leaf."""
    nodes = model.nodes
    nullable = ~np.isin(nodes.feature[nodes.parent], [PLANE, *complete])
    shares = [nodes.gap_share[nullable], nodes.rest_share, model.members.membership]
    return bool(
        len(model.roots) == 1
        and np.isin(np.concatenate(shares), (0, 1)).all()
        and (nodes.corners[:, ::2] == nodes.corners[:, 1::2]).all()
        and not nodes.shape.any()
    )


def _conserves_weight(model: Model) -> bool:
    """Whether each row's blends add up to the trees' weights, whatever it holds."""
    nodes, branch = model.nodes, model.nodes.parent >= 0
    gaps = np.bincount(nodes.parent[branch], nodes.gap_share[branch], model.n_nodes)
    shares = np.concatenate([gaps[nodes.feature >= 0], model.scores.sum(axis=1)])
    return (
        model.conjunction == "product"
        and len(model.classes) > 1
        and bool((np.abs(shares - 1) <= _ROUNDING).all())
    )


def _heading(model: Model, dialect: Dialect, version: int) -> str:
    size = f"{model.n_rules:,} rule" + "s" * (model.n_rules != 1)
    if len(model.roots) > 1:
        size += f" in {len(model.roots):,} trees"
    notes = [
        f"Version {version} of an fdt model with {size}, written for {dialect.title}.",
        "A number ends in an exponent, such as e0, to be read as a double and not as a decimal.",
        dialect.advice,
    ]
    if dialect.fence:
        notes.append(f"{dialect.fence} only keeps a step from being computed again for each use.")
    return "".join(f"-- {note}\n" for note in notes if note)
