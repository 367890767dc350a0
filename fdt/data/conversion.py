"""From cells to the Arrow type of a known kind. A cell that does not fit is refused by place."""

from dataclasses import dataclass
from typing import NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.attributes import Attribute, Kind, Role
from fdt.data.cells import Cells, cast_or_none, matching, nulled, without
from fdt.data.encoding import ARROW_TYPES, LARGEST_NUMBER
from fdt.data.limits import LARGEST_CELL, LONGEST_LABEL
from fdt.data.moments import parse_times, parse_timestamps
from fdt.data.numbers import look_like_numbers, units_of
from fdt.data.raw import Chunk, shown
from fdt.data.spelling import Spelling
from fdt.errors import FdtError

_TRUTHS = ("false", "true", "no", "yes", "0", "1", "f", "t", "n", "y", "0.0", "1.0")
_WHOLE_NUMBER = r"^(?:\+|(-))?(0|[1-9]\d*)(?:\.0+)?$"
RESPELLABLE = rf"{_WHOLE_NUMBER}|^(?i:true|false)$"


def canonical(text: pa.Array) -> pa.Array:
    """One spelling for 1, +1 and 1.0, and one for True and TRUE. Codes like 01 are left alone."""
    text = pc.if_else(matching(text, "(?i:true|false)"), pc.utf8_lower(text), text)
    return pc.replace_substring_regex(text, _WHOLE_NUMBER, r"\1\2")


def respelled(text: pa.Array, spellings: list[str]) -> pa.Array:
    """Each value as a set spells it, given those of its categories that have several spellings."""
    known = pa.array(spellings)
    alike = known.take(pc.index_in(canonical(text), canonical(known)))
    return pc.coalesce(nulled(alike, pc.is_in(text, known)), text)


def exact_integers(values: pa.Array) -> pa.Array | None:
    """The values as 64-bit integers, if they would be written back just as they came."""
    if not (pa.types.is_string(values.type) or pa.types.is_integer(values.type)):
        return None
    integers = cast_or_none(values, pa.int64())
    return integers if integers is not None and integers.cast(values.type).equals(values) else None


