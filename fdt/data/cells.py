"""One column of one chunk of rows, before anyone has decided what it holds."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

GAP_SIGNS = ("?", "<null>", "\\N")
# Gaps among numbers, dates and booleans. Among categories they may be real: NA is Namibia.
GAP_WORDS = ("na", "n/a", "n.a.", "nan", "-nan", "nat", "<na>", "none", "null", "#n/a", "-", ".")
_MYSQL_ZERO_DATES = ("0000-00-00", "0000-00-00 00:00:00")
ALL_GAPS = {"", "NaN", "NaT", *GAP_SIGNS, *_MYSQL_ZERO_DATES} | {
    case(word) for word in GAP_WORDS for case in (str.lower, str.upper, str.capitalize)
}
_GAPS = sorted(ALL_GAPS)
EITHER_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # a decimal mark, or a thousands separator
_PADDING = " \t\r\n\0\ufeff\u200b"
_ODD_SPACES = "[\u00a0\u2009\u202f\u3000]"
_PROBED = 16
_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


class Cells:
    """Values as their source gave them. Each costly view of them is worked out once.

    Text that people typed is tidied. Text from a typed source is `verbatim`, because a model
    must match that source's own values when it scores them in SQL.
    """

    def __init__(self, values: pa.Array, verbatim: bool, had_numbers: bool = False) -> None:
        self.values = _plain(values)
        self.verbatim = verbatim
        self.had_numbers = had_numbers  # stored as such, though words among them made all text
        self.is_text = pa.types.is_string(self.values.type)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: pa.Array) -> "Cells":
        return Cells(self.values.take(rows), self.verbatim, self.had_numbers)

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return self.values.dictionary_encode()

    @cached_property
    def distinct(self) -> pa.Array:
        """Each different value in words, in order of appearance; null for one that is blank.

        Work on text is done on these, which are usually few, and then `spread` over the rows.
        """
        values = self._encoded.dictionary
        if not self.is_text:
            return _spelled(values)
        return without(values if self.verbatim else tidied(values), [""])

    @cached_property
    def counts(self) -> np.ndarray:
        """How many rows hold each of the distinct values."""
        return np.bincount(self._encoded.indices.drop_null(), minlength=len(self.distinct))

    def spread(self, per_distinct: pa.Array) -> pa.Array:
        """One result for each row, from one for each distinct value."""
        if per_distinct.equals(self._encoded.dictionary):
            return self.values
        return per_distinct.take(self._encoded.indices)

    @cached_property
    def text(self) -> pa.Array:
        return self.spread(self.distinct)

    @cached_property
    def plain_numbers(self) -> pa.Array | None:
        """The values as doubles, if each is a number as programs write them, or a gap."""
        if self.is_text:
            return _plain_numbers(self.values)
        if pa.types.is_temporal(self.values.type):
            return None
        return self.values.cast(pa.float64(), safe=False)

    @cached_property
    def numbers_with_commas(self) -> pa.Array | None:
        """The same for numbers like 2,5."""
        if not self.contains(",") or self.contains(".") or pc.equal(self.values, ",").true_count:
            return None
        return _plain_numbers(pc.replace_substring(self.values, ",", "."))

    def contains(self, character: str) -> bool:
        return self.is_text and contains(self.values, character)


def contains(text: pa.Array, character: str) -> bool:
    """Whether any cell has this ASCII character; far quicker than a search cell by cell."""
    return character.encode() in utf8_of(text)[0].tobytes()


def is_ascii(text: pa.Array) -> bool:
    return utf8_of(text)[0].max(initial=0) < 128


def utf8_of(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """All the bytes of a text array, and the offsets that part its cells."""
    _, offsets, content = text.buffers()
    if not len(text) or content is None:
        return np.empty(0, np.uint8), np.zeros(len(text) + 1, np.int32)
    bounds = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset)
    start, end = bounds[0], bounds[-1]
    return np.frombuffer(content, np.uint8)[start:end], bounds - start if start else bounds


def tidied(text: pa.Array) -> pa.Array:
    """Without padding, and with one spelling for spaces and accents that look the same."""
    if not is_ascii(text):
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFC"), _ODD_SPACES, " ")
    return pc.utf8_trim(text, _PADDING)


def without(values: pa.Array, unwanted: Sequence[Any]) -> pa.Array:
    return nulled(values, pc.is_in(values, pa.array(unwanted, values.type)))


def nulled(values: pa.Array, where: pa.Array) -> pa.Array:
    if not where.true_count:
        return values
    return pc.if_else(where, pa.scalar(None, values.type), values)


def flags(mask: pa.Array) -> np.ndarray:
    """A mask for numpy, in which a null is false."""
    return (mask.fill_null(False) if mask.null_count else mask).to_numpy(zero_copy_only=False)


def matching(text: pa.Array, pattern: str) -> pa.Array:
    """Which cells the pattern matches from end to end."""
    return pc.match_substring_regex(text, f"^(?:{pattern})$")


def cast_or_none(text: pa.Array, wanted: pa.DataType) -> pa.Array | None:
    try:
        if len(text) > _PROBED:
            text[:_PROBED].cast(wanted)  # Arrow fails slowly, so try a few cells first
        return text.cast(wanted)
    except pa.ArrowInvalid:
        return None


def array_of(objects: Sequence[Any]) -> pa.Array:
    """Python values as an array: of their type if they share one, or else as text."""
    types = set(map(type, objects)) - {type(None)}
    if types <= {int, float} or (len(types) == 1 and types < {str, bool, date, time, timedelta}):
        with suppress(OverflowError, pa.ArrowInvalid):  # integers beyond 64 bits stay text
            return pa.array(objects)
    return pa.array([None if each is None else _among_text(each) for each in objects], pa.string())


def _among_text(value: Any) -> str:
    """The number 1.234 gains a zero, so that no decimal comma nearby can make thousands of it."""
    text = spell(value)
    return text if isinstance(value, str) or not re.fullmatch(EITHER_WAY, text) else f"{text}0"


def spell(value: Any) -> str:
    """One Python value in the words that `Cells.text` would give it."""
    match value:
        case bool() | np.bool_():
            return str(value).lower()
        case float() | np.floating() | Decimal() if abs(float(value)) < 2**63:
            return str(int(value) if value == int(value) else value)
        case datetime():
            return str(value.replace(tzinfo=None))
        case bytes():
            return value.decode(errors="backslashreplace")
        case dict() | list():
            return json.dumps(value, default=str, ensure_ascii=False)
    return str(value)


def _plain_numbers(text: pa.Array) -> pa.Array | None:
    numbers = cast_or_none(text, pa.float64())
    if numbers is None and cast_or_none(without(text[:_PROBED], _GAPS), pa.float64()) is not None:
        numbers = cast_or_none(without(text, _GAPS), pa.float64())
    return None if numbers is None else _plain(numbers)


def _plain(values: pa.Array) -> pa.Array:
    """In one of a few types: text, double, integer, boolean, date, time or timestamp."""
    given, types = values.type, pa.types
    if types.is_string(given) or types.is_integer(given) or types.is_boolean(given):
        return values
    if types.is_dictionary(given):
        return _plain(values.dictionary).take(values.indices)
    if types.is_floating(given):
        doubles = values.cast(pa.float64())
        return nulled(doubles, pc.is_nan(doubles))
    if types.is_decimal(given):
        # By way of text, which rounds correctly and keeps every digit of a long key.
        text = values.cast(pa.string())
        return text if given.scale == 0 else text.cast(pa.float64())
    if types.is_timestamp(given):
        local = pc.local_timestamp(values) if given.tz else values
        return local.cast(pa.timestamp("us"), safe=False)
    if types.is_date(given):
        return values.cast(pa.date32(), safe=False)
    if types.is_time(given):
        return values.cast(pa.time64("us"), safe=False)
    if types.is_duration(given):
        ticks = values.cast(pa.int64()).cast(pa.float64(), safe=False)
        return pc.divide(ticks, float(_TICKS_PER_SECOND[given.unit]))
    if not isinstance(given, pa.BaseExtensionType):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return values.cast(pa.string())
    return array_of(values.to_pylist()).cast(pa.string())


def _spelled(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))
        integers = pc.if_else(whole, values, 0.0).cast(pa.int64(), safe=False)
        return pc.if_else(whole, integers.cast(pa.string()), values.cast(pa.string()))
    text = values.cast(pa.string())
    if pa.types.is_temporal(values.type):
        return pc.replace_substring_regex(text, r"( 00:00:00)?\.000000$", "")
    return text
