"""How much memory DuckDB may take.

Left alone it fills 80% of the machine with cached blocks. So it starts with a small limit, past
which it evicts and spills, and the limit rises only for what can be neither evicted nor spilled.
"""

import os
import secrets
import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

import duckdb

from fdt.memory import MB, available, spill_folder

_THREADS = min(os.cpu_count() or 1, 8)
_LEAST = max(256 * MB, _THREADS * 64 * MB)
# Each thread that scans or appends holds one block for each column.
_BLOCK = 2**18
_NARROW = 100  # columns
_BYTES_PER_KEY = 100


_TOKEN = secrets.token_hex(8)
_sessions: Counter[Path] = Counter()  # that are open, by the folder that they spill to
_counting = threading.Lock()


@contextmanager
def settings(path: Path) -> Iterator[dict[str, str | int]]:
    """The same for all of a process's connections to a file, as DuckDB demands.

    It would let anyone read what it spills, so its folder is made here, for as long as it is open.
    """
    own = sha256(os.fsencode(f"{_TOKEN} {os.getpid()} {path.resolve()}")).hexdigest()[:16]
    folder = Path(spill_folder(), f"fdt-{own}")
    with _counting:
        if not _sessions[folder]:
            folder.mkdir(0o700)
        _sessions[folder] += 1
    try:
        yield {"memory_limit": f"{_LEAST}B", "threads": _THREADS, "temp_directory": str(folder)}
    finally:
        with _counting:
            _sessions[folder] -= 1
            if not _sessions[folder]:
                del _sessions[folder]
                shutil.rmtree(folder, ignore_errors=True)


class Allowance:
    """The limit is shared by all connections to a file, so it only ever rises while one is open."""

    def __init__(self, native: duckdb.DuckDBPyConnection, is_writing: bool) -> None:
        self._native = native
        self._for_columns = self._for_keys = 0
        n_columns, n_keys = self._row(
            "SELECT MAX(column_count), SUM(estimated_size) FILTER (index_count > 0) "
            "FROM duckdb_tables()"
        )
        if is_writing:
            self._for_keys = (n_keys or 0) * _BYTES_PER_KEY
        self.for_columns(n_columns or 0)

    def for_columns(self, n_columns: int) -> None:
        if n_columns > _NARROW:
            threads = min(max(_LEAST // (n_columns * _BLOCK), 1), _THREADS)
            self._native.execute(f"SET threads = {threads}")
            self._for_columns = max(self._for_columns, n_columns * _BLOCK * (threads + 1))
        self._raise_to(_LEAST + self._for_columns + self._for_keys)

    def for_indexes(self) -> None:
        """An index stays in memory while it is built, and is copied when it is committed."""
        (used,) = self._row(
            "SELECT memory_usage_bytes FROM duckdb_memory() WHERE tag = 'ART_INDEX'"
        )
        self._raise_to(_LEAST + self._for_columns + max(self._for_keys, 3 * used))

    def for_anything(self) -> None:
        self._raise_to(available())

    def _raise_to(self, n_bytes: int) -> None:
        if n_bytes > _LEAST:
            (now,) = self._row("SELECT parse_formatted_bytes(current_setting('memory_limit'))")
            if (wanted := min(n_bytes, available() // 2)) > now:
                self._native.execute(f"SET memory_limit = '{wanted}B'")

    def _row(self, query: str) -> tuple:
        return self._native.execute(query).fetchall()[0]
