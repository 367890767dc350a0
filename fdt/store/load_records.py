"""The life of a load: recorded with empty tables, found again, and cleared away."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields

import pyarrow as pa
import sqlalchemy as sa

from fdt.data.attributes import Layout
from fdt.store.column_types import SHORT_TEXT
from fdt.store.holdout import Holdout
from fdt.store.loads import MOST_ROWS, ROW_NUMBER, SIDES, Load, Tables
from fdt.store.session import Session
from fdt.store.sets import LOAD_POINTER, LOAD_TABLE, is_staged_view
from fdt.store.stored_names import stored_names

# fdt numbers rows from 1. Rows that are inserted by SQL get numbers from a range of their table's
# own. The ranges rise in the direction that rulings move rows, since MySQL counts on from the
# highest number in a table.
_FIRST_SQL_NUMBER = {"cases": MOST_ROWS + 1, "test": 2 * MOST_ROWS + 1, "train": 3 * MOST_ROWS + 1}


def new_load(
    session: Session, layout: Layout, holdout: Holdout | None, source: str, old: Tables | None
) -> Tables:
    """Record the load after `old` and create its tables, empty and unpublished."""
    number = old.load.number + 1 if old else 1
    load = Load(number, layout, stored_names(layout), holdout)
    who, when = session.signature()
    spellings = {f.name: getattr(layout, f.name) for f in fields(layout) if f.name != "attributes"}
    session.insert(
        "loads",
        load_number=number,
        source=source,
        spellings=json.dumps(spellings),
        holdout=holdout and json.dumps(asdict(holdout)),
        loaded_by=who,
        loaded_at=when,
    )
    attributes = [
        {"load_number": number, "position": position, "stored_name": load.stored[attribute.name]}
        | asdict(attribute)
        for position, attribute in enumerate(layout.attributes, 1)
    ]
    session.write("load_attributes", pa.Table.from_pylist(attributes))
    tables = Tables(session, load)
    for side, first in _FIRST_SQL_NUMBER.items():
        if old and old.load.key == ROW_NUMBER:
            first = old.next_number(first)
        tables.create(side, first_number=None if layout.key else first)
    key = load.stored[load.key.name]
    tables.create(
        "decisions",
        sa.Column("fdt_decision", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("fdt_source", sa.String(8), nullable=False),
        sa.Column("fdt_version", sa.Integer, nullable=False),
        sa.Column("fdt_prediction", SHORT_TEXT, nullable=False),
        sa.Column("fdt_confidence", sa.Double, nullable=False),
        sa.Column("fdt_rule", sa.Integer),
        sa.Column("fdt_flags", sa.Text),
        sa.Column("fdt_decided_at", sa.DateTime, nullable=False),
        sa.UniqueConstraint(key, "fdt_decision", name="by_id"),
    )
    tables.create(
        "ruled",
        sa.Column("fdt_batch", sa.Integer),
        sa.Column("fdt_image", sa.String(8)),
        sa.PrimaryKeyConstraint("fdt_batch", "fdt_image", key),
    )
    return tables


def current_number(session: Session) -> int:
    if LOAD_POINTER not in session.objects():
        return 0
    return session.value(f"SELECT load_number FROM {session.name(LOAD_POINTER)}")


def load_tables(session: Session, number: int | None = None) -> Tables:
    """The current load, or an earlier one, of which only the history is left."""
    current = session.value(f"SELECT load_number FROM {session.name(LOAD_POINTER)}")
    where = f"WHERE load_number = {number or current}"
    (record,) = session.records(f"SELECT * FROM {session.name('loads')} {where}")
    rows = session.records(
        f"SELECT * FROM {session.name('load_attributes')} {where} ORDER BY position"
    )
    layout = Layout.from_json(json.loads(record["spellings"]) | {"attributes": rows})
    stored = {ROW_NUMBER.name: "id"} | {row["name"]: row["stored_name"] for row in rows}
    holdout = record["holdout"] and Holdout(**json.loads(record["holdout"]))
    published = record["load_number"] == current
    return Tables(session, Load(record["load_number"], layout, stored, holdout, published))


def history(tables: Tables) -> list[Tables]:
    """Every load up to this one."""
    earlier = range(1, tables.load.number)
    return [*(load_tables(tables.session, number) for number in earlier), tables]


def discard_unpublished(session: Session) -> None:
    """Clear what an interrupted load left, and the rows that a finished one replaced."""
    current = current_number(session)
    carried = session.run(f"SELECT load_number - 1, carried_cases FROM {session.name('loads')}")
    n_carried = dict(carried.all())

    def is_stale(name: str) -> bool:
        if not (match := LOAD_TABLE.fullmatch(name)):
            return is_staged_view(name)
        number, part = int(match[1]), match[2]
        if number < current and part == "cases":
            # They stay if any of them, or any of their columns, did not come over.
            return session.count(name) in (0, n_carried[number])
        is_replaced = number < current and part in SIDES
        return number > current or is_replaced or part.startswith("new_")

    session.drop(list(filter(is_stale, session.objects())))
    for table in ("loads", "load_attributes"):
        session.run(f"DELETE FROM {session.name(table)} WHERE load_number > {current}")


@contextmanager
def scratch_tables(session: Session) -> Iterator[None]:
    """Steps that create tables for parts named "new_...", which are gone afterwards."""
    try:
        with session.changing_schema():
            discard_unpublished(session)
            yield
    finally:
        # If this fails, the next writer does it.
        with suppress(sa.exc.SQLAlchemyError):
            discard_unpublished(session)
