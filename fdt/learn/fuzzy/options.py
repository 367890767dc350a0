"""The options of the fuzzy learner."""

from dataclasses import dataclass
from typing import Literal

from fdt.errors import FdtError
from fdt.learn.options import Options
from fdt.options import option

Measure = Literal["gain", "gain_ratio", "gini", "ambiguity", "hybrid"]
TermShape = Literal["triangular", "trapezoidal", "gaussian"]
Placement = Literal["entropy", "quantile", "uniform", "kmeans"]

MOST_TERMS = 15
# SQL engines nest a tree's conditions about this deep.
MOST_DEPTH = 50

_FOR_TERMS = ("shape", "placement", "n_terms", "conjunction", "inference", "min_membership")
_FOR_CLASS_WEIGHTS = ("measure", "purity", "min_weight")


@dataclass(eq=False, repr=False, kw_only=True)
class FuzzyOptions(Options):
    """None leaves the choice to the learner."""

    classic: bool = option(
        False, "Build classic fuzzy ID3, with a branch per named term, instead of tuned ramps."
    )
    crisp: bool = option(False, "Build an ordinary tree of sharp cuts, for comparison.")
    max_rules: int | None = option(None, "The most rules (leaves) that the tree may have.", low=1)
    max_depth: int | None = option(
        None, "The most splits on the way to a rule.", low=1, high=MOST_DEPTH
    )
    terms: dict | None = option(
        None, "An expert's terms for some or all numeric columns, used as written."
    )
    measure: Measure | None = option(
        None, "How a classic or crisp tree scores a split. The default is gain."
    )
    shape: TermShape | None = option(
        None, "The shape of a classic tree's automatic terms. The default is trapezoidal."
    )
    placement: Placement | None = option(
        None, "Where a classic tree's automatic terms lie. The default is entropy."
    )
    n_terms: int | None = option(
        None,
        "Terms per column of a classic tree: 3, or more for many rows or classes of few columns.",
        2,
        MOST_TERMS,
    )
    conjunction: Literal["product", "minimum"] | None = option(
        None, "What AND means in a classic tree's rules. The default is product."
    )
    inference: Literal["weighted", "strongest"] | None = option(
        None, "Whether a classic tree blends its rules (the default) or obeys the strongest."
    )
    purity: float | None = option(
        None, "A classic or crisp node is a leaf once one class has this share of it.", 0, 1
    )
    min_weight: float | None = option(
        None, "A classic or crisp node is a leaf if it holds less than this many rows.", low=0
    )
    min_membership: float | None = option(
        None, "While a classic tree grows, a node ignores rows that belong to it less.", 0, 1
    )

    def check(self) -> None:
        super().check()
        if self.classic and self.crisp:
            raise FdtError("classic and crisp are different trees. Choose one of them.")
        if self.crisp and self.terms:
            raise FdtError("A crisp tree has no use for terms. Leave out either crisp or terms.")
        if not self.classic:
            self._refuse(_FOR_TERMS, "classic")
        if not (self.classic or self.crisp):
            self._refuse(_FOR_CLASS_WEIGHTS, "classic or crisp")

    def describe(self) -> str:
        """A few words that say which form of tree these options build."""
        measure = (self.measure or "gain").replace("_", " ")
        if self.crisp:
            return f"crisp tree ({measure})"
        if self.classic:
            return f"classic fuzzy ID3 tree ({measure} over named terms)"
        return "fuzzy tree of tuned ramps" + (" and expert terms" if self.terms else "")

    def _refuse(self, names: tuple[str, ...], form: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise FdtError(
                    f"{name} applies only to a {form} tree. Ask for {form}, or leave {name} out."
                )
