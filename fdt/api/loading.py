"""From a source of rows to a set, and the summary of what was stored."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, Literal

from fdt.api.handle import Handle
from fdt.api.sources import describe, open_source
from fdt.data.attributes import Layout, Role, position_of
from fdt.data.matching import match_columns
from fdt.data.options import ReadOptions, Roles
from fdt.data.raw import RawRows, listed
from fdt.data.survey import survey
from fdt.data.typed import typed_rows
from fdt.errors import FdtError, FdtWarning
from fdt.store import appending, loading, sets
from fdt.store.copying import Copier
from fdt.store.filling import Tally
from fdt.store.holdout import Holdout
from fdt.store.load_records import load_tables
from fdt.store.loads import Tables
from fdt.store.statistics import class_rows
from fdt.store.user_tables import UserRows


@dataclass(frozen=True)
class LoadRequest:
    source: Any
    test: Any
    holdout: Holdout | None
    roles: Roles
    reading: ReadOptions
    mode: Literal["create", "replace", "append"]
    schema: str | None


@dataclass(frozen=True, kw_only=True)
class LoadSummary:
    set: str
    rows_read: int
    train_rows: int  # in the set now, as are the test rows
    test_rows: int
    unlabelled_rows: int  # read without a label, and kept in `cases`
    target: str
    key: str | None
    classes: dict[str, int]  # training rows by label
    columns: list[dict[str, Any]]  # the features: name, kind, missing
    ignored: list[dict[str, Any]]  # kept in the tables, but left out of training
    notes: list[str]
    rulings: int  # rows whose label is a person's verdict
    changes: dict[str, int] | None = None  # of an append: added, updated, unchanged, rulings_kept


def load(handle: Handle, request: LoadRequest) -> LoadSummary:
    if request.source is None:
        raise FdtError("Say where the rows are: a file, --from-table or --query.")
    if request.test is not None and request.holdout:
        raise FdtError("The test rows come from --test or from --holdout. Leave one out.")
    exists = handle.exists()
    if exists and request.mode == "create":
        raise _exists(handle)
    with ExitStack() as stack:
        train, test = (
            None
            if source is None
            else stack.enter_context(open_source(handle.server, source, request.reading))
            for source in (request.source, request.test)
        )
        assert train is not None
        step = _append if exists and request.mode == "append" else _create
        return step(handle, request, train, test)


def _create(
    handle: Handle, request: LoadRequest, train: RawRows, test: RawRows | None
) -> LoadSummary:
    handle.progress.step("Reading the columns", 0)
    found = survey(train, test, _with_implied_roles(handle, request, train.columns))
    incoming = _incoming(found.layout, request, train, test)
    with sets.open_for_loading(handle.server, handle.name, request.schema) as session:
        if sets.is_loaded(session) and request.mode != "replace":
            raise _exists(handle)
        tally = loading.load(session, handle.name, incoming, handle.progress)
        summary = _summary(handle, load_tables(session), tally, found.notes)
    for warning in found.warnings:
        warnings.warn(warning, FdtWarning, stacklevel=4)
    return summary


def _append(
    handle: Handle, request: LoadRequest, train: RawRows, test: RawRows | None
) -> LoadSummary:
    with handle.writing() as tables:
        _check_appendable(tables, request)
        incoming = _incoming(tables.load.layout, request, train, test)
        tally, changes = appending.append(tables, incoming, handle.progress)
        notes = [*train.notes, *_passed_over(train, tables.load.layout)]
        return replace(_summary(handle, tables, tally, notes), changes=asdict(changes))


def _passed_over(raw: RawRows, layout: Layout) -> Iterator[str]:
    raw, found = match_columns(raw, layout, ())
    used = set(found.values())
    if others := [name for index, name in enumerate(raw.columns) if index not in used]:
        yield f"The set has no column for {listed(others)}; --replace would store them."


def _with_implied_roles(handle: Handle, request: LoadRequest, columns: list[str]) -> Roles:
    def named(*given: str | int | None) -> list[str]:
        return [columns[position_of(column, columns)] for column in given if column is not None]

    roles, group = request.roles, request.holdout and request.holdout.group
    if roles.id is None and isinstance(request.source, UserRows):
        with handle.server.session("read") as session:
            key = request.source.primary_key(session)
        has_other_use = named(roles.target, roles.weight, *roles.categorical, *roles.numeric)
        if key in columns and key not in has_other_use:
            # A key is never learned from, which is all that --ignore asks.
            ignored = tuple(column for column in named(*roles.ignore) if column != key)
            roles = replace(roles, id=key, ignore=ignored)
    # No test row shares its group with a training row, so there is nothing to learn from it.
    if group and named(group) != named(roles.id):
        roles = replace(roles, ignore=(*roles.ignore, group))
    return roles


def _check_appendable(tables: Tables, request: LoadRequest) -> None:
    layout, roles, holdout = tables.load.layout, request.roles, tables.load.holdout
    if not layout.key:
        raise FdtError(
            "This set has no key, so new rows cannot be told from those it has. "
            "Load it again with --replace and --id."
        )
    stated = {Role.KEY: [roles.id], Role.TARGET: [roles.target], Role.WEIGHT: [roles.weight]}
    for role, columns in (stated | {Role.IGNORED: list(roles.ignore)}).items():
        for column in filter(None, columns):
            found = layout.find(column).role
            if found is not role and (found, role) != (Role.KEY, Role.IGNORED):
                raise FdtError(f"--append cannot make {column!r} the set's {role}. Use --replace.")
    if request.holdout and request.holdout.checked(layout) != (
        holdout and replace(holdout, cutoff=None)
    ):
        raise FdtError("--append keeps the set's own holdout. Leave it out, or use --replace.")


def _incoming(
    layout: Layout, request: LoadRequest, train: RawRows, test: RawRows | None
) -> loading.Incoming:
    def as_query(tables: Tables) -> str | None:
        rows = request.source.plain(tables.session)
        copier = Copier(tables.session, rows, layout, request.reading, layout.attributes)
        return copier.select({a: tables.load.stored[a.name] for a in layout.attributes})

    return loading.Incoming(
        layout,
        describe(request.source),
        partial(typed_rows, train, layout),
        partial(typed_rows, test, layout) if test else None,
        request.holdout,
        as_query if isinstance(request.source, UserRows) else None,
    )


def _summary(handle: Handle, tables: Tables, tally: Tally, notes: list[str]) -> LoadSummary:
    layout = tables.load.layout
    columns = {
        role: [
            {"name": a.name, "kind": str(a.kind), "missing": tally.missing[a.name]}
            for a in layout.having(role)
        ]
        for role in (Role.FEATURE, Role.IGNORED)
    }
    classes = class_rows(tables)
    return LoadSummary(
        set=handle.name,
        rows_read=tally.total,
        train_rows=sum(classes.values()),
        test_rows=tables.count("test"),
        unlabelled_rows=tally.rows["cases"],
        target=layout.target.name,
        key=layout.key_name,
        classes=classes,
        columns=columns[Role.FEATURE],
        ignored=columns[Role.IGNORED],
        notes=notes,
        rulings=tables.session.value(
            f"SELECT COUNT(DISTINCT {tables.key}) FROM {tables.name('ruled')}"
        ),
    )


def _exists(handle: Handle) -> FdtError:
    return FdtError(
        f"The set {handle.name!r} exists already. Pass --replace or --append, or use another name."
    )
