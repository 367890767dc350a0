"""The geometry of one node: clustering planes and their bisectors (Manwani and Sastry, 2012).

`block` holds standardised columns and then a line of ones, so a plane is one vector whose last
entry is its offset.
"""

import numpy as np

from fdt.kernels import allocating_subroutine, fast_kernel, subroutine
from fdt.learn.geometric.algebra import leading_eigenvector, principal_scores
from fdt.learn.geometric.rows import Subset

PARALLEL, FIRST_BISECTOR, SECOND_BISECTOR = 0, 1, 2


@fast_kernel
def group_moments(block: np.ndarray, node: Subset, ridge: float) -> np.ndarray:
    """The weighted mean of `x x'` in each of two groups of classes, with a ridge.

    Classes are grouped by their side of the axis along which their means differ most.
    """
    size, n_rows = block.shape
    sums = np.zeros((len(node.totals), size - 1))
    for i in range(n_rows):
        for j in range(size - 1):
            sums[node.labels[i], j] += node.weights[i] * block[j, i]
    scores = principal_scores(sums, node.totals)
    # These two lines matter when all means coincide, as on a chessboard.
    lowest = highest = 0
    for k in range(len(scores)):
        lowest = k if scores[k] < scores[lowest] else lowest
        highest = k if scores[k] >= scores[highest] else highest
    scores[lowest], scores[highest] = -1.0, 1.0

    weights = np.zeros((2, n_rows))
    for i in range(n_rows):
        weights[int(scores[node.labels[i]] > 0), i] = node.weights[i]
    moments = np.empty((2, size, size))
    for a in range(size):
        for b in range(a + 1):
            first = second = 0.0
            for i in range(n_rows):
                product = block[a, i] * block[b, i]
                first += weights[0, i] * product
                second += weights[1, i] * product
            moments[0, a, b] = moments[0, b, a] = first
            moments[1, a, b] = moments[1, b, a] = second
    for group in range(2):
        total = moments[group, -1, -1]
        for a in range(size):
            for b in range(size):
                moments[group, a, b] /= total
            moments[group, a, a] += ridge * (a < size - 1)
    return moments


@allocating_subroutine
def candidate_planes(moments: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """Three planes between the groups. `inverse` is that of the sum of their moments.

    A clustering plane lies near one group and far from the other, and the two of them have two
    angle bisectors. When they are parallel, one bisector is the plane midway and the other has
    no normal. PARALLEL lies midway between the two parallel planes that fit the groups best.
    """
    size = len(inverse)
    clustering = np.empty((2, size))
    for group in range(2):
        plane = clustering[group]
        leading_eigenvector(inverse, moments[1 - group], plane)
        squares = 1e-200
        for j in range(size - 1):
            squares += plane[j] ** 2
        for j in range(size):
            plane[j] /= np.sqrt(squares)
    planes = np.zeros((3, size))
    for j in range(size):
        planes[FIRST_BISECTOR, j] = clustering[0, j] + clustering[1, j]
        planes[SECOND_BISECTOR, j] = clustering[0, j] - clustering[1, j]
        for i in range(size):
            planes[PARALLEL, j] += inverse[j, i] * (moments[1, -1, i] - moments[0, -1, i])
    return planes


@subroutine
def drop_weakest(plane: np.ndarray, inverse: np.ndarray) -> None:
    """Zero the weight that other columns can best stand in for, and adjust theirs to do so."""
    size = len(plane)
    weakest, least = 0, np.inf
    for j in range(size - 1):
        if plane[j] != 0 and plane[j] ** 2 < least * inverse[j, j]:
            weakest, least = j, plane[j] ** 2 / inverse[j, j]
    for i in range(size):
        if i != weakest:
            factor = inverse[i, weakest] / inverse[weakest, weakest]
            plane[i] -= factor * plane[weakest]
            for j in range(size):
                inverse[i, j] -= factor * inverse[weakest, j]
    plane[weakest] = 0.0
    for j in range(size):
        inverse[weakest, j] = inverse[j, weakest] = 0.0


@subroutine
def project(block: np.ndarray, plane: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] = 0.0
    for j in range(len(plane)):
        weight = plane[j]
        if weight != 0:
            for i in range(len(values)):
                values[i] += weight * block[j, i]
