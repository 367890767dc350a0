"""Values as people write them: numbers, times, dates, names and lists of names."""

import json
import math
import re
from collections.abc import Sequence
from datetime import date, time, timedelta

from fdt.data.features import Feature, Part

SECONDS_PER_DAY = 86_400
_EPOCH = date(1970, 1, 1)
_MOST_NAMES = 20
# A name that could be taken for the words or the punctuation around it.
_NEEDS_QUOTES = re.compile(
    r'^$|^\s|\s$|[,;"\x00-\x1f\x7f-\x9f]| (or|AND|THEN) |^(not|partly) |^(missing|anything)$'
)


def number_text(number: float) -> str:
    """The fewest digits that read back as exactly this number."""
    return repr(float(number) + 0.0).removesuffix(".0")


def share_text(share: float) -> str:
    """A percentage that never rounds a part to nothing or to the whole."""
    if 0 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def time_of(seconds: float) -> time:
    minutes, second = divmod(min(max(math.floor(seconds), 0), SECONDS_PER_DAY - 1), 60)
    return time(*divmod(minutes, 60), second)


def date_of(days: float) -> date:
    first, last = (date.min - _EPOCH).days, (date.max - _EPOCH).days
    return _EPOCH + timedelta(min(max(math.floor(days), first), last))


def value_text(feature: Feature, value: float) -> str:
    """An encoded value in its column's own terms.

    Times and dates are whole numbers, so rounding a cut down keeps every value on its side.
    """
    if math.isnan(value):
        return "missing"
    if feature.is_categorical:
        return name_text(feature.categories[int(value)])
    if feature.part is Part.CLOCK:
        return time_of(value).isoformat().removesuffix(":00")
    return date_of(value).isoformat() if feature.part is Part.DAY else number_text(value)


def name_text(name: str) -> str:
    """A category or a class, in quotes only where it would be misread without them."""
    return json.dumps(name, ensure_ascii=False) if _NEEDS_QUOTES.search(name) else name


def names_text(names: Sequence[str]) -> str:
    """Alternatives, as in "red, green or blue"."""
    shown = [name_text(name) for name in names[:_MOST_NAMES]]
    if len(names) > _MOST_NAMES:
        shown[-1] = f"{len(names) - _MOST_NAMES + 1} others"
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} or {shown[-1]}"
