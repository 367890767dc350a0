"""Parquet, a few rows at a time however large its row groups are."""

import re
from collections.abc import Iterator

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from fdt.data.options import ReadOptions
from fdt.data.raw import RawRows, rows_per_chunk
from fdt.data.readers.files import File
from fdt.data.readers.frames import read_batches

_UNNAMED_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_BUFFER_BYTES = 2**16


def read(file: File, options: ReadOptions) -> RawRows:
    def opened() -> ParquetFile:
        return ParquetFile(file.path, buffer_size=_BUFFER_BYTES, pre_buffer=False)

    with file.reading(), opened() as parquet:
        stored = parquet.schema_arrow
    kept = [i for i, name in enumerate(stored.names) if not _UNNAMED_PANDAS_INDEX.fullmatch(name)]

    def batches() -> Iterator[pa.RecordBatch]:
        with file.reading(), opened() as parquet:
            for batch in parquet.iter_batches(rows_per_chunk(len(kept))):
                yield batch.select(kept)

    return read_batches(file.origin, pa.schema([stored[i] for i in kept]), batches, options)
