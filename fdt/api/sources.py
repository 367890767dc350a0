"""Where rows come from: a file, a frame, or a table or query on the same server."""

import os
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields
from typing import Any, TypeVar

from fdt.data.options import ReadOptions
from fdt.data.raw import RawRows
from fdt.data.readers.frames import read_batches
from fdt.data.reading import open_rows
from fdt.errors import FdtError
from fdt.store.session import Server
from fdt.store.user_tables import UserRows

Holder = TypeVar("Holder")


def one_source(source: Any, from_table: str | None, query: str | None) -> Any:
    """Whichever of the three was given, or None."""
    given = [each for each in (source, from_table, query) if each is not None]
    if len(given) > 1:
        raise FdtError("Give only one of a file, --from-table and --query.")
    return UserRows(from_table, query) if from_table or query else source


def is_spark_frame(source: Any) -> bool:
    sql = sys.modules.get("pyspark.sql")
    return sql is not None and isinstance(source, sql.DataFrame)


def open_source(
    server: Server, source: Any, options: ReadOptions
) -> AbstractContextManager[RawRows]:
    if not isinstance(source, UserRows):
        return open_rows(source, options)
    with server.session("read") as session:
        rows = source.plain(session)
    raw = read_batches(rows.origin, rows.schema, lambda: rows.batches(server), options)
    raw.declared = {name: kind for name, kind in zip(raw.columns, rows.kinds, strict=True) if kind}
    return nullcontext(raw)


def describe(source: Any) -> str:
    if isinstance(source, UserRows):
        return str(source)
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else f"file {os.path.basename(source)}"
    return "a data frame"


def take_options(holder: type[Holder], given: dict[str, Any]) -> Holder:
    """Move the options that `holder` declares out of `given`."""
    names = [field.name for field in fields(holder)]  # type: ignore[arg-type]
    return holder(**{name: given.pop(name) for name in names if name in given})


def read_options(given: dict[str, Any]) -> ReadOptions:
    """The last of a call's options."""
    options = take_options(ReadOptions, given)
    refuse_others(given)
    return options


def refuse_others(given: Mapping[str, Any]) -> None:
    if given:
        raise FdtError(f"There is no option {next(iter(given))!r}. Check its spelling.")
