"""Finds the table in a grid that people made, under its title and above its totals."""

import re
from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.cells import ALL_GAPS, Cells, flags, matching, tidied
from fdt.data.kinds import names_a_key
from fdt.data.moments import look_like_dates, look_like_times
from fdt.data.numbers import look_like_numbers
from fdt.data.raw import Chunk, are_made_up, folded, made_up_name, unique_names
from fdt.errors import FdtError

SAMPLED_ROWS = 300
SAMPLED_COLUMNS = 100
MOST_TITLE_ROWS = 40
ENOUGH_ROWS = 10  # to tell which words recur

_NAMES_OF_LABELS = ("class", "label", "target")
_RULER = re.compile(r"(?=.*---)[-+:| ]+")  # as database clients draw under a header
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
        headings = [self.headings[index] for index in kept]
        if not headings[0].strip() and "row" not in headings:
            headings[0] = "row"  # pandas and R leave their row numbers unnamed
        return unique_names(headings)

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
    at = None if header is False else grid.header_row(known)
    start = grid.first_row if at is None else at
    has_header = at is not None or bool(header)
    body = start + has_header
    if has_header and body < len(rows) and _RULER.fullmatch(" ".join(rows[body])):
        body += 1
    below = [rows[index] for index in grid.filled if index >= max(body, start + 1)]
    top = _lined_up(rows[start], below) if has_header else rows[start]
    width = len(top)
    if below and all(len(row) == width + 1 and not row[-1].strip() for row in below):
        width += 1  # every row but the header ends in a separator
    table = [[*row, *[""] * (width - len(row))] for row in (top, *below)]
    used = [index for index in range(width) if any(row[index].strip() for row in table)]
    if has_header:
        kept = range(used[0], used[-1] + 1)
    else:  # an empty column may be one with gaps, unless a closing separator explains it
        kept = range(width - (used[-1] < width - 1 and len(known) not in (width, width + 1)))
    return Table(
        body=body,
        width=width,
        headings=table[0] if has_header else None,
        n_titles=grid.filled.index(start),
        unused=frozenset(range(width)) - frozenset(kept),
    )


def _lined_up(header: Sequence[str], below: Sequence[Sequence[str]]) -> Sequence[str]:
    """R and pandas write no cell above their row numbers, and numpy starts its header with #."""
    widths = set(map(len, below))
    if widths == {len(header) - 1} and header[0] == "#":
        return header[1:]
    if widths != {len(header) + 1} or len(below) < 2 or names_a_key(header[0]):
        return header
    are_numbered = any(
        all(row[0] == str(number) for number, row in enumerate(below, first)) for first in (0, 1)
    )
    return ["", *header] if are_numbered and any(row[-1].strip() for row in below) else header


