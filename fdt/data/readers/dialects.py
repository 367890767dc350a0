"""How a delimited file parts and quotes its cells. The csv module tries each way on its opening.

The ready-made sniffers fail on ordinary exports: the csv module's gives up under a title or at an
empty row, and DuckDB's cuts `1,5;2,5` at the commas and knows no runs of spaces.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.cells import matching, tidied, utf8_of
from fdt.data.limits import LONGEST_LINE
from fdt.data.numbers import look_like_numbers
from fdt.data.raw import folded, shown
from fdt.data.readers.files import File
from fdt.data.readers.grid import SAMPLED_ROWS
from fdt.errors import FdtError

# In order of preference: a comma is more often part of a value than the ones before it.
DELIMITERS = "\t;|, "
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " "}
_ONE_COLUMN = "\x1f"
_WIDE_GAP = "  "  # parts the cells of an aligned table whose values hold single spaces
_PARTED_OTHERWISE = re.compile(r"\d%? [-+]?\d|[\t;|]|  ")
_SINGLY_QUOTED = re.compile(r"(?m)(?:^|(?<=[,;\t| ]))'(?:[^'\n]|'')*+'(?=[,;\t| ]|$)")

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))


@dataclass(frozen=True)
class Dialect:
    delimiter: str  # a space stands for any run of spaces and tabs
    quote: str = '"'
    escape: str | None = None

    @property
    def is_aligned(self) -> bool:
        return self.delimiter in (" ", _WIDE_GAP)

    def rows(self, lines: Iterable[str], strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each row, after the number of the line on which it ends."""
        if self.delimiter == _WIDE_GAP:
            return enumerate((re.split(r"\s{2,}", line.strip()) for line in lines), 1)
        if self.delimiter == " ":
            lines = (line.replace("\t", " ").strip() for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )
        return ((reader.line_num, row) for row in reader)

    def opening_rows(self, file: File, strict: bool = False) -> list[tuple[int, list[str]]]:
        return list(islice(self.rows(io.StringIO(file.opening), strict), SAMPLED_ROWS))


def announced(file: File) -> str | None:
    """The delimiter that a first line such as sep=; names for Excel."""
    match = re.match(r"(?i)sep=(.)\n", file.opening)
    return match[1] if match else None


def dialect_of(file: File, given: str | None, known: Sequence[str]) -> Dialect:
    given = given or announced(file)
    if given and len((given := _NAMED_DELIMITERS.get(given, given)).encode()) != 1:
        raise FdtError(
            f"The delimiter must be one ASCII character, 'tab' or 'space', not {given!r}."
        )
    if given in ('"', "\n", "\r"):
        raise FdtError(f"{given!r} cannot be a delimiter. Name the character between the cells.")
    text = file.opening
    if not given and folded(text.partition("\n")[0].strip('"')) in map(folded, known):
        return Dialect(_ONE_COLUMN)
    delimiters = [given] if given else [d for d in (*DELIMITERS, _WIDE_GAP) if d in text]
    if not given and _has_commas_only_in_numbers(file):
        delimiters.remove(",")
    dialects = [Dialect(delimiter) for delimiter in delimiters]
    if "'" in text and not re.search("[\"']", _SINGLY_QUOTED.sub("", text)):
        dialects = [replace(dialect, quote="'") for dialect in dialects]
    if '\\"' in text:
        dialects = [_with_escape_if_needed(dialect, file) for dialect in dialects]
    scores = {dialect: _regularity(dialect, file) for dialect in dialects}
    best = max(scores.values(), default=0)
    if not (given or best):
        return Dialect(_ONE_COLUMN)
    tied = [dialect for dialect in dialects if scores[dialect] == best]
    return tied[0] if len(tied) == 1 else max(tied, key=partial(_characters_in_numbers, file))


def _has_commas_only_in_numbers(file: File) -> bool:
    """Whether the lines are like `1,5 2,25 yes`, which a comma would part just as evenly."""
    lines = re.sub(r"(?m)^# .*", "", file.opening).split("\n", SAMPLED_ROWS)[:SAMPLED_ROWS]
    rows = [re.sub(r'(?<!\S)"[^"]*"(?!\S)', "text", line.strip()) for line in lines if line.strip()]
    if 2 * sum(len(row.split()) > 1 for row in rows) <= len(rows):
        return False
    words = pa.array([word for row in rows for word in row.split() if "," in word], pa.string())
    are_numbers = pc.and_(look_like_numbers(words), matching(words, r".*\d,\d.*"))
    if not len(words) or are_numbers.false_count:
        return False
    if len({row.count(",") for row in rows}) > 1 or any(map(_PARTED_OTHERWISE.search, rows)):
        return True
    raise FdtError(
        f"{file.origin}: {shown(rows[0])} could be parted at its commas, or at its spaces with "
        "commas inside numbers. Pass --delimiter , or --delimiter space."
    )


def _characters_in_numbers(file: File, dialect: Dialect) -> int:
    """A wrong delimiter cuts numbers in two, or leaves them joined to their neighbours."""
    cells = tidied(pa.array([c for _, row in dialect.opening_rows(file) for c in row], pa.string()))
    return len(utf8_of(cells.filter(look_like_numbers(cells)))[0])


def _with_escape_if_needed(dialect: Dialect, file: File) -> Dialect:
    for candidate in (dialect, replace(dialect, escape="\\")):
        with suppress(csv.Error):
            candidate.opening_rows(file, strict=True)
            return candidate
    return dialect


def _regularity(dialect: Dialect, file: File) -> float:
    """The share of rows that have the commonest number of cells, if that is more than one."""
    lengths = [len(row) for _, row in dialect.opening_rows(file) if any(map(str.strip, row))]
    commonest = Counter(length for length in lengths if length > 1).most_common(1)
    share = commonest[0][1] / len(lengths) if commonest else 0
    if dialect.is_aligned:
        return share - 0.25 if share > 0.5 else 0  # spaces come up in any text
    return share if share > 0.2 else 0
