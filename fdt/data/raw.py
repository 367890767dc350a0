"""Rows as every reader hands them over: named columns of cells, in chunks."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, islice
from typing import Generic, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from fdt.data.attributes import Kind
from fdt.data.cells import Cells, flags, tidied
from fdt.data.limits import check_width
from fdt.data.options import ReadOptions

CHUNK_CELLS = 2**21
# Each column of each chunk has a fixed cost, so with fewer, time would grow as width squared.
FEWEST_ROWS = 1_024
KEPT_BYTES = 96 * 2**20
THREADS = min(os.cpu_count() or 1, 4)  # more would wait for the one that reads the file


def rows_per_chunk(n_columns: int) -> int:
    return min(max(CHUNK_CELLS // max(n_columns, 1) + 1, FEWEST_ROWS), 2**17)


@dataclass
class Chunk:
    columns: list[Cells]
    records: np.ndarray  # each row's number in its source, as `RawRows.locate` takes it

    @classmethod
    def of(cls, arrays: Iterable[pa.Array], records: np.ndarray, verbatim: bool) -> "Chunk":
        return cls([Cells(array, verbatim) for array in arrays], records)

    def __len__(self) -> int:
        return len(self.records)

    @property
    def nbytes(self) -> int:
        return self.records.nbytes + sum(cells.values.nbytes for cells in self.columns)

    def prepared(self) -> "Chunk":
        """With the costly part of reading its text done now, for a reader's threads to share."""
        for cells in self.columns:
            if cells.is_text and cells.plain_numbers is None:
                _ = cells.distinct
        return self

    def take(self, rows: np.ndarray) -> "Chunk":
        indices = pa.array(rows, pa.int64())
        taken = [cells.take(indices) for cells in self.columns]
        return Chunk(taken, self.records[rows])

    @cached_property
    def filled(self) -> np.ndarray:
        """The indices of the rows that have anything in them."""
        filled = np.zeros(len(self), bool)
        for cells in reversed(self.columns):
            numbers = cells.plain_numbers
            is_full = numbers is not None and not numbers.null_count
            filled |= is_full or flags(cells.text.is_valid())
            if filled.all():
                break
        return np.flatnonzero(filled)


class _Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


Block = TypeVar("Block")
Parsed = TypeVar("Parsed")
Piece = TypeVar("Piece", bound=_Sized)


def read_ahead(
    parse: Callable[[Block], Parsed], blocks: Iterable[Block]
) -> Generator[Parsed, None, None]:
    """`map` in threads. Unlike an executor's, it holds only a few blocks at a time."""
    with ThreadPoolExecutor(THREADS) as pool:
        coming: deque[Future[Parsed]] = deque()
        for block in blocks:
            coming.append(pool.submit(parse, block))
            if len(coming) > THREADS:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


class Replay(Generic[Piece]):
    """A stream that can be read again: from memory if it is small, or else from its source."""

    def __init__(self, read: Callable[[], Generator[Piece, None, None]]) -> None:
        self._read = read
        self._is_whole = True  # whether all the pieces are kept
        self._rest: Iterator[Piece] | None = None  # what follows them, for one reader to take

    @cached_property
    def _kept(self) -> list[Piece]:
        pieces, size, stream = [], 0, self._read()
        for piece in stream:
            pieces.append(piece)
            size += piece.nbytes
            if size > KEPT_BYTES:
                self._is_whole, self._rest = False, stream
                break
        return pieces

    @property
    def first(self) -> Piece | None:
        return next(iter(self._kept), None)

    def __iter__(self) -> Iterator[Piece]:
        n_kept = len(self._kept)
        yield from self._kept
        if not self._is_whole:
            rest, self._rest, self._kept = self._rest, None, self._kept[:1]
            yield from rest or islice(self._read(), n_kept, None)


@dataclass(kw_only=True)
class RawRows:
    """An open source of rows, with whatever its format says about them."""

    origin: str  # what to call the source in a message
    columns: list[str]  # unique and not empty
    chunks: Replay[Chunk]
    options: ReadOptions
    locate: Callable[[int], str] = "row {}".format
    notes: list[str] = field(default_factory=list)
    has_header: bool = True  # if not, the columns' names are made up
    declared: Mapping[str, Kind] = field(default_factory=dict)
    target: str | None = None
    delimiter: str | None = None
    marks_gaps: bool = False  # the reader has made nulls of all gaps, so `?` is a value
    has_spacers: bool = False  # a row with nothing in it may be there only for looks
    is_sparse: bool = False  # a column that is left out holds zeros
    names: pa.ChunkedArray | None = None  # what the source calls each row
    # Opens the source again, given the names to look for, where the header had to be guessed.
    reopen: Callable[[Sequence[str]], "RawRows"] | None = None

    def __post_init__(self) -> None:
        check_width(self.origin, len(self.columns))

    def rows(self, keep_empty: bool = False) -> Iterator[Chunk]:
        for chunk in self.chunks:
            if self.has_spacers and not keep_empty and len(chunk.filled) < len(chunk):
                chunk = chunk.take(chunk.filled)
            if len(chunk):
                yield chunk

    def place(self, record: int, column: str) -> str:
        return f"{self.origin}, {self.locate(int(record))}, column {column!r}"


def made_up_name(index: int) -> str:
    return f"column{index + 1}"


def are_made_up(names: Sequence[str]) -> bool:
    return bool(names) and all(name == made_up_name(index) for index, name in enumerate(names))


def unique_names(headings: Sequence[str]) -> list[str]:
    """A name for every column, also where headings are empty or repeat."""
    tidy = tidied(pa.array(headings, pa.string())).to_pylist()
    given = set(tidy)
    names: dict[str, None] = {}
    repeats: dict[str, Iterator[int]] = {}
    for index, heading in enumerate(tidy):
        name = stem = heading or made_up_name(index)
        while name in names or (name != heading and name in given):
            name = f"{stem}_{next(repeats.setdefault(stem, count(2)))}"
        names[name] = None
    return list(names)


def folded(name: str) -> str:
    """What is left of a name once letter case and spacing are forgiven."""
    return "".join(name.replace("_", " ").casefold().split()) or name


def shown(value: object) -> str:
    """A user's value as a message quotes it: on one line, and not too long."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:40] + "...")


def listed(values: Iterable[object], most: int = 8) -> str:
    quoted = [shown(value) for value in values]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more
