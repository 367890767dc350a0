"""Writing a source's rows to their sides: train, test, or cases for those without a label."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from fdt.data.attributes import Attribute, Role
from fdt.data.hashing import contains, row_hashes, value_hashes
from fdt.errors import FdtError
from fdt.progress import Progress
from fdt.store.holdout import DEALT_ROWS, Dealer
from fdt.store.loads import MOST_ROWS, ROW_NUMBER, SIDES, Tables
from fdt.store.session import BATCH_CELLS

STAGED = "new_source"


@dataclass
class Tally:
    """What was read. Each row is on exactly one side."""

    rows: dict[str, int] = field(default_factory=lambda: dict.fromkeys(SIDES, 0))
    missing: dict[str, int] = field(default_factory=lambda: defaultdict(int))

    @property
    def total(self) -> int:
        return sum(self.rows.values())


class Numberer:
    """Numbers the rows of a set that has no key.

    A row that was ruled on gets its old number back, so that its rulings find it again. It is
    recognised by its values.
    """

    def __init__(self, first: int, ruled: pa.Table | None = None) -> None:
        self._next = first
        self._columns = ruled.schema.names[1:] if ruled else []
        self._numbers: dict[int, list[int]] = defaultdict(list)
        if ruled and self._columns:
            hashes = row_hashes(ruled.select(self._columns)).tolist()
            for values, number in zip(hashes, ruled[0].to_pylist(), strict=True):
                self._numbers[values].append(number)
        self._known = np.sort(np.array(list(self._numbers), np.uint64))

    @property
    def needs_values(self) -> bool:
        return bool(self._numbers)

    def numbers(self, rows: pa.Table) -> pa.Array:
        numbers = np.arange(self._next, self._next + len(rows))
        self._next += len(rows)
        if self._next > MOST_ROWS:
            raise FdtError(f"A set without a key holds {MOST_ROWS:,} rows. Name a key with --id.")
        if self._numbers:
            hashes = row_hashes(rows.select(self._columns))
            for row in np.flatnonzero(contains(self._known, hashes)):
                if waiting := self._numbers[hashes.item(row)]:
                    numbers[row] = waiting.pop(0)
        return pa.array(numbers)


@dataclass
class Filler:
    tables: Tables
    progress: Progress
    dealer: Dealer | None
    numberer: Numberer | None = None
    prefix: str = ""  # of the parts to write to
    tally: Tally = field(default_factory=Tally)

    def fill(self, batches: Iterable[pa.RecordBatch], side: str) -> None:
        """Write labelled rows to `side`, but for those that the dealer holds out."""
        for rows in _runs(batches):
            for name, column in zip(rows.schema.names, rows.columns, strict=True):
                self.tally.missing[name] += column.null_count
            rows, sides = self._deal(rows, side)
            for index, part in enumerate(SIDES):
                if (chosen := sides == index).any():
                    self.tables.write(
                        self.prefix + part, rows if chosen.all() else rows.filter(chosen)
                    )

    def copy(self, select: str) -> None:
        """`fill` from a query, inside the server. Python sees only what decides a row's side."""
        self.progress.step("Copying rows in the database", 0)
        _stage(self.tables, select)
        with self.tables.session.transaction():
            self._fill_from_stage()

    def _fill_from_stage(self) -> None:
        tables, load, staged = self.tables, self.tables.load, self.tables.name(STAGED)
        attributes = load.layout.attributes
        gaps = ", ".join(f"COUNT(*) - COUNT({tables.column(a)})" for a in attributes)
        counts = tables.session.run(f"SELECT {gaps} FROM {staged}").one()
        self.tally.missing.update(zip((a.name for a in attributes), counts, strict=True))
        deciding = {load.layout.key_name, load.layout.target.name}
        deciding.add(load.holdout.ranked_column if load.holdout else None)
        narrow = [attribute for attribute in attributes if attribute.name in deciding]
        every_row = tables.read_all(f"{staged} ORDER BY fdt_place", narrow)
        for rows in _runs(every_row.to_batches()):
            first = self.tally.total + 1
            rows, sides = self._deal(rows, "train")
            key = tables.key
            if self.numberer:
                key = f"fdt_place + {rows[ROW_NUMBER.name][0].as_py() - first}"
            listed = ", ".join([key, *map(tables.column, load.columns[1:])])
            for index, part in enumerate(SIDES):
                for places in self._among(first + np.flatnonzero(sides == index)):
                    tables.session.run(
                        f"INSERT INTO {tables.name(self.prefix + part)} ({tables.columns()}) "
                        f"SELECT {listed} FROM {staged} WHERE fdt_place {places}"
                    )

    def check_sides_apart(self) -> None:
        if self.numberer:
            return
        tables, key = self.tables, self.tables.key
        for one, other in (("train", "test"), ("cases", "train"), ("cases", "test")):
            shared = tables.session.value(
                f"SELECT MIN({key}) FROM {tables.name(self.prefix + one)} "
                f"JOIN {tables.name(self.prefix + other)} USING ({key})"
            )
            if shared is not None:
                raise repeated_key(tables.load.key, shared)

    def _deal(self, rows: pa.Table, side: str) -> tuple[pa.Table, np.ndarray]:
        """The rows with their keys, and for each an index into SIDES."""
        load = self.tables.load
        self.progress.step("Loading rows", self.tally.total)
        if self.numberer:
            rows = rows.append_column(ROW_NUMBER.name, self.numberer.numbers(rows))
        check_keys(load.key, rows)
        sides = np.full(len(rows), SIDES.index("cases"))
        labelled = np.flatnonzero(pc.is_valid(rows[load.layout.target.name]))
        sides[labelled] = SIDES.index(side)
        if self.dealer and len(labelled):
            sides[labelled[self._held_out(self.dealer, rows, labelled)]] = SIDES.index("test")
        for part, count in zip(SIDES, np.bincount(sides, minlength=len(SIDES)), strict=True):
            self.tally.rows[part] += int(count)
        return rows, sides

    def _among(self, places: np.ndarray) -> Iterator[str]:
        if len(places) and places[-1] - places[0] < len(places):
            yield f"BETWEEN {places[0]} AND {places[-1]}"
        elif len(places):
            for listed in self.tables.session.among(pa.array(places)):
                yield f"BETWEEN {places[0]} AND {places[-1]} AND fdt_place IN {listed}"

    def _held_out(self, dealer: Dealer, rows: pa.Table, labelled: np.ndarray) -> np.ndarray:
        load = self.tables.load
        # Without a key, a row's place in its source stands in for one.
        keys = pa.array(self.tally.total + np.arange(len(rows)))
        keys = keys if self.numberer else rows[load.key.name]
        ranked = load.holdout and load.holdout.ranked_column
        return dealer.goes_to_test(
            value_hashes(keys)[labelled],
            rows[load.layout.target.name].take(labelled).combine_chunks(),
            rows[ranked].take(labelled) if ranked else None,
        )


