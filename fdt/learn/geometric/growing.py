"""Growing one tree a level at a time."""

from typing import NamedTuple

import numpy as np

from fdt.kernels import kernel
from fdt.learn.geometric.addends import ADDEND, MOST_ADDENDS
from fdt.learn.geometric.columns import split_on_columns
from fdt.learn.geometric.planes import split_on_planes
from fdt.learn.geometric.rows import Rows
from fdt.learn.geometric.splits import Splits, unsplit
from fdt.model.model import LEAF, NO_PARENT, PLANE

# A node is pure enough when all but its largest class weigh no more than this many rows.
_NEGLIGIBLE = 0.5


class Tree(NamedTuple):
    """Nodes in level order, so that the children of the i-th split are nodes 2i + 1 and 2i + 2."""

    splits: Splits
    order: np.ndarray  # row indices, of which each node owns its span
    addends: np.ndarray  # ADDEND, sorted by node
    addend_node: np.ndarray

    @property
    def parent(self) -> np.ndarray:
        return np.append(NO_PARENT, np.flatnonzero(self.splits.feature != LEAF).repeat(2))


def grow(rows: Rows, max_depth: int, max_plane_columns: int) -> Tree:
    rows = rows._replace(order=rows.order.copy())
    n_rows = len(rows.labels)
    totals = np.bincount(rows.labels, rows.weights, rows.n_classes)
    levels = [unsplit(np.array([0]), np.array([n_rows]), totals[np.newaxis])]
    addends, addend_nodes = [np.empty(0, ADDEND)], [np.empty(0, np.int64)]
    goes_right = np.zeros(n_rows, bool)
    n_above = 0
    for _ in range(max_depth):
        level = levels[-1]
        mixed = np.flatnonzero(level.totals.sum(axis=1) - level.totals.max(axis=1) > _NEGLIGIBLE)
        if not len(mixed):
            break
        splits = unsplit(level.start[mixed], level.stop[mixed], level.totals[mixed])
        merits = np.empty((len(mixed), len(rows.columns)))
        split_on_columns(rows, splits, merits, goes_right)
        shortlists = np.argsort(-merits, axis=1, kind="stable")[:, :max_plane_columns].copy()
        planes = np.zeros((len(mixed), MOST_ADDENDS), ADDEND)
        split_on_planes(rows, splits, shortlists, planes, goes_right)

        for whole, part in zip(level, splits, strict=True):
            whole[mixed] = part
        in_use = (planes["weight"] != 0) & (splits.feature == PLANE)[:, np.newaxis]
        addends.append(planes[in_use])
        addend_nodes.append(n_above + mixed[np.nonzero(in_use)[0]])
        n_above += len(level.start)
        divided = level.feature != LEAF
        levels.append(
            unsplit(*_divide(rows, level.start[divided], level.stop[divided], goes_right))
        )
    splits = Splits(*map(np.concatenate, zip(*levels, strict=True)))
    return Tree(splits, rows.order[0].copy(), np.concatenate(addends), np.concatenate(addend_nodes))


@kernel
def _divide(
    rows: Rows, starts: np.ndarray, stops: np.ndarray, goes_right: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Reorder each span into its two sides, still sorted. Returns their spans and class weights."""
    child_starts, child_stops = (
        np.empty(2 * len(starts), np.int64),
        np.empty(2 * len(starts), np.int64),
    )
    totals = np.zeros((2 * len(starts), rows.n_classes))
    waiting = np.empty(len(goes_right), np.uint32)
    for s in range(len(starts)):
        start, stop = starts[s], stops[s]
        for row in rows.order[0, start:stop]:
            totals[2 * s + goes_right[row], rows.labels[row]] += rows.weights[row]
        for index in range(len(rows.order)):
            line = rows.order[index, start:stop]
            n_left = n_right = np.uint64(0)
            for row in line:
                line[n_left] = waiting[n_right] = row
                side = np.uint64(goes_right[row])
                n_left += np.uint64(1) - side
                n_right += side
            for i in range(n_right):
                line[n_left + i] = waiting[i]
        child_starts[2 * s], child_stops[2 * s + 1] = start, stop
        child_stops[2 * s] = child_starts[2 * s + 1] = start + np.int64(n_left)
    return child_starts, child_stops, totals
