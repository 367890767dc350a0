"""JSON Lines, one object to a line; and, for a small file, one array of objects."""

import json
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from fdt.data.cells import array_of, utf8_of
from fdt.data.limits import LARGEST_JSON_ARRAY, check_width
from fdt.data.options import ReadOptions
from fdt.data.raw import Chunk, RawRows, Replay, read_ahead, shown, unique_names
from fdt.data.readers.files import File, Lines
from fdt.errors import FdtError


@dataclass(frozen=True)
class _Block:
    table: pa.Table  # each block has its own fields and types
    records: np.ndarray

    @property
    def nbytes(self) -> int:
        return self.table.nbytes


def read(file: File, options: ReadOptions) -> RawRows:
    is_array = file.start.lstrip().startswith("[")
    blocks = Replay(lambda: _array(file) if is_array else _lines(file))
    fields: dict[str, None] = {}
    for block in blocks:
        fields |= dict.fromkeys(block.table.column_names)
        check_width(file.origin, len(fields))
    if (first := blocks.first) and len(first.records) == 1 and _is_all_nested(first.table):
        raise FdtError(
            f"{file.origin} is one JSON object of lists or objects. Write an object for each row, "
            "as pandas does with orient='records'."
        )

    def chunks() -> Generator[Chunk, None, None]:
        for block in blocks:
            given = dict(zip(block.table.column_names, block.table.columns, strict=True))
            absent = pa.nulls(len(block.records))
            columns = [given[f].combine_chunks() if f in given else absent for f in fields]
            yield Chunk.of(columns, block.records, verbatim=True)

    return RawRows(
        origin=file.origin,
        columns=unique_names(list(fields)),
        chunks=Replay(chunks),
        options=options,
        locate=("row {}" if is_array else "line {}").format,
    )


def _is_all_nested(table: pa.Table) -> bool:
    return table.num_columns > 0 and all(map(pa.types.is_nested, table.schema.types))


def _lines(file: File) -> Generator[_Block, None, None]:
    return read_ahead(partial(_block_of, file), file.lines())


def _block_of(file: File, lines: Lines) -> _Block:
    lines = lines.trimmed()
    table = _by_arrow(lines)
    if table is None:
        numbered = zip(lines.text.to_pylist(), lines.numbers, strict=True)
        table = _table_of(file, [_parse(file, text, line) for text, line in numbered])
    return _Block(table, lines.numbers)


def _by_arrow(lines: Lines) -> pa.Table | None:
    """None where Arrow gives up, as it does on a field that mixes numbers and words."""
    content = pa.py_buffer(utf8_of(lines.text)[0])
    whole = pyarrow.json.ReadOptions(use_threads=False, block_size=len(content) + 1)
    with suppress(pa.ArrowInvalid):
        table = pyarrow.json.read_json(content, whole)
        # Arrow would move times with an offset to UTC, so have them read as text.
        if any(pa.types.is_timestamp(field.type) for field in table.schema):
            fields = [
                f.with_type(pa.string()) if pa.types.is_timestamp(f.type) else f
                for f in table.schema
            ]
            as_text = pyarrow.json.ParseOptions(explicit_schema=pa.schema(fields))
            table = pyarrow.json.read_json(content, whole, as_text)
        if len(table) == len(lines.numbers) and not any(map(_may_be_rounded, table.columns)):
            return table
    return None


def _may_be_rounded(values: pa.ChunkedArray) -> bool:
    """Arrow reads whole numbers beyond 64 bits as doubles, which would merge long keys."""
    return pa.types.is_floating(values.type) and (pc.max(values).as_py() or 0) >= 2**63


def _array(file: File) -> Generator[_Block, None, None]:
    with file.text() as text:
        content = text.read(LARGEST_JSON_ARRAY + 1)
    if len(content) > LARGEST_JSON_ARRAY:
        raise FdtError(
            f"{file.origin} is over the limit of {LARGEST_JSON_ARRAY:,} characters for one JSON "
            "array. Save it as JSON Lines, which has no limit."
        )
    objects = _parse(file, content, 1)
    yield _Block(_table_of(file, objects), np.arange(len(objects)) + 1)


def _parse(file: File, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise FdtError(
            f"{file.origin}, line {line} is not valid JSON. Write each row as one object on a line."
        ) from error


def _table_of(file: File, objects: list[Any]) -> pa.Table:
    if not all(isinstance(each, dict) for each in objects):
        raise FdtError(f"{file.origin} has a row that is not a JSON object. Make each row one.")
    fields = dict.fromkeys(field for each in objects for field in each)
    check_width(file.origin, len(fields))
    try:
        return pa.table({name: array_of([each.get(name) for each in objects]) for name in fields})
    except UnicodeEncodeError as error:
        raise FdtError(
            f"{file.origin}: {shown(error.object)} has half of a character, as when an emoji is "
            f"cut short. Remove the {error.object[error.start]!r}."
        ) from error
