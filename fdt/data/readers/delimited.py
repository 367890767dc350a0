"""CSV and its relatives. Arrow reads the rows, and the csv module those that Arrow cannot."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fdt.data.limits import check_width
from fdt.data.options import ReadOptions
from fdt.data.raw import FEWEST_ROWS, Chunk, RawRows, Replay, read_ahead, rows_per_chunk
from fdt.data.readers.dialects import DELIMITERS, Dialect, announced, dialect_of
from fdt.data.readers.files import BLOCK_BYTES, MOST_BLOCKS, File, Lines
from fdt.data.readers.grid import Table, body_of, find_table
from fdt.errors import FdtError


def read(file: File, options: ReadOptions, known: Sequence[str] = ()) -> RawRows:
    dialect = dialect_of(file, options.delimiter, known)
    opening = dialect.opening_rows(file)
    rows = [[] if line == 1 and announced(file) else row for line, row in opening]
    if not any(cell.strip(DELIMITERS).strip() for row in rows for cell in row):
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
            yield from read_ahead(self._split, self.file.lines(self.skip))
            return
        is_doubtful = False
        chunks = self._by_arrow() if self._suits_arrow else self._by_python()
        for chunk in read_ahead(Chunk.prepared, chunks):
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
            if cells.plain_numbers is None and cells.contains("\n")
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

    def _split(self, lines: Lines) -> Chunk:
        lines = lines.trimmed()
        columns = self.file.split(lines, None, self.table.width)
        return Chunk.of(columns, lines.numbers, verbatim=False).prepared()

    def _by_arrow(self) -> Iterator[Chunk]:
        first = 0
        with self.file.reading(), self.file.stream() as stream:
            try:
                for batch in _joined(filter(len, self._arrow_batches(stream))):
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
                block_size=BLOCK_BYTES,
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


def _joined(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """A block of a wide file holds too few rows for a chunk."""
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        waiting.append(batch)
        if sum(map(len, waiting)) >= FEWEST_ROWS or len(waiting) == MOST_BLOCKS:
            yield pa.concat_batches(waiting) if len(waiting) > 1 else batch
            waiting = []
    if waiting:
        yield pa.concat_batches(waiting)
