"""How a learner declares its options: once, as a dataclass.

The same fields become the estimator's parameters, the flags of `fdt train`, the settings stored
with a version and the reference in the docs. Values are plain JSON data. Nothing heavy is imported
here or in a learner's own `options` module, because help texts are built from them.
"""

from collections.abc import Iterable
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from fdt.errors import FdtError

DEFAULT_SEED = 0


def option(default: Any, help: str, low: float | None = None, high: float | None = None) -> Any:
    """A field with its help text and, for a number, its inclusive bounds."""
    return field(default=default, metadata={"help": help, "low": low, "high": high})


@dataclass(eq=False, repr=False, kw_only=True)
class Options:
    """What every learner accepts. Estimators inherit these fields, so only `check` validates."""

    class_weight: Literal["balanced"] | dict | None = option(
        None, "A weight per class, or 'balanced' to make all classes count equally."
    )
    costs: dict | None = option(
        None, "costs[actual][predicted]; other mistakes cost 1. Decisions minimise expected cost."
    )

    def check(self) -> None:
        """Refuse a value of the wrong type or out of range. Learners add their combinations."""
        for declared in fields(self):
            if "help" in declared.metadata:
                _check(declared, getattr(self, declared.name))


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
