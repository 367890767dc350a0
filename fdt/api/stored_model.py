"""One version of a set's model."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import warn

import pyarrow as pa

from fdt.api.handle import Handle
from fdt.api.portable_model import PortableModel, dialect_named
from fdt.data.attributes import Layout
from fdt.errors import FdtError, FdtWarning
from fdt.model.model import Model
from fdt.store import versions
from fdt.store.load_records import load_tables
from fdt.store.loads import Tables
from fdt.store.versions import Version

if TYPE_CHECKING:
    from fdt.api.evaluating import Bounds, TestFigures
    from fdt.api.verifying import Verification
    from fdt.model.explanation import Explanation

# Most methods import what they need when called: listing rules must not wait for numba.


class StoredModel(PortableModel):
    def __init__(self, handle: Handle, info: Version, model: Model, layout: Layout) -> None:
        super().__init__(info, model, layout)
        self._handle = handle

    def evaluate(self) -> "TestFigures | Bounds":
        """Figures on the test rows, or only bounds if rulings have biased those."""
        from fdt.api.evaluating import evaluate

        return evaluate(self._handle, self.info, self.model)

    def predict(
        self,
        source: Any = None,
        *,
        from_table: str | None = None,
        query: str | None = None,
        pending: bool = False,
        store: bool = True,
        labelled: bool = False,
        reasons: bool = False,
        **reading: Any,
    ) -> pa.Table:
        """Score a file, frame, table or query, the `pending` cases, or else the test rows.

        The rows and decisions are kept unless `store` is false. A source's labels are kept only
        if it is said to be `labelled`.
        """
        from fdt.api.predicting import Request, predict
        from fdt.api.sources import is_spark_frame

        if is_spark_frame(source):
            if store:
                warn("Spark's decisions are not stored. Pass store=False.", FdtWarning, 2)
            return super().predict(source, reasons=reasons, **reading)
        switches = {"pending": pending, "store": store, "labelled": labelled, "reasons": reasons}
        request = Request.of(source, from_table, query, **switches, **reading)
        return predict(self._handle, self.info, self.model, request, pa.RecordBatchReader.read_all)

    def predict_to(self, output: str | os.PathLike, source: Any = None, **options: Any) -> int:
        """`predict` into a CSV, Parquet or JSON file, in bounded memory. Returns the rows."""
        from fdt.api.predicting import Request, predict_to

        request = Request.of(source, **options)
        return predict_to(self._handle, self.info, self.model, request, Path(output))

    def predict_in_database(
        self,
        *,
        from_table: str | None = None,
        query: str | None = None,
        pending: bool = False,
        store: bool = True,
        labelled: bool = False,
        into: str | None = None,
    ) -> int:
        """`predict` inside the server, optionally `into` a new table. Returns the rows."""
        from fdt.api.predicting import Request, predict_in_database

        request = Request.of(
            None, from_table, query, pending=pending, store=store, labelled=labelled
        )
        return predict_in_database(self._handle, self.info, self.model, request, into)

    def explain(
        self,
        values: Mapping[str, Any] | None = None,
        *,
        row: int | str | None = None,
        fixed: Collection[str] = (),
    ) -> "Explanation":
        """How this version decides these values, or the stored row with this id."""
        from fdt.api.explaining import explain_row

        if values is not None and row is None:
            return super().explain(values, fixed=fixed)
        if values is not None or row is None:
            raise FdtError("Give either a stored row's id with --row, or values as COLUMN=VALUE.")
        return explain_row(self, self._row(row), fixed)

    def to_sql(
        self, dialect: str | None = None, table: str | None = None, *, view: str | None = None
    ) -> str:
        """By default for this server, and over the set's `cases`."""
        if dialect and table:
            return super().to_sql(dialect, table, view=view)
        with self._handle.reading() as tables:
            target = dialect_named(dialect) if dialect else tables.session.dialect
        if table:
            return super().to_sql(target.name, table, view=view)
        load = tables.load
        load.check_serves(self.model, self.version)
        cases = target.table(f"{tables.session.schema}.cases")
        return self._sql(target, cases, view, load.stored[load.key.name], load.stored)

    def verify(
        self, *, from_table: str | None = None, query: str | None = None, limit: int = 10_000
    ) -> "Verification":
        """Score rows in Python and in SQL: up to `limit` real ones, and some at breakpoints."""
        from fdt.api.sources import one_source
        from fdt.api.verifying import verify

        source = one_source(None, from_table, query)
        return verify(self._handle, self.version, self.model, source, limit)

    def report(self, row: int | str | None = None) -> str:
        """One self-contained HTML page. With `row`, that row's paths are highlighted."""
        from fdt.api.reporting import report

        return report(
            self._handle, self.info, self.model, row, None if row is None else self._row(row)
        )

    def _row(self, row_id: int | str) -> pa.Table:
        """The inputs of this id's latest decision, or else the row as it stands."""
        from fdt.api.explaining import stored_row
        from fdt.store import decisions

        with self._handle.reading() as tables:
            decision = decisions.find(tables, str(row_id), None)
            if decision and decision.load.serves(self.model):
                return decision.inputs
            tables.load.check_serves(self.model, self.version)
            return stored_row(tables, str(row_id))


def read_model(handle: Handle, tables: Tables, number: int | None) -> StoredModel:
    info, model = versions.read(tables.session, number)
    if not tables.load.serves(model):
        tables = load_tables(tables.session, info.load_number)
    return StoredModel(handle, info, model, tables.load.layout)
