"""Which rules fire for which rows, and how strongly: the one walk through a model's trees."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fdt.kernels import kernel
from fdt.model.model import (
    GAUSSIAN_REACH,
    LEAF,
    NO_CATEGORY,
    PLANE,
    Members,
    Model,
    Nodes,
    Planes,
    Shape,
)

_PARTITION, _GAUSSIAN = int(Shape.PARTITION), int(Shape.GAUSSIAN)


class Firings(NamedTuple):
    """One entry for each row and each leaf that it reaches with a strength above zero."""

    row: np.ndarray
    leaf: np.ndarray
    strength: np.ndarray


class _Links(NamedTuple):
    """What the walk needs beside a model's own arrays."""

    roots: np.ndarray
    first_child: np.ndarray
    n_children: np.ndarray
    leaf_of: np.ndarray
    member_bounds: np.ndarray
    plane_bounds: np.ndarray
    n_categories: np.ndarray  # per feature, or -1 for a numeric one
    depth: int
    takes_minimum: bool


_links: WeakKeyDictionary[Model, _Links] = WeakKeyDictionary()


def fire(model: Model, columns: np.ndarray, start: int = 0, stop: int | None = None) -> Firings:
    """Walk rows `start` to `stop` down every tree. Firings count their rows from `start`."""
    if model not in _links:
        _links[model] = _Links(
            model.roots,
            model.first_child,
            model.n_children,
            model.leaf_of,
            model.member_bounds,
            model.plane_bounds,
            np.array(
                [len(f.categories) if f.is_categorical else -1 for f in model.features], np.int64
            ),
            int(model.depths.max()),
            model.conjunction == "minimum",
        )
    block = np.ascontiguousarray(columns[:, start:stop])
    return Firings(*_walk(model.nodes, model.members, model.planes, _links[model], block))


@kernel
def membership(x: float, a: float, b: float, c: float, d: float, shape: int) -> float:
    """The degree of a number in one branch, before siblings are normalised. See `Shape`."""
    if x <= a:
        return 0.0
    if x < b:
        height = (x - a) / (b - a)
    elif x <= c:
        return 1.0
    elif x < d:
        height = (d - x) / (d - c)
    else:
        return 0.0
    if shape == _GAUSSIAN:
        deviations = GAUSSIAN_REACH * (1.0 - height)
        return np.exp(-0.5 * deviations * deviations)
    return height


@kernel
def _read_plane(
    planes: Planes, first: int, last: int, columns: np.ndarray, rows: np.ndarray, sums: np.ndarray
) -> None:
    for i in range(len(rows)):
        sums[i] = 0.0
    for addend in range(first, last):
        column, category = columns[planes.feature[addend]], planes.category[addend]
        weight, fill = planes.weight[addend], planes.fill[addend]
        for i in range(len(rows)):
            x = column[rows[i]]
            known = x if category == NO_CATEGORY else np.float64(x == category)
            sums[i] += weight * (fill if np.isnan(x) else known)


@kernel
def _grown(array: np.ndarray, size: int) -> np.ndarray:
    larger = np.empty(size, array.dtype)
    for i in range(len(array)):
        larger[i] = array[i]
    return larger


@kernel
def _walk(
    nodes: Nodes, members: Members, planes: Planes, links: _Links, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Depth first, taking along the list of rows that reach each node on the current path."""
    n_rows, levels = columns.shape[1], links.depth + 1
    rows = np.empty((levels, n_rows + 1), np.uint32)
    strengths = np.empty((levels, n_rows + 1))
    inputs = np.empty((levels, n_rows))
    totals = np.empty((levels, n_rows))
    degrees = np.empty(n_rows)
    sizes = np.empty(levels, np.int64)
    most_categories = 1
    for n_categories in links.n_categories:
        most_categories = max(most_categories, n_categories)
    listed = np.full(most_categories, -1.0)

    fired_rows, fired_leaves = np.empty(4 * n_rows, np.uint32), np.empty(4 * n_rows, np.uint32)
    fired_strengths = np.empty(4 * n_rows)
    n_fired = 0
    for i in range(n_rows):
        rows[0, i], strengths[0, i] = i, 1.0
    sizes[0] = n_rows

    for root in links.roots:
        node, level = root, 0
        while True:
            size, feature = sizes[level], nodes.feature[node]
            if size > 0 and feature != LEAF:
                if feature == PLANE:
                    first, last = links.plane_bounds[node], links.plane_bounds[node + 1]
                    _read_plane(planes, first, last, columns, rows[level, :size], inputs[level])
                else:
                    for i in range(size):
                        inputs[level, i] = columns[feature, rows[level, i]]
                child, shape = links.first_child[node], nodes.shape[node]
                if shape != _PARTITION:
                    for i in range(size):
                        totals[level, i] = 0.0
                    for sibling in range(child, child + links.n_children[node]):
                        a, b, c, d = nodes.corners[sibling]
                        for i in range(size):
                            totals[level, i] += membership(inputs[level, i], a, b, c, d, shape)
                node, level = child, level + 1
            else:
                if n_fired + size > len(fired_rows):
                    fired_rows = _grown(fired_rows, 2 * (n_fired + size))
                    fired_leaves = _grown(fired_leaves, len(fired_rows))
                    fired_strengths = _grown(fired_strengths, len(fired_rows))
                for i in range(size):
                    fired_rows[n_fired + i] = rows[level, i]
                    fired_leaves[n_fired + i] = links.leaf_of[node]
                    fired_strengths[n_fired + i] = strengths[level, i]
                n_fired += size
                while level > 0:
                    parent = nodes.parent[node]
                    if node + 1 < links.first_child[parent] + links.n_children[parent]:
                        break
                    node, level = parent, level - 1
                if level == 0:
                    break
                node += 1

            # Enter the branch `node` with those of its parent's rows that belong to it.
            parent, above = nodes.parent[node], level - 1
            size, feature, gap_share = sizes[above], nodes.feature[parent], nodes.gap_share[node]
            if feature != PLANE and links.n_categories[feature] >= 0:
                first, last = links.member_bounds[node], links.member_bounds[node + 1]
                for member in range(first, last):
                    listed[members.category[member]] = members.membership[member]
                for i in range(size):
                    x = inputs[above, i]
                    degree = gap_share if np.isnan(x) else listed[int(x)]
                    degrees[i] = nodes.rest_share[node] if degree < 0 else degree
                for member in range(first, last):
                    listed[members.category[member]] = -1.0
            else:
                a, b, c, d = nodes.corners[node]
                shape = nodes.shape[parent]
                for i in range(size):
                    x = inputs[above, i]
                    degree = membership(x, a, b, c, d, shape)
                    if shape != _PARTITION:
                        degree /= totals[above, i]
                    degrees[i] = gap_share if np.isnan(x) else degree
            kept = 0
            for i in range(size):
                before, degree = strengths[above, i], degrees[i]
                strength = min(before, degree) if links.takes_minimum else before * degree
                rows[level, kept], strengths[level, kept] = rows[above, i], strength
                kept += strength > 0
            sizes[level] = kept
    return fired_rows[:n_fired], fired_leaves[:n_fired], fired_strengths[:n_fired]
