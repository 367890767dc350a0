"""From what a person said about some ids to rows of the ledger, or a refusal of them all."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.attributes import Role
from fdt.data.encoding import arrow_schema
from fdt.data.writing import through_spreadsheet
from fdt.errors import FdtError
from fdt.store import decisions, rulings, twins
from fdt.store.loads import Tables


@dataclass(frozen=True)
class RulingBatch:
    batch: int | None  # None if nothing was new
    added: int
    unchanged: int  # rulings that stood already, or were given twice
    recognised: int  # cases that were taken for another row with their values
    test_rows_used: int
    test_rows_left: int


class UsesTestRows(FdtError):
    """The rulings would move rows out of the test set, and nobody has agreed to that."""


def add(tables: Tables, verdicts: pa.Table, *, new_class: bool, use_test_rows: bool) -> RulingBatch:
    """`verdicts` has `id`, `label` and `note`, and may have `prediction` and `version`."""
    with tables.session.transaction():
        given = _with_decisions(tables, _with_known_labels(tables, verdicts, new_class))
        ids = twins.own_ids(tables, given["id"].combine_chunks(), given["label"].combine_chunks())
        recognised = pc.not_equal(ids, given["id"].combine_chunks()).true_count
        verdicts = _located(tables, _without_repeats(_with_column(given, "id", ids)))
        new = verdicts.filter(pc.invert(_stands_already(tables, verdicts)))
        used = len(new.filter(pc.field("was_in") == "test"))
        left = tables.count("test") - used
        if used and not use_test_rows:
            raise UsesTestRows(
                f"These rulings move {used:,} of the {used + left:,} test rows into training and "
                f"leave {left:,}, too biased to measure later versions on. Pass --yes to go ahead."
            )
        batch = rulings.record(tables, new) if len(new) else None
    return RulingBatch(batch, len(new), len(given) - len(new), recognised, used, left)


def _with_column(table: pa.Table, name: str, values: pa.Array) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, values)


def _with_known_labels(tables: Tables, verdicts: pa.Table, new_class: bool) -> pa.Table:
    """A label that differs from a class only in case, or as a spreadsheet saves it, is that."""
    session = tables.session
    stored = session.run(
        f"SELECT {tables.label} FROM {tables.name('train')} UNION "
        f"SELECT {tables.label} FROM {tables.name('test')} UNION "
        f"SELECT class FROM {session.name('classes')} "
        f"WHERE version = (SELECT version FROM {session.name('current_version')})"
    )
    classes = sorted(stored.scalars())

    def known(label: str) -> str:
        if label in classes or new_class:
            return label
        alike = [each for each in classes if _loosely(each) == _loosely(label)]
        if len(alike) == 1:
            return alike[0]
        raise FdtError(
            f"{label!r} is not one of the classes ({', '.join(map(repr, classes[:20]))}). "
            "Correct it, or pass --new-class to found a class."
        )

    labels = verdicts["label"].combine_chunks().dictionary_encode()
    spelled = pa.array(map(known, labels.dictionary.to_pylist()), pa.string())
    return _with_column(verdicts, "label", spelled.take(labels.indices))


def _loosely(label: str) -> str:
    return through_spreadsheet(label).casefold()


def _with_decisions(tables: Tables, verdicts: pa.Table) -> pa.Table:
    """Adds the `prediction`, `version` and `source` of each id's latest decision."""
    if "prediction" in verdicts.schema.names:
        return verdicts.append_column("source", pa.nulls(len(verdicts), pa.string()))
    decided = decisions.latest_among(tables, verdicts["id"].combine_chunks())
    for name in decided.schema.names:
        verdicts = verdicts.append_column(name, decided[name])
    return verdicts


def _without_repeats(verdicts: pa.Table) -> pa.Table:
    ids = verdicts["id"].unique()
    if len(ids) == len(verdicts):
        return verdicts
    labels = verdicts.group_by("id").aggregate([("label", "count_distinct")])
    if torn := labels.filter(pc.field("label_count_distinct") > 1):
        raise FdtError(f"Row {torn['id'][0].as_py()!r} is given two different labels. Keep one.")
    return verdicts.take(pc.index_in(ids, verdicts["id"]))


def _located(tables: Tables, verdicts: pa.Table) -> pa.Table:
    """Adds where each row is, which of its copies was ruled on, and the label that it had."""
    ids = verdicts["id"].combine_chunks()
    was_in = earlier_label = pa.nulls(len(ids), pa.string())
    for side in ("test", "train"):
        label = _labels_in(tables, side, ids, wanted=was_in.is_null())[1]
        was_in = pc.coalesce(was_in, pc.if_else(label.is_valid(), side, None))
        earlier_label = pc.coalesce(earlier_label, label)
    # A key can be in `cases` as well, with other values. The copy that was last scored counts.
    as_case = pc.or_(was_in.is_null(), pc.equal(verdicts["source"], "cases").fill_null(False))
    case = pc.if_else(_labels_in(tables, "cases", ids, wanted=as_case)[0].is_valid(), "cases", None)
    if unknown := ids.filter(pc.and_(was_in.is_null(), case.is_null())):
        raise FdtError(
            f"There is no row with the id {unknown[0].as_py()!r}"
            + (f" ({len(unknown):,} ids are unknown)" if len(unknown) > 1 else "")
            + ", so no ruling was added. Correct the id, or `predict` the row first."
        )
    return pa.table(
        {
            **{name: verdicts[name] for name in ("id", "label", "note", "prediction", "version")},
            "was_in": pc.coalesce(was_in, case),
            "values_from": pc.coalesce(case, was_in),
            "earlier_label": earlier_label,
        }
    )


def _labels_in(tables: Tables, side: str, ids: pa.Array, wanted: pa.Array) -> pa.Table:
    """For each id, its key and label in `side`. They are null if it is absent or not wanted."""
    columns = [tables.load.key, tables.load.layout.target]
    sought = ids.filter(wanted)
    batches = [
        batch
        for listed in (tables.session.among(sought) if sought else ())
        for batch in tables.read(f"{tables.name(side)} WHERE {tables.key} IN {listed}", columns)
    ]
    found = pa.Table.from_batches(batches, arrow_schema(columns))
    return found.take(pc.index_in(ids, found[0]))


def _stands_already(tables: Tables, verdicts: pa.Table) -> pa.Array:
    """Whether the row is in `train` as this ruling would leave it, and by a ruling."""
    label, key = pc.field("label"), tables.key
    stands = verdicts.filter((pc.field("was_in") == "train") & (label == pc.field("earlier_label")))
    if stands:
        ruled = rulings.latest_labels(tables)
        ruled_as = ruled[1].take(pc.index_in(stands["id"], ruled[0]))
        stands = stands.filter(pc.equal(stands["label"], ruled_as))
    if stands.filter(as_case := pc.field("values_from") == "cases"):
        rescored = tables.read_all(
            f"(SELECT c.{key} FROM {tables.name('cases')} AS c "
            f"JOIN (SELECT * FROM {rulings.standing(tables)}) AS r ON r.{key} = c.{key} "
            f"WHERE NOT {tables.same('c', 'r', tables.load.layout.having(Role.FEATURE))}) AS moved",
            [tables.load.key],
        )
        stands = stands.filter(~(as_case & pc.field("id").isin(rescored[0].combine_chunks())))
    return pc.is_in(verdicts["id"], stands["id"])