def _stage(tables: Tables, select: str) -> None:
    """Copy the rows of a query, whose columns are the layout's, so that they hold still."""
    attributes, key = tables.load.layout.attributes, tables.load.layout.key
    tables.create(
        STAGED, sa.Column("fdt_place", sa.BigInteger, primary_key=True, autoincrement=False)
    )
    columns = ["fdt_place", *map(tables.column, attributes), *[tables.key] * (not key)]
    tables.session.run_copy(
        f"INSERT INTO {tables.name(STAGED)} ({', '.join(columns)}) "
        f"SELECT {tables.session.row_number_sql}, fdt_rows.*{'' if key else ', 0'} "
        f"FROM ({select}) AS fdt_rows"
    )


def check_keys(key: Attribute, rows: pa.Table | pa.RecordBatch) -> None:
    if rows[key.name].null_count:
        raise FdtError(f"The key {key.name!r} is empty in some rows. Give every row one.")


def check_weights(weight: Attribute | None, rows: pa.Table | pa.RecordBatch) -> None:
    if weight and (least := pc.min(rows[weight.name]).as_py() or 0) < 0:
        raise FdtError(f"The weights in {weight.name!r} must not be negative, but one is {least}.")


def side_keys(tables: Tables, side: str, *more: pa.ChunkedArray) -> np.ndarray:
    """The sorted hashes of a side's keys and of any more, as a `Dealer` takes them."""
    stored = tables.read_all(tables.name(side), [tables.load.key])[0]
    return np.sort(np.concatenate([value_hashes(keys) for keys in (stored, *more)]))


def shared_features(new: Tables, old: Tables) -> list[Attribute]:
    features = new.load.layout.having(Role.FEATURE)
    return [attribute for attribute in features if attribute in old.load.columns]


def repeated_key(key: Attribute, value: object) -> FdtError:
    return FdtError(
        f"Column {key.name!r} cannot be the key, since the value {value!r} repeats. "
        "Remove the repeats, or name another column with --id."
    )


def _runs(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """The same rows, DEALT_ROWS at a time, or fewer if they are wide."""
    waiting = None
    for batch in batches:
        table = pa.table(batch)
        waiting = table if waiting is None else pa.concat_tables([waiting, table])
        size = min(DEALT_ROWS, 8 * BATCH_CELLS // table.num_columns)
        while len(waiting) >= size:
            yield waiting.slice(0, size)
            waiting = waiting.slice(size)
    if waiting:
        yield waiting
