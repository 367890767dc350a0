"""Values as people write them: numbers, times, dates, names and lists of names."""

import json
import math
import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

from fdt.data.features import Feature, Part

_LAST_SECOND = 86_399
_EPOCH = date(1970, 1, 1)
MOST_NAMES = 20
# A name that could be taken for the words or the punctuation around it.
_NEEDS_QUOTES = re.compile(
    r'^$|^\s|\s$|[,;"\x00-\x1f\x7f-\x9f]| (or|is|AND|THEN) |^(not|partly|preferably) '
    r"|^(missing|known|anything)$"
)


def number_text(number: float) -> str:
    """The fewest digits that read back as exactly this number."""
    return repr(float(number) + 0.0).removesuffix(".0")


def share_text(share: float) -> str:
    """A percentage that never rounds a part to nothing or to the whole."""
    if 0 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def evidence_text(support: float, confidence: float) -> str:
    if support == 0:
        return "no training rows"
    rows = f"{support:,.0f}" if support >= 10 else f"{support:.2g}"
    return f"{share_text(confidence)} of {rows} {'row' if rows == '1' else 'rows'}"


def date_of(days: float) -> date:
    first, last = (date.min - _EPOCH).days, (date.max - _EPOCH).days
    return _EPOCH + timedelta(min(max(math.floor(days), first), last))


def decoded(feature: Feature, value: float) -> Any:
    """An encoded value as the number, text, boolean, time or date that it stands for.

    Times and dates are whole numbers, so rounding a cut down keeps every value on its side.
    """
    if math.isnan(value):
        return None
    match feature.part:
        case Part.NUMBER:
            return float(value)
        case Part.CLOCK:
            minutes, second = divmod(min(max(math.floor(value), 0), _LAST_SECOND), 60)
            return time(*divmod(minutes, 60), second)
        case Part.DAY:
            return date_of(value)
        case Part.TRUTH:
            return feature.categories[int(value)] == "true"
    return feature.categories[int(value)]


def value_text(feature: Feature, value: float) -> str:
    return cell_text(decoded(feature, value))


def cell_text(cell: Any) -> str:
    match cell:
        case None:
            return "missing"
        case bool():
            return str(cell).lower()
        case str():
            return name_text(cell)
        case time() | datetime():
            return str(cell).removesuffix(":00")
        case date():
            return cell.isoformat()
    return number_text(cell)


def name_text(name: str) -> str:
    """A category or a class, in quotes only where it would be misread without them."""
    return json.dumps(name, ensure_ascii=False) if _NEEDS_QUOTES.search(name) else name


def names_text(names: Sequence[str]) -> str:
    """Alternatives, as in "red, green or blue"."""
    shown = [name_text(name) for name in names[:MOST_NAMES]]
    if len(names) > MOST_NAMES:
        shown[-1] = f"{len(names) - MOST_NAMES + 1} others"
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} or {shown[-1]}"
