"""Splits on a weighted sum of columns."""

from typing import NamedTuple

import numpy as np

from fdt.kernels import kernel
from fdt.learn.geometric.algebra import inverse_of
from fdt.learn.geometric.clustering import (
    FIRST_BISECTOR,
    PARALLEL,
    SECOND_BISECTOR,
    candidate_planes,
    drop_weakest,
    group_moments,
    project,
)
from fdt.learn.geometric.columns import most_categories, tally
from fdt.learn.geometric.gini import LIGHTEST_SIDE, NO_GAIN, cut_values
from fdt.learn.geometric.rows import Rows, Subset, subset_of
from fdt.learn.geometric.splits import Splits
from fdt.model.model import NO_CATEGORY, PLANE

MOST_ADDENDS = 96
_SAMPLE_ROWS = 2048
_FEWEST_ROWS = 6
# A category with less of the node's weight has no addend of its own.
_RAREST_SHARE = 1 / 64

# An addend is `weight * (x - centre)`, where `x` is as in `fdt.model.model.Planes`.
ADDEND = np.dtype(
    [("feature", "i4"), ("category", "i4"), ("weight", "f8"), ("fill", "f8"), ("spread", "f8")]
)


@kernel
def split_on_planes(
    rows: Rows, splits: Splits, shortlists: np.ndarray, addends: np.ndarray, goes_right: np.ndarray
) -> None:
    """Replace each node's split by a plane through its shortlisted columns, where that is better.

    The plane's addends go to the node's line of `addends`; those not in use weigh zero.
    """
    place_of = np.full(most_categories(rows) + 1, -1)
    for s in range(len(splits.start)):
        start, stop = splits.start[s], splits.stop[s]
        if stop - start < _FEWEST_ROWS:
            continue
        sample = subset_of(rows, start, stop, np.int64(_SAMPLE_ROWS))
        width = min(shortlists.shape[1], int(rows.tune[10] * np.sqrt(stop - start)))
        block, bounds = _standardise(rows, sample, shortlists[s, :width], addends[s], place_of)
        if len(block) < 3 or len(sample.totals) < 2:
            continue
        plane, is_crossing = _fit_plane(block, bounds, sample, splits.gain[s], rows.tune)
        n_columns = n_addends = 0
        for j in range(len(block) - 1):
            n_columns += plane[j] != 0
            for addend in addends[s, bounds[j] : bounds[j + 1]]:
                addend.weight *= plane[j]
                n_addends += plane[j] != 0
        if n_columns < 2:
            continue

        node = subset_of(rows, start, stop, stop - start)
        values = read_plane(rows.columns, node.indices, addends[s])
        centre = read_plane(rows.columns, sample.indices[:1], addends[s])[0]
        for j in range(len(block)):
            centre -= plane[j] * block[j, 0]
        for i in range(len(values)):
            values[i] -= centre
        gain, cut = cut_values(values, node, np.int64(1))
        merit = gain - (rows.tune[0] * n_addends + rows.tune[15]) * node.chance_gain
        if is_crossing or merit > splits.merit[s] + 1e-9:
            splits.feature[s], splits.gain[s], splits.merit[s] = PLANE, gain, merit
            splits.n_parameters[s] = n_addends
            for i in range(len(values)):
                goes_right[node.indices[i]] = values[i] > (0.0 if is_crossing else cut)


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


