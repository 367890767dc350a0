"""Scoring rows by a stored version, and keeping the decisions with their inputs."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from fdt.api.deciding import Decider, ids_of, rows_to_score
from fdt.api.handle import Handle
from fdt.api.settings import threads_for
from fdt.api.sources import one_source, open_source, read_options
from fdt.data.encoding import ARROW_TYPES
from fdt.data.options import ReadOptions
from fdt.data.raw import RawRows
from fdt.data.writing import format_of, write_rows
from fdt.errors import FdtError
from fdt.model.model import Model
from fdt.store import decisions, in_database, versions
from fdt.store.decisions import DecisionWriter
from fdt.store.filling import check_keys
from fdt.store.loads import ROW_NUMBER, Tables
from fdt.store.user_tables import UserRows
from fdt.store.versions import Version

Result = TypeVar("Result")

_STORED = ("prediction", "confidence", "rule", "flags")
_SWITCHES = ("pending", "store", "labelled", "reasons")


@dataclass(frozen=True)
class Request:
    """What to score: `source`, or the cases that await a decision, or else the test rows."""

    source: Any
    pending: bool = False
    store: bool = True
    labelled: bool = False  # whether the source's labels are true ones, to be kept with the cases
    reasons: bool = False
    reading: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def of(
        cls, source: Any, from_table: str | None = None, query: str | None = None, **options: Any
    ) -> "Request":
        switches = {name: options.pop(name) for name in _SWITCHES if name in options}
        return cls(one_source(source, from_table, query), **switches, reading=read_options(options))


def predict(
    handle: Handle,
    version: Version,
    model: Model,
    request: Request,
    consume: Callable[[pa.RecordBatchReader], Result],
) -> Result:
    """The decisions are committed only once `consume` has taken all of them."""
    decider = Decider(model, version.version, request.reasons, threads_for(None))
    with ExitStack() as stack:
        raw = None
        if request.source is not None:
            raw = stack.enter_context(open_source(handle.server, request.source, request.reading))
        tables = stack.enter_context(handle.writing() if request.store else handle.reading())
        stack.enter_context(tables.session.transaction())
        _check(tables, version, model, request)
        side = "cases" if raw or request.pending else "test"
        writer = DecisionWriter(tables, version.version, side) if request.store else None
        if raw:
            batches = _from_source(handle, tables, decider, request, raw)
        else:
            batches = _from_set(handle, tables, decider, side)

        def results() -> Generator[pa.RecordBatch, None, None]:
            done = 0
            for rows, decided in batches:
                if writer:
                    writer.add(
                        rows, decided.select([n for n in _STORED if n in decided.schema.names])
                    )
                handle.progress.step("Scoring rows", done := done + len(rows))
                yield decided
            if writer:
                writer.finish(keep_as_cases=raw is not None)

        named = raw is not None and raw.names is not None
        schema = decider.schema(ARROW_TYPES[tables.load.key.kind], named)
        stream = stack.enter_context(closing(results()))
        stack.enter_context(closing(batches))
        return consume(pa.RecordBatchReader.from_batches(schema, stream))


def predict_to(handle: Handle, version: Version, model: Model, request: Request, path: Path) -> int:
    output_format, sizes = format_of(path), []

    def counted(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
        for batch in reader:
            sizes.append(len(batch))
            yield batch

    def write(reader: pa.RecordBatchReader) -> None:
        stream = pa.RecordBatchReader.from_batches(reader.schema, counted(reader))
        write_rows(stream, path, output_format)

    predict(handle, version, model, request, write)
    return sum(sizes)


def predict_in_database(
    handle: Handle, version: Version, model: Model, request: Request, into: str | None
) -> int:
    if not (request.source is None or isinstance(request.source, UserRows)):
        raise FdtError("--in-database scores a table or a query. Load the file, or leave it out.")
    if not (into or request.store):
        raise FdtError("With --no-store the decisions would go nowhere. Name a table with --into.")
    with handle.writing() as tables:
        _check(tables, version, model, request)
        if request.source:
            rows = in_database.typed_user_rows(tables, request.source, model, request.labelled)
        elif request.pending:
            rows = in_database.own_rows(tables, "cases", _is_pending(tables))
        else:
            rows = in_database.own_rows(tables, "test")
        handle.progress.step("Scoring rows in the database", 0)
        tables.session.expect_any_query()
        return in_database.score(tables, model, version.version, rows, into, request.store)


def _check(tables: Tables, version: Version, model: Model, request: Request) -> None:
    if request.source is not None and request.pending:
        raise FdtError("--pending scores the rows that wait in `cases`. Leave out the source.")
    if versions.find(tables.session, version.version).trained_at != version.trained_at:
        raise FdtError(f"The set has been made anew since version {version.version} was read.")
    tables.load.check_serves(model, version.version)
    if request.source is None and not request.pending and not tables.count("test"):
        raise FdtError("The set has no test rows to score. Give a file, --from-table or --query.")


def _is_pending(tables: Tables) -> str:
    return f"NOT {decisions.has_decision(tables, f'c.{tables.key}')}"


_Scored = Generator[tuple[pa.RecordBatch, pa.RecordBatch], None, None]


def _from_set(handle: Handle, tables: Tables, decider: Decider, side: str) -> _Scored:
    columns = tables.load.columns
    pending = f"{tables.name(side)} AS c WHERE {_is_pending(tables)} ORDER BY {tables.key}"
    # A connection cannot write while it streams.
    with handle.reading() as second:
        if side == "test":
            batches = second.read_table(side, columns, in_order=True)
        else:
            batches = second.read(pending, columns)
        for rows in batches:
            yield rows, decider.decide(rows, rows[0])


def _from_source(
    handle: Handle, tables: Tables, decider: Decider, request: Request, raw: RawRows
) -> _Scored:
    layout = tables.load.layout
    also = [layout.key] if layout.key and request.store else []
    also += [layout.target] if request.labelled else []
    number = tables.next_number() if request.store and not layout.key else 1
    for rows, names in rows_to_score(raw, layout, decider.model, also, request.store):
        ids = ids_of(rows, layout, number)
        number += len(rows)
        if not layout.key:
            rows = rows.append_column(ROW_NUMBER.name, ids)
        elif request.store:
            check_keys(layout.key, rows)
        yield rows, decider.decide(rows, ids, names)
    for note in raw.notes:
        handle.progress.note(note)
