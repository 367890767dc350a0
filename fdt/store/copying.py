"""The twin of `fdt.data.typed` in SQL: a user's rows as a set's kinds, without leaving the server.

It covers the columns whose SQL type holds their kind. Parsing text is left to Python, and so is
putting into words what is wrong with a cell.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from fdt.data.attributes import Attribute, Kind, Layout, Role
from fdt.data.conversion import canonical, respelled
from fdt.data.encoding import ARROW_TYPES, LARGEST_NUMBER
from fdt.data.limits import LARGEST_CELL, LONGEST_LABEL
from fdt.data.matching import match_columns
from fdt.data.options import ReadOptions
from fdt.data.readers.frames import read_batches
from fdt.data.spelling import Spelling
from fdt.store.session import Session
from fdt.store.user_tables import PlainRows

_CASTS = {Kind.DATE: "CAST({} AS DATE)", Kind.TIMESTAMP: "{}"}


@dataclass(frozen=True)
class Cell:
    sql: str
    misfit: str = "FALSE"  # a condition on a row that `sql` cannot be trusted with


class Copier:
    def __init__(
        self,
        session: Session,
        rows: PlainRows,
        layout: Layout,
        options: ReadOptions,
        required: Sequence[Attribute],
    ) -> None:
        self._session, self._dialect = session, session.dialect
        self._source = f"{rows.sql} AS fdt"
        raw = read_batches(rows.origin, rows.schema, list, options)
        _, found = match_columns(raw, layout, required)
        self._spelling = Spelling(raw, layout)
        self.fields = {name: rows.schema.field(index) for name, index in found.items()}

    def select(self, aliases: dict[Attribute, str]) -> str | None:
        """A query for these columns under these names, unless some cell needs Python."""
        cells = {alias: cell for a, alias in aliases.items() if (cell := self.cell(a))}
        if len(cells) < len(aliases):
            return None
        misfits = _any([cell.misfit for cell in cells.values()])
        if self._session.value(f"SELECT 1 FROM {self._source} WHERE {misfits} LIMIT 1"):
            return None
        listed = (f"{c.sql} AS {self._dialect.identifier(alias)}" for alias, c in cells.items())
        return f"SELECT {', '.join(listed)} FROM {self._source}"

    def cell(self, attribute: Attribute) -> Cell | None:
        field, kind = self.fields[attribute.name], attribute.kind
        column, given = f"fdt.{self._dialect.identifier(field.name)}", field.type
        if kind is Kind.NUMBER:
            return self._number(attribute, column, given)
        if ARROW_TYPES[kind] == pa.string():
            return self._text(attribute, column, given)
        if kind is Kind.INTEGER and _is_whole(given):
            fits = f"COALESCE({column} BETWEEN {-(2**63)} AND {2**63 - 1}, FALSE)"
            return Cell(self._session.integer_sql.format(column), f"NOT {fits}")
        if kind is Kind.BOOLEAN and _is_whole(given):
            is_plain = {"0", "1"}.isdisjoint(self._spelling.text_markers)
            return Cell(f"({column} <> 0)", f"{column} NOT IN (0, 1)") if is_plain else None
        if given == ARROW_TYPES[kind]:
            return Cell(column)
        is_dated = pa.types.is_date(given) or pa.types.is_timestamp(given)
        return Cell(_CASTS[kind].format(column)) if is_dated and kind in _CASTS else None

    def _number(self, attribute: Attribute, column: str, given: pa.DataType) -> Cell | None:
        dialect, types = self._dialect, pa.types
        if types.is_decimal(given):
            column = dialect.text_sql.format(column)  # DuckDB would round twice
        elif not (types.is_integer(given) or types.is_floating(given) or types.is_boolean(given)):
            return None
        number = dialect.double_sql.format(column)
        gaps = [dialect.double_sql.format("'NaN'")] * dialect.has_nan
        gaps += map(dialect.number, filter(math.isfinite, self._spelling.numeric_markers))
        if gaps:
            number = f"CASE WHEN {number} NOT IN ({', '.join(gaps)}) THEN {number} END"
        least = 0 if attribute.role is Role.WEIGHT else -LARGEST_NUMBER
        bounds = f"{dialect.number(least)} AND {dialect.number(LARGEST_NUMBER)}"
        return Cell(number, f"{number} NOT BETWEEN {bounds}")

    def _text(self, attribute: Attribute, column: str, given: pa.DataType) -> Cell | None:
        if not (pa.types.is_string(given) or pa.types.is_boolean(given) or _is_whole(given)):
            return None
        dialect, layout = self._dialect, self._spelling.stored
        text = dialect.text_sql.format(column)
        gaps = ["", *self._spelling.text_markers]
        gaps += layout.unlabelled if attribute.role is Role.TARGET else ()
        changes = dict.fromkeys(gaps, "NULL")
        if known := layout.spellings.get(attribute.name):
            values = canonical(pa.array(known))
            if pa.types.is_string(given):
                distinct = f"(SELECT DISTINCT {text} AS value FROM {self._source}) AS fdt_values"
                values = self._session.read_all(pa.schema({"value": given}), distinct)[0]
                values = values.combine_chunks()
            pairs = zip(values.to_pylist(), respelled(values, known).to_pylist(), strict=True)
            changes = {old: dialect.text(new) for old, new in pairs if old != new} | changes
        arms = " ".join(f"WHEN {dialect.text(old)} THEN {new}" for old, new in changes.items())
        stored = f"CASE {text} {arms} ELSE {text} END"
        if attribute.role is Role.KEY:
            return Cell(stored, f"COALESCE(CHAR_LENGTH({stored}) > {LONGEST_LABEL}, TRUE)")
        if attribute.kind is Kind.CATEGORY:
            return Cell(stored, f"CHAR_LENGTH({text}) > {LONGEST_LABEL}")
        return Cell(stored, f"BIT_LENGTH({text}) > {8 * LARGEST_CELL}")


def _is_whole(given: pa.DataType) -> bool:
    return pa.types.is_integer(given) or (pa.types.is_decimal(given) and given.scale == 0)


def _any(conditions: Sequence[str]) -> str:
    """As one CASE, since a chain of ORs may nest deeper than a server allows."""
    return f"CASE {' '.join(f'WHEN {each} THEN TRUE' for each in conditions)} END"
