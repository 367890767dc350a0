"""Scoring rows where they are, so that they never leave the server."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from fdt.data.attributes import Attribute, Kind, Role
from fdt.data.options import ReadOptions
from fdt.errors import FdtError
from fdt.model.model import Model
from fdt.sqlgen.query import probability_columns, select_sql
from fdt.store.copying import Copier
from fdt.store.decisions import DecisionWriter
from fdt.store.filling import STAGED
from fdt.store.load_records import scratch_tables
from fdt.store.loads import ROW_NUMBER, Tables
from fdt.store.scoring_views import walking_select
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

    def first(self, limit: int) -> "ServerRows":
        def limited(sql: str) -> str:
            return f"(SELECT * FROM {sql} AS fdt_all LIMIT {int(limit)})"

        plain = self.plain and replace(self.plain, sql=limited(self.plain.sql))
        return replace(self, sql=limited(self.sql), plain=plain)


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


def scored_sql(
    tables: Tables,
    model: Model,
    version: int,
    rows: ServerRows,
    carry: Mapping[str, str],
    key: str | None = None,
    numbered: bool = False,
) -> str:
    """A query with `select_sql`'s columns and, if `numbered`, `fdt_place`. Needs `scratch_tables`.

    It is the exported query, unless the model is too large for that and has to be walked.
    `carry` gives an alias to each of the set's columns that should come along.
    """
    session = tables.session
    value_sql = rows.plain.expressions.__getitem__ if rows.plain else session.dialect.identifier
    try:
        select = select_sql(
            model,
            session.dialect,
            rows.sql,
            version=version,
            key=key,
            columns=rows.columns,
            not_null=rows.not_null,
            carry=[(value_sql(rows.columns[name]), alias) for name, alias in carry.items()],
        )
    except FdtError:
        return _walked_sql(tables, model, version, rows, carry, key)
    if not numbered:
        return select
    return f"SELECT {session.row_number_sql} AS fdt_place, scored.* FROM ({select}\n) AS scored"


def _walked_sql(
    tables: Tables,
    model: Model,
    version: int,
    rows: ServerRows,
    carry: Mapping[str, str],
    key: str | None,
) -> str:
    """The walk sums over each row's rules, so the rows are first given numbers that hold still."""
    session, load, staged = tables.session, tables.load, tables.name(STAGED)
    passed = [*([(load.key.name, "id")] if key else []), *carry.items()]
    needed = [*(attribute.name for attribute in load.read_by(model)), *dict(passed)]
    copies = {name: f"fdt_copy_{index}" for index, name in enumerate(needed)}
    walk = walking_select(tables, model, version, staged, "fdt_place", copies)

    copied = [f"{session.row_number_sql} AS fdt_place"]
    copied += [f"{session.dialect.identifier(rows.columns[n])} AS {c}" for n, c in copies.items()]
    source = (rows.plain or rows).sql  # a new table would refuse, say, a zero date as it is
    session.drop([load.table(STAGED)])
    session.run_copy(f"CREATE TABLE {staged} AS SELECT {', '.join(copied)} FROM {source} AS fdt")
    listed = ", ".join(["fdt_place", *(f"{copies[name]} AS {alias}" for name, alias in passed)])
    return (
        f"SELECT given.*, {session.names(_results(tables, model), 'walked.')} "
        f"FROM (SELECT {listed} FROM {staged}) AS given "
        f"JOIN ({walk}\n) AS walked ON walked.id = given.fdt_place"
    )


def score(
    tables: Tables, model: Model, version: int, rows: ServerRows, into: str | None, store: bool
) -> int:
    """Record the decisions, write them to a new table, or both. Returns how many there were."""
    session, load = tables.session, tables.load
    destination = into and _new_table(tables, into)
    key, results = rows.columns.get(load.key.name), session.names(_results(tables, model))
    aliases = {a.name: _alias(tables, a) for a in load.columns if store and a.name in rows.columns}
    with scratch_tables(session):
        select = scored_sql(tables, model, version, rows, aliases, key, numbered=store)
        if not store:
            listed = f"id, {results}" if key else results
            session.run_copy(
                f"CREATE TABLE {destination} AS SELECT {listed} FROM ({select}\n) AS scored"
            )
            return session.value(f"SELECT COUNT(*) FROM {destination}")
        scored = tables.name("new_scored")
        session.run_copy(f"CREATE TABLE {scored} AS {select}")
        row_id = "id" if key else f"fdt_place + {tables.next_number() - 1}"
        inputs = aliases | {ROW_NUMBER.name: row_id}
        with session.transaction():
            writer = DecisionWriter(tables, version, rows.side or "cases")
            writer.add_select(", ".join(inputs.get(a.name, "NULL") for a in load.columns), scored)
            writer.finish(keep_as_cases=rows.side is None)
            if destination:
                # Last, because on MySQL this statement also commits the decisions.
                session.run(
                    f"CREATE TABLE {destination} AS SELECT {row_id} AS id, {results} FROM {scored}"
                )
        return tables.count("new_scored")


def _results(tables: Tables, model: Model) -> list[str]:
    probabilities = probability_columns(model.classes, tables.session.dialect)
    return ["prediction", "confidence", *probabilities, "version"]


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
