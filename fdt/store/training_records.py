"""Which rows trained a version: each row's id, its label and a hash of its features.

As table rows this would double the cost of storing a set, so it is kept as one compressed Parquet
file, in pieces of base64. Versions that were trained on the same rows share it.
"""

import base64
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fdt.data.attributes import Attribute, Layout, Role
from fdt.data.encoding import Rows
from fdt.data.hashing import row_hashes, value_hashes
from fdt.memory import spill_folder
from fdt.store.loads import Load, Tables
from fdt.store.session import Session

# DuckDB holds 2,048 values of a column in memory at once, so they must be small.
_PIECE_BYTES = 3000
_PIECES_AT_ONCE = 3200
_MOST_HASHES_IN_MEMORY = 2**22


def learned_columns(load: Load) -> list[Attribute]:
    """The columns that training reads."""
    return [attribute for attribute in load.columns if attribute.role is not Role.IGNORED]


def feature_hashes(layout: Layout, rows: Rows) -> np.ndarray:
    """Equal for rows that no model of this layout could tell apart, in any order of columns."""
    return row_hashes(rows.select(sorted(a.name for a in layout.having(Role.FEATURE))))


class Fingerprint:
    """A digest of rows that depends on neither their order nor their batches."""

    def __init__(self) -> None:
        self._rows = self._sum = 0

    def add(self, rows: Rows) -> None:
        self._rows += rows.num_rows
        self._sum += int(row_hashes(rows.select(sorted(rows.schema.names))).sum())

    def __str__(self) -> str:
        return f"{self._rows}-{self._sum % 2**64:016x}"


def current_fingerprint(tables: Tables) -> str:
    fingerprint = Fingerprint()
    for rows in tables.read_table("train", learned_columns(tables.load)):
        fingerprint.add(rows)
    return str(fingerprint)


class Recorder:
    """Collects the record of a training's rows as they stream past."""

    def __init__(self, file: IO[bytes]) -> None:
        self.fingerprint = Fingerprint()
        self._file = file
        self._writer: pq.ParquetWriter | None = None

    def add(self, load: Load, rows: pa.RecordBatch) -> None:
        self.fingerprint.add(rows)
        ids, labels = rows[load.key.name], rows[load.layout.target.name]
        record = pa.table(
            {"id": ids, "class": labels, "features": feature_hashes(load.layout, rows)}
        )
        deltas = "DELTA_BYTE_ARRAY" if ids.type == pa.string() else "DELTA_BINARY_PACKED"
        self._writer = self._writer or pq.ParquetWriter(
            self._file,
            record.schema,
            compression="zstd",
            use_dictionary=["class"],
            column_encoding={"id": deltas},
        )
        self._writer.write_table(record)

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def store(self, session: Session) -> None:
        self.close()
        fingerprint = str(self.fingerprint)
        if session.count("training_records", f"fingerprint = '{fingerprint}'"):
            return
        self._file.seek(0)
        stored = 0
        while chunk := self._file.read(_PIECE_BYTES * _PIECES_AT_ONCE):
            pieces = [
                base64.b64encode(chunk[start : start + _PIECE_BYTES]).decode()
                for start in range(0, len(chunk), _PIECE_BYTES)
            ]
            numbers = range(stored, stored := stored + len(pieces))
            rows = {"fingerprint": [fingerprint] * len(pieces), "piece": numbers, "parquet": pieces}
            session.write("training_records", pa.table(rows))


@contextmanager
def recording() -> Iterator[Recorder]:
    with tempfile.TemporaryFile(dir=spill_folder()) as file, closing(Recorder(file)) as recorder:
        yield recorder


@contextmanager
def open_record(session: Session, fingerprint: str) -> Iterator[pq.ParquetFile]:
    """A Parquet file with the columns `id`, `class` and `features`."""
    mine = f"fingerprint = {session.dialect.text(fingerprint)}"
    with tempfile.TemporaryFile(dir=spill_folder()) as file:
        for first in range(0, session.count("training_records", mine), _PIECES_AT_ONCE):
            pieces = session.run(
                f"SELECT parquet FROM {session.name('training_records')} WHERE {mine} "
                f"AND piece >= {first} AND piece < {first + _PIECES_AT_ONCE} ORDER BY piece"
            )
            file.writelines(map(base64.b64decode, pieces.scalars()))
        yield pq.ParquetFile(file)


def sorted_hashes(
    record: pq.ParquetFile, column: str, as_type: pa.DataType | None = None
) -> np.ndarray:
    """One column of a record, ready for `contains`. Ids are hashed as `as_type`."""
    hashes, filled = _room_for_hashes(record.metadata.num_rows), 0
    for batch in record.iter_batches(columns=[column]):
        values = batch[column]
        part = value_hashes(values.cast(as_type)) if as_type else values.to_numpy()
        hashes[filled : (filled := filled + len(part))] = part
    hashes.sort()
    return hashes


def _room_for_hashes(count: int) -> np.ndarray:
    """Many go into a mapped file, whose pages the system takes back when memory runs short."""
    if count <= _MOST_HASHES_IN_MEMORY:
        return np.empty(count, np.uint64)
    with tempfile.TemporaryFile(dir=spill_folder()) as file:
        return np.asarray(np.memmap(file, np.uint64, "w+", shape=count))
