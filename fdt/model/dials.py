"""The ways to change one row, as dials to turn, and the breakpoints that each dial can cross."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from fdt.data.encoding import MOST_DECIMALS, encode
from fdt.data.features import Feature, Part
from fdt.model.memberships import branch_memberships
from fdt.model.model import Model
from fdt.model.values import date_of, decoded

_CALENDAR = (Part.WEEKDAY, Part.MONTH, Part.DAY)
# Every weekday of every month lies within this many days of any date.
_HALF_YEAR = 190
# Another category, or a value for a gap, counts as moving a number by this much of its range.
_JUMP = 0.5
# Continuous columns have no precision of their own. They move by a millionth of their range.
_CONTINUOUS_DIGITS = 6
# Evenly spaced positions, for decisions that turn inside a ramp or on a plane.
_SPREAD = 32
_CATEGORIES_ALWAYS_TRIED = 48
# In place of a dial's number.
_NO_DIAL, _FIXED = -1, -2


@dataclass(frozen=True, eq=False)
class Dial:
    """A number or a time of day, which moves by its own steps within the training range."""

    feature: Feature
    indices: list[int]  # of the features that it sets
    origin: float  # the row's own position, or for a gap the place to start from
    is_gap: bool

    @property
    def is_ordered(self) -> bool:
        return self.feature.part not in (Part.CATEGORY, Part.TRUTH)

    @cached_property
    def decimals(self) -> int:
        if self.feature.decimals < MOST_DECIMALS:
            return self.feature.decimals
        return _CONTINUOUS_DIGITS - math.floor(math.log10(self.span))

    @property
    def span(self) -> float:
        return self.feature.high - self.feature.low or 1.0

    @cached_property
    def step(self) -> float:
        ends = (self.feature.low, self.feature.high)
        in_minutes = self.feature.part is Part.CLOCK and not any(end % 60 for end in ends)
        return 60.0 if in_minutes else 10.0**-self.decimals

    def rounded(self, positions: np.ndarray) -> np.ndarray:
        """The nearest values that the column could hold."""
        return (np.rint(positions / self.step) * self.step).round(self.decimals) + 0.0

    def positions(self, breakpoints: np.ndarray, most: int) -> np.ndarray:
        """About `most` positions to try: both sides of each breakpoint, and an even spread."""
        low, high = self.feature.low, self.feature.high
        breakpoints = _thinned(np.unique(breakpoints.clip(low, high)), most // 2)
        nearest = self.rounded(breakpoints)
        across = nearest + np.where(nearest > breakpoints, -self.step, self.step)
        spread = np.linspace(low, high, min(max(most - 2 * len(breakpoints), 2), _SPREAD))
        points = self.rounded(np.concatenate([nearest, across, spread]))
        return np.unique(points[(points >= low) & (points <= high)])

    def distance(self, positions: np.ndarray | float) -> np.ndarray:
        return np.abs(positions - self.origin) / self.span + _JUMP * self.is_gap

    def encoded(self, positions: np.ndarray) -> np.ndarray:
        """The values of its features at these positions."""
        return positions

    def cell(self, position: float, before: Any, kind: pa.DataType) -> Any:
        """The column's typed value at a position."""
        value = decoded(self.feature, position)
        return (
            datetime.combine(before or date_of(0), value) if pa.types.is_timestamp(kind) else value
        )


class CategoryDial(Dial):
    def positions(self, breakpoints: np.ndarray, most: int) -> np.ndarray:
        codes = np.arange(float(len(self.feature.categories)))
        return _thinned(codes, max(most, _CATEGORIES_ALWAYS_TRIED))

    def distance(self, positions: np.ndarray | float) -> np.ndarray:
        return np.full(np.shape(positions), _JUMP)


