"""A split's branches in SQL: which values enter each one, and how strongly.

No expression here leaves a NULL to LEAST or GREATEST, on which engines disagree.
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from fdt.model.model import GAUSSIAN_REACH, PLANE, Model, Shape
from fdt.sqlgen.dialects import Dialect
from fdt.sqlgen.text import NEVER, ONE, ZERO, added, among, call, case

# Where underflow is an error, a flank is given this height at its foot. It shows only at zero,
# whose neighbours among the doubles are too small to divide.
FOOT_HEIGHT = 1e-18


class Branch(NamedTuple):
    """A gap satisfies neither condition; any other value satisfies exactly one."""

    node: int
    inside: str
    outside: str
    takes_gaps: bool
    degree: str  # the membership of a value that enters, gaps included


def branches_of(model: Model, node: int, x: str, dialect: Dialect, nullable: bool) -> list[Branch]:
    """The branches of the split at `node`, whose input is the expression `x`."""
    feature = model.nodes.feature[node]
    children = model.children(node)
    gaps = [model.nodes.gap_share[child] if nullable else 0.0 for child in children]
    if feature != PLANE and model.features[feature].is_categorical:
        labels = model.features[feature].categories
        return [
            _categories(model, child, labels, x, gap, dialect)
            for child, gap in zip(children, gaps, strict=True)
        ]
    shape = Shape(model.nodes.shape[node])
    terms = [_Term(x, dialect, shape, *model.nodes.corners[child].tolist()) for child in children]
    return [
        Branch(child, term.inside(), term.outside(), gap > 0, term.degree(terms, gap))
        for child, term, gap in zip(children, terms, gaps, strict=True)
    ]


def bell(height: str) -> str:
    """The Gaussian degree where the trapezoid has this height."""
    return f"EXP({-(GAUSSIAN_REACH**2) / 2:g}e0 * POWER({ONE} - {height}, 2))"


def _categories(
    model: Model, node: int, labels: Sequence[str], x: str, gap: float, dialect: Dialect
) -> Branch:
    span = slice(*model.member_bounds[node : node + 2])
    listed: dict[float, list[str]] = {}
    for category, degree in zip(*(array[span] for array in model.members[1:]), strict=True):
        listed.setdefault(degree, []).append(dialect.text(labels[category]))
    rest = model.nodes.rest_share[node] if span.stop - span.start < len(labels) else 0.0
    shut_out = listed.pop(0.0, [])
    named = shut_out if rest else [label for group in listed.values() for label in group]
    commonest = rest or max(listed, key=lambda degree: len(listed[degree]), default=gap)
    arms = [(among(x, group), degree) for degree, group in listed.items()]
    arms += [(f"{x} IS NULL", gap)] if gap else []
    return Branch(
        node,
        inside=among(x, named, negated=bool(rest)),
        outside=among(x, named, negated=not rest),
        takes_gaps=gap > 0,
        degree=case(
            [(test, dialect.number(degree)) for test, degree in arms if degree != commonest],
            dialect.number(commonest),
        ),
    )


class _Term(NamedTuple):
    """One branch of a split on a number. See `Shape` for its corners."""

    x: str
    dialect: Dialect
    shape: Shape
    a: float
    b: float
    c: float
    d: float

    def inside(self) -> str:
        return " AND ".join(self._bounds(">", "<", "<=")) or f"{self.x} IS NOT NULL"

    def outside(self) -> str:
        return " OR ".join(self._bounds("<=", ">=", ">")) or NEVER

    def degree(self, siblings: Sequence["_Term"], gap: float) -> str:
        overlapping = [t for t in siblings if t is not self and t.a < self.d and self.a < t.d]
        if self.shape is Shape.PARTITION:
            return self._height(gap)
        height = self._height(0.0)
        others = [case([(term.inside(), term._height(0.0))], ZERO) for term in overlapping]
        share = f"{height} / ({added([height, *others])})" if others else ONE
        return case([(f"{self.x} IS NULL", self.dialect.number(gap))] if gap else [], share)

    def _bounds(self, lower: str, sloping_upper: str, crisp_upper: str) -> list[str]:
        upper = sloping_upper if self.c < self.d else crisp_upper
        bounds = [(lower, self.a), (upper, self.d)]
        return [self._is(operator, limit) for operator, limit in bounds if abs(limit) < inf]

    def _height(self, gap: float) -> str:
        """For a value inside, or for a gap if that has a share."""
        number = self.dialect.number
        corners = [(self.a, self.b), (self.d, self.c)]
        flanks = [self._flank(foot, top) for foot, top in corners if foot != top]
        if not flanks:
            return case([(f"{self.x} IS NULL", number(gap))] if 0 < gap < 1 else [], ONE)
        if gap:
            flanks = [f"COALESCE({flank}, {number(gap)})" for flank in flanks]
        height = call("LEAST", [ONE, *flanks])
        if self.shape is Shape.GAUSSIAN:
            return bell(height)
        return height

    def _flank(self, foot: float, top: float) -> str:
        number, width = self.dialect.number, abs(top - foot)
        if self.dialect.underflow_is_error:
            foot -= (top - foot) * FOOT_HEIGHT
        if top < foot:
            return f"({number(foot)} - {self.x}) / {number(width)}"
        return f"({self.x} {'+' if foot < 0 else '-'} {number(abs(foot))}) / {number(width)}"

    def _is(self, operator: str, limit: float) -> str:
        return f"{self.x} {operator} {self.dialect.number(limit)}"