@kernel
def _fit_plane(
    block: np.ndarray, bounds: np.ndarray, sample: Subset, rival_gain: float, tune: np.ndarray
) -> tuple[np.ndarray, bool]:
    size, n_rows = block.shape
    moments = group_moments(block, sample, tune[2] + tune[3] * size / n_rows)
    pooled = np.empty((size, size))
    for a in range(size):
        for b in range(size):
            pooled[a, b] = moments[0, a, b] + moments[1, a, b]
    inverse = inverse_of(pooled)
    planes = candidate_planes(moments, inverse)
    values = np.empty((3, n_rows))
    best, best_gain = 0, NO_GAIN
    for c in range(3):
        project(block, planes[c], values[c])
        gain, _ = cut_values(values[c], sample, np.int64(0))
        gain -= tune[16] * (c > 0) * size * sample.chance_gain
        if gain > best_gain + 1e-9:
            best, best_gain = c, gain

    crossing = _crossing_gain(values, sample)
    impurity = sample.total
    for weight in sample.totals:
        impurity -= weight**2 / sample.total
    rival = max(best_gain, rival_gain)
    if (
        rival < tune[5] * impurity
        and crossing - tune[6] * (size - 1) * (size - 2) / 2 * sample.chance_gain > tune[17] * rival
    ):
        return planes[max(best, 1)], True

    plane, kept, best_merit = planes[best], planes[best].copy(), NO_GAIN
    for n_columns in range(size - 1, 1, -1):
        if n_columns < 8 or n_columns % 2 == 0 or n_columns == size - 1:
            project(block, plane, values[0])
            merit, _ = cut_values(values[0], sample, np.int64(0))
            for j in range(size - 1):
                merit -= (
                    (plane[j] != 0)
                    * (bounds[j + 1] - bounds[j])
                    * (tune[4] * sample.chance_gain + tune[18] * best_gain)
                )
            if merit > best_merit - 1e-9:
                kept, best_merit = plane.copy(), merit
        drop_weakest(plane, inverse)
    return kept, False


@kernel
def _crossing_gain(values: np.ndarray, sample: Subset) -> float:
    """How much impurity the product of the distances to both bisectors explains."""
    sums = np.zeros(len(sample.totals))
    total = squares = 0.0
    sides = np.zeros((2, 2))
    for i in range(len(sample.labels)):
        product = values[FIRST_BISECTOR, i] * values[SECOND_BISECTOR, i]
        sums[sample.labels[i]] += sample.weights[i] * product
        total += sample.weights[i] * product
        squares += sample.weights[i] * product**2
        sides[int(values[FIRST_BISECTOR, i] > 0), int(values[SECOND_BISECTOR, i] > 0)] += (
            sample.weights[i]
        )
    if min(sides[0, 0], sides[0, 1], sides[1, 0], sides[1, 1]) < 0.08 * sample.total:
        return 0.0
    explained = 0.0
    for k in range(len(sums)):
        explained += (sums[k] - total * sample.totals[k] / sample.total) ** 2
    return explained / (squares - total**2 / sample.total)


@kernel
def _standardise(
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
            last += _category_effects(
                column, sample, addends[first:], line, place_of, rows.tune[11]
            )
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


@kernel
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


@kernel
def _category_effects(
    column: np.ndarray,
    sample: Subset,
    addends: np.ndarray,
    line: np.ndarray,
    place_of: np.ndarray,
    z: float,
) -> int:
    """Turn categories into numbers: how far their mix of classes is from the commonest one's.

    Only a category that differs by more than chance gets an addend. Returns how many do.
    """
    places, _, weights, scores = tally(column, sample, place_of)
    codes = np.empty(len(weights))
    for i in range(len(places)):
        codes[places[i]] = column[sample.indices[i]]
    commonest = 0
    for place in range(len(weights)):
        if weights[place] > weights[commonest]:
            commonest = place
    effects, count = np.zeros(len(weights)), 0
    for place in range(len(weights)):
        effect, share = scores[place] - scores[commonest], weights[place] / sample.total
        stands_out = effect**2 * weights[place] > z * sample.chance_gain and share >= _RAREST_SHARE
        if stands_out and count < len(addends) and not np.isnan(codes[place]):
            addend = addends[count]
            addend.category, addend.weight = codes[place], effect
            addend.fill, addend.spread = 0.0, 0.5
            effects[place] = effect
            count += 1
    for i in range(len(places)):
        line[i] = effects[places[i]]
    return count
