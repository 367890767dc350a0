"""Human verdicts: the ledger, and what each batch of them does to `train` and `test`.

Beside the ledger, a load's "ruled" table keeps images of the rows that a batch touched: "train" and
"test" as they were before it, and "ruled" as it left them. Undoing a batch puts the first kind
back, and a new load gets the batch again from the second.
"""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.attributes import Attribute, Layout, Role
from fdt.errors import FdtError
from fdt.store.loads import ROW_NUMBER, SIDES, Tables
from fdt.store.session import Session


def last_batch(session: Session) -> int:
    return session.value(f"SELECT MAX(batch) FROM {session.name('rulings')}") or 0


def record(tables: Tables, verdicts: pa.Table) -> int:
    """Write these rows of the ledger as one batch, and apply it."""
    session = tables.session
    batch = last_batch(session) + 1
    who, when = session.signature()
    verdicts = verdicts.set_column(0, "id", verdicts["id"].cast(pa.string())).sort_by("id")
    for name, value in {"batch": batch, "ruled_by": who, "ruled_at": when}.items():
        verdicts = verdicts.append_column(name, pa.repeat(value, len(verdicts)))
    filled = [name for name in verdicts.schema.names if verdicts[name].null_count < len(verdicts)]
    session.write("rulings", verdicts.select(filled))
    for route in verdicts.group_by(["values_from", "was_in"]).aggregate([]).to_pylist():
        side, home = route["values_from"], route["was_in"]
        which = f"r.batch = {batch} AND r.values_from = '{side}' AND r.was_in = '{home}'"
        _image_as_ruled(tables, side, which, None if home == side else home)
    homes = verdicts["was_in"].unique().to_pylist()
    # SQL may have copied a test row into `train`.
    if "test" in homes and tables.count("train", _is_ruled(tables, batch)):
        homes.append("train")
    only_relabels = verdicts["values_from"].unique().to_pylist() == ["train"]
    _apply(tables, batch, homes, [tables.load.layout.target] if only_relabels else None)
    return batch


def undo(tables: Tables, batch: int) -> int:
    """Returns how many rulings were undone."""
    session = tables.session
    with session.transaction():
        _check_can_be_undone(tables, batch)
        count = session.count("rulings", f"batch = {batch}")
        session.run(f"DELETE FROM {tables.name('train')} WHERE {_is_ruled(tables, batch)}")
        for side in ("train", "test"):
            _restore(tables, batch, image=side, side=side)
        session.run(f"DELETE FROM {tables.name('ruled')} WHERE fdt_batch = {batch}")
        who, when = session.signature()
        session.run(
            f"UPDATE {session.name('rulings')} SET undone_by = {session.dialect.text(who)}, "
            f"undone_at = TIMESTAMP '{when}' WHERE batch = {batch}"
        )
    return count


def check_can_be_replayed(old: Tables, layout: Layout) -> None:
    if not old.count("ruled"):
        return
    key, was = layout.key or ROW_NUMBER, old.load.key
    if key != was or layout.target != old.load.layout.target:
        keyed = f"the {was.kind} key {was.name!r}" if was.name else "no key"
        raise FdtError(
            f"The set's rulings need {keyed} and the target {old.load.layout.target.name!r}. "
            "Load with those, undo the rulings, or load under another name."
        )


def replay(old: Tables, new: Tables) -> None:
    """A ruled row takes the new rows' values if it is among them, and else keeps its own."""
    session = new.session
    batches = session.run(f"SELECT DISTINCT fdt_batch FROM {old.name('ruled')} ORDER BY fdt_batch")
    if not (numbers := batches.scalars().all()):
        return
    for side in SIDES:
        _image_as_ruled(new, side, "r.undone_at IS NULL")
    loaded = new.is_in(f"o.{old.key}", *SIDES)
    session.run(
        f"INSERT INTO {new.name('ruled')} (fdt_batch, fdt_image, {new.columns()}) "
        f"SELECT fdt_batch, fdt_image, {new.carried_columns(old, 'o.')} "
        f"FROM {old.name('ruled')} AS o WHERE fdt_image = 'ruled' AND NOT {loaded}"
    )
    for batch in numbers:
        _apply(new, batch, SIDES)


