"""Crisp binary trees, as the random and evolved learners find them, and their way to a model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fdt.kernels import kernel
from fdt.learn.source import Batch, Source
from fdt.model.building import blank_nodes, set_ramps
from fdt.model.model import LEAF, NO_PARENT, Members, Model

_ROWS_IN_STEP = 64


class Questions(NamedTuple):
    """Each asks about one feature. A row that answers yes goes left."""

    feature: np.ndarray  # int32, or LEAF
    equals: np.ndarray  # bool: whether it asks `x == cut`, of a category, or `x <= cut`
    cut: np.ndarray  # float64
    gap_left: np.ndarray  # bool: the answer for a missing or unseen value; never yes with `equals`

    def take(self, chosen: np.ndarray) -> "Questions":
        return Questions(*(array[chosen] for array in self))


# A question per node, level by level: the children of split `i` are nodes `2i + 1` and `2i + 2`.
Tree = Questions


def bare_leaves(count: int) -> Questions:
    """Nodes that ask nothing yet."""
    no = np.zeros(count, bool)
    return Questions(np.full(count, LEAF, np.int32), no, np.zeros(count), no.copy())


def join(parts: Sequence[Questions]) -> Questions:
    return Questions(*map(np.concatenate, zip(*parts, strict=True)))


def short_numbers(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Numbers with few digits in `[low, high)`, or `low` where that range is too narrow."""
    numbers, middle = low, (low + high) / 2
    with np.errstate(all="ignore"):
        enough = np.ceil(-np.log10(high - low))
        for places in (enough, enough - 1):
            # Dividing by an exact power of ten gives the double nearest to the decimal.
            up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
            rounded = np.round(middle * up / down) * down / up + 0.0  # never minus zero
            numbers = np.where((low <= rounded) & (rounded < high), rounded, numbers)
    return numbers


@kernel
def leaves_reached(tree: Tree, columns: np.ndarray) -> np.ndarray:
    """Per row, the number of its leaf.

    Rows go down in step, so the processor overlaps their loads and has no branch to guess. To that
    end every question becomes `low < x <= high`, which no gap meets, and a leaf leads to itself.
    """
    n_rows, n_nodes = columns.shape[1], len(tree.feature)
    offsets, leaf_of = np.empty(n_nodes, np.uint64), np.empty(n_nodes, np.uint32)
    ranges, onward = np.empty((n_nodes, 2)), np.empty((n_nodes, 2), np.uint32)
    left, leaf = 1, 0
    for node in range(n_nodes):
        is_leaf, cut, gap_left = tree.feature[node] == LEAF, tree.cut[node], tree.gap_left[node]
        offsets[node], leaf_of[node] = max(tree.feature[node], 0) * n_rows, leaf
        ranges[node, 0] = cut - 0.5 if tree.equals[node] else cut if gap_left else -np.inf
        ranges[node, 1] = np.inf if gap_left else cut
        onward[node, 0] = node if is_leaf else left + (not gap_left)
        onward[node, 1] = node if is_leaf else left + gap_left
        left, leaf = left + 2 * (not is_leaf), leaf + is_leaf

    values, reached = columns.ravel(), np.empty(n_rows, np.int64)
    nodes = np.empty(_ROWS_IN_STEP, np.uint32)
    for start in range(0, n_rows, _ROWS_IN_STEP):
        first, count = np.uint64(start), np.uint64(min(_ROWS_IN_STEP, n_rows - start))
        for i in range(count):
            nodes[i] = 0
        moved = n_nodes > 1
        while moved:
            moved = False
            for i in range(count):
                at = nodes[i]
                x = values[offsets[at] + first + np.uint64(i)]
                nodes[i] = onward[at, np.uint64((x > ranges[at, 0]) & (x <= ranges[at, 1]))]
                moved |= nodes[i] != at
        for i in range(count):
            reached[start + i] = leaf_of[nodes[i]]
    return reached


def count_leaves(tree: Tree, batch: Batch, n_classes: int) -> np.ndarray:
    """The rows' summed weight per leaf and class."""
    n_leaves = (len(tree.feature) + 1) // 2
    cells = leaves_reached(tree, batch.columns) * n_classes + batch.labels
    return np.bincount(cells, batch.weights, n_leaves * n_classes).reshape(n_leaves, n_classes)


@kernel
def node_counts(tree: Tree, leaf_counts: np.ndarray) -> np.ndarray:
    """Per node and class, the sum over the leaves below."""
    n_nodes, (leaf, n_classes) = len(tree.feature), leaf_counts.shape
    counts = np.empty((n_nodes, n_classes))
    left = n_nodes
    for node in range(n_nodes - 1, -1, -1):
        if tree.feature[node] == LEAF:
            leaf -= 1
            for k in range(n_classes):
                counts[node, k] = leaf_counts[leaf, k]
        else:
            left -= 2
            for k in range(n_classes):
                counts[node, k] = counts[left, k] + counts[left + 1, k]
    return counts


def parents_of(tree: Tree) -> np.ndarray:
    return np.append(NO_PARENT, np.flatnonzero(tree.feature != LEAF).repeat(2))


def leaf_shares(tree: Tree, leaf_counts: np.ndarray, pull: float = 0.0) -> np.ndarray:
    """Each leaf's class shares, as if every node also held the weight `pull` in its parent's.

    An empty node takes its parent's shares.
    """
    shares = _node_shares(parents_of(tree), node_counts(tree, leaf_counts), pull)
    return shares[tree.feature == LEAF]


@kernel
def _node_shares(parents: np.ndarray, counts: np.ndarray, pull: float) -> np.ndarray:
    n_nodes, n_classes = counts.shape
    shares = np.empty((n_nodes, n_classes))
    for node in range(n_nodes):
        total = 0.0
        for k in range(n_classes):
            total += counts[node, k]
        for k in range(n_classes):
            if node == 0:
                shares[0, k] = counts[0, k] / total if total > 0 else 1 / n_classes
            elif total == 0:
                shares[node, k] = shares[parents[node], k]
            else:
                inherited = pull * shares[parents[node], k]
                shares[node, k] = (counts[node, k] + inherited) / (total + pull)
    return shares


def to_model(
    source: Source, trees: Sequence[Tree], scores: np.ndarray, counts: np.ndarray
) -> Model:
    """Equally weighted trees. `scores` and `counts` have a row per leaf, tree after tree."""
    feature, equals, cut, gap_left = join(trees)
    is_root = np.zeros(len(feature), bool)
    is_root[np.cumsum([0] + [len(tree.feature) for tree in trees[:-1]])] = True
    splits, children = np.flatnonzero(feature != LEAF), np.flatnonzero(~is_root)
    lefts = children[::2]
    parent = np.full(len(feature), NO_PARENT)
    parent[children] = splits.repeat(2)

    nodes = blank_nodes(parent, feature)
    nodes.gap_share[lefts], nodes.gap_share[lefts + 1] = gap_left[splits], ~gap_left[splits]
    equals, cut = equals[splits], cut[splits]
    set_ramps(nodes, lefts[~equals], cut[~equals], cut[~equals])
    nodes.rest_share[lefts[equals] + 1] = 1
    members = Members(
        node=children[equals.repeat(2)].astype(np.int32),
        category=cut[equals].repeat(2).astype(np.int32),
        membership=np.tile([1.0, 0.0], equals.sum()),
    )
    return Model(
        tuple(source.features),
        tuple(source.classes),
        nodes,
        scores,
        counts,
        members,
        tree_weights=np.full(len(trees), 1 / len(trees)),
    )
