"""Finds the table in a grid that people made, under its title and above its totals."""

import re
from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.cells import matching, tidied
from fdt.data.moments import look_like_dates, look_like_times
from fdt.data.numbers import look_like_numbers
from fdt.data.raw import Chunk, folded, made_up_name, unique_names
from fdt.data.spelling import is_gap_word
from fdt.errors import FdtError

SAMPLED_ROWS = 300
SAMPLED_COLUMNS = 100
MOST_TITLE_ROWS = 40

_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt):?")


@dataclass(frozen=True)
class Table:
    """Where a grid's table starts, and what its columns are called."""

    body: int  # index of the first row of data
    width: int
    headings: list[str] | None
    n_titles: int  # rows with content above the table
    unused: frozenset[int]  # columns at the edges with no heading and, so far, no content

    @property
    def columns(self) -> list[str]:
        kept = [index for index in range(self.width) if index not in self.unused]
        if self.headings is None:
            return [made_up_name(index) for index in range(len(kept))]
        return unique_names([self.headings[index] for index in kept])

    def notes(self, origin: str) -> list[str]:
        notes = []
        if self.n_titles:
            rows = f"{self.n_titles} row{'s' * (self.n_titles > 1)}"
            notes.append(f"Skipped {rows} of titles above the table in {origin}.")
        if self.headings is None:
            notes.append(f"Read {origin} as having no header; --header says that it has one.")
        return notes


def find_table(rows: Sequence[Sequence[str]], header: bool | None, known: Sequence[str]) -> Table:
    """`rows` open the grid, and at least one has content. `known` are names to look for."""
    grid = _Grid(rows)
    at = None if header is False else grid.row_naming(known)
    if at is None and header is not False:
        # A set with made-up names came from a file like this one, which had no header either.
        expects_none = header is None and bool(known) and known[0] == made_up_name(0)
        at = None if expects_none else grid.header_row()
    start = at if at is not None else grid.first_row()
    if at is None and header:
        at = start
    body = start + (at is not None)
    width = len(rows[start])
    below = [row for row in rows[body:] if any(map(str.strip, row))]
    if below and all(len(row) == width + 1 and not row[-1].strip() for row in below):
        width += 1  # every row but the header ends in a separator
    table = [[*row, *[""] * (width - len(row))] for row in (rows[start], *below)]
    used = [index for index in range(width) if any(row[index].strip() for row in table)]
    # Without a header, an empty column may be a feature with gaps, so only the last can go.
    first, last = (used[0], used[-1]) if at is not None else (0, max(used[-1], width - 2))
    if at is None and known and len(known) >= width:
        last = width - 1
    unused = frozenset(range(width)) - frozenset(range(first, last + 1))
    n_titles = sum(index < start for index in grid.filled)
    return Table(body, width, table[0] if at is not None else None, n_titles, unused)


