"""The best place to cut a line of rows.

A gain is the fall in Gini impurity times the node's weight. With `l` and `r` the class weights
on the two sides, that is `sum(l^2) / sum(l) + sum(r^2) / sum(r)`, less the same for the node.
"""

import numpy as np

from fdt.kernels import kernel, subroutine
from fdt.learn.geometric.rows import Rows, Subset

# No side of a split may weigh less, in rows.
LIGHTEST_SIDE = 0.25
NO_GAIN = -np.inf
# Gains this close are tied, and the first split wins.
TIED = 1e-9
_MOST_BINS = 64


@subroutine
def cut_sorted(
    rows: Rows, column: np.ndarray, line: np.ndarray, left: np.ndarray, right: np.ndarray
) -> tuple[float, int]:
    """The best gain, and the rows before its cut, as `line` moves from `right` to `left`."""
    on_left = on_right = left_squares = right_squares = node_squares = 0.0
    for k in range(len(left)):
        on_left += left[k]
        on_right += right[k]
        left_squares += left[k] ** 2
        right_squares += right[k] ** 2
        node_squares += (left[k] + right[k]) ** 2
    best, n_before = -1.0, 0
    for i in range(len(line) - 1):
        row = line[i]
        k, weight = rows.labels[row], rows.weights[row]
        left_squares += weight * (2 * left[k] + weight)
        right_squares -= weight * (2 * right[k] - weight)
        left[k] += weight
        right[k] -= weight
        on_left += weight
        on_right -= weight
        purity = left_squares * on_right + right_squares * on_left
        if purity > best * on_left * on_right and min(on_left, on_right) >= LIGHTEST_SIDE:
            value = column[row]
            if value != column[line[i + 1]] and not np.isnan(value):
                best, n_before = purity / (on_left * on_right), i + 1
    return (best - node_squares / (on_left + on_right) if n_before else NO_GAIN), n_before


@kernel
def cut_bins(bins: np.ndarray, node: Subset) -> tuple[float, int]:
    """The best gain between bins of class weights, and the number of bins before its cut."""
    left = np.zeros(len(node.totals))
    best, first, last = NO_GAIN, 0, 0
    before = 0.0
    for b in range(len(bins) - 1):
        on_left = 0.0
        for k in range(len(left)):
            left[k] += bins[b, k]
            on_left += left[k]
        on_right = node.total - on_left
        if on_left == before:
            last += last == b
        elif min(on_left, on_right) >= LIGHTEST_SIDE:
            share, surplus = on_left / node.total, 0.0
            for k in range(len(left)):
                surplus += (left[k] - share * node.totals[k]) ** 2
            if surplus > best * share * on_right:
                best, first, last = surplus / (share * on_right), b + 1, b + 1
        before = on_left
    return best, (first + last) // 2


@kernel
def cut_values(values: np.ndarray, node: Subset) -> tuple[float, float, float]:
    """Roughly the best cut of unsorted values: its gain, its place, and how far that may be off."""
    mean = squares = 0.0
    for i in range(len(values)):
        mean += node.weights[i] * values[i]
        squares += node.weights[i] * values[i] ** 2
    mean /= node.total
    return cut_near(values, node, mean, 4 * np.sqrt(max(squares / node.total - mean**2, 1e-12)))


@kernel
def cut_near(
    values: np.ndarray, node: Subset, centre: float, reach: float
) -> tuple[float, float, float]:
    """Like `cut_values`, among the edges of a histogram that extends `reach` from `centre`."""
    n_bins = min(_MOST_BINS, 16 + len(values))
    # Symmetric data has rows at its mean, so no edge should lie there.
    low, density = centre - 1.003 * reach, n_bins / (2 * reach)
    bins = np.zeros((n_bins, len(node.totals)))
    for i in range(len(values)):
        b = np.uint32(min(max((values[i] - low) * density, 0.0), n_bins - 1.0))
        bins[b, node.labels[i]] += node.weights[i]
    gain, n_before = cut_bins(bins, node)
    return gain, low + n_before / density, 2 / density
