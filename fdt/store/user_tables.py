"""A table or query of the user's own, as a source of rows. It is only ever read."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from fdt.data.attributes import Kind
from fdt.errors import FdtError
from fdt.store.session import Server, Session


@dataclass(frozen=True)
class PlainRows:
    """A user's rows in the few SQL types that `Session.read` delivers."""

    origin: str  # what to call them in a message
    sql: str  # what follows FROM, without an alias
    schema: pa.Schema
    kinds: list[Kind | None]  # per column, if its SQL type settles that
    not_null: list[str]
    expressions: dict[str, str]  # what makes each column plain, over the user's own columns

    def batches(self, server: Server) -> Iterator[pa.RecordBatch]:
        """All the rows, over a connection of their own."""
        with server.session("read") as session:
            session.expect_any_query()
            # Not `yield from`: a reader that stops early should hang up, not wait for the rest.
            stream = session.read(self.schema, f"{self.sql} AS fdt")
            while (batch := next(stream, None)) is not None:
                yield batch


@dataclass(frozen=True)
class UserRows:
    """Either a table's name, with or without its schema, or a SELECT."""

    table: str | None = None
    query: str | None = None

    def __str__(self) -> str:
        return f"table {self.table}" if self.table else f"query {self.query}"

    def sql(self, session: Session) -> str:
        """What follows FROM, without an alias."""
        if self.query:
            session.expect_any_query()
            # On a line of its own, in case the query ends in a comment.
            return f"({self.query.strip().rstrip(';')}\n)"
        return ".".join(map(session.dialect.identifier, self.place(session)))

    def plain(self, session: Session) -> PlainRows:
        sql, quoted = self.sql(session), session.dialect.identifier
        columns = session.plain_columns(sql)
        unchanged = [column.name for column in columns if column.sql == quoted(column.name)]
        if len(unchanged) < len(columns):
            listed = ", ".join(f"{column.sql} AS {quoted(column.name)}" for column in columns)
            sql = f"(SELECT {listed} FROM {sql} AS fdt_own)"
        return PlainRows(
            f"the table {self.table}" if self.table else "the query",
            sql,
            session.describe(sql),
            [column.kind for column in columns],
            [name for name in self._not_null(session) if name in unchanged],
            {column.name: column.sql for column in columns},
        )

    def exists(self, session: Session) -> bool:
        found = session.catalogued(*self.place(session))
        return session.value(f"SELECT COUNT(*) FROM information_schema.tables WHERE {found}") > 0

    def primary_key(self, session: Session) -> str | None:
        """The table's primary key, if that is one column."""
        columns = session.primary_key(*self.place(session)) if self.table else []
        return columns[0] if len(columns) == 1 else None

    def place(self, session: Session) -> tuple[str, str]:
        schema, _, table = str(self.table).rpartition(".")
        if not (schema := schema or session.default_schema or ""):
            raise FdtError(
                f"Say which database holds {table!r}: write DATABASE.{table}, "
                "or end the URL with /DATABASE."
            )
        return schema.strip('`"'), table.strip('`"')

    def _not_null(self, session: Session) -> list[str]:
        if not self.table:
            return []
        columns = session.run(
            "SELECT column_name FROM information_schema.columns "
            f"WHERE is_nullable = 'NO' AND {session.catalogued(*self.place(session))}"
        )
        return list(columns.scalars())
