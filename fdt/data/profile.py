"""What all the rows of one column show: how many cells of each form, and which values."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.attributes import Kind
from fdt.data.cells import Cells, flags, matching, nulled
from fdt.data.conversion import exact_integers
from fdt.data.limits import LONGEST_LABEL, MOST_CATEGORIES
from fdt.data.moments import have_clock_times, look_like_dates, look_like_times
from fdt.data.numbers import INFINITY, has_leading_zeros, look_like_numbers, units_of
from fdt.data.raw import Chunk
from fdt.data.spelling import Spelling

_SIGN_OF_A_FORM = r"(?i)[\d$]|[^ -~]|inf|nan|true|false"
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
    units: Counter[str] = field(default_factory=Counter)
    missed_values: bool = False
    longest: int = 0
    smallest: float = np.inf
    largest: float = 0.0  # in size
    has_fractions: bool = False
    has_leading_zeros: bool = False
    has_long_integers: bool = False  # mostly, and with more digits than a double keeps
    has_clock_times: bool = False

    @property
    def holds_codes(self) -> bool:
        return (self.has_leading_zeros or self.has_long_integers) and not self.has_fractions

    @property
    def has_too_many_values(self) -> bool:
        return len(self.values) > MOST_CATEGORIES

    @property
    def unit(self) -> str:
        """The commonest, so that a refusal points to the odd cell."""
        ranked = (unit for unit, _ in self.units.most_common() if unit or "%" in self.units)
        return next(ranked, "")

    @property
    def mixes_units(self) -> bool:
        """An amount may leave out its currency, but a percentage needs its sign."""
        return len(self.units) > 1 + ("" in self.units and "%" not in self.units)

    def add(self, chunk: Chunk, column: int, spelling: Spelling) -> None:
        cells = chunk.columns[column]
        is_boolean = pa.types.is_boolean(cells.values.type)
        numbers = None if is_boolean else spelling.plain_numbers(cells, column)
        if numbers is not None:
            self._add_numbers(numbers, cells.values)
            self.units += Counter({"": np.count_nonzero(numbers.drop_null())})
            if cells.is_text and numbers.null_count > cells.values.null_count:
                gaps = Cells(cells.values.filter(numbers.is_null()), cells.verbatim)
                self._add_gap_words(gaps, spelling.values(gaps))
            counted = {Kind.NUMBER: (len(numbers) - numbers.null_count, numbers.is_valid())}
        else:
            text = spelling.values(cells)
            self._add_gap_words(cells, text)
            counted = {
                form: (_n_rows(fits, cells), cells.spread(fits))
                for form, fits in self._forms_of(text, cells, column, spelling)
            }
        for form, (n_rows, fits) in counted.items():
            if not n_rows:
                continue
            if form not in self.forms:
                row = int(flags(fits).argmax())
                self.examples[form] = (spelling, chunk.records[row], str(cells.values[row]))
            self.forms[form] += n_rows
        if self.counts_values or self.holds_codes or set(self.forms) != {Kind.NUMBER}:
            self._add_values(spelling.text(cells), cells)
        else:
            self.missed_values = True

    def _forms_of(
        self, text: pa.Array, cells: Cells, column: int, spelling: Spelling
    ) -> Iterator[tuple[Kind, pa.Array]]:
        """Each form that occurs, with the distinct values that have it."""
        if self._holds_only_words(text):
            yield Kind.CATEGORY, text.is_valid()
            return
        if set(self.forms) <= {Kind.NUMBER}:
            numbers, strays = spelling.numbers(text, column)
            self._add_numbers(numbers, text)
            units = units_of(text, numbers)
            for unit in units.drop_null().unique().to_pylist():
                self.units[unit] += _n_rows(pc.equal(units, unit), cells)
            if not strays.true_count:
                yield Kind.NUMBER, numbers.is_valid()
                return
        rest = text.is_valid()
        for form, recognise in _FORMS.items():
            if rest.true_count and (fits := pc.and_(rest, recognise(text))).true_count:
                yield form, fits
                rest = pc.and_not(rest, fits)
                if form is Kind.DATE and not self.has_clock_times:
                    self.has_clock_times = have_clock_times(text)
        if rest.true_count:
            yield Kind.CATEGORY, rest

    def _add_gap_words(self, cells: Cells, values: pa.Array) -> None:
        if values.null_count:
            self.gap_words.update(_counted(nulled(cells.distinct, values.is_valid()), cells))

    def _holds_only_words(self, text: pa.Array) -> bool:
        """A quick test that spares most categories the patterns, which are slow to compile."""
        if set(self.forms) == {Kind.CATEGORY} and len(text) <= len(self.values):
            return all(value in self.values for value in text.drop_null().to_pylist())
        return not pc.match_substring_regex(text, _SIGN_OF_A_FORM).true_count

    def _add_numbers(self, numbers: pa.Array, written: pa.Array) -> None:
        if numbers.null_count:
            numbers, written = numbers.drop_null(), written.filter(numbers.is_valid())
        values = numbers.to_numpy()
        self.smallest = values.min(initial=self.smallest)
        self.largest = max(values.max(initial=self.largest), -self.smallest)
        self.has_fractions = self.has_fractions or bool((np.floor(values) != values).any())
        if pa.types.is_string(written.type) and not (self.has_fractions or self.has_leading_zeros):
            self.has_leading_zeros = has_leading_zeros(written)
            if self.largest >= 2**53 and not self.has_long_integers:
                self.has_long_integers = 2 * matching(written, r"\d{16,}").true_count > len(written)

    def _add_values(self, text: pa.Array, cells: Cells) -> None:
        self.longest = max(self.longest, pc.max(pc.utf8_length(text)).as_py() or 0)
        if not self.has_too_many_values:
            if self.longest > LONGEST_LABEL:  # no need to remember whole documents
                text = pc.utf8_slice_codeunits(text, 0, LONGEST_LABEL)
            self.values.update(_counted(text, cells))


@dataclass
class KeyProfile(Profile):
    """Of a key, all that matters is whether it is always an integer."""

    is_integer: bool = True

    def add(self, chunk: Chunk, column: int, spelling: Spelling) -> None:
        cells = chunk.columns[column]
        if self.is_integer and exact_integers(cells.values) is None:
            self.is_integer = exact_integers(spelling.text(cells)) is not None


def _n_rows(among_distinct: pa.Array, cells: Cells) -> int:
    return int(cells.counts[flags(among_distinct)].sum())


def _counted(distinct: pa.Array, cells: Cells) -> Counter[str]:
    counted: Counter[str] = Counter()
    counts = cells.counts[flags(distinct.is_valid())].tolist()
    for value, count in zip(distinct.drop_null().to_pylist(), counts, strict=True):
        counted[value] += count  # tidying may have made two values one
    return counted