@dataclass(frozen=True, eq=False)
class DateDial(Dial):
    """A day, which sets the weekday, the month and the absolute date together."""

    parts: list[Feature]

    @property
    def span(self) -> float:
        return max(super().span, 365)

    def positions(self, breakpoints: np.ndarray, most: int) -> np.ndarray:
        stride = 1 if most > 2 * _HALF_YEAR else 4  # still every weekday of every month
        days = self.origin + np.arange(-_HALF_YEAR, _HALF_YEAR + 1, stride)
        if self.feature.part is Part.DAY:
            days = np.union1d(days, super().positions(breakpoints, most))
        return days

    def encoded(self, positions: np.ndarray) -> np.ndarray:
        days = pa.array(positions.astype(np.int32), pa.date32())
        return encode(self.parts, pa.table({self.feature.column: days}))

    def cell(self, position: float, before: Any, kind: pa.DataType) -> Any:
        if pa.types.is_timestamp(kind):
            return datetime.combine(date_of(position), before.time() if before else time())
        return date_of(position)


def dials_of(model: Model, row: pa.Table, values: np.ndarray) -> list[Dial]:
    """One dial per column; a timestamp has one for its day and one for its time."""
    dials: list[Dial] = []
    calendars: dict[str, list[int]] = {}
    for index, (feature, value) in enumerate(zip(model.features, values.tolist(), strict=True)):
        if feature.part in _CALENDAR:
            calendars.setdefault(feature.column, []).append(index)
        else:
            is_gap = math.isnan(value)
            origin = (feature.low + feature.high) / 2 if is_gap else value
            kind = CategoryDial if feature.is_categorical else Dial
            dials.append(kind(feature, [index], origin, is_gap))
    for column, indices in calendars.items():
        parts = [model.features[index] for index in indices]
        day = row[column].cast(pa.date32()).cast(pa.int32())[0].as_py()
        origin = parts[-1].high if day is None else day  # the absolute date, if any, comes last
        dials.append(DateDial(parts[-1], indices, float(origin), day is None, parts))
    return dials


def breakpoints_in_reach(
    model: Model, values: np.ndarray, dials: Sequence[Dial]
) -> dict[Dial, dict[Dial | None, np.ndarray]]:
    """Per dial, the corners of the splits that the row can reach by turning it and one other.

    They are keyed by that other dial, or by None where the dial gets there alone. Any plane is
    taken to be open, and within reach.
    """
    dial_of = np.full(len(model.features), _FIXED)
    for number, dial in enumerate(dials):
        dial_of[dial.indices] = number
    is_plain = model.nodes.feature >= 0
    read = np.full(model.n_nodes, _NO_DIAL)
    read[is_plain] = dial_of[model.nodes.feature[is_plain]]
    is_shut = branch_memberships(model, values) == 0

    # Level by level: the nodes, and the two dials at most that must turn to get there.
    nodes = model.roots
    first = second = np.full(len(nodes), _NO_DIAL)
    found = []
    while len(nodes):
        counts = model.n_children[nodes]
        own, first, second = (array.repeat(counts) for array in (read[nodes], first, second))
        nodes = (model.first_child[nodes] - counts.cumsum() + counts).repeat(counts)
        nodes += np.arange(len(nodes))
        is_new = (own != first) & (own != second)
        has_room = (own != _FIXED) & (~is_new | (second == _NO_DIAL))
        other = np.where(own == first, second, first)
        found.append(np.stack([own, other, nodes])[:, has_room & (own != _NO_DIAL)])

        turns = is_shut[nodes] & is_new & (own != _NO_DIAL)
        first, second = np.where(turns, own, first), np.where(turns, first, second)
        nodes, first, second = (array[has_room | ~turns] for array in (nodes, first, second))

    on_planes = np.setdiff1d(dial_of[model.planes.feature], [_FIXED])
    in_reach: dict = {dials[number]: {None: np.empty(0)} for number in on_planes}
    entries = np.concatenate(found, axis=1)
    entries = entries[:, np.lexsort(entries[1::-1])]
    starts = np.flatnonzero(np.diff(entries[:2], prepend=_FIXED).any(axis=0))
    for (own, other), nodes in zip(
        entries[:2, starts].T, np.split(entries[2], starts[1:]), strict=False
    ):
        need = None if other == _NO_DIAL else dials[other]
        in_reach.setdefault(dials[own], {})[need] = model.nodes.corners[nodes].ravel()
    return in_reach


def _thinned(points: np.ndarray, most: int) -> np.ndarray:
    if len(points) <= most:
        return points
    return points[np.linspace(0, len(points) - 1, most).round().astype(np.int64)]
