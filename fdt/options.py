"""Options are declared once, as fields of a dataclass whose values are plain JSON data.

The same fields become parameters in Python, flags on the command line, stored settings and the
reference in the docs. Modules that declare options import nothing heavy, so that help is instant.
"""

from collections.abc import Iterable
from dataclasses import Field, field, fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from fdt.errors import FdtError

DEFAULT_SEED = 0


def option(default: Any, help: str, low: float | None = None, high: float | None = None) -> Any:
    """A field with its help text and, for a number, its inclusive bounds."""
    return field(default=default, metadata={"help": help, "low": low, "high": high})


def declared_options(holder: Any) -> list[Field]:
    """The fields of a dataclass that were made by `option`."""
    return [declared for declared in fields(holder) if "help" in declared.metadata]


def check_options(holder: Any) -> None:
    """Refuse a value of the wrong type or out of range."""
    for declared in declared_options(holder):
        _check(declared, getattr(holder, declared.name))


def alternatives(declared: Field) -> Iterable[Any]:
    """The types that a field accepts, with each value of a Literal in place of the Literal."""
    is_union = get_origin(declared.type) in (Union, UnionType)
    for member in get_args(declared.type) if is_union else [declared.type]:
        yield from get_args(member) if get_origin(member) is Literal else [member]


_ACCEPTED = {int: Integral, float: Real}
_DESCRIBED = {int: "a whole number", float: "a number", dict: "a mapping", NoneType: "None"}


def _check(declared: Field, value: Any) -> None:
    allowed = list(alternatives(declared))
    if not any(
        isinstance(value, _ACCEPTED.get(each, each)) if isinstance(each, type) else value == each
        for each in allowed
    ):
        described = {**_DESCRIBED, bool: "True or False"}
        wanted = " or ".join(described.get(each, repr(each)) for each in allowed)
        raise FdtError(f"{declared.name} must be {wanted}, not {value!r}.")
    low, high = declared.metadata["low"], declared.metadata["high"]
    if isinstance(value, int | float | Real):
        if low is not None and not value >= low:
            raise FdtError(f"{declared.name} must be at least {low}, not {value}.")
        if high is not None and not value <= high:
            raise FdtError(f"{declared.name} must be at most {high}, not {value}.")
