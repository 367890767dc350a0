"""A table or query of the user's own, as a source of rows. It is only ever read."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from fdt.errors import FdtError
from fdt.store.session import Server, Session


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
            # On a line of its own, in case the query ends in a comment.
            return f"({self.query.strip().rstrip(';')}\n)"
        return ".".join(map(session.dialect.identifier, self.place(session)))

    def exists(self, session: Session) -> bool:
        found = f"SELECT COUNT(*) FROM information_schema.tables WHERE {self._catalogued(session)}"
        return session.value(found) > 0

    def primary_key(self, session: Session) -> str | None:
        """The table's primary key, if that is one column."""
        if not self.table:
            return None
        keys = session.run(
            "SELECT column_name FROM information_schema.key_column_usage "
            "JOIN information_schema.table_constraints "
            "USING (constraint_name, table_schema, table_name) "
            f"WHERE constraint_type = 'PRIMARY KEY' AND {self._catalogued(session)}"
        )
        columns = keys.scalars().all()
        return columns[0] if len(columns) == 1 else None

    def not_null(self, session: Session) -> list[str]:
        """The columns that are declared to have no gaps."""
        if not self.table:
            return []
        columns = session.run(
            "SELECT column_name FROM information_schema.columns "
            f"WHERE is_nullable = 'NO' AND {self._catalogued(session)}"
        )
        return list(columns.scalars())

    def reader(self, server: Server) -> pa.RecordBatchReader:
        """All the rows, over a connection of their own."""
        with server.session("read") as session:
            source = self.sql(session)
            schema = session.describe(source)

        def batches() -> Iterator[pa.RecordBatch]:
            with server.session("read") as session:
                yield from session.read(schema, f"{source} AS fdt")

        return pa.RecordBatchReader.from_batches(schema, batches())

    def place(self, session: Session) -> tuple[str, str]:
        schema, _, table = str(self.table).rpartition(".")
        if not (schema := schema or session.default_schema or ""):
            raise FdtError(
                f"Say which database holds {table!r}: write DATABASE.{table}, "
                "or end the URL with /DATABASE."
            )
        return schema.strip('`"'), table.strip('`"')

    def _catalogued(self, session: Session) -> str:
        schema, table = map(session.dialect.text, self.place(session))
        return f"table_schema = {schema} AND table_name = {table}"