def adopt(tables: Tables, side: str, staged: str) -> None:
    """A ruled case that a source now supplies for `side` must outlast the undoing of its ruling."""
    ruled, key = tables.name("ruled"), tables.key
    first = f"SELECT fdt_batch, {key} FROM {_one_image_per_row(tables, 'ruled', 'MIN')}"
    had_a_side = f"SELECT fdt_batch, {key} FROM {ruled} WHERE fdt_image <> 'ruled'"
    tables.session.run(
        f"INSERT INTO {ruled} (fdt_batch, fdt_image, {tables.columns()}) "
        f"SELECT r.fdt_batch, '{side}', {tables.columns('s.')} FROM ({first}) AS r "
        f"JOIN {tables.name(staged)} AS s ON s.{key} = r.{key} "
        f"WHERE (r.fdt_batch, r.{key}) NOT IN ({had_a_side})"
    )


def standing(tables: Tables) -> str:
    """A source: each ruled row as its latest ruling left it."""
    return _one_image_per_row(tables, "ruled", "MAX")


def latest_labels(tables: Tables) -> pa.Table:
    """The key and label of every ruling that has not been undone, the latest first."""
    columns, batch = [tables.load.key, tables.load.layout.target], pa.field("fdt_batch", pa.int64())
    ruled = tables.read_all(f"{tables.name('ruled')} WHERE fdt_image = 'ruled'", columns, batch)
    return ruled.take(pc.array_sort_indices(ruled[2], order="descending"))


def from_test(tables: Tables) -> str:
    """A source: the rows that rulings took out of `test`, as they were there."""
    still_there = f"SELECT {tables.key} FROM {tables.name('test')}"
    return f"{_one_image_per_row(tables, 'test', 'MIN')} AND {tables.key} NOT IN ({still_there})"


def moved_from_test(tables: Tables, attributes: Sequence[Attribute]) -> pa.Table:
    return tables.read_all(from_test(tables), attributes)


def picked(tables: Tables) -> pa.ChunkedArray:
    """The keys of the rows that are in `train` only because somebody ruled on them."""
    before = f"SELECT fdt_batch, {tables.key} FROM {tables.name('ruled')} WHERE fdt_image = 'train'"
    source = (
        f"{tables.name('ruled')} WHERE fdt_image = 'ruled' "
        f"AND (fdt_batch, {tables.key}) NOT IN ({before})"
    )
    return tables.read_all(source, [tables.load.key])[0]


def ledger(session: Session, batch: int | None) -> list[dict[str, Any]]:
    where = ""
    if batch is not None:
        _check_exists(session, batch)
        where = f"WHERE batch = {int(batch)}"
    return session.records(
        "SELECT batch, id, label, earlier_label, prediction, version, was_in, note, ruled_by, "
        f"ruled_at, undone_by, undone_at FROM {session.name('rulings')} {where} "
        "ORDER BY batch, LENGTH(id), id"
    )


def _images(tables: Tables, batch: int, image: str) -> str:
    return f"{tables.name('ruled')} WHERE fdt_batch = {batch} AND fdt_image = '{image}'"


def _is_ruled(tables: Tables, batch: int) -> str:
    return f"{tables.key} IN (SELECT {tables.key} FROM {_images(tables, batch, 'ruled')})"


def _one_image_per_row(tables: Tables, image: str, pick: str) -> str:
    ruled, key = tables.name("ruled"), tables.key
    chosen = (
        f"SELECT {pick}(fdt_batch), {key} FROM {ruled} WHERE fdt_image = '{image}' GROUP BY {key}"
    )
    return f"{ruled} WHERE fdt_image = '{image}' AND (fdt_batch, {key}) IN ({chosen})"


