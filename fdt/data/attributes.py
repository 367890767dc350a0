"""The columns of a set: what each one holds and what it is for."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from fdt.errors import FdtError


class Kind(StrEnum):
    NUMBER = "numeric"
    CATEGORY = "categorical"
    BOOLEAN = "boolean"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    INTEGER = "integer"  # only keys: a double cannot hold every 64-bit key
    IDENTIFIER = "identifier"
    TEXT = "text"


class Role(StrEnum):
    FEATURE = "feature"
    TARGET = "target"
    KEY = "key"
    WEIGHT = "weight"
    IGNORED = "ignored"


@dataclass(frozen=True)
class Attribute:
    """One column, under the user's name for it. Names are unique within a layout.

    A target is always a CATEGORY, a key an INTEGER or an IDENTIFIER, and a weight a NUMBER.
    """

    name: str
    kind: Kind
    role: Role = Role.FEATURE
    absolute: bool = False  # a date that also serves as itself, not only by weekday and month


@dataclass(frozen=True)
class Layout:
    """A set's columns in their order, and how its files spell what could be read two ways."""

    attributes: tuple[Attribute, ...]
    missing: tuple[str, ...] | None = None  # the user's own markers of a gap
    day_first: bool | None = None
    decimal: str | None = None
    unlabelled: tuple[str, ...] = ()  # words like NA, where the labels are otherwise numbers
    sparse: bool = False  # its columns are named after the indices of a LIBSVM file
    # Per column, the categories that another source may spell differently, such as +1 or True.
    spellings: dict[str, list[str]] = field(default_factory=dict, hash=False)
    # Per column of numbers, the currency or percent sign that they had, which may be "".
    units: dict[str, str] = field(default_factory=dict, hash=False)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Layout":
        """The reverse of `dataclasses.asdict`, after a trip through JSON."""
        attributes = tuple(
            Attribute(each["name"], Kind(each["kind"]), Role(each["role"]), bool(each["absolute"]))
            for each in values["attributes"]
        )
        spellings = {k: tuple(v) if isinstance(v, list) else v for k, v in values.items()}
        arguments: dict[str, Any] = spellings | {"attributes": attributes}
        return cls(**arguments)

    def having(self, role: Role) -> tuple[Attribute, ...]:
        return tuple(attribute for attribute in self.attributes if attribute.role is role)

    @property
    def target(self) -> Attribute:
        return self.having(Role.TARGET)[0]

    @property
    def key(self) -> Attribute | None:
        return next(iter(self.having(Role.KEY)), None)

    @property
    def key_name(self) -> str | None:
        return self.key.name if self.key else None

    @property
    def weight(self) -> Attribute | None:
        return next(iter(self.having(Role.WEIGHT)), None)

    def find(self, column: str | int) -> Attribute:
        return self.attributes[position_of(column, [a.name for a in self.attributes])]


def position_of(column: str | int, names: list[str]) -> int:
    """Index of the column that a user named, in any letter case, or counted from 1."""
    if column in names:
        return names.index(str(column))
    wanted = str(column).strip().casefold()
    alike = [index for index, name in enumerate(names) if name.casefold() == wanted]
    if len(alike) == 1:
        return alike[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    shown = ", ".join(map(repr, names[:20])) + (", ..." if len(names) > 20 else "")
    raise FdtError(f"There is no column {column!r}. Give a position from 1, or one of: {shown}.")
