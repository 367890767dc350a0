"""Features: the numbers and categories that a model reads from a set's columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from enum import StrEnum

from fdt.data.attributes import Attribute, Kind

# Spelled out because the calendar module's names follow the locale.
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


class Part(StrEnum):
    """What a feature takes from its column."""

    NUMBER = "number"
    CLOCK = "time of day"  # whole seconds since midnight
    DAY = "date"  # days since 1970-01-01
    CATEGORY = "category"
    TRUTH = "truth"  # the categories "false" and "true"
    WEEKDAY = "weekday"  # one of WEEKDAYS
    MONTH = "month"  # one of MONTHS


@dataclass(frozen=True)
class Feature:
    """One input of a model, with what the training rows showed of it."""

    name: str
    column: str
    part: Part = Part.NUMBER
    categories: tuple[str, ...] = ()  # a category's code is its index here
    low: float = 0.0
    high: float = 0.0
    decimals: int = 0  # digits after the point that the column's values use
    has_gaps: bool = False

    @property
    def is_categorical(self) -> bool:
        return self.part not in (Part.NUMBER, Part.CLOCK, Part.DAY)

    @property
    def is_of_date(self) -> bool:
        """Only a date or a timestamp gives several features, which are named for their parts."""
        return self.name != self.column

    @property
    def is_constant(self) -> bool:
        """Whether no split on it could tell two training rows apart."""
        varies = len(self.categories) > 1 if self.is_categorical else self.low < self.high
        return not (varies or self.has_gaps)


_PARTS = {
    Kind.NUMBER: (Part.NUMBER,),
    Kind.CATEGORY: (Part.CATEGORY,),
    Kind.BOOLEAN: (Part.TRUTH,),
    Kind.TIME: (Part.CLOCK,),
    Kind.DATE: (Part.WEEKDAY, Part.MONTH),
    Kind.TIMESTAMP: (Part.WEEKDAY, Part.MONTH, Part.CLOCK),
}


def features_of(attributes: Iterable[Attribute]) -> tuple[Feature, ...]:
    """The features that these columns offer, before any row has been seen."""
    features = []
    for attribute in attributes:
        parts = _PARTS[attribute.kind] + ((Part.DAY,) if attribute.absolute else ())
        for part in parts:
            name = attribute.name if len(parts) == 1 else f"{attribute.name} ({part})"
            features.append(Feature(name, attribute.name, part))
    return tuple(features)


def in_order(values: Iterable[str], part: Part = Part.CATEGORY) -> tuple[str, ...]:
    """Categories or classes in the one order used everywhere: numbers by size, then text."""
    if part in (Part.WEEKDAY, Part.MONTH):
        return tuple(sorted(values, key=(WEEKDAYS + MONTHS).index))
    return tuple(sorted(values, key=_numbers_first))


def _numbers_first(value: str) -> tuple[bool, Decimal, str]:
    try:
        number = Decimal(value)
    except InvalidOperation:
        number = Decimal("NaN")
    return (False, number, value) if number.is_finite() else (True, Decimal(0), value)
