"""Dates, times and timestamps as people write them.

A moment keeps the clock time that was written. An offset from UTC is dropped, since rules speak
of the hour and the weekday where the event took place.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.cells import flags, matching
from fdt.data.features import MONTHS

_MONTH_NAME = "|".join(f"{month[:3]}(?:{month[3:]})?" for month in MONTHS) + "|sept"
_MONTH = rf"(?:{_MONTH_NAME})\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR_FIRST = rf"\d{{4}}[-/.](?:\d\d?|{_MONTH})[-/.]\d\d?"
# With points, a short year needs two-digit neighbours: 1.2.10 is a version.
_YEAR_LAST = r"(?:\d\d?(?:[-/]|\. ?)){2}\d{4}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
_NAMED = rf"(?:{_DAY}\.?[-/ ]?{_MONTH}|{_MONTH}[-/ ]{_DAY}),?[-/ ]?(?:\d{{4}}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DATE = f"{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}"
_CLOCK = (
    r"(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]\.?m\.?)? ?(?:z|utc|[a-z]{2,3}t)?(?:[+-]\d\d(?::?\d\d)?)?"
)
_TIME = f"(?i:{_CLOCK})"
_TIMESTAMP = f"(?i:{_WEEKDAY}(?P<date>{_DATE})(?:(?:t|,? +){_CLOCK})?)"
_FIRST_SHORT_YEAR = 69  # as in POSIX: 69 is 1969, and 68 is 2068
_MICROSECONDS_PER_DAY = 86_400 * 10**6


def look_like_dates(text: pa.Array) -> pa.Array:
    """Which cells are dates, with or without a time."""
    return matching(text, _TIMESTAMP)


def look_like_times(text: pa.Array) -> pa.Array:
    return matching(text, _TIME)


def have_clock_times(text: pa.Array) -> bool:
    """Whether any of these dates comes with a time other than midnight."""
    return bool(_microseconds(pc.extract_regex(text, f"^{_TIMESTAMP}$")).any())


def dates_in_digits(text: pa.Array) -> tuple[pa.Array, np.ndarray, np.ndarray, np.ndarray]:
    """The dates that are written like 01/02/2024, and their first, second and third numbers."""
    dates = text.filter(matching(text, f"(?i:{_WEEKDAY}(?:{_YEAR_LAST})(?:[t, ].*)?)"))
    parts = pc.extract_regex(dates, r"(?P<first>\d+)\D+(?P<second>\d+)\D+(?P<third>\d+)")
    return dates, _numbers(parts, "first"), _numbers(parts, "second"), _numbers(parts, "third")


def parse_times(text: pa.Array) -> pa.Array:
    """Times of day, with nulls for whatever is none."""
    parts = pc.extract_regex(text, f"^{_TIME}$")
    return pa.array(_microseconds(parts), pa.time64("us"), mask=flags(parts.is_null()))


def parse_timestamps(text: pa.Array, day_first: bool) -> pa.Array:
    """Timestamps, with nulls for whatever is none. A bare date is its midnight."""
    parts = pc.extract_regex(text, f"^{_TIMESTAMP}$")
    dates = pc.struct_field(parts, "date").fill_null("").dictionary_encode()
    days, exists = _days(pc.utf8_lower(dates.dictionary), day_first)
    which = dates.indices.to_numpy()
    moments = days[which] * _MICROSECONDS_PER_DAY + _microseconds(parts)
    return pa.array(moments, pa.timestamp("us"), mask=~exists[which])


def _days(dates: pa.Array, day_first: bool) -> tuple[np.ndarray, np.ndarray]:
    """Days since 1970, and whether the calendar has each date."""
    name = pc.struct_field(pc.extract_regex(dates, f"(?i)(?P<name>{_MONTH_NAME})"), "name")
    short_names = pa.array([month[:3].lower() for month in MONTHS])
    named_month = pc.index_in(pc.utf8_slice_codeunits(name, 0, 3), short_names)
    named = named_month.fill_null(-1).to_numpy() + 1
    parts = pc.extract_regex(dates, r"(?P<first>\d+)\D+(?:(?P<middle>\d+)\D+)?(?P<last>\d+)$")
    first, middle, last = (_numbers(parts, part) for part in ("first", "middle", "last"))

    year_first = flags(matching(dates, r"\d{4}.*"))
    year = np.where(year_first, first, last)
    is_short = ~year_first & ~flags(matching(dates, r".*\d{4}"))
    year += is_short * np.where(year < _FIRST_SHORT_YEAR, 2000, 1900)
    month = np.select([named > 0, year_first | day_first], [named, middle], first)
    day = np.select([year_first, (named > 0) | day_first], [last, first], middle)

    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    exists = (year > 0) & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return days.astype(np.int64), exists


def _microseconds(parts: pa.Array) -> np.ndarray:
    hour = _numbers(parts, "hour")
    half = pc.utf8_lower(pc.struct_field(parts, "half"))
    hour = np.where(flags(pc.starts_with(half, "a")) & (hour == 12), 0, hour)
    hour += 12 * (flags(pc.starts_with(half, "p")) & (hour < 12))
    minutes = hour * 60 + _numbers(parts, "minute")
    seconds = np.minimum(np.rint(_numbers(parts, "second", "float64") * 1e6), 60e6 - 1)
    return minutes * 60 * 10**6 + seconds.astype(np.int64)


def _numbers(parts: pa.Array, name: str, number_type: str = "int64") -> np.ndarray:
    """One group of a regular expression, with zeros where it matched nothing."""
    digits = pc.utf8_lpad(pc.struct_field(parts, name).fill_null(""), 1, "0")
    return pc.replace_substring(digits, ",", ".").cast(number_type).to_numpy().copy()
