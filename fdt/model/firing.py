"""Which rules fire for which rows, and how strongly: the one walk through a model's trees.

The walk goes depth first and takes along the list of rows that reach each node, so that its inner
loops run over rows, with no branch that depends on their values.
"""

from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fdt.kernels import allocation_free, kernel, subroutine
from fdt.model.model import (
    GAUSSIAN_REACH,
    LEAF,
    NO_CATEGORY,
    NO_PARENT,
    PLANE,
    Members,
    Model,
    Nodes,
    Planes,
    Shape,
)

_PARTITION, _GAUSSIAN = int(Shape.PARTITION), int(Shape.GAUSSIAN)
_UNLISTED = -1.0
_FIRINGS_PER_ROW = 8  # in one part


class Firings(NamedTuple):
    """One entry for each row and each leaf that it reaches with a strength above zero."""

    row: np.ndarray
    leaf: np.ndarray
    strength: np.ndarray


class _Links(NamedTuple):
    """What the walk needs beside a model's own arrays."""

    depths: np.ndarray
    first_child: np.ndarray
    n_children: np.ndarray
    successor: np.ndarray
    leaf_of: np.ndarray
    member_bounds: np.ndarray
    plane_bounds: np.ndarray
    is_categorical: np.ndarray  # per feature
    most_categories: int
    n_levels: int
    takes_minimum: bool


class _Path(NamedTuple):
    """The state of a walk: one list of rows for each level between the root and the node."""

    sizes: np.ndarray  # (levels,)
    rows: np.ndarray  # (levels, rows), as are the next three
    strengths: np.ndarray
    inputs: np.ndarray  # what the level's split reads
    totals: np.ndarray  # the sum of its branches' degrees, where they are normalised
    degrees: np.ndarray  # (rows,), in the branch that is being entered
    listed: np.ndarray  # by category, that branch's members; otherwise _UNLISTED


_links: WeakKeyDictionary[Model, _Links] = WeakKeyDictionary()


def fire(model: Model, columns: np.ndarray, start: int = 0, stop: int | None = None) -> Firings:
    """Walk rows `start` to `stop` down every tree. Firings count their rows from `start`."""
    parts = list(fire_in_parts(model, columns[:, start:stop]))
    return parts[0] if len(parts) == 1 else Firings(*map(np.concatenate, zip(*parts, strict=True)))


def fire_in_parts(model: Model, columns: np.ndarray) -> Iterator[Firings]:
    """The firings a few leaves at a time, since a row full of gaps can fire every rule."""
    links = _links_of(model)
    block = np.array(columns, np.float64, order="C")  # one type, one compilation
    n_rows = block.shape[1]
    per_level = (links.n_levels, n_rows)
    # Arrays are made here, since making them in the kernel doubles its compile time.
    path = _Path(
        np.empty(links.n_levels, np.int64),
        np.empty(per_level, np.uint32),
        np.empty(per_level),
        np.empty(per_level),
        np.empty(per_level),
        np.empty(n_rows),
        np.full(links.most_categories, _UNLISTED),
    )
    room, node = max(_FIRINGS_PER_ROW * n_rows, 1024), 0
    while node < model.n_nodes:
        fired = Firings(np.empty(room, np.uint32), np.empty(room, np.uint32), np.empty(room))
        node, n_fired = _walk(
            model.nodes, model.members, model.planes, links, block, path, fired, node
        )
        yield Firings(*(array[:n_fired] for array in fired))


def _links_of(model: Model) -> _Links:
    if model not in _links:
        _links[model] = _Links(
            model.depths,
            model.first_child,
            model.n_children,
            _successors(model),
            model.leaf_of,
            model.member_bounds,
            model.plane_bounds,
            np.array([feature.is_categorical for feature in model.features], bool),
            max((len(feature.categories) for feature in model.features), default=0),
            int(model.depths.max()) + 1,
            model.conjunction == "minimum",
        )
    return _links[model]


def _successors(model: Model) -> np.ndarray:
    """Per node, where the walk goes once all below it is done; `n_nodes` after the last tree."""
    parent, nodes = model.nodes.parent, np.arange(model.n_nodes)
    successor = nodes + 1
    successor[model.roots] = np.append(model.roots[1:], model.n_nodes)
    is_youngest = (parent != NO_PARENT) & (parent != np.append(parent[1:], NO_PARENT))
    heir = np.where(is_youngest, parent, nodes)
    while (heir != (further := heir[heir])).any():
        heir = further
    return successor[heir]


@kernel
def _trapezoid(x: float, a: float, b: float, c: float, d: float) -> float:
    """Written as choices between values, which compile to no jumps."""
    rising = x < b
    slope = (x - a if rising else d - x) / (b - a if rising else d - c)
    beyond_top = slope if x < d else 0.0
    from_top = 1.0 if x <= c else beyond_top
    return 0.0 if x <= a else slope if rising else from_top


@kernel
def membership(x: float, a: float, b: float, c: float, d: float, shape: int) -> float:
    """The degree of a number in one branch, before siblings are normalised. See `Shape`."""
    height = _trapezoid(x, a, b, c, d)
    if shape == _GAUSSIAN and height > 0:
        deviations = GAUSSIAN_REACH * (1.0 - height)
        return np.exp(-0.5 * deviations * deviations)
    return height


