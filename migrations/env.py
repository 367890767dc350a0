"""Alembic's entry point. `fdt.store.sets` hands it a session, already in the schema to upgrade."""

from alembic import context
from alembic.ddl.impl import DefaultImpl


class DuckDBImpl(DefaultImpl):
    """Alembic knows a dialect by there being a subclass that names it."""

    __dialect__ = "duckdb"


session = context.config.attributes["session"]
context.configure(
    connection=session.connection,
    version_table=context.config.attributes["version_table"],
    version_table_schema=session.schema,
    table_options={"schema": session.schema, **session.table_options},
)
context.run_migrations()
