"""Which way a node's plane faces: the best candidate by Gini, made simpler and then adjusted."""

import numpy as np

from fdt.kernels import allocating_subroutine
from fdt.learn.geometric.clustering import (
    FIRST_BISECTOR,
    PARALLEL,
    SECOND_BISECTOR,
    drop_weakest,
    project,
)
from fdt.learn.geometric.gini import NO_GAIN, TIED, cut_values
from fdt.learn.geometric.rows import Subset

# What an addend must earn, in chance gains, to stay in its plane.
_COST_TO_STAY = 0.5
# Among many rows every column beats chance, so each row that the plane leaves mixed adds this.
_COST_PER_MIXED_ROW = 0.002
# With more columns than this, adjusting a plane to its rows mostly fits their noise.
_MOST_COLUMNS_TO_SWIVEL = 3
_SWIVEL_STEPS = (0.4, 0.2, 0.1, 0.05)
# A split that removes this share of the impurity is taken, even where the classes cross.
_DECISIVE_SHARE = 0.35
# Classes cross only if each of the four wedges between the bisectors holds this share of the rows.
_THINNEST_WEDGE = 0.08


@allocating_subroutine
def choose_plane(
    planes: np.ndarray, block: np.ndarray, sample: Subset, column_merit: float
) -> tuple[np.ndarray, float, bool]:
    """The best candidate, its gain, and whether the classes cross."""
    size, n_rows = block.shape
    values = np.empty((len(planes), n_rows))
    best, best_gain = PARALLEL, NO_GAIN
    for candidate in range(len(planes)):
        project(block, planes[candidate], values[candidate])
        gain = cut_values(values[candidate], sample)[0]
        if gain > best_gain + TIED:
            best, best_gain = candidate, gain
    if _classes_cross(values, sample, size - 1, max(best_gain, column_merit)):
        return planes[max(best, FIRST_BISECTOR)], best_gain, True
    return planes[best], best_gain, False


@allocating_subroutine
def thin(
    plane: np.ndarray,
    gain: float,
    inverse: np.ndarray,
    block: np.ndarray,
    bounds: np.ndarray,
    sample: Subset,
) -> np.ndarray:
    """Drop columns one at a time, and return the stage with the best gain for its addends."""
    values, width = np.empty(block.shape[1]), len(block) - 1
    mixed_rows = (1 - max(gain, 0.0) / sample.impurity) * sample.total
    cost = (_COST_TO_STAY + _COST_PER_MIXED_ROW * mixed_rows) * sample.chance_gain
    kept, best_merit = np.zeros(len(plane)), NO_GAIN
    for n_columns in range(width, 1, -1):
        # Among many columns, one more or less hardly shows.
        if n_columns < 8 or (width - n_columns) % 2 == 0:
            merit = gain
            if n_columns < width:
                project(block, plane, values)
                merit = cut_values(values, sample)[0]
            for j in range(width):
                if plane[j] != 0:
                    merit -= cost * (bounds[j + 1] - bounds[j])
            if merit > best_merit - TIED:
                best_merit = merit
                for j in range(len(plane)):
                    kept[j] = plane[j]
        drop_weakest(plane, inverse)
    return kept


@allocating_subroutine
def swivel(plane: np.ndarray, block: np.ndarray, sample: Subset) -> None:
    """Nudge each weight while Gini improves: moments heed all rows, a boundary only the nearest."""
    n_columns, squares = 0, 0.0
    for weight in plane[:-1]:
        n_columns += weight != 0
        squares += weight**2
    if n_columns > _MOST_COLUMNS_TO_SWIVEL:
        return
    values = np.empty(block.shape[1])
    project(block, plane, values)
    best_gain = cut_values(values, sample)[0]
    for step in _SWIVEL_STEPS:
        for j in range(len(plane) - 1):
            weight = plane[j]
            if weight == 0:
                continue
            for nudge in (-step, step):
                plane[j] = weight + nudge * np.sqrt(squares)
                project(block, plane, values)
                gain = cut_values(values, sample)[0]
                if gain > best_gain + TIED:
                    best_gain = gain
                    break
                plane[j] = weight


@allocating_subroutine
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
