"""As much of a SQLAlchemy dialect for DuckDB 2 as fdt and Alembic use.

The published ones either pin DuckDB 1 or take longer to import than most commands take to run.
"""

from collections.abc import Sequence
from typing import Any

import duckdb
import sqlalchemy as sa
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.sql.compiler import IdentifierPreparer


class Cursor:
    """Runs on its connection, where DuckDB's own `cursor()` would open another transaction."""

    rowcount = -1

    def __init__(self, native: duckdb.DuckDBPyConnection) -> None:
        self._native = native
        self._rows: Any = iter(())
        self.description: Any = None

    def execute(self, statement: str, parameters: Sequence[Any] = ()) -> None:
        self._native.execute(statement, parameters)
        self.description = self._native.description
        # A result that is left unread blocks later writes.
        self._rows = iter(self._native.fetchall())

    def fetchone(self) -> tuple | None:
        return next(self._rows, None)

    def fetchall(self) -> list[tuple]:
        return list(self._rows)

    def close(self) -> None:
        self._rows = iter(())


class Connection:
    """Commits each statement, unless the session has sent BEGIN."""

    def __init__(self, native: duckdb.DuckDBPyConnection) -> None:
        self.native = native

    def cursor(self) -> Cursor:
        return Cursor(self.native)

    def commit(self) -> None:
        pass

    def rollback(self) -> None:
        pass

    def close(self) -> None:
        self.native.close()


class _AlwaysQuoting(IdentifierPreparer):
    def _requires_quotes(self, value: str) -> bool:
        return True


class DuckDBDialect(DefaultDialect):
    name = "duckdb"
    driver = "fdt"
    preparer = _AlwaysQuoting
    supports_native_boolean = True
    supports_statement_cache = True
    postfetch_lastrowid = False

    @classmethod
    def import_dbapi(cls) -> Any:
        return duckdb

    def has_table(
        self, connection: sa.Connection, table_name: str, schema: str | None = None, **_: Any
    ) -> bool:
        found = connection.exec_driver_sql(
            "SELECT 1 FROM information_schema.tables WHERE table_schema = ? AND table_name = ?",
            (schema, table_name),
        )
        return found.first() is not None


sa.dialects.registry.register("duckdb.fdt", __name__, DuckDBDialect.__name__)
