"""The store on MySQL and MariaDB, where DDL commits at once."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import groupby
from typing import Any, cast

import pyarrow as pa
import pymysql
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from fdt.data.attributes import Attribute, Kind, Role
from fdt.data.encoding import Rows
from fdt.errors import FdtError
from fdt.sqlgen.dialects import COLLATIONS, DIALECTS
from fdt.store import mysql_columns, mysql_rows
from fdt.store.column_types import SHORT_TEXT, SQL_TYPES
from fdt.store.lanes import Run, in_lanes
from fdt.store.session import PlainColumn, Session, batch_rows

WRITER_WAIT_SECONDS = 120
READER_WAIT_SECONDS = 30

_STATEMENTS_PER_COMMIT = 10  # in bulk; each commit waits for the disk
_SNAPSHOTS = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"

# InnoDB's limits on a row, less room for the columns that fdt adds beside a decision.
MOST_COLUMNS = 1000
_PAGE_BYTES = 7800
_INLINE_TEXT_BYTES = 41
_MOST_VARCHARS = 24

_TYPES = {
    **SQL_TYPES,
    Kind.TIME: mysql.TIME(fsp=6),
    Kind.TIMESTAMP: mysql.DATETIME(fsp=6),
}


class MySQLSession(Session):
    ddl_is_transactional = False
    null_safe_equals = "<=>"
    integer_sql = "CAST({} AS SIGNED)"

    def __init__(self, connection: sa.Connection) -> None:
        self._native = cast(Any, connection.connection.dbapi_connection)
        flavour = "mariadb" if "MariaDB" in self._native.server_version else "mysql"
        super().__init__(connection, DIALECTS[flavour])
        self._collation = COLLATIONS[flavour]
        if flavour == "mariadb":
            self.row_number_sql = "ROWNUM()"  # its window functions shuffle the rows
        self.run(
            # A view keeps the collation that its literals were written under.
            f"SET NAMES utf8mb4 COLLATE {self._collation}, "
            # MySQL's greeting claims autocommit even where it is off, and PyMySQL believes it.
            "SESSION autocommit = 1, "
            "SESSION sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES'), "
            f"SESSION lock_wait_timeout = {READER_WAIT_SECONDS}, SESSION net_write_timeout = 3600"
        )
        self.run(_SNAPSHOTS)
        mode, self._packet_bytes, self._account, self._log_format = self.run(
            "SELECT @@sql_mode, @@max_allowed_packet, USER(), IF(@@log_bin, @@binlog_format, '')"
        ).one()
        self._backslash_escapes = "NO_BACKSLASH_ESCAPES" not in mode
        self._in_lane: Run | None = None

    @property
    def table_options(self) -> dict[str, str]:
        return {
            "mysql_engine": "InnoDB",
            "mysql_charset": "utf8mb4",
            "mysql_collate": self._collation,
        }

    def signature(self) -> tuple[str, datetime]:
        person, now = super().signature()
        return f"{person} as {self._account}", now

    def run_copy(self, sql: str) -> None:
        # At a stricter level InnoDB locks each row that it copies. A log of statements needs that.
        if self._log_format != "STATEMENT":
            self.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
        self.run(sql)
        self.run(_SNAPSHOTS)

    def check_may_create(self, table: str) -> None:
        self.run(f"SET @fdt_sql = {self.dialect.text(f'CREATE TABLE {table} AS SELECT 1 AS id')}")
        self.run("PREPARE fdt_check FROM @fdt_sql")

    def primary_key(self, schema: str, table: str) -> list[str]:
        # MariaDB hides `table_constraints` from an account that may only read.
        keys = self.run(
            "SELECT column_name FROM information_schema.columns "
            f"WHERE column_key = 'PRI' AND {self.catalogued(schema, table)}"
        )
        return list(keys.scalars())

    def drop(self, names: Iterable[str]) -> None:
        """Each run of views or of tables takes one statement."""
        objects = self.objects()
        for kind, run in groupby(filter(objects.__contains__, dict.fromkeys(names)), objects.get):
            self.run(f"DROP {kind} {', '.join(map(self.name, run))}")

    def lock(self) -> None:
        name = "fdt:" + hashlib.sha256(self.schema.encode()).hexdigest()[:40]
        if not self.value(f"SELECT GET_LOCK('{name}', {WRITER_WAIT_SECONDS})"):
            raise FdtError(
                f"Another fdt command is still writing to {self.schema}. Try again when it is done."
            )

    def create_schema(self) -> None:
        schema = self.dialect.identifier(self.schema)
        self.run(f"CREATE DATABASE {schema} CHARACTER SET utf8mb4 COLLATE {self._collation}")

    def drop_schema(self) -> None:
        self.connection.execute(sa.schema.DropSchema(self.schema))

    def has_routines(self) -> bool:
        here = self.dialect.text(self.schema)
        return any(
            self.value(
                f"SELECT COUNT(*) FROM information_schema.{kind}s WHERE {kind}_schema = {here}"
            )
            for kind in ("routine", "event")
        )

    def create_view(self, view: str, select: str) -> None:
        # By default a view runs as its creator, and breaks when restored without that account.
        self.run(f"CREATE SQL SECURITY INVOKER VIEW {self.name(view)} AS {select}")

    def column_types(self, attributes: Sequence[Attribute]) -> list[sa.types.TypeEngine]:
        n_texts = sum(attribute.kind not in _TYPES for attribute in attributes)
        n_bytes = n_texts * _INLINE_TEXT_BYTES + (len(attributes) - n_texts) * 8
        if len(attributes) > MOST_COLUMNS or n_bytes + len(attributes) / 8 > _PAGE_BYTES:
            raise FdtError(
                f"{len(attributes):,} columns, {n_texts:,} of them text, are more than a MySQL row "
                "holds: the limit is about 950 numeric or 185 text columns. Use a DuckDB file."
            )

        def type_of(attribute: Attribute) -> sa.types.TypeEngine:
            # VARCHAR groups faster than TEXT, but a row has room for few of them.
            is_short = attribute.kind is Kind.CATEGORY and n_texts <= _MOST_VARCHARS
            is_short = is_short or attribute.role in (Role.KEY, Role.TARGET)
            return _TYPES.get(attribute.kind, SHORT_TEXT if is_short else sa.Text())

        return [type_of(attribute) for attribute in attributes]

    def create_table(self, table: sa.Table, first_number: int | None = None) -> None:
        if first_number is not None:
            table.columns[0].autoincrement = True
            table.dialect_kwargs["mysql_auto_increment"] = str(first_number)
        table.dialect_kwargs.update(self.table_options)
        self.connection.execute(sa.schema.CreateTable(table))

    def replace_views(self, views: Mapping[str, str]) -> None:
        """Stage them all, then swap them in by one RENAME."""
        existing = self.objects()
        replaced = [f"fdt_old_{view}" for view in views]
        self.drop([*replaced, *(f"fdt_new_{view}" for view in views)])
        renames = []
        for view, select in views.items():
            public, staged = self.name(view), self.name(f"fdt_new_{view}")
            self.create_view(f"fdt_new_{view}", select)
            if view in existing:
                renames.append(f"{public} TO {self.name(f'fdt_old_{view}')}")
            renames.append(f"{staged} TO {public}")
        self.run(f"RENAME TABLE {', '.join(renames)}")
        self.drop(replaced)

    def read(self, schema: pa.Schema, source: str) -> Iterator[pa.RecordBatch]:
        cursor = self._native.cursor(pymysql.cursors.SSCursor)
        cursor.execute(f"SELECT {mysql_rows.line_sql(schema, self.dialect)} FROM {source}")
        try:
            while lines := cursor.fetchmany(batch_rows(schema) // 4):
                yield from mysql_rows.parse_lines(lines, schema).to_batches()
        finally:
            if not self._native.open:
                cursor._result.unbuffered_active = False  # or PyMySQL would read on to the end
            cursor.close()

    def describe(self, source: str) -> pa.Schema:
        return pa.schema((f.name, mysql_columns.arrow_type(f)) for f in self._fields(source))

    def plain_columns(self, source: str) -> list[PlainColumn]:
        def ever(conditions: list[str]) -> Sequence[int | None]:
            listed = ", ".join(f"MAX({condition})" for condition in conditions)
            return self.run(f"SELECT {listed} FROM {source} AS fdt").one()

        return mysql_columns.plain_columns(self._fields(source), self.dialect, ever)

    def _fields(self, source: str) -> list[mysql_columns.Field]:
        with self._native.cursor() as cursor:
            cursor.execute(f"SELECT * FROM {source} AS fdt LIMIT 0")
            return cursor._result.fields  # `description` lacks their flags and character sets

    def write(self, table: str, rows: Rows) -> None:
        start = f"INSERT INTO {self.name(table)} ({self.names(rows.schema.names)}) VALUES "
        room = self._packet_bytes - len(start.encode()) - 1024
        for batch in pa.table(rows).to_batches(batch_rows(rows.schema)):
            tuples = mysql_rows.tuples(batch, self._backslash_escapes)
            statements = [start + values for values in mysql_rows.lists_within(tuples, room)]
            if self._in_lane and len(statements) > 1:
                for first in range(0, len(statements), _STATEMENTS_PER_COMMIT):
                    self._in_lane(statements[first : first + _STATEMENTS_PER_COMMIT])
            else:
                for statement in statements:
                    self.run(statement)

    @contextmanager
    def writing_in_bulk(self) -> Iterator[None]:
        @contextmanager
        def connect() -> Iterator[Run]:
            with self.connection.engine.connect() as connection:
                yield MySQLSession(connection)._run_together

        try:
            with in_lanes(connect) as self._in_lane:
                yield
        finally:
            self._in_lane = None

    def _run_together(self, statements: list[str]) -> None:
        with self.transaction():
            for statement in statements:
                self.run(statement)

    def update(self, table: str, source: str, on: str, columns: Sequence[str]) -> None:
        copied = ", ".join(f"t.{column} = s.{column}" for column in columns)
        self.run(f"UPDATE {table} AS t JOIN {source} AS s ON {on} SET {copied}")

    def among(self, values: pa.Array) -> Iterator[str]:
        literals = mysql_rows.literals(values, self._backslash_escapes)
        # Past some ten thousand values the optimiser gives up on the index.
        for listed in mysql_rows.lists_within(literals, 50_000):
            yield f"({listed})"

    @property
    def default_schema(self) -> str | None:
        return self.value("SELECT DATABASE()")