class _Grid:
    """The opening rows that have content, with each cell marked as a word, a value or neither."""

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self.filled = [index for index, row in enumerate(rows) if any(map(str.strip, row))]
        self.rows = [rows[index] for index in self.filled]
        self.width = Counter(map(len, reversed(self.rows))).most_common(1)[0][0]
        half = SAMPLED_COLUMNS // 2
        columns = [i for i in range(self.width) if i < half or i >= self.width - half]
        cells = [row[index] if index < len(row) else "" for row in self.rows for index in columns]
        text = tidied(pa.array(cells, pa.string()))
        shaped = pc.or_(look_like_numbers(text), matching(text, "(?i:true|false)"))
        shaped = pc.or_(shaped, pc.or_(look_like_dates(text), look_like_times(text)))
        self.text = np.array(text.to_pylist(), object).reshape(len(self.rows), -1)
        self.is_value = flags(shaped).reshape(self.text.shape)
        self.is_word = ~self.is_value & ~flags(pc.is_in(text, pa.array(ALL_GAPS))).reshape(
            self.text.shape
        )
        data = slice(min(len(self.rows) // 2, MOST_TITLE_ROWS), None)
        n_values, n_words = self.is_value[data].sum(axis=0), self.is_word[data].sum(axis=0)
        self.holds_values = n_values >= np.maximum(n_words, 1)
        self.n_filled = (self.text != "").sum(axis=1)
        self.usually_filled = np.median(self.n_filled[data])

    @property
    def first_row(self) -> int:
        """Among all the rows, the first with content that is not a comment."""
        numbered = zip(self.filled, self.rows, strict=True)
        return next((i for i, row in numbered if not row[0].startswith("# ")), self.filled[0])

    def header_row(self, known: Sequence[str]) -> int | None:
        """Among all the rows, the one that has the known names or else reads most like names."""
        wide = [
            i for i, row in enumerate(self.rows[:MOST_TITLE_ROWS]) if len(row) >= self.width - 1
        ]
        wanted = set(map(folded, known))
        for row in wide if wanted else ():
            names = map(folded, unique_names([cell for cell in self.rows[row] if cell.strip()]))
            if 2 * len(wanted.intersection(names)) > min(len(wanted), self.width):
                return self.filled[row]
        has_only_words = not self.holds_values.any()
        if has_only_words and are_made_up(known) and len(self.rows) < ENOUGH_ROWS:
            return None  # nothing to go by, except that the set's own file had no header
        best = None
        for row in (row for row in wide if 2 * self.n_filled[row] > self.usually_filled):
            is_names = self._reads_like_names(row)
            if is_names and (best is None or self._fullness(row) > self._fullness(best)):
                best = row
            if has_only_words or (not is_names and self.n_filled[row] >= self.usually_filled):
                break
        return None if best is None else self.filled[best]

    def _fullness(self, row: int) -> tuple[bool, int]:
        return not self.is_value[row].any(), len(set(self.text[row]) - {""})

    def _reads_like_names(self, row: int) -> bool:
        """Names are words above values, and do not come up again below as categories do."""
        cells, below = self.text[row], self.text[row + 1 :]
        if (differs := (below != cells).any(axis=1)).sum() == len(below) - 1:
            below = below[differs]  # files that were joined repeat their header
        is_new = self.is_word[row] & (below != cells).all(axis=0)
        n_over_values = (is_new & self.holds_values).sum()
        n_values = self.is_value[row, self.holds_values].sum()
        n_recurring = (self.is_word[row] & ~is_new).sum()
        if n_over_values >= (n_values + n_recurring if n_values else 1):
            return True
        if is_new[-1] and cells[-1].lower() in _NAMES_OF_LABELS:
            return True
        repeats = np.array([2 * len(set(column)) <= len(below) for column in below.T])
        n_new = (is_new & repeats).sum()
        series = [cell.zfill(20) for cell in cells[self.is_value[row]]]
        if not series:
            return n_recurring <= 2 * n_new and (n_new > 0 or not self.holds_values.any())
        # Numbers are names only in a series: years, wavelengths, or a frame's 0, 1, 2, 3.
        if n_recurring or not all(a < b for a, b in pairwise(series)):
            return False
        is_numbered = list(cells[:4]) == ["0", "1", "2", "3"]
        has_new_word = len(series) > 1 and n_new > 0 and len(below) >= ENOUGH_ROWS
        return bool(n_over_values or is_numbered or has_new_word)


def body_of(
    chunks: Iterable[Chunk], table: Table, notes: list[str], origin: str
) -> Generator[Chunk, None, None]:
    """The table's own columns and rows: no repeated header, totals, footnotes or padding."""

    def report(skipped: str) -> None:
        if (note := f"Skipped {skipped} in {origin}.") not in notes:
            notes.append(note)

    last: Chunk | None = None  # the latest chunk with content
    padding: list[Chunk] = []
    for chunk in chunks:
        if len(repeats := _repeated_headers(chunk, table)):
            report("the rows that repeat the header")
            chunk = chunk.take(np.delete(np.arange(len(chunk)), repeats))
        chunk = _used_columns(chunk, table, origin)
        if len(chunk.filled):
            yield from [last, *padding] if last else padding
            last, padding = chunk, []
        else:
            padding.append(chunk)
    if last is None:
        yield from padding
        return
    if (footnotes := _start_of_footnotes(last)) is not None:
        report("the notes under the table")
        last = last.take(np.arange(last.filled[last.filled < footnotes][-1] + 1))
    end = last.filled[-1] + 1
    if _is_total(last, end - 1):
        report("the closing row of totals")
        end = last.filled[-2] + 1
    elif len(last) - end == 1 and not padding:
        end += 1  # one empty row is as likely a case with every value missing
    yield last if end == len(last) else last.take(np.arange(end))


def _repeated_headers(chunk: Chunk, table: Table) -> np.ndarray:
    """The rows where one file was joined to another."""
    if table.headings is None:
        return np.empty(0, int)
    is_header = np.ones(len(chunk), bool)
    headings = tidied(pa.array(table.headings)).to_pylist()
    named = [pair for pair in zip(chunk.columns, headings, strict=True) if pair[1]]
    for cells, heading in reversed(named):
        is_numeric = cells.plain_numbers is not None
        if is_numeric and Cells(pa.array([heading]), False).plain_numbers is None:
            return np.empty(0, int)
        is_header &= flags(cells.spread(pc.equal(cells.distinct, heading)))
        if not is_header.any():
            break
    return np.flatnonzero(is_header & (len(named) > 1))


def _start_of_footnotes(chunk: Chunk) -> int | None:
    """The first of the closing rows that stand apart, each with some words in its first cell."""
    breaks = np.flatnonzero(np.diff(chunk.filled) > 1)
    if not len(breaks) or len(chunk.columns) < 3:
        return None
    rows = chunk.filled[breaks[-1] + 1 :]
    first, *others = (cells.text for cells in chunk.take(rows).columns)
    are_words = flags(matching(first, r"(?s).*\pL.* .*\pL.*")).all()
    return rows[0] if are_words and all(text.null_count == len(rows) for text in others) else None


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
    """Whether a row says "Total", as no other does, and has nothing after that but sums."""
    cells = [cells.text[0].as_py() for cells in chunk.take(np.array([row])).columns]
    column = next(index for index, cell in enumerate(cells) if cell)
    if len(chunk.filled) < 2 or not _TOTAL.fullmatch(cells[column]):
        return False
    sums = pa.array([cell for cell in cells[column + 1 :] if cell], pa.string())
    is_unique = [
        cell is None or pc.equal(whole.text, cell).true_count == 1
        for cell, whole in zip(cells, chunk.columns, strict=True)
    ]
    # Were it a case, it would have every cell, and its label would be that of other cases too.
    is_case = None not in cells and not is_unique[-1]
    return is_unique[column] and not is_case and not look_like_numbers(sums).false_count
