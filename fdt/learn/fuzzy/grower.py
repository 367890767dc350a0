"""The one grower. It works in rounds, and leaves it to a form to say what a split is."""

from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from fdt.model.building import blank_nodes
from fdt.model.model import LEAF, NO_PARENT, Model, Nodes
from fdt.progress import Progress

Table = TypeVar("Table", bound=tuple)


class Outline(NamedTuple):
    """The shape of a growing tree, with one entry per node in the order of `Model.nodes`."""

    parent: np.ndarray
    feature: np.ndarray
    n_children: np.ndarray
    first_child: np.ndarray
    depth: np.ndarray
    split_score: np.ndarray

    @property
    def leaves(self) -> np.ndarray:
        return np.flatnonzero(self.feature == LEAF)

    def features_above(self, nodes: np.ndarray, n_features: int) -> np.ndarray:
        """Per node and feature, whether a split on the way to the node reads the feature."""
        is_read = np.zeros((len(nodes), n_features), bool)
        above = self.parent[nodes]
        while len(climbing := np.flatnonzero(above != NO_PARENT)):
            is_read[climbing, self.feature[above[climbing]]] = True
            above[climbing] = self.parent[above[climbing]]
        return is_read

    def nodes(self) -> Nodes:
        """A model's nodes in this shape, with memberships for the caller to fill in."""
        return blank_nodes(self.parent, self.feature)._replace(split_score=self.split_score.copy())


class Splits(NamedTuple):
    """The best split of each of some leaves."""

    leaf: np.ndarray
    feature: np.ndarray
    n_branches: np.ndarray
    score: np.ndarray  # the measure that the model keeps
    merit: np.ndarray  # comparable between leaves; zero or less closes the leaf


class Form(Protocol):
    """One kind of tree: how it scores splits, and how it finishes a round."""

    most_leaves: int

    def search(self, outline: Outline, leaves: np.ndarray) -> Splits:
        """Look at the rows, at most once. Leaves left out of the answer wait for a later round."""

    def pace(self, n_leaves: int) -> int:
        """The most splits to make in one round."""

    def split(self, outline: Outline, chosen: np.ndarray) -> None:
        """`outline` has new nodes at its end, for these entries of the last search's answer."""

    def finish(self, outline: Outline) -> Model:
        """Prune, round and count."""


def grow(form: Form, max_depth: int, progress: Progress) -> Model:
    outline = _new_leaves(np.array([NO_PARENT]), np.array([0]))
    is_open = np.ones(1, bool)
    while is_open.any() and (n_leaves := len(outline.leaves)) < form.most_leaves:
        progress.step("Growing rules", n_leaves)
        splits = form.search(outline, np.flatnonzero(is_open))
        room = form.most_leaves - n_leaves
        viable = (splits.merit > 0) & (splits.n_branches - 1 <= room)
        ranked = np.flatnonzero(viable)[np.argsort(-splits.merit[viable], kind="stable")]
        fitting = ranked[np.cumsum(splits.n_branches[ranked] - 1) <= room]
        chosen = np.sort(fitting[: form.pace(n_leaves)])
        is_open[splits.leaf] = viable
        is_open[splits.leaf[chosen]] = False
        if len(chosen):
            outline = _branched(outline, select(splits, chosen))
            is_open = np.append(is_open, outline.depth[len(is_open) :] < max_depth)
            form.split(outline, chosen)
    progress.step("Finishing rules", 0)
    return form.finish(outline)


def pruned(outline: Outline, twigs: np.ndarray) -> tuple[Outline, np.ndarray]:
    """Turn these parents of leaves into leaves. Also returns which of the old nodes remain."""
    kept = ~np.isin(outline.parent, twigs)
    renumbered = np.cumsum(kept) - 1
    outline = outline._replace(
        parent=np.where(outline.parent == NO_PARENT, NO_PARENT, renumbered[outline.parent]),
        first_child=renumbered[outline.first_child],
    )
    outline, leaves = select(outline, kept), renumbered[twigs]
    outline.feature[leaves] = LEAF
    outline.n_children[leaves] = outline.first_child[leaves] = outline.split_score[leaves] = 0
    return outline, kept


def bypassed(outline: Outline, leaves: np.ndarray) -> tuple[Outline, np.ndarray]:
    """Drop these leaves of two-way splits, and let each one's sibling take its parent's place.

    Of leaves that are in each other's way, some stay. Also returns each node's old number.
    """
    parents, first = np.unique(outline.parent[leaves], return_index=True)
    siblings = 2 * outline.first_child[parents] + 1 - leaves[first]
    is_free = ~np.isin(parents, siblings)
    parents, siblings = parents[is_free], siblings[is_free]
    kept = ~np.isin(outline.parent, parents)
    origins, renumbered = np.arange(len(kept)), np.cumsum(kept) - 1
    origins[parents], renumbered[siblings] = siblings, renumbered[parents]
    parent = np.append(NO_PARENT, renumbered[outline.parent[kept][1:]])
    depth = np.zeros_like(parent)
    for _ in range(outline.depth.max()):
        depth[1:] = depth[parent[1:]] + 1
    moved = select(outline, origins[kept])
    first_child = np.where(moved.n_children > 0, renumbered[moved.first_child], 0)
    return moved._replace(parent=parent, first_child=first_child, depth=depth), origins[kept]


def select(table: Table, chosen: np.ndarray | slice) -> Table:
    """Some entries of a named tuple of arrays."""
    return type(table)(*(array[chosen] for array in table))


def joined(*tables: Table) -> Table:
    """The entries of several named tuples of arrays, end to end."""
    return type(tables[0])(*map(np.concatenate, zip(*tables, strict=True)))


def _new_leaves(parent: np.ndarray, depth: np.ndarray) -> Outline:
    count = len(parent)
    n_children, first_child = np.zeros((2, count), np.int64)
    return Outline(parent, np.full(count, LEAF), n_children, first_child, depth, np.zeros(count))


def _branched(outline: Outline, splits: Splits) -> Outline:
    parent = np.repeat(splits.leaf, splits.n_branches)
    grown = joined(outline, _new_leaves(parent, outline.depth[parent] + 1))
    grown.feature[splits.leaf] = splits.feature
    grown.split_score[splits.leaf] = splits.score
    grown.n_children[splits.leaf] = splits.n_branches
    ends = len(outline.parent) + np.cumsum(splits.n_branches)
    grown.first_child[splits.leaf] = ends - splits.n_branches
    return grown