@allocation_free
@kernel
def _walk(
    nodes: Nodes,
    members: Members,
    planes: Planes,
    links: _Links,
    columns: np.ndarray,
    path: _Path,
    fired: Firings,
    node: int,
) -> tuple[int, int]:
    """Go on from `node` while `fired` has room. Returns the next node and the firings' count."""
    sizes, rows, strengths, inputs, totals, degrees, listed = path
    n_rows, n_fired = columns.shape[1], 0
    for i in range(n_rows):
        rows[0, i], strengths[0, i] = i, 1.0
    sizes[0] = n_rows

    while node < len(nodes.parent) and n_fired + n_rows <= len(fired.row):
        level = links.depths[node]
        if level > 0:  # enter the branch with those of its parent's rows that belong to it
            above, parent = level - 1, nodes.parent[node]
            size, feature, gap_share = sizes[above], nodes.feature[parent], nodes.gap_share[node]
            if feature != PLANE and links.is_categorical[feature]:
                first, last = links.member_bounds[node], links.member_bounds[node + 1]
                for member in range(first, last):
                    listed[members.category[member]] = members.membership[member]
                rest_share = nodes.rest_share[node]
                _grade_categories(inputs[above], size, listed, rest_share, gap_share, degrees)
                for member in range(first, last):
                    listed[members.category[member]] = _UNLISTED
            else:
                own, shape = nodes.corners[node], nodes.shape[parent]
                _grade_numbers(inputs[above], size, own, shape, totals[above], gap_share, degrees)
            sizes[level] = _descend(rows, strengths, level, size, degrees, links.takes_minimum)

        size, feature = sizes[level], nodes.feature[node]
        if size == 0 or feature == LEAF:
            leaf = links.leaf_of[node]
            for i in range(size):
                at = np.uint64(n_fired + i)
                fired.row[at], fired.strength[at] = rows[level, i], strengths[level, i]
                fired.leaf[at] = leaf
            node, n_fired = links.successor[node], n_fired + size
            continue

        if feature == PLANE:
            first, last = links.plane_bounds[node], links.plane_bounds[node + 1]
            _read_plane(planes, first, last, columns, rows[level], size, inputs[level])
        else:
            for i in range(size):
                inputs[level, i] = columns[feature, rows[level, i]]
        child, shape = links.first_child[node], nodes.shape[node]
        if shape != _PARTITION:
            corners = nodes.corners[child : child + links.n_children[node]]
            _sum_degrees(inputs[level], size, corners, shape, totals[level])
        node = child
    return node, n_fired


@subroutine
def _read_plane(
    planes: Planes,
    first: int,
    last: int,
    columns: np.ndarray,
    rows: np.ndarray,
    size: int,
    sums: np.ndarray,
) -> None:
    for i in range(size):
        sums[i] = 0.0
    for addend in range(first, last):
        feature, category = planes.feature[addend], planes.category[addend]
        weight, fill = planes.weight[addend], planes.fill[addend]
        for i in range(size):
            x = columns[feature, rows[i]]
            known = x if category == NO_CATEGORY else np.float64(x == category)
            sums[i] += weight * (fill if np.isnan(x) else known)


@subroutine
def _sum_degrees(
    inputs: np.ndarray, size: int, corners: np.ndarray, shape: int, totals: np.ndarray
) -> None:
    for i in range(size):
        total = 0.0
        for child in range(len(corners)):
            a, b, c, d = corners[child, 0], corners[child, 1], corners[child, 2], corners[child, 3]
            total += membership(inputs[i], a, b, c, d, shape)
        totals[i] = total


@subroutine
def _grade_numbers(
    inputs: np.ndarray,
    size: int,
    corners: np.ndarray,
    shape: int,
    totals: np.ndarray,
    gap_share: float,
    degrees: np.ndarray,
) -> None:
    a, b, c, d = corners[0], corners[1], corners[2], corners[3]
    if shape == _PARTITION:  # a loop of its own, which the compiler can vectorise
        for i in range(size):
            degree = _trapezoid(inputs[i], a, b, c, d)
            degrees[i] = gap_share if np.isnan(inputs[i]) else degree
    else:
        for i in range(size):
            degree = membership(inputs[i], a, b, c, d, shape) / totals[i]
            degrees[i] = gap_share if np.isnan(inputs[i]) else degree


@subroutine
def _grade_categories(
    codes: np.ndarray,
    size: int,
    listed: np.ndarray,
    rest_share: float,
    gap_share: float,
    degrees: np.ndarray,
) -> None:
    for i in range(size):
        degree = gap_share if np.isnan(codes[i]) else listed[np.uint32(codes[i])]
        degrees[i] = rest_share if degree == _UNLISTED else degree


@subroutine
def _descend(
    rows: np.ndarray,
    strengths: np.ndarray,
    level: int,
    size: int,
    degrees: np.ndarray,
    takes_minimum: bool,
) -> int:
    """List at `level` those rows of the level above that keep some strength, and count them."""
    kept = np.uint64(0)  # unsigned, which spares each store a test for a negative index
    for i in range(size):
        before, degree = strengths[level - 1, i], degrees[i]
        strength = (before if before < degree else degree) if takes_minimum else before * degree
        rows[level, kept], strengths[level, kept] = rows[level - 1, i], strength
        kept += np.uint64(strength > 0)
    return int(np.int64(kept))
