"""Scoring rows where they are, so that they never leave the server."""

from dataclasses import dataclass

from fdt.data.attributes import Attribute, Role
from fdt.errors import FdtError
from fdt.model.model import Model
from fdt.sqlgen.query import probability_columns, select_sql
from fdt.store.decisions import DecisionWriter
from fdt.store.loads import ROW_NUMBER, Tables, scratch_tables
from fdt.store.sets import PUBLIC_NAMES
from fdt.store.user_tables import UserRows


@dataclass(frozen=True)
class ServerRows:
    """Rows that the server can read, and their name for each of the set's columns they have."""

    sql: str
    columns: dict[str, str]
    not_null: list[str]
    side: str | None = None  # if they are the set's own


def own_rows(tables: Tables, side: str, where: str = "TRUE") -> ServerRows:
    sql = f"(SELECT * FROM {tables.name(side)} AS c WHERE {where})"
    return ServerRows(sql, dict(tables.load.stored), [], side)


def user_rows(tables: Tables, rows: UserRows, model: Model, labelled: bool) -> ServerRows:
    session, load = tables.session, tables.load
    sql = rows.sql(session)
    names = session.describe(sql).names
    spellings = {name.casefold(): name for name in names} | {name: name for name in names}
    columns = {}
    for attribute in load.layout.attributes:
        found = spellings.get(attribute.name) or spellings.get(attribute.name.casefold())
        if found and (labelled or attribute.role is not Role.TARGET):
            columns[attribute.name] = found
    for attribute in [*load.read_by(model), *filter(None, [load.layout.key])]:
        if attribute.name not in columns:
            raise FdtError(f"The {rows} has no column {attribute.name!r}. Select it by that name.")
    return ServerRows(sql, columns, rows.not_null(session))


def score(
    tables: Tables, model: Model, version: int, rows: ServerRows, into: str | None, store: bool
) -> int:
    """Record the decisions, write them to a new table, or both. Returns how many there were."""
    session = tables.session
    destination = into and _new_table(tables, into)
    key = rows.columns.get(tables.load.key.name)
    carried = [a for a in tables.load.columns if store and a.name in rows.columns]
    select = select_sql(
        model,
        session.dialect,
        rows.sql,
        version=version,
        key=key,
        columns=rows.columns,
        not_null=rows.not_null,
        carry=[
            (session.dialect.identifier(rows.columns[a.name]), _alias(tables, a)) for a in carried
        ],
    )
    if not store:
        session.run(f"CREATE TABLE {destination} AS {select}")
        return session.value(f"SELECT COUNT(*) FROM {destination}")
    with scratch_tables(session):
        scored = tables.name("new_scored")
        session.run(
            f"CREATE TABLE {scored} AS "
            f"SELECT ROW_NUMBER() OVER () AS fdt_place, scored.* FROM ({select}\n) AS scored"
        )
        row_id = "id" if key else f"fdt_place + {tables.next_number() - 1}"
        inputs = {a.name: _alias(tables, a) for a in carried} | {ROW_NUMBER.name: row_id}
        if destination:
            results = [
                "prediction",
                "confidence",
                *probability_columns(model.classes, session.dialect),
            ]
            session.run(
                f"CREATE TABLE {destination} AS "
                f"SELECT {row_id} AS id, {session.names(results)}, version FROM {scored}"
            )
        with session.transaction():
            writer = DecisionWriter(tables, version, rows.side or "cases")
            listed = ", ".join(inputs.get(a.name, "NULL") for a in tables.load.columns)
            writer.add_select(listed, scored)
            writer.finish(keep_as_cases=rows.side is None)
        return tables.count("new_scored")


def _alias(tables: Tables, attribute: Attribute) -> str:
    return f"fdt_input_{tables.load.columns.index(attribute)}"


def _new_table(tables: Tables, name: str) -> str:
    session = tables.session
    if "." not in name and not session.default_schema:
        name = f"{session.schema}.{name}"
    schema, table = UserRows(name).place(session)
    if schema == session.schema and (table in PUBLIC_NAMES or table.startswith("fdt_")):
        raise FdtError(f"fdt keeps the name {table!r} for itself in {schema}. Choose another.")
    if UserRows(name).exists(session):
        raise FdtError(f"The table {schema}.{table} exists already. Drop it, or name a new one.")
    return UserRows(name).sql(session)
