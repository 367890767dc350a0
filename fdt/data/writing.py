"""Writes a stream of rows as CSV, Parquet or JSON, whole or not at all."""

import json
import re
import sys
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from shutil import copymode
from typing import IO, Literal

import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.cells import matching, nulled, utf8_of
from fdt.errors import FdtError

OutputFormat = Literal["csv", "parquet", "json"]

_SUFFIXES: dict[str, OutputFormat] = {
    "": "csv",
    ".csv": "csv",
    ".txt": "csv",
    ".parquet": "parquet",
    ".json": "json",
}
_FORMULA = r"(?s)\s*[=+\-@].*|[\t\r].*"
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_HARMLESS = rf"[+\-]+|{_NUMBER}"


def write_rows(
    batches: pa.RecordBatchReader, destination: Path | None, format: OutputFormat | None = None
) -> None:
    """Write to a file, in the format that its suffix names, or else to standard output."""
    write = {"csv": _write_csv, "parquet": _write_parquet, "json": _write_json}[
        format or format_of(destination)
    ]
    if destination is None:
        sys.stdout.flush()
        write(batches, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    with replacing(Path(destination)) as file:
        write(batches, file)


def format_of(destination: Path | None) -> OutputFormat:
    suffix = Path(destination or "").suffix.lower()
    if suffix not in _SUFFIXES:
        raise FdtError(f"Cannot write a {suffix} file. End the name in .csv, .parquet or .json.")
    return _SUFFIXES[suffix]


@contextmanager
def replacing(destination: Path) -> Iterator[IO[bytes]]:
    """A file that takes the destination's place only once it is whole."""
    try:
        with _partial_file(destination) as file:
            yield file
    except OSError as error:
        raise FdtError(f"Cannot write {destination}: {error.strerror or error}.") from error


@contextmanager
def _partial_file(destination: Path) -> Iterator[IO[bytes]]:
    if destination.exists() and not destination.is_file():  # a pipe or device cannot be replaced
        with destination.open("wb") as file:
            yield file
        return
    destination = destination.resolve()
    partial = destination.with_name(f".fdt-{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            if destination.exists():
                copymode(destination, partial)
            yield file
        partial.replace(destination)
    finally:
        partial.unlink(missing_ok=True)


def _write_csv(batches: pa.RecordBatchReader, file: IO[bytes]) -> None:
    file.write(_csv_lines([pa.array([name]) for name in batches.schema.names]))
    for batch in batches:
        file.write(_csv_lines(batch.columns))


def _csv_lines(columns: Sequence[pa.Array]) -> bytes:
    """Arrow's own writer quotes all text or none, and this quotes only what needs it."""
    lines = pc.binary_join_element_wise(*map(_csv_cells, columns), ",")
    return utf8_of(pc.binary_join_element_wise(lines, "", "\n"))[0].tobytes()


def _csv_cells(values: pa.Array) -> pa.Array:
    text = values.cast(pa.string()).fill_null("")
    if pa.types.is_temporal(values.type):
        return pc.replace_substring(text, ".000000", "")
    if pa.types.is_primitive(values.type):
        return text
    encoded = text.dictionary_encode()
    text = encoded.dictionary
    # A leading apostrophe is what makes a spreadsheet take a cell as text.
    is_formula = pc.and_not(matching(text, _FORMULA), matching(text, _HARMLESS))
    text = pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    needs_quotes = pc.match_substring_regex(text, '[",;\t\r\n]')
    return pc.if_else(needs_quotes, quoted, text).take(encoded.indices)


def through_spreadsheet(text: str) -> str:
    """Equal for a cell of our CSV and for what a spreadsheet may save it as: 7 for 007."""
    text = text.removeprefix("'")
    return f"{float(text):.15g}" if re.fullmatch(_NUMBER, text) else text


def _write_parquet(batches: pa.RecordBatchReader, file: IO[bytes]) -> None:
    from pyarrow.parquet import ParquetWriter

    with ParquetWriter(file, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _write_json(batches: pa.RecordBatchReader, file: IO[bytes]) -> None:
    file.write(b"[")
    separator = b""
    for batch in filter(len, batches):
        columns = [
            nulled(values, pc.invert(pc.is_finite(values)))
            if pa.types.is_floating(values.type)
            else values
            for values in batch.columns
        ]
        rows = pa.record_batch(columns, names=batch.schema.names).to_pylist()
        file.write(separator + json.dumps(rows, default=str, ensure_ascii=False)[1:-1].encode())
        separator = b",\n"
    file.write(b"]\n")