def _image_as_ruled(tables: Tables, side: str, which: str, home: str | None = None) -> None:
    """For the ledger's rows `r` that meet `which`: the row in `side`, under the ruling's label.

    A scored file need not have a weight or the ignored columns, so the row's `home` fills those in.
    """

    def value(attribute: Attribute) -> str:
        column = tables.column(attribute)
        if attribute.role is Role.TARGET:
            return "r.label"
        if home and attribute.role is not Role.FEATURE:
            return f"COALESCE(t.{column}, home.{column})"
        return f"t.{column}"

    key = tables.key
    ruled_id = tables.session.integer_sql.format("r.id") if tables.has_integer_key else "r.id"
    tables.session.run(
        f"INSERT INTO {tables.name('ruled')} (fdt_batch, fdt_image, {tables.columns()}) "
        f"SELECT r.batch, 'ruled', {', '.join(map(value, tables.load.columns))} "
        f"FROM (SELECT * FROM {tables.session.name('rulings')} AS r WHERE {which}) AS r "
        f"JOIN {tables.name(side)} AS t ON t.{key} = {ruled_id}"
        + (f" JOIN {tables.name(home)} AS home ON home.{key} = t.{key}" if home else "")
    )


def _apply(
    tables: Tables, batch: int, may_be_in: Sequence[str], changed: Sequence[Attribute] | None = None
) -> None:
    """Keep images of the rows as they are, and leave them in `train` alone, as ruled."""
    session, key = tables.session, tables.key
    ruled = _is_ruled(tables, batch)
    for side in ("train", "test"):
        if side in may_be_in:
            session.run(
                f"INSERT INTO {tables.name('ruled')} (fdt_batch, fdt_image, {tables.columns()}) "
                f"SELECT {batch}, '{side}', {tables.columns()} FROM {tables.name(side)} "
                f"WHERE {ruled}"
            )
    if "test" in may_be_in:
        session.run(f"DELETE FROM {tables.name('test')} WHERE {ruled}")
    joining = "TRUE"
    if "train" in may_be_in:
        images = f"(SELECT * FROM {_images(tables, batch, 'ruled')})"
        columns = list(map(tables.column, changed or tables.load.columns[1:]))
        session.update(tables.name("train"), images, f"t.{key} = s.{key}", columns)
        joining = f"{key} NOT IN (SELECT {key} FROM {_images(tables, batch, 'train')})"
    if set(may_be_in) != {"train"}:
        _restore(tables, batch, image="ruled", side="train", where=joining)


def _restore(tables: Tables, batch: int, image: str, side: str, where: str = "TRUE") -> None:
    tables.session.run(
        f"INSERT INTO {tables.name(side)} ({tables.columns()}) "
        f"SELECT {tables.columns()} FROM {_images(tables, batch, image)} AND {where}"
    )


def _check_exists(session: Session, batch: int) -> None:
    if not session.count("rulings", f"batch = {int(batch)}"):
        raise FdtError(f"There is no batch {batch}. `fdt rulings list` shows the batches.")


def _check_can_be_undone(tables: Tables, batch: int) -> None:
    session, key = tables.session, tables.key
    _check_exists(session, batch)
    if not session.count("rulings", f"batch = {batch} AND undone_at IS NULL"):
        raise FdtError(f"Batch {batch} has been undone already.")
    ruled = f"(SELECT * FROM {_images(tables, batch, 'ruled')})"
    later = session.value(
        f"SELECT MAX(fdt_batch) FROM {tables.name('ruled')} "
        f"WHERE fdt_batch > {batch} AND {key} IN (SELECT {key} FROM {ruled} AS r)"
    )
    if later:
        raise FdtError(f"Batch {later} ruled on some of the same rows again. Undo that one first.")
    edited = session.value(
        f"SELECT MIN(r.{key}) FROM {ruled} AS r "
        f"LEFT JOIN {tables.name('train')} AS t ON t.{key} = r.{key} "
        f"WHERE NOT {tables.same('r', 't', tables.load.columns)} "
        f"OR r.{key} IN (SELECT {key} FROM {tables.name('test')})"
    )
    if edited is not None:
        raise FdtError(
            f"Row {edited!r} has been edited or deleted since batch {batch}, and undoing would "
            "lose that change. Put the row back as it was, or correct it with a new ruling."
        )
