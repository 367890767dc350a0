"""Branches in words: "petal length is below about 2.5".

A condition is one or more branches of a path that read the same input. "About" marks the middle of
a ramp. The detailed form also says where each ramp starts and ends.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fdt.data.features import Feature, Part
from fdt.model.model import NO_CATEGORY, NO_PARENT, PLANE, Model
from fdt.model.values import name_text, names_text, number_text, share_text, value_text

# The short form takes a membership this near to nothing, or to the whole, for just that.
_NEGLIGIBLE = 0.1
# The middle of a ramp of at least this many seconds is told to the minute.
_WIDE_CLOCK_RAMP = 600


class _Comparisons(NamedTuple):
    above: str
    below: str
    at_most: str


_COMPARISONS = {
    Part.NUMBER: _Comparisons("above", "below", "at most"),
    Part.CLOCK: _Comparisons("after", "before", "at or before"),
    Part.DAY: _Comparisons("after", "before", "on or before"),
}
_PREPOSITIONS = {Part.WEEKDAY: "on ", Part.MONTH: "in "}
_UNITS = {Part.CLOCK: " in seconds since midnight", Part.DAY: " in days since 1970"}


class Edge(NamedTuple):
    """Where a membership rises from 0 to 1, or falls back. A crisp cut ends where it starts."""

    start: float
    end: float
    rises: bool

    @property
    def is_crisp(self) -> bool:
        return self.start == self.end

    @property
    def middle(self) -> float:
        return self.start if self.is_crisp else self.tidied((self.start + self.end) / 2)

    def tidied(self, point: float) -> float:
        """A point of the ramp without the last digits that arithmetic left on it."""
        digits = 9 - math.floor(math.log10(self.end - self.start))
        return float(f"{round(point, digits):.15g}")

    def height(self, x: float) -> float:
        if self.is_crisp:
            risen = float(x > self.start)
        else:
            risen = min(max((x - self.start) / (self.end - self.start), 0.0), 1.0)
        return risen if self.rises else 1 - risen


def branch_text(model: Model, node: int, detailed: bool = False) -> str:
    """What leads into this node from its parent. For a root, that is "anything"."""
    if model.nodes.parent[node] == NO_PARENT:
        return "anything"
    return condition_text(model, [node], detailed)


def condition_text(
    model: Model, nodes: Sequence[int], detailed: bool = False, value: float | None = None
) -> str:
    """Branches on one input as one condition.

    Given a row's encoded `value`, it keeps the details that account for that row's membership.
    """
    split = model.nodes.parent[nodes[0]]
    index = model.nodes.feature[split]
    feature = _plane_as_feature(model, split) if index == PLANE else model.features[index]
    if value is not None:
        feature = _stretched(feature, value)
    is_exact = detailed or value is not None
    margin = 0.0 if is_exact else _NEGLIGIBLE

    subject = feature.column
    if feature.is_categorical:
        claim, remarks = _categories_text(feature, category_degrees(model, nodes), margin, value)
    elif all(node in model.term_names for node in nodes):
        subject, claim = feature.name, " and ".join(name_text(model.term_names[n]) for n in nodes)
        remarks = [_flank_text(feature, edge) for edge in edges_of(model, nodes) if is_exact]
    else:
        claim, remarks = _numbers_text(edges_of(model, nodes), feature, detailed, value)
    if index == PLANE:
        remarks += _fills(model, split)

    share = float(conjoin(model, model.nodes.gap_share[list(nodes)]))
    gap = "missing or unseen" if feature.is_categorical and value is not None else "missing"
    if claim is None:
        claim = gap if feature.has_gaps and share > 0 else "unlike any training row"
        if feature.has_gaps and 0 < share < 1 - margin:
            remarks.append(share_text(share))
    elif feature.has_gaps and share >= 1 - margin:
        remarks.append(f"also if {gap}")
    elif feature.has_gaps and share > margin:
        remarks.append(f"{share_text(share)} if {gap}")
    return f"{subject} is {claim}" + (f" ({'; '.join(remarks)})" if remarks else "")


def conjoin(model: Model, degrees: np.ndarray) -> np.ndarray:
    """The model's AND along the first axis."""
    return degrees.min(axis=0) if model.conjunction == "minimum" else degrees.prod(axis=0)