@dataclass(frozen=True)
class Converter:
    """Reads one column of a source as one attribute."""

    spelling: Spelling
    column: int
    attribute: Attribute

    def __call__(self, chunk: Chunk) -> pa.Array:
        cells, kind = chunk.columns[self.column], self.attribute.kind
        wanted = ARROW_TYPES[kind]
        if kind is Kind.NUMBER:
            return self._numbers(chunk, cells)
        if wanted == pa.string():
            return cells.spread(self._text(chunk, cells))
        if cells.values.type == wanted:
            return cells.values
        if kind is Kind.INTEGER:
            return self._integers(chunk, cells)
        if kind is Kind.BOOLEAN:
            return self._booleans(chunk, cells)
        return self._moments(chunk, cells).cast(wanted, safe=False)

    def _numbers(self, chunk: Chunk, cells: Cells) -> pa.Array:
        numbers = self.spelling.plain_numbers(cells, self.column)
        if numbers is None:
            values = self.spelling.values(cells)
            numbers, strays = self.spelling.numbers(values, self.column)
            if strays.true_count:
                self._check(
                    chunk,
                    cells.spread(pc.and_(strays, look_like_numbers(values))),
                    "could have a decimal mark or a thousands separator. "
                    "Pass --decimal . or --decimal , to settle it",
                )
                self._refuse_stray(chunk, strays, "a number")
            self._check_units(chunk, cells.spread(units_of(values, numbers)))
            numbers = cells.spread(numbers)
        elif cells.is_text and self.spelling.units.get(self.attribute.name) == "%":
            self._check_units(chunk, units_of(cells.values, numbers))
        self._check(
            chunk,
            pc.greater(pc.abs(numbers), LARGEST_NUMBER),
            f"cannot be used, being infinite or beyond {LARGEST_NUMBER:g}. "
            "Rescale the column or leave the cell empty",
        )
        if self.attribute.role is Role.WEIGHT:
            self._check(chunk, pc.less(numbers, 0.0), "is a negative weight. Use 0 or more")
        return numbers

    def _check_units(self, chunk: Chunk, units: pa.Array) -> None:
        """Amounts may leave out their currency. Where the set had none, the first one counts."""
        name, known = self.attribute.name, self.spelling.units
        found = units.drop_null().unique().to_pylist()
        if found == [""] and chunk.columns[self.column].had_numbers:
            return
        for unit in found:
            usual = known.setdefault(name, unit)
            if unit == usual or ("" in (unit, usual) and "%" not in (unit, usual)):
                known[name] = usual or unit
                continue
            others = f"are in {usual}" if usual else "have no sign"
            complaint = f"differs in unit from the column's other numbers, which {others}"
            self._refuse(chunk, pc.equal(units, unit), f"{complaint}. Write it as they are")

    def _booleans(self, chunk: Chunk, cells: Cells) -> pa.Array:
        values = self.spelling.values(cells)
        index = pc.index_in(pc.ascii_lower(values), pa.array(_TRUTHS))
        truths = pc.bit_wise_and(index, 1).cast(pa.bool_())
        return self._complete(chunk, values, truths, "true or false")

    def _integers(self, chunk: Chunk, cells: Cells) -> pa.Array:
        if (integers := exact_integers(cells.values)) is not None:
            return integers
        text = canonical(self.spelling.text(cells))
        if (integers := exact_integers(text)) is None:
            self._refuse(
                chunk,
                cells.spread(pc.invert(matching(text, r"0|-?[1-9]\d{0,17}"))),
                "is not a whole number of 64 bits, as this set's keys are. Correct the key",
            )
        return cells.spread(integers)

    def _moments(self, chunk: Chunk, cells: Cells) -> pa.Array:
        if pa.types.is_timestamp(cells.values.type):
            return cells.values
        values = self.spelling.values(cells)
        if self.attribute.kind is Kind.TIME:
            return self._complete(chunk, values, parse_times(values), "a time such as 16:30")
        moments = cast_or_none(values, pa.timestamp("us"))
        if moments is None:
            moments = parse_timestamps(values, bool(self.spelling.day_first(self.column)))
        return self._complete(chunk, values, moments, "a date such as 2024-01-31")

    def _text(self, chunk: Chunk, cells: Cells) -> pa.Array:
        """The distinct values, each in the set's own spelling."""
        text = self.spelling.text(cells)
        is_label = self.attribute.kind is Kind.CATEGORY or self.attribute.role is Role.KEY
        if is_label:
            too_long = pc.greater(pc.utf8_length(text), LONGEST_LABEL)
            limit = f"{LONGEST_LABEL} characters for a label, category or key"
        else:
            too_long = pc.greater(pc.binary_length(text), LARGEST_CELL)
            limit = f"{LARGEST_CELL:,} bytes for a cell"
        if too_long.true_count:
            self._refuse(chunk, cells.spread(too_long), f"is over the limit of {limit}. Shorten it")
        stored = self.spelling.stored
        if self.attribute.role is Role.TARGET:
            text = without(text, stored.unlabelled)
        if not stored.spellings.get(self.attribute.name):
            return text
        return respelled(text, stored.spellings[self.attribute.name])

    def _complete(self, chunk: Chunk, values: pa.Array, parsed: pa.Array, wanted: str) -> pa.Array:
        """A result for each row, provided that every distinct value was understood."""
        if parsed.null_count > values.null_count:
            self._refuse_stray(chunk, pc.and_(values.is_valid(), parsed.is_null()), wanted)
        return chunk.columns[self.column].spread(parsed)

    def _refuse_stray(self, chunk: Chunk, strays: pa.Array, wanted: str) -> NoReturn:
        rows = chunk.columns[self.column].spread(strays)
        self._refuse(chunk, rows, f"is not {wanted}. Correct it, or make it a gap with --missing")

    def _check(self, chunk: Chunk, faulty: pa.Array, complaint: str) -> None:
        if faulty.true_count:
            self._refuse(chunk, faulty, complaint)

    def _refuse(self, chunk: Chunk, faulty: pa.Array, complaint: str) -> NoReturn:
        row = pc.index(faulty, True).as_py()
        place = self.spelling.raw.place(chunk.records[row], self.attribute.name)
        raise FdtError(f"{place}: {shown(chunk.columns[self.column].text[row])} {complaint}.")