class _Grid:
    """The opening rows, with each cell marked as a word, a value or a gap."""

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self.rows = rows
        self.filled = [index for index, row in enumerate(rows) if any(map(str.strip, row))]
        lengths = Counter(len(rows[index]) for index in reversed(self.filled))
        self.width = lengths.most_common(1)[0][0]
        half = SAMPLED_COLUMNS // 2
        columns = [i for i in range(self.width) if i < half or i >= self.width - half]
        cells = [rows[r][c] if c < len(rows[r]) else "" for r in self.filled for c in columns]
        text = tidied(pa.array(cells, pa.string()))
        shaped = pc.or_(look_like_numbers(text), matching(text, "(?i:true|false)"))
        shaped = pc.or_(shaped, pc.or_(look_like_dates(text), look_like_times(text)))
        self.text = np.array(text.to_pylist(), object).reshape(len(self.filled), -1)
        self.is_value = shaped.to_numpy(zero_copy_only=False).reshape(self.text.shape)
        self.is_word = ~self.is_value & ~np.vectorize(is_gap_word, [bool])(self.text)

    def first_row(self) -> int:
        """The first row with content that is not a comment."""
        is_comment = lambda index: self.rows[index][0].startswith("# ")  # noqa: E731
        return next((index for index in self.filled if not is_comment(index)), self.filled[0])

    def row_naming(self, known: Sequence[str]) -> int | None:
        wanted = set(map(folded, known))
        for index in self.filled[:MOST_TITLE_ROWS] if wanted else ():
            names = set(map(folded, unique_names([c for c in self.rows[index] if c.strip()])))
            is_wide_enough = len(self.rows[index]) >= self.width - 1
            if is_wide_enough and 2 * len(names & wanted) > min(len(wanted), self.width):
                return index
        return None

    def header_row(self) -> int | None:
        """The fullest of the rows above the data, if it reads like names."""
        n_filled = (self.text != "").sum(axis=1)
        is_full = 2 * n_filled > np.median(n_filled[len(n_filled) // 2 :])
        is_full &= [len(self.rows[index]) >= self.width - 1 for index in self.filled]
        lower = slice(min(len(self.text) // 2, MOST_TITLE_ROWS), None)
        holds_values = self.is_value[lower].sum(axis=0) > self.is_word[lower].sum(axis=0)
        candidates = []
        for row in np.flatnonzero(is_full[:MOST_TITLE_ROWS]):
            if self._reads_like_names(row, holds_values):
                candidates.append(row)
            elif not self._precedes_break(row):
                break
            if not holds_values.any() and n_filled[row] == n_filled.max():
                if not self._precedes_break(row):
                    break
        if not candidates:
            return None
        return self.filled[max(candidates, key=lambda row: len(set(self.text[row]) - {""}))]

    def _precedes_break(self, row: int) -> bool:
        """Whether this is a note such as "Exported, 2024-01-31", set off by an empty row."""
        upcoming = self.filled[row : row + MOST_TITLE_ROWS]
        is_short = (self.text[row] != "").sum() < (self.text != "").sum(axis=1).max()
        return bool(is_short) and upcoming[-1] - upcoming[0] >= len(upcoming)

    def _reads_like_names(self, row: int, holds_values: np.ndarray) -> bool:
        cells, below = self.text[row], self.text[row + 1 :]
        n_words, n_values = self.is_word[row, holds_values].sum(), self.is_value[row].sum()
        if n_words and n_words >= self.is_value[row, holds_values].sum():
            return True
        # Names do not come up again in their columns, as categories do.
        textual = np.flatnonzero(~holds_values & (cells != ""))
        repeating = [c for c in textual if 2 * len(set(below[:, c])) <= len(below)]
        n_recurring = sum(cells[column] in below[:, column] for column in textual)
        if not n_values:
            return not holds_values.any() and 2 * n_recurring < max(len(repeating), 1)
        # Numbers are names only in a series: years, wavelengths, or a frame's 0, 1, 2.
        series = [cell.zfill(20) for cell in cells[self.is_value[row]]]
        if len(cells) > 3 and list(cells[:4]) == ["0", "1", "2", "3"] and not n_recurring:
            return all(a < b for a, b in pairwise(series))
        is_series = all(a < b for a, b in pairwise(series))
        has_new_word = len(series) > 1 and bool(repeating) and len(below) >= 10
        return is_series and not n_recurring and bool(n_words or has_new_word)


def body_of(
    chunks: Iterable[Chunk], table: Table, notes: list[str], origin: str
) -> Generator[Chunk, None, None]:
    """The table's own columns, without a closing row of totals or the empty rows that pad it."""
    last: Chunk | None = None  # the latest chunk with content
    padding: list[Chunk] = []
    for chunk in chunks:
        chunk = _used_columns(chunk, table, origin)
        if len(chunk.filled):
            yield from [last, *padding] if last else padding
            last, padding = chunk, []
        else:
            padding.append(chunk)
    if last is None:
        yield from padding
        return
    end = last.filled[-1] + 1
    if _is_total(last, end - 1):
        note = f"Skipped the row of totals that ends {origin}."
        notes += [] if note in notes else [note]
        end = last.filled[-2] + 1
    elif len(last) - end == 1 and not padding:
        end += 1  # one empty row is as likely a case with every value missing
    yield last if end == len(last) else last.take(np.arange(end))


def _used_columns(chunk: Chunk, table: Table, origin: str) -> Chunk:
    for index in table.unused:
        if chunk.columns[index].text.null_count < len(chunk):
            raise FdtError(
                f"Column {index + 1} of {origin} has no name and starts empty, but has values "
                "further down. Name it or clear it."
            )
    kept = [cells for index, cells in enumerate(chunk.columns) if index not in table.unused]
    return Chunk(kept, chunk.records)


def _is_total(chunk: Chunk, row: int) -> bool:
    cells = [cells.text[0].as_py() for cells in chunk.take(np.array([row])).columns]
    column = next(index for index, cell in enumerate(cells) if cell)
    sums = pa.array([cell for cell in cells[column + 1 :] if cell], pa.string())
    return (
        len(chunk.filled) > 1
        and _TOTAL.fullmatch(cells[column]) is not None
        and look_like_numbers(sums).false_count == 0
        and pc.equal(chunk.columns[column].text, cells[column]).true_count == 1
    )