def category_degrees(model: Model, nodes: Sequence[int]) -> np.ndarray:
    """Each category's membership in all of these branches together."""
    feature = model.features[model.nodes.feature[model.nodes.parent[nodes[0]]]]
    degrees = np.empty((len(nodes), len(feature.categories)))
    for row, node in zip(degrees, nodes, strict=True):
        own = slice(*model.member_bounds[node : node + 2])
        row[:] = model.nodes.rest_share[node]
        row[model.members.category[own]] = model.members.membership[own]
    return conjoin(model, degrees)


def edges_of(model: Model, nodes: Sequence[int]) -> list[Edge]:
    """The closed sides of these branches on a number or a plane."""
    edges = []
    for a, b, c, d in model.nodes.corners[list(nodes)].tolist():
        if a > -math.inf:
            edges.append(Edge(a, b, rises=True))
        if d < math.inf:
            edges.append(Edge(c, d, rises=False))
    return edges


def tightest(edges: Sequence[Edge]) -> tuple[Edge | None, Edge | None]:
    """The lower and the upper bound of the range that all these edges leave."""
    return (
        max((edge for edge in edges if edge.rises), key=_twice_middle, default=None),
        min((edge for edge in edges if not edge.rises), key=_twice_middle, default=None),
    )


def _twice_middle(edge: Edge) -> float:
    return edge.start + edge.end


def _stretched(feature: Feature, value: float) -> Feature:
    """The feature as if this value had been among the training rows, and no other gap."""
    if math.isnan(value):
        return replace(feature, has_gaps=True)
    low, high = min(feature.low, value), max(feature.high, value)
    return replace(feature, low=low, high=high, has_gaps=False)


def _categories_text(
    feature: Feature, degrees: np.ndarray, margin: float, value: float | None
) -> tuple[str | None, list[str]]:
    """Name the categories that belong or those that do not, whichever are fewer."""
    if not degrees.any():
        return None, []
    inside, outside = degrees >= 1 - margin, degrees <= margin * degrees.max()
    partial = ~inside & ~outside

    def named(chosen: np.ndarray) -> str:
        codes = np.flatnonzero(chosen)
        if value is not None:  # first, so that a list that is cut short still has it
            codes = codes[np.argsort(codes != value, kind="stable")]
        names = [feature.categories[code] for code in codes]
        return _PREPOSITIONS.get(feature.part, "") + names_text(names)

    n_inside, n_partial, n_outside = inside.sum(), partial.sum(), outside.sum()
    if not n_inside:
        if n_partial <= n_outside:
            return f"partly {named(partial)}", []
        return "partly anything" + (f" but {named(outside)}" if n_outside else ""), []
    if n_partial > n_inside + n_outside + 1:
        rest = f"anything else but {named(outside)}" if n_outside else "anything else"
        return named(inside), [f"partly {rest}"]
    if n_inside <= n_outside or (n_inside == 1 and n_partial):
        return named(inside), [f"partly {named(partial)}"] if n_partial else []
    claim = f"not {named(outside)}" if n_outside else "anything"
    return claim, [f"only partly {named(partial)}"] if n_partial else []


def _numbers_text(
    edges: Sequence[Edge], feature: Feature, detailed: bool, value: float | None
) -> tuple[str | None, list[str]]:
    if any(max(edge.height(feature.low), edge.height(feature.high)) == 0 for edge in edges):
        return None, []
    binding = [e for e in edges if min(e.height(feature.low), e.height(feature.high)) < 1]
    bounds = [edge for edge in tightest(binding) if edge]
    told = [
        edge
        for edge in sorted(set(binding))
        if (detailed and not edge.is_crisp)
        or (value is not None and 0 < edge.height(value) < 1)
        or (edge in bounds and _runs_past(feature, edge))
    ]
    return _range_text(feature, bounds), [_ramp_text(feature, ramp) for ramp in told]


