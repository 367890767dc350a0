"""Reading large MySQL tables through connectorx, where the extra `fast` is installed.

connectorx opens a connection of its own, outside our snapshot. So a table is read in pages, and a
page counts only if its checksum is the one that our snapshot gives. Any other is read as usual.
"""

from collections.abc import Iterator
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from fdt.store import mysql_rows
from fdt.store.mysql_session import MySQLSession
from fdt.store.session import batch_rows

if TYPE_CHECKING:
    from fdt.store.mysql_server import MySQLServer

FEWEST_CELLS = 100_000  # fewer are not worth a connection
FEWEST_DOUBLES = 0.5  # for each other column, which the checksum makes the server spell twice
PAGE_BATCHES = 2

# An ALTER that waits for our snapshot's lock would keep the second connection waiting for ever.
_OPENING = "SET SESSION lock_wait_timeout = 1"
_GAP = "1e300"


def session_on(server: "MySQLServer", connection: sa.Connection) -> MySQLSession:
    """connectorx cannot be given a certificate authority, so it is not used where one is wanted."""
    is_verified = server.authority or server.tls_mode.startswith("VERIFY")
    if is_verified or not find_spec("connectorx"):
        return MySQLSession(connection)
    return FastSession(connection, server)


class FastSession(MySQLSession):
    def __init__(self, connection: sa.Connection, server: "MySQLServer") -> None:
        super().__init__(connection)
        self._server = server
        self._has_failed = False

    def read_table(
        self, schema: pa.Schema, table: str, key: str, in_order: bool
    ) -> Iterator[pa.RecordBatch]:
        doubles, others = _parted(schema)
        is_worthwhile = len(doubles) >= FEWEST_DOUBLES * len(others)
        column, size = self.dialect.identifier(key), PAGE_BATCHES * batch_rows(schema)
        checksum, later = self._checksum_sql(schema), "TRUE"
        while is_worthwhile and not self._has_failed:
            n_rows, last, expected = self.run(
                f"SELECT COUNT(*), MAX(k), SUM(c) FROM (SELECT {column} AS k, {checksum} AS c "
                f"FROM {table} WHERE {later} ORDER BY {column} LIMIT {size}) AS page"
            ).one()
            if n_rows * len(schema) < FEWEST_CELLS:
                break
            bound = self.dialect.text(last) if isinstance(last, str) else last
            page = f"{table} WHERE {later} AND {column} <= {bound} ORDER BY {column}"
            rows = self._fetch(schema, f"{page} LIMIT {n_rows + 1}", n_rows, expected)
            yield from rows.to_batches(batch_rows(schema)) if rows else self.read(schema, page)
            later = f"{column} > {bound}"
        yield from self.read(schema, f"{table} WHERE {later} ORDER BY {column}")

    def _fetch(self, schema: pa.Schema, page: str, n_rows: int, expected: int) -> pa.Table | None:
        """Doubles come as they are. All else is spelled and parsed as the usual reader does it."""
        import connectorx

        doubles, others = _parted(schema)
        cells = [*map(self.dialect.identifier, doubles), mysql_rows.line_sql(others, self.dialect)]
        listed = ", ".join(
            f"{cell} AS c{number}"
            for number, cell in enumerate([*cells, self._checksum_sql(schema)])
        )
        try:
            fetched = connectorx.read_sql(
                self._url,
                f"SELECT {listed} FROM {page}",
                return_type="arrow",
                pre_execution_query=_OPENING,
            )
        except RuntimeError:
            self._has_failed = True
            return None
        *numbers, lines, checksums = fetched.columns
        if len(fetched) != n_rows or pc.sum(checksums.cast(pa.int64())).as_py() != expected:
            return None
        rows = mysql_rows.parse_lines(list(zip(lines.to_pylist(), strict=True)), others)
        for name, values in zip(doubles, numbers, strict=True):
            rows = rows.append_column(name, values)
        return rows.select(schema.names).cast(schema).combine_chunks()

    def _checksum_sql(self, schema: pa.Schema) -> str:
        """A POINT holds the very bytes of two doubles, and costs far less than their digits."""
        doubles, others = _parted(schema)
        known = [f"IFNULL({self.dialect.identifier(name)}, {_GAP})" for name in doubles]
        points = [f"POINT({x}, {y})" for x, y in zip(known[::2], [*known[1::2], "0"], strict=False)]
        return f"CRC32(CONCAT({', '.join([*points, mysql_rows.line_sql(others, self.dialect)])}))"

    @cached_property
    def _url(self) -> str:
        """Encrypted whenever our own connection is. It must not move to a local socket."""
        server = self._server
        _, cipher = self.run("SHOW SESSION STATUS LIKE 'Ssl_cipher'").one()
        mode = "required" if cipher or server.tls_mode == "REQUIRED" else "disabled"
        account = f"{quote(self._native.user, safe='')}:{quote(server.password, safe='')}"
        host = f"[{server.host}]" if ":" in server.host else server.host
        return f"mysql://{account}@{host}:{server.port}?ssl-mode={mode}&prefer_socket=false"


def _parted(schema: pa.Schema) -> tuple[list[str], pa.Schema]:
    doubles = [field.name for field in schema if field.type == pa.float64()]
    return doubles, pa.schema(field for field in schema if field.type != pa.float64())
