"""How one source spells what could be read two ways: gaps, decimals, and the order of a date.

The user's options come first, then what the source itself shows, then what its set was loaded
with. What is still open after that is refused where it matters.
"""

from collections.abc import Iterable
from functools import cached_property
from string import digits

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.attributes import Layout
from fdt.data.cells import ALL_GAPS, GAP_SIGNS, Cells, cast_or_none, nulled, tidied, without
from fdt.data.moments import dates_in_digits
from fdt.data.numbers import Marks, decimal_votes, parse_numbers
from fdt.data.raw import RawRows, shown
from fdt.errors import FdtError

_USUAL_DECIMAL = {",": ".", ";": ","}


class Spelling:
    def __init__(self, raw: RawRows, stored: Layout) -> None:
        self.raw = raw
        self.stored = stored
        self.units = dict(stored.units)  # and then those that the source shows
        self._own_markers = raw.options.missing or tuple(stored.missing or ())
        self._orders: dict[int, bool | None] = {}

    def text(self, cells: Cells) -> pa.Array:
        """The distinct values of a column that holds words, with nulls for gaps."""
        return without(cells.distinct, self.text_markers)

    def values(self, cells: Cells) -> pa.Array:
        """The distinct values of a column that holds anything else, with nulls for gaps."""
        text = tidied(cells.distinct) if cells.verbatim else cells.distinct
        return without(text, [*self._own_markers, *ALL_GAPS])

    def plain_numbers(self, cells: Cells, column: int) -> pa.Array | None:
        """The quick way to a column's numbers, open if it has only gaps and plain numbers."""
        numbers, marks = cells.plain_numbers, self.marks(column)
        if numbers is None and marks.comma:
            numbers = cells.numbers_with_commas
        elif not marks.point and cells.contains("."):
            return None
        return None if numbers is None else self._without_markers(numbers)

    def numbers(self, values: pa.Array, column: int) -> tuple[pa.Array, pa.Array]:
        """The numbers that `values` spell, and which of them spell something else."""
        numbers = parse_numbers(values, self.marks(column))
        strays = pc.and_(values.is_valid(), numbers.is_null())
        return self._without_markers(nulled(numbers, pc.is_nan(numbers))), strays

    def _without_markers(self, numbers: pa.Array) -> pa.Array:
        return without(numbers, self.numeric_markers) if self.numeric_markers else numbers

    @property
    def text_markers(self) -> tuple[str, ...]:
        return self._own_markers or (() if self.raw.marks_gaps else GAP_SIGNS)

    @cached_property
    def numeric_markers(self) -> list[float]:
        parsed = (cast_or_none(pa.array([marker]), pa.float64()) for marker in self._own_markers)
        return [number[0].as_py() for number in parsed if number is not None]

    @cached_property
    def _hints(self) -> set[str | None]:
        return {_USUAL_DECIMAL.get(self.raw.delimiter or ""), self.stored.decimal} - {None}

    @cached_property
    def _votes(self) -> dict[int, tuple[int, int]]:
        chunk = self.raw.chunks.first
        columns = chunk.columns if chunk else []
        if "," not in self._hints and not any(cells.contains(",") for cells in columns):
            return {}
        return {
            index: decimal_votes(self.values(cells))
            for index, cells in enumerate(columns)
            if cells.contains(",") or cells.contains(".")
        }

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark of the source as a whole, if it is known."""
        points, commas = (sum(votes[side] for votes in self._votes.values()) for side in (0, 1))
        return self.raw.options.decimal or _elected(points, commas)

    def marks(self, column: int) -> Marks:
        own = _elected(*self._votes.get(column, (0, 0)))
        if decimal := self.raw.options.decimal or own or self.decimal:
            return Marks.of(decimal)
        return Marks(
            point=None if self._hints == {","} else True,
            comma="," in self._hints if self._hints else None,
        )

    def presumes_commas(self, columns: Iterable[int]) -> bool:
        """Whether nothing but the delimiter makes decimal marks of the commas in these columns."""
        chunk = self.raw.chunks.first
        if self.decimal or not chunk or "," not in self._hints:
            return False
        return any(chunk.columns[i].contains(",") and self.marks(i).comma for i in columns)

    def day_first(self, column: int) -> bool | None:
        """Whether a column's dates start with the day. None if that makes no difference."""
        if self.raw.options.day_first is not None:
            return self.raw.options.day_first
        if column not in self._orders:
            self._orders[column] = self._find_order(column)
        return self._orders[column]

    def _find_order(self, column: int) -> bool | None:
        order, doubtful = self._shown_order([column])
        if order is not None or doubtful is None:
            return order
        if self._order_of_source is not None:
            return self._order_of_source
        # Dates with points start with the day nearly everywhere, whatever the set's own did.
        has_points = doubtful.lstrip(digits).startswith(".")
        if self.stored.day_first is None or (has_points and not self.stored.day_first):
            raise FdtError(
                f"{self._place(column)}: {shown(doubtful)} could be day-first or month-first. "
                "Pass --day-first or --no-day-first."
            )
        return self.stored.day_first

    @cached_property
    def _order_of_source(self) -> bool | None:
        return self._shown_order(list(range(len(self.raw.columns))))[0]

    def _shown_order(self, columns: list[int]) -> tuple[bool | None, str | None]:
        """The order that a number above 12 gives away, or else a date that could be either."""
        doubtful = None
        for chunk in self.raw.chunks:
            for column in columns:
                cells = chunk.columns[column]
                if not cells.is_text or cells.plain_numbers is not None:
                    continue
                dates, first, second, third = dates_in_digits(self.values(cells))
                days_first, days_second = (first > 12).sum(), (second > 12).sum()
                if days_first > days_second and _ends_in_days(first, third):
                    raise FdtError(
                        f"{self._place(column)}: {shown(dates[0])} could start with the year or "
                        "the day. Write years with four digits, or pass --day-first."
                    )
                if days_first != days_second:
                    return bool(days_first > days_second), None
                if not doubtful and (differ := first != second).any():
                    doubtful = dates[differ.argmax()].as_py()
        return None, doubtful

    def _place(self, column: int) -> str:
        return f"{self.raw.origin}, column {self.raw.columns[column]!r}"


def _ends_in_days(first: np.ndarray, third: np.ndarray) -> bool:
    """Whether dates such as 24-01-31 vary more at their end, as days do and years do not."""
    return third.max() <= 31 and len(np.unique(third)) > len(np.unique(first)) + 1


def _elected(points: int, commas: int) -> str | None:
    return None if points == commas else "." if points > commas else ","
