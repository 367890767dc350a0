"""How every operation reaches its set: a fresh session each time, closed when it is done."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from fdt.data.attributes import Layout
from fdt.progress import Progress
from fdt.store import loading, sets
from fdt.store.load_records import load_tables
from fdt.store.loads import Tables
from fdt.store.session import Server, Session


@dataclass(frozen=True)
class Handle:
    server: Server
    name: str
    progress: Progress

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        """The current load, in one snapshot."""
        with sets.open_set(self.server, self.name) as session, session.transaction():
            yield load_tables(session)

    @contextmanager
    def writing(self) -> Iterator[Tables]:
        """The current load, with other writers kept out. The caller makes its own transactions."""
        with sets.open_set(self.server, self.name, "write") as session:
            yield load_tables(session)

    def querying(self, query: str) -> AbstractContextManager[Session]:
        """A session for a user's statement. One that only reads can run beside other readers."""
        return sets.open_set(self.server, self.name, self.server.access_for(query))

    def create_without_rows(self, layout: Layout, origin: str, schema: str | None = None) -> None:
        """Make the set, unless it exists, as a home for a model that was trained elsewhere."""
        with sets.open_for_loading(self.server, self.name, schema) as session:
            if not sets.is_loaded(session):
                empty = loading.Incoming(layout, origin, train=None)
                loading.load(session, self.name, empty, self.progress)

    def exists(self) -> bool:
        with self.server.session("read") as session:
            return self.name in sets.set_names(session)
