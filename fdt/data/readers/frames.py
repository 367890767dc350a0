"""Sources that already have types: pandas, Polars and Arrow frames, and streams of batches."""

from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from fdt.data.attributes import Kind
from fdt.data.cells import array_of
from fdt.data.options import ReadOptions
from fdt.data.raw import Chunk, RawRows, Replay, rows_per_chunk, unique_names
from fdt.errors import FdtError


def read_frame(source: Any, options: ReadOptions) -> RawRows:
    table = _table_of(source)
    raw = read_batches("the frame", table.schema, table.to_batches, options)
    # A frame's author chose its categorical columns. Parquet and engines use the type to compress.
    raw.declared = {
        name: Kind.CATEGORY
        for name, column in zip(raw.columns, table.schema, strict=True)
        if pa.types.is_dictionary(column.type)
    }
    return raw


def read_batches(
    origin: str,
    schema: pa.Schema,
    batches: Callable[[], Iterable[pa.RecordBatch]],
    options: ReadOptions,
) -> RawRows:
    def chunks() -> Generator[Chunk, None, None]:
        first, step = 1, rows_per_chunk(len(schema))
        for batch in batches():
            for start in range(0, len(batch), step):
                part = batch.slice(start, step)
                yield Chunk.of(part.columns, np.arange(first, first + len(part)), verbatim=True)
                first += len(part)

    columns = unique_names(schema.names)
    return RawRows(origin=origin, columns=columns, chunks=Replay(chunks), options=options)


def _table_of(frame: Any) -> pa.Table:
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        # Column by column, since Arrow refuses repeated names and columns of mixed objects.
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index()
        columns = [_from_pandas(series) for _, series in frame.items()]
        return pa.table(columns, names=[str(name) for name in frame.columns])
    if hasattr(frame, "__arrow_c_stream__") or isinstance(frame, pa.RecordBatch):
        return pa.table(frame)
    raise FdtError(
        f"Cannot read rows from a {type(frame).__name__}. "
        "Give a file's path, or a pandas, Polars or Arrow frame."
    )


def _from_pandas(series: Any) -> pa.Array:
    if series.dtype != object:
        # Sparse columns and categories of mixed types go the way of objects. So do periods and
        # intervals, which Arrow holds as ordinals and pairs.
        with suppress(pa.ArrowException, TypeError):
            values = pa.array(series, from_pandas=True)
            if not isinstance(getattr(values.type, "value_type", values.type), pa.ExtensionType):
                return values
    objects = series.to_numpy(object, copy=True)
    objects[series.isna().to_numpy()] = None
    return array_of(objects.tolist())
