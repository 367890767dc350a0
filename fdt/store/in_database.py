"""Scoring rows where they are, so that they never leave the server."""

from dataclasses import dataclass

from fdt.data.attributes import Attribute, Kind, Role
from fdt.data.options import ReadOptions
from fdt.errors import FdtError
from fdt.model.model import Model
from fdt.sqlgen.query import probability_columns, select_sql
from fdt.store.copying import Copier
from fdt.store.decisions import DecisionWriter
from fdt.store.loads import ROW_NUMBER, Tables, scratch_tables
from fdt.store.sets import PUBLIC_NAMES
from fdt.store.user_tables import PlainRows, UserRows


@dataclass(frozen=True)
class ServerRows:
    """Rows that the server can read, and their name for each of the set's columns they have."""

    sql: str
    columns: dict[str, str]
    not_null: list[str]
    side: str | None = None  # if they are the set's own
    plain: PlainRows | None = None  # how Python reads them, if they are as the user has them


def own_rows(tables: Tables, side: str, where: str = "TRUE") -> ServerRows:
    sql = f"(SELECT * FROM {tables.name(side)} AS c WHERE {where})"
    return ServerRows(sql, dict(tables.load.stored), [], side)


def user_rows(tables: Tables, rows: UserRows, model: Model) -> ServerRows:
    """With their values as they are, which is how an exported query meets them."""
    plain = rows.plain(tables.session)
    fields = _copier(tables, plain, model).fields
    columns = {name: field.name for name, field in fields.items()}
    return ServerRows(rows.sql(tables.session), columns, plain.not_null, plain=plain)


def typed_user_rows(tables: Tables, rows: UserRows, model: Model, labelled: bool) -> ServerRows:
    """With their values as `predict` would read them in Python."""
    load, plain = tables.load, rows.plain(tables.session)
    copier = _copier(tables, plain, model, *[load.layout.target] * labelled)
    wanted = [a for a in load.layout.attributes if labelled or a.role is not Role.TARGET]
    aliases = {}
    for attribute in (a for a in wanted if a.name in copier.fields):
        if copier.cell(attribute):
            aliases[attribute] = load.stored[attribute.name]
        elif attribute.role is not Role.IGNORED:
            raise FdtError(
                f"Column {attribute.name!r} is {attribute.kind} in the set, but in {plain.origin} "
                "it has another SQL type or values that do not fit. CAST it in a --query, or leave "
                "out --in-database."
            )
    if not (select := copier.select(aliases)):
        raise FdtError(
            f"Some value in {plain.origin} does not fit its column, or some key is empty. "
            "Leave out --in-database to see which."
        )
    is_whole = not (load.layout.missing or tables.session.dialect.has_nan)
    not_null = [
        alias
        for attribute, alias in aliases.items()
        if is_whole and attribute.kind is Kind.NUMBER
        if copier.fields[attribute.name].name in plain.not_null
    ]
    return ServerRows(f"({select})", {a.name: alias for a, alias in aliases.items()}, not_null)


def _copier(tables: Tables, rows: PlainRows, model: Model, *also: Attribute) -> Copier:
    load = tables.load
    required = [*load.read_by(model), *filter(None, [load.layout.key]), *also]
    return Copier(tables.session, rows, load.layout, ReadOptions(), required)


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
        session.run_copy(f"CREATE TABLE {destination} AS {select}")
        return session.value(f"SELECT COUNT(*) FROM {destination}")
    with scratch_tables(session):
        scored = tables.name("new_scored")
        session.run_copy(
            f"CREATE TABLE {scored} AS "
            f"SELECT {session.row_number_sql} AS fdt_place, scored.* FROM ({select}\n) AS scored"
        )
        row_id = "id" if key else f"fdt_place + {tables.next_number() - 1}"
        inputs = {a.name: _alias(tables, a) for a in carried} | {ROW_NUMBER.name: row_id}
        with session.transaction():
            writer = DecisionWriter(tables, version, rows.side or "cases")
            listed = ", ".join(inputs.get(a.name, "NULL") for a in tables.load.columns)
            writer.add_select(listed, scored)
            writer.finish(keep_as_cases=rows.side is None)
            if destination:
                # Last, because on MySQL this statement also commits the decisions.
                results = probability_columns(model.classes, session.dialect)
                session.run(
                    f"CREATE TABLE {destination} AS SELECT {row_id} AS id, prediction, confidence, "
                    f"{session.names(results)}, version FROM {scored}"
                )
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
    if not session.has_schema(schema):
        raise FdtError(f"There is no schema {schema} for the table {table}. Name one of yours.")
    quoted = UserRows(name).sql(session)
    session.check_may_create(quoted)
    return quoted
