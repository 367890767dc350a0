"""Finding the row that an explanation is about: typed in, stored, or behind a stored decision."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fdt.data.attributes import Layout, Role
from fdt.data.reading import open_rows
from fdt.data.typed import typed_rows
from fdt.errors import FdtError
from fdt.model.explanation import Explanation, explain
from fdt.store.decisions import is_row
from fdt.store.loads import Tables

if TYPE_CHECKING:
    from fdt.api.portable_model import PortableModel


@dataclass(frozen=True)
class DecisionExplained(Explanation):
    id: int | str
    version: int
    decision: int | None  # its number in `predictions`, if this version made a stored one
    decided_at: datetime | None


def explain_row(model: "PortableModel", row: pa.Table, fixed: Collection[str]) -> Explanation:
    return explain(model.model, row, [model.layout.find(column).name for column in fixed])


def typed_row(layout: Layout, values: Mapping[str, Any]) -> pa.Table:
    """The values go the way of a file's cells, so they are read by the same rules."""
    cells = {layout.find(column).name: value for column, value in values.items()}
    features = layout.having(Role.FEATURE)
    row = pa.table({a.name: pa.array([cells.get(a.name)], from_pandas=True) for a in features})
    # Rules write 15% as 0.15, so either may be typed.
    currencies = {name: unit for name, unit in layout.units.items() if unit not in ("", "%")}
    with open_rows(row) as raw:
        return pa.Table.from_batches(typed_rows(raw, replace(layout, units=currencies), features))


def stored_row(tables: Tables, row_id: str) -> pa.Table:
    for side in ("cases", "test", "train"):
        source = f"{tables.name(side)} WHERE {is_row(tables, row_id)}"
        if row := tables.read_all(source, tables.load.columns):
            return row
    raise FdtError(f"There is no row with the id {row_id!r} in train, test or cases.")
