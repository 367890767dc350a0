"""Stored decisions. Each is one row, with its inputs, that is never updated.

A load has its own table of them, since the inputs are in its columns. The view `predictions`
joins those tables end to end.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.encoding import Rows
from fdt.errors import FdtError
from fdt.store.load_records import history
from fdt.store.loads import ROW_NUMBER, Load, Tables

_FIELDS = ("version", "prediction", "confidence", "rule", "flags", "source", "decided_at")

DECISION = pa.field("fdt_decision", pa.int64())
VERSION = pa.field("fdt_version", pa.int64())
PREDICTION = pa.field("fdt_prediction", pa.string())
SOURCE = pa.field("fdt_source", pa.string())


def views(tables: Tables) -> dict[str, str]:
    loads = history(tables)
    keys_differ = len({each.load.key.kind for each in loads}) > 1
    text_sql = tables.session.dialect.text_sql
    selects = [
        f"SELECT fdt_decision AS decision, "
        f"{text_sql.format(each.key) if keys_differ else each.key} AS id, "
        + "".join(f"fdt_{name} AS {name}, " for name in _FIELDS)
        + f"{each.load.number} AS load_number FROM {each.name('decisions')}"
        for each in loads
    ]
    return {
        "predictions": " UNION ALL ".join(selects),
        "inputs": f"SELECT fdt_decision, {tables.columns()} FROM {tables.name('decisions')}",
    }


class DecisionWriter:
    """Records one run of `predict`. Use it inside a transaction, and call `finish`."""

    def __init__(self, tables: Tables, version: int, source: str) -> None:
        self._tables, self._version, self._source = tables, version, source
        session = tables.session
        highest = "SELECT COALESCE(MAX(fdt_decision), 0) FROM {}"
        self._first = 1 + max(
            session.value(highest.format(each.name("decisions"))) for each in history(tables)
        )
        self._next = self._first
        self._time = session.signature()[1].replace(microsecond=0)

    def add(self, rows: Rows, decided: Rows) -> None:
        """`decided` has each row's prediction and confidence, and may have its rule and flags."""
        count = rows.num_rows
        self._tables.write(
            "decisions",
            pa.table(rows),
            fdt_decision=pa.array(np.arange(self._next, self._next + count)),
            fdt_version=pa.repeat(self._version, count),
            fdt_source=pa.repeat(self._source, count),
            fdt_decided_at=pa.repeat(pa.scalar(self._time, pa.timestamp("s")), count),
            **{f"fdt_{name}": decided[name] for name in decided.schema.names},
        )
        self._next += count

    def add_select(self, inputs: str, source: str) -> None:
        """The same inside the server. `source` has `prediction`, `confidence` and `fdt_place`."""
        tables = self._tables
        tables.session.run(
            f"INSERT INTO {tables.name('decisions')} ({tables.columns()}, fdt_decision, "
            "fdt_version, fdt_source, fdt_decided_at, fdt_prediction, fdt_confidence) "
            f"SELECT {inputs}, fdt_place + {self._first - 1}, {self._version}, '{self._source}', "
            f"TIMESTAMP '{self._time}', prediction, confidence FROM {source}"
        )

    def finish(self, keep_as_cases: bool) -> None:
        """Rows from outside the set join `cases`, where a key stands once, as last scored."""
        if not keep_as_cases:
            return
        tables, key = self._tables, self._tables.key
        these = f"{tables.name('decisions')} WHERE fdt_decision >= {self._first}"
        if tables.load.key != ROW_NUMBER:
            tables.session.run(
                f"DELETE FROM {tables.name('cases')} WHERE {key} IN (SELECT {key} FROM {these})"
            )
            if tables.session.value(f"SELECT COUNT(*) - COUNT(DISTINCT {key}) FROM {these}"):
                these += (
                    f" AND fdt_decision IN (SELECT MAX(fdt_decision) FROM {these} GROUP BY {key})"
                )
        tables.session.run(
            f"INSERT INTO {tables.name('cases')} ({tables.columns()}) "
            f"SELECT {tables.columns()} FROM {these}"
        )


def with_same_ids(tables: Tables) -> list[Tables]:
    """The latest loads, back to where an id last meant something else."""
    loads = history(tables)
    while any(each.load.key != tables.load.key for each in loads):
        loads.pop(0)
    return loads


