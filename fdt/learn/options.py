"""The options that every learner accepts."""

from dataclasses import dataclass
from typing import Literal

from fdt.options import check_options, option


@dataclass(eq=False, repr=False, kw_only=True)
class Options:
    """Estimators inherit these fields, so only `check` validates."""

    class_weight: Literal["balanced"] | dict | None = option(
        None, "A weight per class, or 'balanced' to make all classes count equally."
    )
    costs: dict | None = option(
        None, "costs[actual][predicted]; other mistakes cost 1. Decisions minimise expected cost."
    )

    def check(self) -> None:
        """Refuse a value of the wrong type or out of range. Learners add their combinations."""
        check_options(self)

    def describe(self) -> str:
        """A few words that say what these options build."""
        raise NotImplementedError
