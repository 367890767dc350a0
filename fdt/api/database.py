"""A DuckDB file or a MySQL server, and the sets in it."""

import os
from contextlib import suppress
from dataclasses import replace as changed
from typing import Any, Self

from fdt.api.dataset import Dataset
from fdt.api.handle import Handle
from fdt.api.portable_model import load_model
from fdt.api.settings import checked_seed
from fdt.api.stored_model import StoredModel
from fdt.errors import FdtError
from fdt.options import DEFAULT_SEED
from fdt.progress import SILENT, Progress
from fdt.store import sets, versions
from fdt.store.holdout import Holdout
from fdt.store.loads import SIDES
from fdt.store.servers import server_at


def connect(target: str | os.PathLike | None = None, *, progress: Progress = SILENT) -> "Database":
    """Open a DuckDB file's path or a `mysql://` URL; by default FDT_DB, or else fdt.duckdb."""
    return Database(target, progress)


class Database:
    """Each call opens its own connection and closes it, so nothing is held between calls."""

    def __init__(self, target: str | os.PathLike | None, progress: Progress) -> None:
        self._server = server_at(target)
        self._progress = progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def __repr__(self) -> str:
        return f"<fdt database {self._server}>"

    def __contains__(self, name: str) -> bool:
        return self._handle(name).exists()

    def __getitem__(self, name: str) -> Dataset:
        """The set with this name. One that does not exist is refused when it is first used."""
        return Dataset(self._handle(name))

    def load(
        self,
        name: str,
        source: Any = None,
        *,
        test: Any = None,
        from_table: str | None = None,
        query: str | None = None,
        holdout: float | None = None,
        holdout_by: str | None = None,
        group: str | None = None,
        seed: int = DEFAULT_SEED,
        append: bool = False,
        replace: bool = False,
        schema: str | None = None,
        **options: Any,
    ) -> Dataset:
        """Store a file, frame, table or query as a set. Its `summary` says what was stored.

        The `holdout` share is stratified, or is the latest rows by the column `holdout_by`, or
        keeps each `group` on one side. `options` are the fields of `Roles` and `ReadOptions`.
        """
        from fdt.api.loading import LoadRequest, load
        from fdt.api.sources import one_source, refuse_others, take_options
        from fdt.data.options import ReadOptions, Roles

        if append and replace:
            raise FdtError("--append keeps the old rows and --replace drops them. Choose one.")
        if holdout is None and (holdout_by or group):
            raise FdtError("Say what share of the rows to hold out, such as --holdout 0.3.")
        request = LoadRequest(
            source=one_source(source, from_table, query),
            test=test,
            holdout=Holdout(holdout, checked_seed(seed), holdout_by, group) if holdout else None,
            roles=take_options(Roles, options),
            reading=take_options(ReadOptions, options),
            mode="append" if append else "replace" if replace else "create",
            schema=schema,
        )
        refuse_others(options)
        handle = self._handle(name)
        return Dataset(handle, load(handle, request))

    def import_model(
        self, name: str, path: str | os.PathLike, *, draft: bool = False, schema: str | None = None
    ) -> StoredModel:
        """Add a model file to a set as its next version. A new set gets no rows, only columns."""
        handle, imported = self._handle(name), load_model(path)
        handle.create_without_rows(imported.layout, "a model file", schema)
        with handle.writing() as tables:
            tables.load.check_serves(imported.model, imported.version)
            info = changed(
                imported.info, load_number=None, fingerprint=None, last_batch=0, accuracy=None
            )
            info = versions.add(tables, info, imported.model, make_current=not draft)
            return StoredModel(handle, info, imported.model, tables.load.layout)

    def sets(self) -> list[dict[str, Any]]:
        """Each set's name, schema, target, numbers of rows and current version."""
        with self._server.session("read") as session:
            names = sets.set_names(session)
        listed: list[dict[str, Any]] = []
        for name in names:
            listed.append({"name": name})
            # One that cannot be opened, being from a newer release, is listed by name alone.
            with suppress(FdtError), self._handle(name).reading() as tables:
                listed[-1] |= {
                    "schema": tables.session.schema,
                    "target": tables.load.layout.target.name,
                    **{f"{side}_rows": tables.count(side) for side in SIDES},
                    "version": versions.current_version(tables.session),
                }
        return listed

    def drop(self, name: str) -> None:
        """Remove a set with its models, decisions and rulings, but nothing of the user's own."""
        sets.drop(self._server, sets.checked_name(name))

    def _handle(self, name: str) -> Handle:
        return Handle(self._server, sets.checked_name(name), self._progress)
