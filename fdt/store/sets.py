"""Finding, creating, upgrading and dropping the schema that holds a set.

A view named MARKER says that a schema is fdt's. It is the first thing made and the last dropped.
The set itself exists while the view LOAD_POINTER does, so whatever an interrupted command leaves
between the two is known to be left over.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import resources

import sqlalchemy as sa

from fdt.errors import FdtError
from fdt.store.session import Access, Server, Session

MARKER = "fdt_set"
LOAD_POINTER = "fdt_current_load"
_REVISION_TABLE = "fdt_revision"

LOAD_TABLE = re.compile(
    r"fdt_load(\d+)_(train|test|cases|decisions|ruled|new_(?:train|test|cases|source|scored|probes))"
)
PUBLIC_NAMES = frozenset(
    """
    train test cases attributes loads load_attributes predictions inputs rulings
    class_priors class_ranges category_counts frequencies dominant_values attribute_stats
    models current_version version_log model_counts training_records
    classes costs features categories trees nodes members planes leaves rules conditions terms
    scores firings memberships confusion
    """.split()  # noqa: SIM905
)


def is_staged_view(name: str) -> bool:
    """Whether a view by this name is on its way in or out."""
    return name[:8] in ("fdt_new_", "fdt_old_") and name[8:] in (*PUBLIC_NAMES, LOAD_POINTER)


def is_ours(name: str) -> bool:
    is_fixed = name in PUBLIC_NAMES or name in (MARKER, LOAD_POINTER, _REVISION_TABLE)
    return is_fixed or is_staged_view(name) or LOAD_TABLE.fullmatch(name) is not None


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,59}", name):
        order = " The set's name comes first, before any file." * ("." in name or "/" in name)
        raise FdtError(
            f"{name!r} cannot name a set. Use up to 60 ASCII letters, digits, '_' and '-'.{order}"
        )
    return name.lower()


def set_names(session: Session) -> list[str]:
    return sorted(_homes(session, LOAD_POINTER))


@contextmanager
def open_set(server: Server, name: str, access: Access = "read") -> Iterator[Session]:
    """A session in the schema of an existing set, at this release's revision."""
    with server.session(access) as session:
        if LOAD_POINTER not in _enter(session, name, access):
            raise _no_such_set(session, name, server)
        is_current = _revision(session) == _revisions()[-1]
        if is_current or access != "read":
            if not is_current:
                _upgrade(session)
            yield session
            return
    with open_set(server, name, "write") as session:
        yield session


@contextmanager
def open_for_loading(server: Server, name: str, schema: str | None) -> Iterator[Session]:
    """A session in the schema where a set is, or will be once `create` has run."""
    with server.session("create") as session:
        is_there = LOAD_POINTER in _enter(session, name, "create", schema)
        if is_there and _revision(session) != _revisions()[-1]:
            _upgrade(session)
        yield session


def is_loaded(session: Session) -> bool:
    return LOAD_POINTER in session.objects()


def create(session: Session, name: str) -> None:
    """Make the schema, or take an empty one, and give it the tables that every set has."""
    objects = session.objects()
    if MARKER in objects:
        if (holder := _holder(session)) != name:
            raise FdtError(f"The schema {session.schema} holds the set {holder!r}. Name another.")
        remove(session)
    elif objects:
        raise FdtError(
            f"The schema {session.schema} holds tables that fdt did not create. "
            "Choose another name for the set, or an empty schema with --schema."
        )
    is_new = not session.has_schema(session.schema)
    if is_new:
        session.create_schema()
    try:
        session.create_view(MARKER, f"SELECT '{name}' AS name, {int(is_new)} AS owns_schema")
        _upgrade(session)
    except BaseException:
        # If this fails too, the next load does it.
        with suppress(sa.exc.SQLAlchemyError):
            if MARKER in session.objects():
                remove(session)
            elif is_new:
                session.drop_schema()
        raise


def drop(server: Server, name: str) -> None:
    with server.session("write") as session:
        objects = _enter(session, name, "write")
        if MARKER not in objects or _homes(session, MARKER).get(name) != session.schema:
            raise _no_such_set(session, name, server)
        if _REVISION_TABLE in objects:
            _revision(session)
        with session.changing_schema():
            remove(session)


def remove(session: Session) -> None:
    """Drop what fdt made: the schema too, if fdt made it and nothing of the user's is in it."""
    owns_schema = session.value(f"SELECT owns_schema FROM {session.name(MARKER)}")
    objects = session.objects()
    ours = sorted(filter(is_ours, objects), key=objects.__getitem__, reverse=True)  # views first
    session.drop([LOAD_POINTER])
    session.drop(name for name in ours if name != MARKER)
    if owns_schema and len(ours) == len(objects) and not session.has_routines():
        session.drop_schema()
    else:
        session.drop([MARKER])


def _upgrade(session: Session) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"session": session, "version_table": _REVISION_TABLE})
    config.set_main_option("script_location", "fdt.migrations:.")
    with session.changing_schema():
        command.upgrade(config, "head")


def _enter(
    session: Session, name: str, access: Access, schema: str | None = None
) -> dict[str, str]:
    """Point the session at the set's schema, and give that schema's `objects`."""
    session.schema = schema or session.schema_for(name)
    objects = {} if schema else session.objects()
    if MARKER not in objects:
        home = _homes(session, MARKER).get(name, session.schema)
        if schema not in (None, home):
            raise FdtError(f"The set {name!r} lives in the schema {home}. Leave out --schema.")
        session.schema = home
    if access != "read":
        session.lock()
    if access != "read" or MARKER not in objects:
        objects = session.objects()  # another writer may have had its turn
    if LOAD_POINTER in objects and _holder(session) != name:
        raise FdtError(f"The schema {session.schema} holds another set. Choose another name.")
    return objects


def _holder(session: Session) -> str:
    return session.value(f"SELECT name FROM {session.name(MARKER)}")


def _homes(session: Session, having: str) -> dict[str, str]:
    """The schema of each set that has the view `having`."""
    schemas = session.run(
        f"SELECT table_schema FROM information_schema.tables WHERE table_name = '{having}'"
    )
    homes = {}
    for schema in schemas.scalars().all():
        if name := session.value_if_present(
            f"SELECT name FROM {session.dialect.identifier(schema)}.{MARKER}"
        ):
            homes[name] = schema
    return homes


@cache
def _revisions() -> list[str]:
    """Read from the modules' names, which saves most commands from importing Alembic."""
    modules = resources.files("fdt.migrations.versions").iterdir()
    return sorted(m.name.removesuffix(".py") for m in modules if re.match(r"r\d+\.py", m.name))


def _revision(session: Session) -> str | None:
    revision = session.value(f"SELECT version_num FROM {session.name(_REVISION_TABLE)}")
    if revision is not None and revision not in _revisions():
        raise FdtError(
            f"The schema {session.schema} was written by a newer release of fdt "
            f"(revision {revision}). Upgrade fdt to use it."
        )
    return revision


def _no_such_set(session: Session, name: str, server: Server) -> FdtError:
    others = set_names(session)
    known = f"There are: {', '.join(others[:20])}." if others else "Load one with `fdt load`."
    return FdtError(f"There is no set {name!r} in {server}. {known}")
