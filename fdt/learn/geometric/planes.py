"""Splits on a weighted sum of columns."""

import numpy as np

from fdt.kernels import kernel
from fdt.learn.geometric.addends import read_plane, standardise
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
from fdt.learn.geometric.gini import LIGHTEST_SIDE, NO_GAIN, TIED, cut_near, cut_values
from fdt.learn.geometric.rows import Rows, Subset, subset_of
from fdt.learn.geometric.splits import Splits
from fdt.model.model import PLANE

_FEWEST_ROWS = 10
# A plane's direction comes from at most about this many rows, and its offset from all.
_SAMPLE_ROWS = 2048.0
# The ridge is this, plus half the number of columns per row.
_LEAST_RIDGE = 0.005
# What an addend must earn, in chance gains: to stay in its plane, and against a single column.
_COST_TO_STAY = 0.5
_COST_TO_WIN = 2.0
# A split that removes this share of the impurity is taken, even where the classes cross.
_DECISIVE_SHARE = 0.35
# Classes cross only if each of the four wedges between the bisectors holds this share of the rows.
_THINNEST_WEDGE = 0.08


@kernel
def split_on_planes(
    rows: Rows, splits: Splits, shortlists: np.ndarray, addends: np.ndarray, goes_right: np.ndarray
) -> None:
    """Replace each node's split by a plane through its shortlisted columns, where that is better.

    The plane's addends go to the node's line of `addends`; those not in use weigh zero.
    """
    place_of = np.full(rows.most_categories + 1, -1)
    for s in range(len(splits.start)):
        start, stop = splits.start[s], splits.stop[s]
        if stop - start < _FEWEST_ROWS:
            continue
        node = subset_of(rows, start, stop, np.inf)
        if splits.merit[s] >= node.impurity - 2 * _COST_TO_WIN * node.chance_gain:
            continue
        sample = node
        if stop - start > _SAMPLE_ROWS:
            sample = subset_of(rows, start, stop, _SAMPLE_ROWS)
        shortlist = shortlists[s, : int(2 * np.sqrt(stop - start))]
        block, bounds = standardise(rows, sample, shortlist, addends[s], place_of)
        if len(block) < 3 or len(sample.totals) < 2:
            continue
        plane, classes_cross = _fit_plane(block, bounds, sample, splits.merit[s])
        n_columns = n_addends = 0
        for j in range(len(block) - 1):
            n_columns += plane[j] != 0
            for addend in addends[s, bounds[j] : bounds[j + 1]]:
                addend.weight *= plane[j]
                n_addends += plane[j] != 0
        if n_columns < 2:
            continue

        # Addends have no offset, so take it from one row whose place we know both ways.
        offset = -read_plane(rows.columns, sample.indices[:1], addends[s])[0]
        for j in range(len(block)):
            offset += plane[j] * block[j, 0]
        values = read_plane(rows.columns, node.indices, addends[s])
        for i in range(len(values)):
            values[i] += offset
        _, cut, reach = cut_values(values, node)
        gain, cut, _ = cut_near(values, node, cut, reach)
        merit = gain - _COST_TO_WIN * n_addends * node.chance_gain
        if classes_cross:
            cut = 0.0
        elif not merit > splits.merit[s] + TIED:
            continue
        on_right = 0.0
        for i in range(len(values)):
            on_right += node.weights[i] * (values[i] > cut)
        if min(on_right, node.total - on_right) >= LIGHTEST_SIDE:
            splits.feature[s], splits.merit[s], splits.n_parameters[s] = PLANE, merit, n_addends
            for i in range(len(values)):
                goes_right[node.indices[i]] = values[i] > cut


@kernel
def _fit_plane(
    block: np.ndarray, bounds: np.ndarray, sample: Subset, column_merit: float
) -> tuple[np.ndarray, bool]:
    """The best plane by Gini with its weak columns dropped, and whether the classes cross."""
    size, n_rows = block.shape
    moments = group_moments(block, sample, _LEAST_RIDGE + 0.5 * size / n_rows)
    pooled = np.empty((size, size))
    for a in range(size):
        for b in range(size):
            pooled[a, b] = moments[0, a, b] + moments[1, a, b]
    inverse = inverse_of(pooled)
    planes = candidate_planes(moments, inverse)
    values = np.empty((len(planes), n_rows))
    best, best_gain = PARALLEL, NO_GAIN
    for candidate in range(len(planes)):
        project(block, planes[candidate], values[candidate])
        gain = cut_values(values[candidate], sample)[0]
        if gain > best_gain + TIED:
            best, best_gain = candidate, gain
    if _classes_cross(values, sample, size - 1, max(best_gain, column_merit)):
        return planes[max(best, FIRST_BISECTOR)], True

    plane, kept, best_merit = planes[best], planes[best].copy(), NO_GAIN
    for n_columns in range(size - 1, 1, -1):
        # Among many columns, one more or less hardly shows.
        if n_columns < 8 or (size - 1 - n_columns) % 2 == 0:
            project(block, plane, values[0])
            merit = cut_values(values[0], sample)[0]
            for j in range(size - 1):
                if plane[j] != 0:
                    merit -= _COST_TO_STAY * (bounds[j + 1] - bounds[j]) * sample.chance_gain
            if merit > best_merit - TIED:
                kept, best_merit = plane.copy(), merit
        drop_weakest(plane, inverse)
    return kept, False


@kernel
def _classes_cross(values: np.ndarray, sample: Subset, n_columns: int, best_gain: float) -> bool:
    """Whether the classes fill opposite wedges between the bisectors, as on a checkerboard.

    The right cut then gains nothing by itself, but the product of the distances to the two
    bisectors tells the classes apart.
    """
    sums, wedges = np.zeros(len(sample.totals)), np.zeros(4)
    total = squares = 0.0
    for i in range(len(sample.labels)):
        first, second = values[FIRST_BISECTOR, i], values[SECOND_BISECTOR, i]
        product, weight = first * second, sample.weights[i]
        sums[sample.labels[i]] += weight * product
        total += weight * product
        squares += weight * product**2
        wedges[2 * (first > 0) + (second > 0)] += weight
    for weight in wedges:
        if weight < _THINNEST_WEDGE * sample.total:
            return False
    explained = 0.0
    for k in range(len(sums)):
        explained += (sums[k] - total * sample.totals[k] / sample.total) ** 2
    gain = explained / (squares - total**2 / sample.total)
    by_chance = 3 * n_columns * (n_columns - 1) / 2 * sample.chance_gain
    return best_gain < min(_DECISIVE_SHARE * sample.impurity, 4 * (gain - by_chance))
