"""The shortest numbers that divide a node's rows as the grower did.

Rounding waits until the tree is grown, so that the tree's shape does not depend on units.
"""

import numpy as np

from fdt.kernels import allocating_subroutine, kernel, subroutine
from fdt.learn.geometric.addends import read_plane
from fdt.model.model import NO_CATEGORY

# The first try may blur a plane by this share of its largest addend's spread.
_COARSEST = 0.1
_TRIES = 12
# Shorter weights may move this share of a node's rows across its plane.
_MOVABLE = 0.001


@subroutine
def rounded(x: float, step: float) -> float:
    """The nearest multiple of the largest power of ten that is at most `step`."""
    exponent = np.floor(np.log10(step))
    if not abs(exponent) < 300:
        return x
    # Powers of ten above one are exact, so the result is the double nearest to the decimal.
    power = 10.0 ** abs(exponent)
    return (np.rint(x / power) * power if exponent > 0 else np.rint(x * power) / power) + 0.0


@kernel
def cut_between(low: float, high: float) -> float:
    """A short number near the middle, at least `low` and below `high`."""
    middle, width = low / 2 + high / 2, high - low
    for step in (100 * width, 10 * width, width, width / 10):
        cut = rounded(middle, step)
        if abs(cut - middle) <= width / 8 and low <= cut < high:
            return cut
    return low


@allocating_subroutine
def round_plane(
    columns: np.ndarray, indices: np.ndarray, n_left: int, addends: np.ndarray
) -> float:
    """Shorten the addends in place, and return the cut that follows the first `n_left` rows."""
    unit, largest = 0.0, 0.0
    for addend in addends:
        if addend.category == NO_CATEGORY:
            unit = max(unit, abs(addend.weight))
    exact, fills = np.empty(len(addends)), np.empty(len(addends))
    for j in range(len(addends)):
        exact[j], fills[j] = addends[j].weight / (unit or abs(addends[0].weight)), addends[j].fill
        largest = max(largest, abs(exact[j]) * addends[j].spread)

    movable = int(_MOVABLE * min(n_left, len(indices) - n_left))
    blur = _COARSEST
    for _ in range(_TRIES):
        for j in range(len(addends)):
            addend = addends[j]
            addend.weight = rounded(exact[j], min(blur * largest / addend.spread, abs(exact[j])))
            addend.fill = rounded(fills[j], blur * addend.spread)
        sums = read_plane(columns, indices, addends)
        low, high = _extreme(sums[:n_left], 1.0, movable), _extreme(sums[n_left:], -1.0, movable)
        if low < high:
            break
        blur /= 3
    return cut_between(low, high)


@allocating_subroutine
def _extreme(values: np.ndarray, sign: float, n_skipped: int) -> float:
    """The largest value but `n_skipped`, or with a negative sign the smallest."""
    top = np.full(n_skipped + 1, -np.inf)
    for value in values:
        i = 0
        if sign * value > top[0]:
            while i < n_skipped and top[i + 1] < sign * value:
                top[i] = top[i + 1]
                i += 1
            top[i] = sign * value
    return sign * top[0]
