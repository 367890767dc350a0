"""What the rest of the store needs from an engine: one connection, working in one schema."""

import getpass
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal, Protocol

import pyarrow as pa
import sqlalchemy as sa

from fdt.data.attributes import Attribute, Kind
from fdt.data.encoding import Rows
from fdt.sqlgen.dialects import Dialect

# A session that writes holds its set's lock, so there is one writer at a time.
Access = Literal["read", "write", "create"]

BATCH_CELLS = 1_000_000


class Server(Protocol):
    """A DuckDB file or a MySQL server. It holds nothing open between sessions."""

    def session(self, access: Access) -> AbstractContextManager["Session"]:
        """A connection whose errors come out as FdtError. Only "create" makes a missing file."""

    def access_for(self, query: str) -> Access:
        """The least access with which a user's own statement can run."""


@dataclass(frozen=True)
class PlainColumn:
    """A column of the user's as numbers, text, booleans, dates or times of day."""

    name: str
    sql: str
    kind: Kind | None = None  # if its SQL type settles that


class Session(ABC):
    # Where it is not, the order of steps is what makes a change all-or-nothing.
    ddl_is_transactional: ClassVar[bool]
    null_safe_equals: ClassVar[str]
    integer_sql: ClassVar[str]  # a format string that reads text as a 64-bit integer
    row_number_sql = "ROW_NUMBER() OVER ()"

    def __init__(self, connection: sa.Connection, dialect: Dialect) -> None:
        self.connection = connection
        self.dialect = dialect
        self.schema = ""
        self._in_transaction = False

    def name(self, table: str) -> str:
        """A table of this schema, quoted. The connection's default schema stays the user's."""
        return f"{self.dialect.identifier(self.schema)}.{self.dialect.identifier(table)}"

    def names(self, columns: Iterable[str], prefix: str = "") -> str:
        return ", ".join(prefix + self.dialect.identifier(column) for column in columns)

    def run(self, sql: str) -> sa.CursorResult:
        """Send SQL as it is: neither `%` nor `:` marks a parameter."""
        return self.connection.exec_driver_sql(sql, execution_options={"no_parameters": True})

    def run_copy(self, sql: str) -> None:
        """Outside a transaction, copy from tables that their owners must be free to write to."""
        self.run(sql)

    def records(self, sql: str) -> list[dict[str, Any]]:
        return [dict(row) for row in self.run(sql).mappings()]

    def run_users(self, query: str) -> list[dict[str, Any]]:
        """Run a user's statement, in which this schema's tables need no prefix."""
        self.expect_any_query()
        self.run(f"USE {self.dialect.identifier(self.schema)}")
        result = self.run(query)
        if not result.returns_rows:
            return [{"Count": result.rowcount}] if result.rowcount >= 0 else []
        names: list[str] = []
        for name in map(str, result.keys()):
            # A join may give two columns one name, and neither may be lost.
            names.append(f"{name}_{len(names) + 1}" if name in names else name)
        return [dict(zip(names, row, strict=True)) for row in result]

    def expect_any_query(self) -> None:  # noqa: B027
        """Let an engine that runs in this process take more memory than streaming needs."""

    def value(self, sql: str) -> Any:
        return self.run(sql).scalar()

    def value_if_present(self, sql: str) -> Any:
        """For what is in another schema, which may be dropped, or closed to us, at any moment."""
        try:
            return self.value(sql)
        except sa.exc.DBAPIError as error:
            if error.connection_invalidated:
                raise
            return None

    def count(self, table: str, where: str = "TRUE") -> int:
        return self.value(f"SELECT COUNT(*) FROM {self.name(table)} WHERE {where}")

    def insert(self, table: str, **values: Any) -> None:
        target = sa.table(table, *map(sa.column, values), schema=self.schema)
        self.connection.execute(target.insert().values(values))

    def read_all(self, schema: pa.Schema, source: str) -> pa.Table:
        return pa.Table.from_batches(self.read(schema, source), schema)

    def read_table(
        self, schema: pa.Schema, table: str, key: str, in_order: bool
    ) -> Iterator[pa.RecordBatch]:
        """Stream all of a table, given by its quoted name; if `in_order`, by its unique `key`."""
        order = f" ORDER BY {self.dialect.identifier(key)}" if in_order else ""
        return self.read(schema, table + order)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """One snapshot for reads, and all or none of the writes. An inner one joins the outer."""
        if self._in_transaction:
            yield
            return
        self.run("BEGIN")
        self._in_transaction = True
        try:
            yield
            self.run("COMMIT")
        except BaseException:
            self._roll_back()
            raise
        finally:
            self._in_transaction = False

    def _roll_back(self) -> None:
        # If the connection is gone the server has rolled back, and the first error says why.
        with suppress(sa.exc.SQLAlchemyError):
            self.run("ROLLBACK")

    @contextmanager
    def changing_schema(self) -> Iterator[None]:
        """Steps that include DDL: one transaction on an engine that allows it."""
        if self.ddl_is_transactional:
            with self.transaction():
                yield
        else:
            yield

    @contextmanager
    def writing_in_bulk(self) -> Iterator[None]:
        """For filling unpublished tables: each `write` may commit, and may finish only on exit."""
        yield

    def objects(self) -> dict[str, str]:
        """This schema's tables and views: each name, and "TABLE" or "VIEW"."""
        found = self.run(
            "SELECT table_name, table_type FROM information_schema.tables "
            f"WHERE table_schema = {self.dialect.text(self.schema)}"
        )
        return {name: "VIEW" if kind == "VIEW" else "TABLE" for name, kind in found}

    def drop(self, names: Iterable[str]) -> None:
        """Drop those of these tables and views that exist, in this order."""
        objects = self.objects()
        for name in names:
            if name in objects:
                self.run(f"DROP {objects.pop(name)} {self.name(name)}")

    def check_may_create(self, table: str) -> None:  # noqa: B027
        """Fail now if creating this quoted table would, where that could not be rolled back."""

    def plain_columns(self, source: str) -> list[PlainColumn]:
        """The columns of a user's table or parenthesised query."""
        columns = []
        for field in self.describe(source):
            sql, kind = self.dialect.identifier(field.name), None
            if pa.types.is_dictionary(field.type):
                sql, kind = self.dialect.text_sql.format(sql), Kind.CATEGORY
            elif pa.types.is_binary(field.type):
                sql, kind = f"HEX({sql})", Kind.IDENTIFIER
            elif pa.types.is_timestamp(field.type):
                sql = f"CAST({sql} AS TIMESTAMP)"
            columns.append(PlainColumn(field.name, sql, kind))
        return columns

    def primary_key(self, schema: str, table: str) -> list[str]:
        keys = self.run(
            "SELECT column_name FROM information_schema.key_column_usage "
            "JOIN information_schema.table_constraints "
            "USING (constraint_name, table_schema, table_name) "
            f"WHERE constraint_type = 'PRIMARY KEY' AND {self.catalogued(schema, table)}"
        )
        return list(keys.scalars())

    def catalogued(self, schema: str, table: str) -> str:
        """A condition that finds a table in `information_schema`."""
        text = self.dialect.text
        return f"table_schema = {text(schema)} AND table_name = {text(table)}"

    def schema_for(self, set_name: str) -> str:
        return f"fdt_{set_name}"

    def has_schema(self, schema: str) -> bool:
        named = f"schema_name = {self.dialect.text(schema)}"
        return self.value(f"SELECT COUNT(*) FROM information_schema.schemata WHERE {named}") > 0

    def signature(self) -> tuple[str, datetime]:
        """Who is making a change, and when in UTC."""
        return getpass.getuser(), datetime.now(UTC).replace(tzinfo=None)

    @property
    @abstractmethod
    def table_options(self) -> dict[str, str]:
        """SQLAlchemy's keywords for every table that fdt creates."""

    @abstractmethod
    def lock(self) -> None:
        """Keep other writers out of this schema until the session ends."""

    @abstractmethod
    def create_schema(self) -> None: ...

    @abstractmethod
    def drop_schema(self) -> None:
        """Drop the schema with all that is in it."""

    @abstractmethod
    def has_routines(self) -> bool:
        """Whether the schema holds something of the user's that is neither table nor view."""

    @abstractmethod
    def create_view(self, view: str, select: str) -> None: ...

    @abstractmethod
    def column_types(self, attributes: Sequence[Attribute]) -> list[sa.types.TypeEngine]:
        """The type to store each of a set's columns in. Refuses more than a table can hold."""

    @abstractmethod
    def create_table(self, table: sa.Table, first_number: int | None = None) -> None:
        """With `first_number`, the table numbers rows that are inserted without their key."""

    @abstractmethod
    def replace_views(self, views: Mapping[str, str]) -> None:
        """Create or replace these views, by name and SELECT, so that readers see all or none."""

    @abstractmethod
    def read(self, schema: pa.Schema, source: str) -> Iterator[pa.RecordBatch]:
        """Stream `SELECT <the schema's columns> FROM <source>`."""

    @abstractmethod
    def describe(self, source: str) -> pa.Schema:
        """The columns of a table or parenthesised query, as `read` can deliver them."""

    @abstractmethod
    def write(self, table: str, rows: Rows) -> None:
        """Insert rows whose columns are named like the table's."""

    @abstractmethod
    def update(self, table: str, source: str, on: str, columns: Sequence[str]) -> None:
        """Copy these quoted columns into `table AS t` from the matching rows of `source AS s`."""

    @abstractmethod
    def among(self, values: pa.Array) -> Iterator[str]:
        """Right-hand sides for `IN`, which together list these values."""

    @property
    @abstractmethod
    def default_schema(self) -> str | None:
        """Where the user's own tables are, when their names do not say."""


def batch_rows(schema: pa.Schema) -> int:
    return max(1, BATCH_CELLS // max(len(schema), 8))
