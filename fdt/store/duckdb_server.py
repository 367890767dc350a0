"""The store on a DuckDB file, which is open only while a session lasts."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import pyarrow as pa
import sqlalchemy as sa

from fdt.data.attributes import Attribute
from fdt.data.encoding import Rows
from fdt.errors import FdtError
from fdt.sqlgen.dialects import DIALECTS
from fdt.store import duckdb_memory
from fdt.store.column_types import SQL_TYPES
from fdt.store.duckdb_dialect import Connection
from fdt.store.session import Access, Session, batch_rows

LOCK_WAIT_SECONDS = 5.0
_GATHERED_BYTES = 48_000_000

_SETTINGS: dict = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    # So that users' other tools, which may be older, open the file too.
    "storage_compatibility_version": "v1.4.0",
}


class DuckDBServer:
    def __init__(self, path: Path) -> None:
        self.path = path

    def __str__(self) -> str:
        return str(self.path)

    @contextmanager
    def session(self, access: Access) -> Iterator[Session]:
        try:
            with (
                duckdb_memory.settings(self.path) as limits,
                self._open(access, _SETTINGS | limits) as native,
            ):
                native.execute("SET enable_progress_bar = false")
                engine = sa.create_engine(
                    "duckdb+fdt://", creator=lambda: Connection(native), poolclass=sa.NullPool
                )
                with engine.connect() as connection:
                    yield DuckDBSession(connection, native, access)
        except RuntimeError as error:
            # This is how DuckDB passes on a Ctrl-C that came during a query.
            if str(error) == "Query interrupted":
                raise KeyboardInterrupt from None
            raise
        except (duckdb.Error, sa.exc.DBAPIError) as error:
            cause = str(getattr(error, "orig", error)).split("\n\nLINE")[0]
            raise FdtError(f"DuckDB says: {' '.join(cause.split())}") from None

    def access_for(self, query: str) -> Access:
        with suppress(duckdb.Error):
            kinds = {statement.type for statement in duckdb.extract_statements(query)}
            if kinds - {duckdb.StatementType.SELECT}:
                return "write"
        return "read"

    def _open(self, access: Access, config: dict) -> duckdb.DuckDBPyConnection:
        if access != "create" and not self.path.exists():
            return duckdb.connect(config=config)
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            try:
                if access == "read":
                    # While this process is writing, readers have to share the writer's mode.
                    with suppress(duckdb.ConnectionException):
                        return duckdb.connect(self.path, read_only=True, config=config)
                return duckdb.connect(self.path, config=config)
            except (duckdb.IOException, duckdb.ConnectionException) as error:
                if isinstance(error, duckdb.IOException) and "lock" not in str(error):
                    raise
                if time.monotonic() > deadline:
                    raise FdtError(
                        f"{self.path} is in use by another program or connection. "
                        "Let that finish, or close it, and try again."
                    ) from None
                time.sleep(0.05)


class DuckDBSession(Session):
    ddl_is_transactional = True
    null_safe_equals = "IS NOT DISTINCT FROM"
    integer_sql = "TRY_CAST({} AS BIGINT)"

    def __init__(
        self, connection: sa.Connection, native: duckdb.DuckDBPyConnection, access: Access
    ) -> None:
        super().__init__(connection, DIALECTS["duckdb"])
        self._native = native
        self._memory = duckdb_memory.Allowance(native, is_writing=access != "read")
        self._gathered: dict[str, list[pa.Table]] | None = None

    def expect_any_query(self) -> None:
        self._memory.for_anything()

    @property
    def table_options(self) -> dict[str, str]:
        return {}

    def lock(self) -> None:
        """The file's lock keeps other processes out, and other threads' transactions conflict."""

    def schema_for(self, set_name: str) -> str:
        # DuckDB could not tell a schema from a file of the same name.
        schema = super().schema_for(set_name)
        return f"{schema}_set" if schema == self.value("SELECT LOWER(CURRENT_CATALOG)") else schema

    def create_schema(self) -> None:
        self.connection.execute(sa.schema.CreateSchema(self.schema))

    def drop_schema(self) -> None:
        self.connection.execute(sa.schema.DropSchema(self.schema, cascade=True))

    def has_routines(self) -> bool:
        here = f"WHERE schema_name = {self.dialect.text(self.schema)}"
        catalogs = ("duckdb_functions()", "duckdb_sequences()", "duckdb_types()")
        return any(self.value(f"SELECT COUNT(*) FROM {catalog} {here}") for catalog in catalogs)

    def create_view(self, view: str, select: str) -> None:
        self.run(f"CREATE OR REPLACE VIEW {self.name(view)} AS {select}")

    def column_types(self, attributes: Sequence[Attribute]) -> list[sa.types.TypeEngine]:
        return [SQL_TYPES.get(attribute.kind, sa.Text()) for attribute in attributes]

    def create_table(self, table: sa.Table, first_number: int | None = None) -> None:
        self._memory.for_columns(len(table.columns))
        if first_number is not None:
            sequence = self.name(f"{table.name}_numbers")
            self.run(f"CREATE SEQUENCE {sequence} START {first_number}")
            next_number = sa.text(f"nextval({self.dialect.text(sequence)})")
            table.columns[0].server_default = sa.DefaultClause(next_number)
        # An index must fit in memory, and scans need none. Only a user's own key has to be guarded.
        if first_number is not None or any(c.name.startswith("fdt_") for c in table.columns):
            for constraint in table.constraints:
                constraint.ddl_if(dialect="mysql")
        self.connection.execute(sa.schema.CreateTable(table))

    def drop(self, names: Iterable[str]) -> None:
        super().drop(names)
        unused = self.run(
            "SELECT sequence_name FROM duckdb_sequences() "
            f"WHERE schema_name = {self.dialect.text(self.schema)} "
            "AND starts_with(sequence_name, 'fdt_') AND NOT EXISTS (SELECT 1 FROM duckdb_columns() "
            f"WHERE schema_name = {self.dialect.text(self.schema)} "
            "AND contains(column_default, sequence_name))"
        )
        for sequence in unused.scalars().all():
            self.run(f"DROP SEQUENCE {self.name(sequence)}")

    def replace_views(self, views: Mapping[str, str]) -> None:
        with self.transaction():
            for view, select in views.items():
                self.create_view(view, select)

    def read(self, schema: pa.Schema, source: str) -> Iterator[pa.RecordBatch]:
        result = self._native.sql(f"SELECT {self.names(schema.names)} FROM {source}")
        with result.to_arrow_reader(batch_rows(schema)) as reader:
            for batch in reader:
                yield batch.cast(schema)

    def read_table(
        self, schema: pa.Schema, table: str, key: str, in_order: bool
    ) -> Iterator[pa.RecordBatch]:
        """A scan keeps the order of insertion. If that is the keys' order, nothing is sorted."""
        column = self.dialect.identifier(key)
        steps = f"SELECT {column} AS this, LAG({column}) OVER () AS last_one FROM {table}"
        descent = f"SELECT 1 FROM ({steps}) WHERE this < last_one LIMIT 1"
        return super().read_table(schema, table, key, in_order and bool(self.value(descent)))

    def describe(self, source: str) -> pa.Schema:
        return self._native.sql(f"SELECT * FROM {source} AS fdt LIMIT 0").to_arrow_table().schema

    @contextmanager
    def writing_in_bulk(self) -> Iterator[None]:
        """DuckDB fills whole row groups on all its threads, but smaller pieces twice and on one."""
        gathered: dict[str, list[pa.Table]] = defaultdict(list)
        self._gathered = gathered
        try:
            yield
            for table in list(gathered):
                self._insert(table, pa.concat_tables(gathered.pop(table)))
        finally:
            self._gathered = None

    def write(self, table: str, rows: Rows) -> None:
        if self._gathered is None:
            self._insert(table, pa.table(rows))
            return
        self._gathered[table].append(pa.table(rows))
        if sum(piece.nbytes for piece in self._gathered[table]) > _GATHERED_BYTES:
            self._insert(table, pa.concat_tables(self._gathered.pop(table)))

    def _insert(self, table: str, rows: pa.Table) -> None:
        self._memory.for_indexes()
        with self._registered(rows) as registered:
            self.run(f"INSERT INTO {self.name(table)} BY NAME SELECT * FROM {registered}")

    def update(self, table: str, source: str, on: str, columns: Sequence[str]) -> None:
        copied = ", ".join(f"{column} = s.{column}" for column in columns)
        self.run(f"UPDATE {table} AS t SET {copied} FROM {source} AS s WHERE {on}")

    def among(self, values: pa.Array) -> Iterator[str]:
        with self._registered(pa.table({"value": values})) as registered:
            yield f"(SELECT value FROM {registered})"

    @property
    def default_schema(self) -> str:
        return "main"

    @contextmanager
    def _registered(self, rows: Rows) -> Iterator[str]:
        lent = _Lent(pa.table(rows))
        self._native.register("fdt_rows", lent)
        yield "fdt_rows"
        self._native.unregister("fdt_rows")
        del lent.rows


class _Lent:
    """Rows that can be taken back. A transaction holds on to all that was ever registered in it."""

    def __init__(self, rows: pa.Table) -> None:
        self.rows = rows

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.rows.__arrow_c_stream__(requested_schema)
