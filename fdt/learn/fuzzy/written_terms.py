"""Terms as people write them, checked and turned into corners.

A column maps each term's name to `rises = [a, b]` and `falls = [c, d]`, or for a Gaussian to
`peak`, `deviation_below` and `deviation_above`. A side that is left out is an open shoulder.
"""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from fdt.data.attributes import position_of
from fdt.data.encoding import LARGEST_NUMBER
from fdt.data.features import Feature
from fdt.errors import FdtError
from fdt.learn.fuzzy.options import MOST_TERMS
from fdt.learn.fuzzy.terms import Terms, make_terms
from fdt.model.model import GAUSSIAN_REACH

Corners = tuple[float, float, float, float]

_STRAIGHT = {"rises", "falls"}
_GAUSSIAN = {"peak", "deviation_below", "deviation_above"}


def by_feature(written: Mapping | None, features: Sequence[Feature]) -> dict[int, Any]:
    """The written terms under the index of each column's feature."""
    names = [feature.name for feature in features]
    found: dict[int, Any] = {}
    for column, terms in (written or {}).items():
        try:
            index = position_of(column, names)
        except FdtError as error:
            raise FdtError(f"The terms do not fit the data. {error}") from None
        if features[index].is_categorical:
            raise FdtError(f"Column {column!r} holds categories. Give terms only for numbers.")
        if index in found:
            raise FdtError(f"Column {names[index]!r} is given terms twice. Keep one set.")
        found[index] = terms
    return found


def terms_of(
    written: Mapping[int, Any], features: Sequence[Feature], columns: np.ndarray
) -> dict[int, Terms]:
    """`columns` are some training rows, which decide how gaps are shared out."""
    return {i: _parse(features[i].name, written[i], columns[i]) for i in sorted(written)}


def _parse(column: str, written: Any, values: np.ndarray) -> Terms:
    if not isinstance(written, Mapping) or not 2 <= len(written) <= MOST_TERMS:
        raise FdtError(f"Column {column!r} needs a table of 2 to {MOST_TERMS} named terms.")
    corners = {
        str(name): _corners(f"Term {name!r} of {column!r}", term) for name, term in written.items()
    }
    are_gaussian = {"peak" in term for term in written.values()}
    if len(are_gaussian) > 1:
        raise FdtError(f"Column {column!r} mixes Gaussian and straight terms. Use one kind.")
    _refuse_gaps(column, sorted(corners.values()))
    names = tuple(sorted(corners, key=lambda name: corners[name][1:]))
    return make_terms(names, np.array([corners[name] for name in names]), any(are_gaussian), values)


def _corners(where: str, term: Any) -> Corners:
    keys = set(term) if isinstance(term, Mapping) else set()
    if keys and keys <= _STRAIGHT:
        a, b = _flank(where, term, "rises", -math.inf)
        c, d = _flank(where, term, "falls", math.inf)
    elif {"peak"} < keys <= _GAUSSIAN:
        a, b = _bell_side(where, term, "deviation_below", -1)
        d, c = _bell_side(where, term, "deviation_above", 1)
    else:
        raise FdtError(
            f"{where} is {term!r}. Give it rises = [from, to], falls = [from, to] or both, "
            "or else a peak with deviation_below, deviation_above or both."
        )
    if not (a <= b <= c <= d and a < d):
        raise FdtError(f"{where} is {term!r}. Its numbers must run upwards, rising before falling.")
    return a, b, c, d


def _flank(where: str, term: Mapping, key: str, shoulder: float) -> tuple[float, float]:
    if key not in term:
        return shoulder, shoulder
    ends = term[key]
    if not (isinstance(ends, list | tuple) and len(ends) == 2 and all(map(_is_number, ends))):
        raise FdtError(f"{where} has {key} = {ends!r}. Give two finite numbers: [from, to].")
    return float(ends[0]), float(ends[1])


def _bell_side(where: str, term: Mapping, key: str, direction: int) -> tuple[float, float]:
    """Where one side of a Gaussian ends, and where it leaves the peak."""
    if key not in term:
        return direction * math.inf, direction * math.inf
    peak, deviation = term["peak"], term[key]
    if not (_is_number(peak) and _is_number(deviation) and deviation > 0):
        raise FdtError(f"{where} is {term!r}. Give a finite peak and deviations above zero.")
    reach = Decimal(direction * GAUSSIAN_REACH) * Decimal(str(deviation))
    return float(Decimal(str(peak)) + reach), float(peak)


def _is_number(value: Any) -> bool:
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    return is_real and abs(value) < 10 * LARGEST_NUMBER


def _refuse_gaps(column: str, ordered: list[Corners]) -> None:
    """A term holds the values above `a` and below `d`, and `d` itself if it falls at once."""
    reach, is_held = -math.inf, True
    for a, _, c, d in [*ordered, (math.inf,) * 4]:
        if a > reach or (a == reach and not is_held):
            raise FdtError(f"No term of {column!r} holds {_gap_and_remedy(reach, a)}.")
        reach, is_held = max((reach, is_held), (d, c == d))


def _gap_and_remedy(low: float, high: float) -> str:
    if low == -math.inf:
        return f"values up to {high}. Leave out the lower side of the lowest term"
    if high == math.inf:
        return f"values above {low}. Leave out the upper side of the highest term"
    gap = f"the value {low}" if low == high else f"values from {low} to {high}"
    return f"{gap}. Make the terms on both sides overlap"
