"""Cuts and ramps on one number, merged into a range and put into words."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fdt.data.features import Feature, Part
from fdt.model.model import Model
from fdt.model.values import share_text, value_text

# What a condition claims when all of the training range meets it, and when none does.
ANYTHING, NOTHING = "anything", "unlike any training row"
# The short form takes a membership this near to nothing, or to the whole, for just that.
NEGLIGIBLE = 0.1
# The middle of a ramp of at least this many seconds is told to the minute.
_WIDE_CLOCK_RAMP = 600


class _Words(NamedTuple):
    above: str
    below: str
    at_most: str
    high: str
    low: str


_WORDS = {
    Part.NUMBER: _Words("above", "below", "at most", "high", "low"),
    Part.CLOCK: _Words("after", "before", "at or before", "late", "early"),
    Part.DAY: _Words("after", "before", "on or before", "late", "early"),
}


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


def edges_of(model: Model, nodes: Sequence[int]) -> list[Edge]:
    """The closed sides of these branches on a number or a plane."""
    edges = []
    for node in nodes:
        a, b, c, d = model.nodes.corners[node].tolist()
        if a > -math.inf:
            edges.append(Edge(a, b, rises=True))
        if d < math.inf:
            edges.append(Edge(c, d, rises=False))
    return edges


def tightest(edges: Sequence[Edge]) -> tuple[Edge | None, Edge | None]:
    """The lower and the upper bound of the range that all these edges leave."""
    return (
        max((e for e in edges if e.rises), key=lambda e: e.start + e.end, default=None),
        min((e for e in edges if not e.rises), key=lambda e: e.start + e.end, default=None),
    )


def range_text(
    feature: Feature, edges: Sequence[Edge], detailed: bool, value: float | None
) -> tuple[str, list[str]]:
    """What the edges ask of a number, and remarks on their ramps: all, or those under `value`."""
    extremes = {edge: (edge.height(feature.low), edge.height(feature.high)) for edge in edges}
    if not all(map(any, extremes.values())):
        return NOTHING, []
    if value is None:
        told = [e for e in edges if detailed and not e.is_crisp and min(extremes[e]) < 1]
    else:
        told = [edge for edge in edges if 0 < edge.height(value) < 1]
    binding = [edge for edge in edges if edge in told or min(extremes[edge]) < 1 - NEGLIGIBLE]
    bounds = sorted(filter(None, tightest(binding)), key=lambda edge: _runs_past(feature, edge))

    remarks = [", ".join(_ramp_ends(feature, ramp).values()) for ramp in sorted(told)]
    for edge in bounds:
        if _runs_past(feature, edge) and edge not in told and value is None:
            ends = _ramp_ends(feature, edge).items()
            remarks.append(", ".join(text for end, text in ends if not _is_within(feature, end)))
    return _bounds_text(feature, bounds), remarks


def flank_text(feature: Feature, edge: Edge) -> str:
    """A side of a named term. Its height is not a membership until the terms are normalised."""
    if edge.is_crisp:
        return _bound_text(feature, edge)
    start, end = (value_text(feature, edge.tidied(point)) for point in (edge.start, edge.end))
    return f"{'rising' if edge.rises else 'falling'} from {start} to {end}"


def _is_within(feature: Feature, point: float) -> bool:
    return feature.low < point < feature.high


def _runs_past(feature: Feature, edge: Edge) -> bool:
    """Whether half of a ramp or more lies outside the data's range."""
    return not edge.is_crisp and not _is_within(feature, edge.middle)


def _bounds_text(feature: Feature, bounds: Sequence[Edge]) -> str:
    if len(bounds) == 2 and not any(e.is_crisp or _runs_past(feature, e) for e in bounds):
        low, high = (_middle_text(feature, edge) for edge in bounds)
        if low == high:
            return f"around {low}"
        if bounds[0].middle > bounds[1].middle:  # only the overlap of the two ramps is left
            return f"around {high} to {low}"
        return f"between about {low} and {high}"
    return " and ".join(_bound_text(feature, edge) for edge in bounds) or ANYTHING


def _bound_text(feature: Feature, edge: Edge) -> str:
    words = _WORDS[feature.part]
    if edge.is_crisp:
        return f"{words.above if edge.rises else words.at_most} {value_text(feature, edge.start)}"
    side, extreme = (words.above, words.high) if edge.rises else (words.below, words.low)
    if not _runs_past(feature, edge):
        return f"{side} about {_middle_text(feature, edge)}"
    # Every training row meets it by half or more, or none does. Go by the end within the data.
    starts_before = edge.middle <= feature.low
    degree = "preferably" if starts_before == edge.rises else "partly"
    end = edge.tidied(edge.end if starts_before else edge.start)
    where = f"{side} {value_text(feature, end)}" if _is_within(feature, end) else extreme
    return f"{degree} {where}"


def _middle_text(feature: Feature, ramp: Edge) -> str:
    if feature.part is Part.CLOCK and ramp.end - ramp.start >= _WIDE_CLOCK_RAMP:
        return value_text(feature, round(ramp.middle / 60) * 60)
    return value_text(feature, ramp.middle)


def _ramp_ends(feature: Feature, ramp: Edge) -> dict[float, str]:
    """Both ends of a ramp, each told where the data's range ends if that comes first."""
    texts = {}
    for end in ramp.start, ramp.end:
        within = min(max(end, feature.low), feature.high)
        point = ramp.tidied(end) if within == end else within
        texts[end] = f"{share_text(ramp.height(within))} at {value_text(feature, point)}"
    return texts
