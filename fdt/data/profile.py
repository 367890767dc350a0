"""What all the rows of one column show: how many cells of each form, and which values."""

from collections import Counter
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.attributes import Kind
from fdt.data.cells import Cells, matching
from fdt.data.conversion import exact_integers
from fdt.data.limits import MOST_CATEGORIES
from fdt.data.moments import have_clock_times, look_like_dates, look_like_times
from fdt.data.numbers import INFINITY, has_leading_zeros, look_like_numbers
from fdt.data.raw import Chunk
from fdt.data.spelling import Spelling

_FORMS = {
    Kind.NUMBER: lambda text: pc.or_(look_like_numbers(text), matching(text, INFINITY)),
    Kind.BOOLEAN: lambda text: matching(text, "(?i:true|false)"),
    Kind.DATE: look_like_dates,
    Kind.TIME: look_like_times,
}


@dataclass
class Profile:
    """Grows chunk by chunk, in bounded memory. Cells of no other form count as CATEGORY."""

    counts_values: bool = False  # also while the column holds only numbers
    forms: Counter[Kind] = field(default_factory=Counter)
    # For each form, the first cell that has it: its source, record and text.
    examples: dict[Kind, tuple[Spelling, int, str]] = field(default_factory=dict)
    gap_words: Counter[str] = field(default_factory=Counter)
    values: Counter[str] = field(default_factory=Counter)  # until there are too many
    missed_values: bool = False
    longest: int = 0
    largest: float = 0.0
    has_fractions: bool = False
    has_leading_zeros: bool = False
    has_clock_times: bool = False

    @property
    def has_too_many_values(self) -> bool:
        return len(self.values) > MOST_CATEGORIES

    def add(self, chunk: Chunk, column: int, spelling: Spelling) -> None:
        cells = chunk.columns[column]
        is_boolean = pa.types.is_boolean(cells.values.type)
        numbers = None if is_boolean else spelling.plain_numbers(cells, column)
        text = cells.values
        if numbers is None:
            text = spelling.values(cells)
            self._add_gap_words(cells, text)
            numbers = self._add_forms(chunk, text, column, spelling)
        else:
            self._add_form(Kind.NUMBER, numbers.is_valid(), chunk, text, spelling)
        if numbers is not None and numbers.null_count < len(numbers):
            self.largest = max(self.largest, pc.max(pc.abs(numbers)).as_py())
            if not self.has_fractions:
                self.has_fractions = pc.not_equal(pc.floor(numbers), numbers).true_count > 0
            if cells.is_text and not (self.has_fractions or self.has_leading_zeros):
                self.has_leading_zeros = has_leading_zeros(text.filter(numbers.is_valid()))
        if self.counts_values or self.has_leading_zeros or set(self.forms) != {Kind.NUMBER}:
            self._add_values(spelling.text(cells))
        else:
            self.missed_values = True

    def _add_forms(
        self, chunk: Chunk, text: pa.Array, column: int, spelling: Spelling
    ) -> pa.Array | None:
        """Count the cells of each form. If all are numbers, return them."""
        if set(self.forms) <= {Kind.NUMBER}:
            numbers, strays = spelling.numbers(text, column)
            if not strays.true_count:
                self._add_form(Kind.NUMBER, numbers.is_valid(), chunk, text, spelling)
                return numbers
        encoded = text.dictionary_encode()
        rest = encoded.dictionary.is_valid()
        for kind, recognise in _FORMS.items():
            if (fits := pc.and_(rest, recognise(encoded.dictionary))).true_count:
                self._add_form(kind, fits.take(encoded.indices), chunk, text, spelling)
                rest = pc.and_not(rest, fits)
                if kind is Kind.DATE and not self.has_clock_times:
                    self.has_clock_times = have_clock_times(encoded.dictionary)
            if not rest.true_count:
                break
        self._add_form(Kind.CATEGORY, rest.take(encoded.indices), chunk, text, spelling)
        return None

    def _add_form(
        self, kind: Kind, fits: pa.Array, chunk: Chunk, text: pa.Array, spelling: Spelling
    ) -> None:
        if fits.true_count:
            self.forms[kind] += fits.true_count
            if kind not in self.examples:
                row = pc.index(fits, True).as_py()
                self.examples[kind] = (spelling, chunk.records[row], str(text[row]))

    def _add_gap_words(self, cells: Cells, text: pa.Array) -> None:
        if text.null_count > cells.text.null_count:
            self.gap_words.update(_counted(cells.text.filter(text.is_null())))

    def _add_values(self, text: pa.Array) -> None:
        self.longest = max(self.longest, pc.max(pc.utf8_length(text)).as_py() or 0)
        if not self.has_too_many_values:
            self.values.update(_counted(text))


@dataclass
class KeyProfile(Profile):
    """Of a key, all that matters is whether it is always an integer."""

    is_integer: bool = True

    def add(self, chunk: Chunk, column: int, spelling: Spelling) -> None:
        if self.is_integer:
            self.is_integer = exact_integers(spelling.text(chunk.columns[column])) is not None


def _counted(text: pa.Array) -> dict[str, int]:
    values, counts = pc.value_counts(text.drop_null()).flatten()
    return dict(zip(values.to_pylist(), counts.to_pylist(), strict=True))
