"""The addends of a plane, and how a node's columns become the standardised numbers behind them."""

import numpy as np

from fdt.kernels import allocating_subroutine, kernel, subroutine
from fdt.learn.geometric.columns import PRIOR_ROWS, Tally, tally
from fdt.learn.geometric.rows import Rows, Subset
from fdt.model.model import NO_CATEGORY

# The fields of `fdt.model.model.Planes`, and the deviation of the value that the weight multiplies.
ADDEND = np.dtype(
    [("feature", "i4"), ("category", "i4"), ("weight", "f8"), ("fill", "f8"), ("spread", "f8")]
)
MOST_ADDENDS = 96

# For an addend of its own, a category needs three rows and this share of the node. It must also
# earn this many chance gains, or more where it is the luckiest of many.
_RAREST_SHARE = 1 / 64
_STANDS_OUT = 2.0


@kernel
def read_plane(columns: np.ndarray, indices: np.ndarray, addends: np.ndarray) -> np.ndarray:
    """These rows' sums, added up as the finished model will."""
    sums = np.zeros(len(indices))
    for addend in addends:
        weight, category, fill = addend.weight, addend.category, addend.fill
        if weight != 0:
            column = columns[addend.feature]
            for i in range(len(indices)):
                x = column[indices[i]]
                known = x if category == NO_CATEGORY else np.float64(x == category)
                sums[i] += weight * (fill if np.isnan(x) else known)
    return sums


@allocating_subroutine
def standardise(
    rows: Rows, sample: Subset, shortlist: np.ndarray, addends: np.ndarray, place_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The columns that vary, with mean 0 and deviation 1, and then a line of ones.

    Line `j` is the sum of `addends[bounds[j]:bounds[j + 1]]`, up to a constant.
    """
    n_rows = len(sample.indices)
    block, bounds = np.empty((len(shortlist) + 1, n_rows)), np.zeros(len(shortlist) + 1, np.int64)
    size = 0
    for feature in shortlist:
        first = last = bounds[size]
        if first == len(addends):
            break
        column, line = rows.columns[feature], block[size]
        if rows.n_categories[feature]:
            tallied = tally(column, sample, place_of)
            last += _category_effects(column, sample, tallied, addends[first:], line)
        else:
            addends[first].category, addends[first].weight = NO_CATEGORY, 1.0
            last += 1
            for i in range(n_rows):
                line[i] = column[sample.indices[i]]
        mean, deviation = _to_unit_scale(line, sample)
        for addend in addends[first:last]:
            addend.feature = feature
            addend.weight = addend.weight / deviation if deviation > 0 else 0.0
            if addend.category == NO_CATEGORY:
                addend.fill, addend.spread = mean, deviation
        if deviation > 0:
            size += 1
            bounds[size] = last
    for i in range(n_rows):
        block[size, i] = 1.0
    return block[: size + 1], bounds


@subroutine
def _to_unit_scale(line: np.ndarray, sample: Subset) -> tuple[float, float]:
    """Fill gaps with the mean, standardise in place, and return the mean and the deviation."""
    low, high = np.inf, -np.inf
    for x in line:
        low, high = x if x < low else low, x if x > high else high
    if not high - low > 1e-290:
        return 0.0, 0.0
    # Working within the range keeps squares from vanishing or overflowing.
    known = total = squares = 0.0
    scale = 1 / (high - low)
    for i in range(len(line)):
        line[i] = (line[i] - low) * scale
        if not np.isnan(line[i]):
            known += sample.weights[i]
            total += sample.weights[i] * line[i]
            squares += sample.weights[i] * line[i] ** 2
    mean = total / known
    deviation = np.sqrt(max((squares - total * mean) / sample.total, 1e-12))
    for i in range(len(line)):
        line[i] = 0.0 if np.isnan(line[i]) else (line[i] - mean) * (1 / deviation)
    return low + mean / scale, deviation / scale


@allocating_subroutine
def _category_effects(
    column: np.ndarray, sample: Subset, tallied: Tally, addends: np.ndarray, line: np.ndarray
) -> int:
    """Turn categories into numbers: how far their mix of classes is from the commonest one's.

    Only a category that differs by more than chance gets an addend. Returns how many do.
    """
    places, _, weights, scores = tallied
    codes = np.empty(len(weights))
    for i in range(len(places)):
        codes[places[i]] = column[sample.indices[i]]
    commonest = 0
    for place in range(len(weights)):
        if weights[place] > weights[commonest]:
            commonest = place
    effects, count = np.zeros(len(weights)), 0
    luck = max(_STANDS_OUT, 2 * np.log(len(weights) / 4)) * sample.chance_gain
    lightest = max(_RAREST_SHARE * sample.total, PRIOR_ROWS + 2.5)
    for place in range(len(weights)):
        effect = scores[place] - scores[commonest]
        stands_out = weights[place] >= lightest and effect**2 * weights[place] > luck
        if stands_out and count < len(addends) and not np.isnan(codes[place]):
            addend = addends[count]
            addend.category, addend.weight = codes[place], effect
            addend.fill, addend.spread = 0.0, 0.5
            effects[place] = effect
            count += 1
    for i in range(len(places)):
        line[i] = effects[places[i]]
    return count