def _flank_text(feature: Feature, edge: Edge) -> str:
    """A side of a named term. Its height is not a membership until the terms are normalised."""
    if edge.is_crisp:
        return _bound_text(feature, edge)
    start, end = (value_text(feature, edge.tidied(point)) for point in (edge.start, edge.end))
    return f"{'rising' if edge.rises else 'falling'} from {start} to {end}"


def _runs_past(feature: Feature, edge: Edge) -> bool:
    """Whether half of a ramp or more lies outside the data's range."""
    return not edge.is_crisp and not feature.low < edge.middle < feature.high


def _range_text(feature: Feature, bounds: Sequence[Edge]) -> str:
    if not bounds:
        return "known"
    if len(bounds) == 2 and not any(e.is_crisp or _runs_past(feature, e) for e in bounds):
        low, high = (_middle_text(feature, edge) for edge in bounds)
        if low == high:
            return f"around {low}"
        if bounds[0].middle > bounds[1].middle:  # only the overlap of the two ramps is left
            return f"around {high} to {low}"
        return f"between about {low} and {high}"
    return " and ".join(_bound_text(feature, edge) for edge in bounds)


def _bound_text(feature: Feature, edge: Edge) -> str:
    words = _COMPARISONS[feature.part]
    if edge.is_crisp:
        return f"{words.above if edge.rises else words.at_most} {value_text(feature, edge.start)}"
    if _runs_past(feature, edge):
        at_low = edge.middle <= feature.low
        extreme = value_text(feature, feature.low if at_low else feature.high)
        return f"not near {extreme}" if at_low == edge.rises else f"near {extreme}"
    return f"{words.above if edge.rises else words.below} about {_middle_text(feature, edge)}"


def _middle_text(feature: Feature, ramp: Edge) -> str:
    if feature.part is Part.CLOCK and ramp.end - ramp.start >= _WIDE_CLOCK_RAMP:
        return value_text(feature, round(ramp.middle / 60) * 60)
    return value_text(feature, ramp.middle)


def _ramp_text(feature: Feature, ramp: Edge) -> str:
    """Both ends of a ramp, or of the part of it that lies within the data's range."""
    ends = []
    for end in ramp.start, ramp.end:
        within = min(max(end, feature.low), feature.high)
        point = ramp.tidied(end) if within == end else within
        ends.append(f"{share_text(ramp.height(within))} at {value_text(feature, point)}")
    return ", ".join(ends)


def _plane_as_feature(model: Model, split: int) -> Feature:
    """A number without limits, whose name is the sum that the split reads."""
    own = slice(*model.plane_bounds[split : split + 2])
    addends = zip(*(array[own].tolist() for array in model.planes[1:4]), strict=True)
    text = " ".join(
        f"{'-' if weight < 0 else '+'} {number_text(abs(weight))} * {_input(model, index, code)}"
        for index, code, weight in addends
    )
    text = f"-{text[2:]}" if text.startswith("-") else text[2:] or "0"
    return Feature(text, text, low=-math.inf, high=math.inf)


def _input(model: Model, index: int, category: int) -> str:
    feature = model.features[index]
    if category == NO_CATEGORY:
        return feature.column + _UNITS.get(feature.part, "")
    preposition = _PREPOSITIONS.get(feature.part, "")
    return f"[{feature.column} is {preposition}{value_text(feature, category)}]"


def _fills(model: Model, split: int) -> list[str]:
    """What a plane reads in place of a missing number, where training had such gaps."""
    own = slice(*model.plane_bounds[split : split + 2])
    features = [model.features[index] for index in model.planes.feature[own]]
    return [
        f"a missing {feature.column} counts as {value_text(feature, fill)}"
        for feature, fill in zip(features, model.planes.fill[own].tolist(), strict=True)
        if feature.has_gaps and not feature.is_categorical
    ]