def has_decision(tables: Tables, key: str) -> str:
    """A condition on the SQL expression `key`."""
    return "({})".format(
        " OR ".join(
            f"EXISTS (SELECT 1 FROM {each.name('decisions')} AS d WHERE d.{each.key} = {key})"
            for each in with_same_ids(tables)
        )
    )


def latest(tables: Tables) -> Iterator[tuple[Tables, str]]:
    """Per load, a source with the alias `d`, ending in a WHERE, of each id's latest decision."""
    loads = with_same_ids(tables)
    for index, each in enumerate(loads):
        overtaken = (
            f"NOT EXISTS (SELECT 1 FROM {later.name('decisions')} AS later "
            f"WHERE later.{later.key} = d.{each.key} AND later.fdt_decision > d.fdt_decision)"
            for later in loads[index:]
        )
        yield each, f"{each.name('decisions')} AS d WHERE {' AND '.join(overtaken)}"


def latest_among(tables: Tables, ids: pa.Array) -> pa.Table:
    """For each id, the `source`, `prediction` and `version` of its latest decision, or nulls."""
    fields = (SOURCE, PREDICTION, VERSION)
    found = _among(tables, ids, lambda each: each.key, DECISION, *fields)
    newest_first = found.sort_by([(DECISION.name, "descending")]).drop_columns(DECISION.name)
    chosen = newest_first.take(pc.index_in(ids, newest_first[0]))
    return chosen.select([1, 2, 3]).rename_columns(["source", "prediction", "version"])


def ids_by_number(tables: Tables, numbers: pa.Array) -> pa.Array:
    """The id that each of these decisions was about, if there is such a decision."""
    found = _among(tables, numbers, lambda _: DECISION.name, DECISION)
    return found[0].take(pc.index_in(numbers, found[1])).combine_chunks()


def _among(
    tables: Tables, values: pa.Array, column: Callable[[Tables], str], *fields: pa.Field
) -> pa.Table:
    """The ids and these fields of the decisions that have one of the values in that column."""
    return pa.concat_tables(
        each.read_all(
            f"{each.name('decisions')} WHERE {column(each)} IN {listed}", [each.load.key], *fields
        )
        for each in with_same_ids(tables)
        for listed in tables.session.among(values.unique())
    )


@dataclass(frozen=True)
class Decision:
    number: int
    id: int | str
    version: int
    prediction: str
    decided_at: datetime
    inputs: pa.Table
    load: Load


def find(tables: Tables, row_id: str | None, number: int | None) -> Decision | None:
    """The decision with this number, or else the latest for this id."""
    for each in reversed(with_same_ids(tables) if number is None else history(tables)):
        tests = [] if number is None else [f"fdt_decision = {int(number)}"]
        tests += [] if row_id is None else [is_row(each, row_id)]
        source = (
            f"{each.name('decisions')} WHERE {' AND '.join(tests)} "
            "ORDER BY fdt_decision DESC LIMIT 1"
        )
        fields = (DECISION, VERSION, PREDICTION, pa.field("fdt_decided_at", pa.timestamp("us")))
        if found := each.read_all(source, each.load.columns, *fields):
            row_id, *_, number, version, prediction, time = (c[0].as_py() for c in found.columns)
            inputs = found.select(range(len(each.load.columns)))
            return Decision(number, row_id, version, prediction, time, inputs, each.load)
    if number is not None:
        on_row = "" if row_id is None else f" on row {row_id}"
        raise FdtError(
            f"There is no decision {number}{on_row}. The table `predictions` lists them."
        )
    return None


def is_row(tables: Tables, row_id: str) -> str:
    """A condition that picks the row with the id that a user typed."""
    if not tables.has_integer_key:
        return f"{tables.key} = {tables.session.dialect.text(row_id)}"
    try:
        return f"{tables.key} = {pa.scalar(row_id).cast(pa.int64())}"
    except pa.ArrowInvalid:
        return "FALSE"


def delete_made_by(tables: Tables, version: int) -> None:
    for each in history(tables):
        tables.session.run(f"DELETE FROM {each.name('decisions')} WHERE fdt_version = {version}")
