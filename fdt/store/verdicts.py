"""From what a person said about some ids to rows of the ledger, or a refusal of them all."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.attributes import Role
from fdt.errors import FdtError
from fdt.store import decisions, rulings
from fdt.store.loads import SIDES, Tables
from fdt.store.statistics import class_rows


@dataclass(frozen=True)
class RulingBatch:
    batch: int | None  # None if nothing was new
    added: int
    unchanged: int  # rulings that stood already
    test_rows_used: int
    test_rows_left: int


class UsesTestRows(FdtError):
    """The rulings would move rows out of the test set, and nobody has agreed to that."""


def add(tables: Tables, verdicts: pa.Table, *, new_class: bool, use_test_rows: bool) -> RulingBatch:
    """`verdicts` has `id`, `label` and `note`, and may have `prediction` and `version`."""
    with tables.session.transaction():
        verdicts = _with_known_labels(tables, verdicts, new_class)
        verdicts = _located(tables, _without_repeats(verdicts))
        new = verdicts.filter(pc.invert(_stands_already(tables, verdicts)))
        used = len(new.filter(pc.field("was_in") == "test"))
        left = tables.count("test") - used
        if used and not use_test_rows:
            raise UsesTestRows(
                f"These rulings move {used:,} of the {used + left:,} test rows into training and "
                f"leave {left:,}, too biased to measure later versions on. Pass --yes to go ahead."
            )
        batch = rulings.record(tables, new) if len(new) else None
    return RulingBatch(batch, len(new), len(verdicts) - len(new), used, left)


def _with_known_labels(tables: Tables, verdicts: pa.Table, new_class: bool) -> pa.Table:
    """A spreadsheet may have changed a label's case, or written +1 as 1. That is no new class."""
    held_out = tables.session.run(f"SELECT DISTINCT {tables.label} FROM {tables.name('test')}")
    classes = list(dict.fromkeys([*class_rows(tables), *held_out.scalars()]))

    def known(label: str) -> str:
        alike = [each for each in classes if _loosely(each) == _loosely(label)]
        if label in classes or new_class:
            return label
        if len(alike) == 1:
            return alike[0]
        raise FdtError(
            f"{label!r} is not one of the classes ({', '.join(map(repr, classes[:20]))}). "
            "Correct it, or pass --new-class to found a class."
        )

    labels = verdicts["label"].combine_chunks().dictionary_encode()
    spelled = pa.array(map(known, labels.dictionary.to_pylist()), pa.string())
    return verdicts.drop_columns("label").append_column("label", spelled.take(labels.indices))


def _loosely(label: str) -> str:
    return label.casefold().removeprefix("+")


def _without_repeats(verdicts: pa.Table) -> pa.Table:
    ids = verdicts["id"].unique()
    if len(ids) == len(verdicts):
        return verdicts
    labels = verdicts.group_by("id").aggregate([("label", "count_distinct")])
    if torn := labels.filter(pc.field("label_count_distinct") > 1):
        raise FdtError(f"Row {torn['id'][0].as_py()!r} is given two different labels. Keep one.")
    return verdicts.take(pc.index_in(ids, verdicts["id"]))


def _located(tables: Tables, verdicts: pa.Table) -> pa.Table:
    """Adds where each row is, which of its copies was ruled on, and what had been decided."""
    ids = verdicts["id"].combine_chunks()
    found = {side: _labels_in(tables, tables.name(side) + " WHERE TRUE", ids) for side in SIDES}
    place = {side: pc.index_in(ids, found[side][0]) for side in SIDES}

    def first_of(*sides: str) -> pa.Array:
        return pc.coalesce(*(pc.if_else(place[side].is_valid(), side, None) for side in sides))

    was_in = first_of("test", "train", "cases")
    if was_in.null_count:
        unknown = ids.filter(was_in.is_null())
        raise FdtError(
            f"There is no row with the id {unknown[0].as_py()!r}"
            + (f" ({len(unknown):,} ids are unknown)" if len(unknown) > 1 else "")
            + ", so no ruling was added. Correct the id, or `predict` the row first."
        )
    decided = decisions.latest_among(tables, ids)
    decided = decided.take(pc.index_in(ids, decided["id"]))
    # A key can be in `cases` as well, with other values. The copy that was last scored counts.
    source = verdicts["source"] if "source" in verdicts.schema.names else decided["source"]
    scored_as_case = pc.equal(source, "cases").fill_null(False)
    told = verdicts if "prediction" in verdicts.schema.names else decided
    return pa.table(
        {
            **{name: verdicts[name] for name in ("id", "label", "note")},
            **{name: told[name] for name in ("prediction", "version")},
            "was_in": was_in,
            "values_from": pc.if_else(scored_as_case, first_of("cases", "test", "train"), was_in),
            "earlier_label": pc.coalesce(*(found[s][1].take(place[s]) for s in ("test", "train"))),
        }
    )


def _stands_already(tables: Tables, verdicts: pa.Table) -> pa.Array:
    if not tables.count("ruled"):
        return pa.repeat(False, len(verdicts))
    ids, key = verdicts["id"].combine_chunks(), tables.key
    standing = tables.read_all(
        rulings.standing(tables), [tables.load.key, tables.load.layout.target]
    )
    ruled_as = standing[1].take(pc.index_in(ids, standing[0]))
    same_values = tables.same("c", "r", tables.load.layout.having(Role.FEATURE))
    rescored = tables.read_all(
        f"(SELECT c.{key} FROM {tables.name('cases')} AS c "
        f"JOIN (SELECT * FROM {rulings.standing(tables)}) AS r ON r.{key} = c.{key} "
        f"WHERE NOT {same_values}) AS rescored",
        [tables.load.key],
    )
    label = pc.field("label")
    has_new_values = (pc.field("values_from") == "cases") & pc.field("id").isin(rescored[0])
    stands = verdicts.append_column("ruled_as", ruled_as).filter(
        (label == pc.field("ruled_as"))
        & (label == pc.field("earlier_label"))
        & (pc.field("was_in") == "train")
        & ~has_new_values
    )
    return pc.is_in(ids, stands["id"])


def _labels_in(tables: Tables, source: str, ids: pa.Array) -> pa.Table:
    columns = [tables.load.key, tables.load.layout.target]
    return pa.concat_tables(
        [
            tables.read_all(f"{source} AND {tables.key} IN {listed}", columns)
            for listed in tables.session.among(ids)
        ]
    )
