"""CSV and its relatives. Python's reader tries dialects on the opening, and Arrow reads it all."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fdt.data.cells import tidied, utf8_of
from fdt.data.limits import LONGEST_LINE, check_width
from fdt.data.numbers import look_like_numbers
from fdt.data.options import ReadOptions
from fdt.data.raw import Chunk, RawRows, Replay, folded, rows_per_chunk
from fdt.data.readers.files import BLOCK_BYTES, File
from fdt.data.readers.grid import SAMPLED_ROWS, Table, body_of, find_table
from fdt.errors import FdtError

# In order of preference: a comma is more often part of a value than the ones before it.
_DELIMITERS = "\t;|, "
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " "}
_ONE_COLUMN = "\x1f"
_WIDE_GAP = "  "  # parts the cells of an aligned table whose values hold single spaces
_SINGLY_QUOTED = re.compile(r"(?m)(?:^|(?<=[,;\t| ]))'(?:[^'\n]|'')*+'(?=[,;\t| ]|$)")
_WIDE = 100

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


def read(file: File, options: ReadOptions, known: Sequence[str] = ()) -> RawRows:
    dialect = _dialect_of(file, options, known)
    opening = dialect.opening_rows(file)
    rows = [[] if line == 1 and _announced(file) else row for line, row in opening]
    if not any(cell.strip(_DELIMITERS).strip() for row in rows for cell in row):
        raise FdtError(f"{file.origin} is empty. Check that it was saved whole.")
    check_width(file.origin, max(map(len, rows)))
    table = find_table(rows, options.header, known)
    body = _Body(file, dialect, table, skip=opening[table.body - 1][0] if table.body else 0)
    notes = table.notes(file.origin)
    return RawRows(
        origin=file.origin,
        columns=table.columns,
        chunks=Replay(lambda: body_of(body.chunks(), table, notes, file.origin)),
        options=options,
        locate=body.locate,
        notes=notes,
        has_header=table.headings is not None,
        delimiter=dialect.delimiter,
        has_spacers=True,
        reopen=partial(read, file, options),
    )


def _announced(file: File) -> str | None:
    """The delimiter that a first line such as sep=; names for Excel."""
    match = re.match(r"(?i)sep=(.)\n", file.opening)
    return match[1] if match else None


def _dialect_of(file: File, options: ReadOptions, known: Sequence[str]) -> Dialect:
    given = options.delimiter or _announced(file)
    if given and len((given := _NAMED_DELIMITERS.get(given, given)).encode()) != 1:
        raise FdtError(
            f"The delimiter must be one ASCII character, 'tab' or 'space', not {given!r}."
        )
    if given in ('"', "\n", "\r"):
        raise FdtError(f"{given!r} cannot be a delimiter. Name the character between the cells.")
    text = file.opening
    if not given and folded(text.partition("\n")[0].strip('"')) in map(folded, known):
        return Dialect(_ONE_COLUMN)
    delimiters = [given] if given else [d for d in (*_DELIMITERS, _WIDE_GAP) if d in text]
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


@dataclass(frozen=True)
class _Body:
    """The rows under the header, read by the quickest reader that knows their dialect."""

    file: File
    dialect: Dialect
    table: Table
    skip: int  # lines above

    @property
    def _suits_arrow(self) -> bool:
        """Arrow takes a quote after a space as part of the value."""
        delimiter, quote = self.dialect.delimiter, self.dialect.quote
        return not self.dialect.is_aligned and f"{delimiter} {quote}" not in self.file.opening

    def chunks(self) -> Iterator[Chunk]:
        if self.dialect.delimiter == " " and self.dialect.quote not in self.file.opening:
            yield from self._by_splitting()
            return
        is_doubtful = False
        for chunk in self._by_arrow() if self._suits_arrow else self._by_python():
            is_doubtful = is_doubtful or self._may_hide_rows(chunk)
            yield chunk
        if is_doubtful:
            self._refuse_faulty_row(strict=True)

    def _may_hide_rows(self, chunk: Chunk) -> bool:
        """A quote that is left open takes the lines below into its cell, up to the next quote."""
        return "\n" in str(chunk.columns[-1].values[-1]) or any(
            pc.max(pc.count_substring(cells.values, self.dialect.delimiter)).as_py()
            >= self.table.width - 1
            for cells in chunk.columns
            if cells.contains("\n")
        )

    def locate(self, record: int) -> str:
        """Arrow does not count lines, so they are counted when a message needs one."""
        if self._suits_arrow:
            record, _ = next(islice(self._rows(), record, None), (record + self.skip + 1, []))
        return f"line {record}"

    def _rows(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        with self.file.text() as text:
            ended = self.skip
            try:
                for line, row in self.dialect.rows(islice(text, self.skip, None), strict):
                    start, ended = ended + 1, line + self.skip
                    if len(row) == self.table.width:
                        yield start, row
                    elif any(map(str.strip, row)):
                        content = self.dialect.delimiter.join(row)
                        raise self.file.ragged(start, len(row), self.table.width, content)
            except csv.Error as error:
                raise FdtError(
                    f"{self.file.origin}, line {ended + 1}: a quote is not closed where its cell "
                    "ends. Close it, and double any quote inside the cell."
                ) from error

    def _refuse_faulty_row(self, strict: bool = False) -> None:
        for _ in self._rows(strict):
            pass

    def _by_python(self) -> Iterator[Chunk]:
        rows = self._rows()
        while part := list(islice(rows, rows_per_chunk(self.table.width) // 4 + 1)):
            lines, cells = zip(*part, strict=True)
            columns = (pa.array(column, pa.string()) for column in zip(*cells, strict=True))
            yield Chunk.of(columns, np.array(lines), verbatim=False)

    def _by_splitting(self) -> Iterator[Chunk]:
        for lines in self.file.lines(self.skip):
            lines = lines.trimmed()
            columns = self.file.split(lines, None, self.table.width)
            yield Chunk.of(columns, lines.numbers, verbatim=False)

    def _by_arrow(self) -> Iterator[Chunk]:
        first = 0
        with self.file.reading(), self.file.stream() as stream:
            try:
                for batch in filter(len, self._arrow_batches(stream)):
                    records = np.arange(first, first + len(batch))
                    yield Chunk.of(batch.columns, records, verbatim=False)
                    first += len(batch)
            except pa.ArrowInvalid as error:
                self._refuse_faulty_row()  # Python's reader can name the line
                if "straddl" in str(error):
                    raise self.file.long_line() from error
                if next(self._rows(), None):  # Arrow also objects to a table with no rows
                    raise

    def _arrow_batches(self, stream: pa.NativeFile) -> pa.RecordBatchReader:
        names = [str(index) for index in range(self.table.width)]
        blank = f" \t{self.dialect.delimiter}"
        return pyarrow.csv.open_csv(
            stream,
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=self.skip,
                encoding=self.file.encoding,
                block_size=BLOCK_BYTES * (4 if len(names) > _WIDE else 1),
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.dialect.delimiter,
                quote_char=self.dialect.quote,
                escape_char=self.dialect.escape or False,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.strip(blank) else "skip",
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
