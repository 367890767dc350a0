"""The model: a list of weighted trees, as flat arrays that map straight onto table rows.

Each node is described twice over: as a branch (which values of its parent's input lead into it,
and how strongly) and as a split (which input it reads to choose among its own children).

A parent comes before its children, siblings are adjacent, and so are the nodes of one tree.
Leaves are counted in node order; leaf `i` is rule `i + 1`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from fdt.data.features import Feature

NO_PARENT = -1
# In `Nodes.feature`, in place of a feature's index.
LEAF = -1
PLANE = -2
# In `Planes.category`, for a numeric feature.
NO_CATEGORY = -1

# Scores, costs or strengths this close are tied, and the first one wins.
TIE = 1e-12
# A Gaussian flank spans this many deviations, and is zero beyond them.
GAUSSIAN_REACH = 4.0


class Shape(IntEnum):
    """How a split turns its children's corners `a <= b <= c <= d` into memberships.

    All start from the trapezoid `t`: 0 if `x <= a`, else `(x - a) / (b - a)` if `x < b`, else 1 if
    `x <= c`, else `(d - x) / (d - c)` if `x < d`, else 0. An open shoulder has two infinite
    corners. A crisp cut is a ramp of zero width, and a value equal to it goes left.
    """

    PARTITION = 0  # `t` itself; the siblings already sum to one
    OVERLAPPING = 1  # `t`, divided by the siblings' sum
    GAUSSIAN = 2  # `exp(-(GAUSSIAN_REACH * (1 - t))^2 / 2)` where `t > 0`, divided likewise


class Nodes(NamedTuple):
    """One entry per node. What does not apply to a node is zero."""

    parent: np.ndarray  # int32, or NO_PARENT for a root
    feature: np.ndarray  # int32: the feature that it splits on, or PLANE, or LEAF
    shape: np.ndarray  # int8 Shape of a split on a number or a plane
    split_score: np.ndarray  # float64: the learner's measure of the split
    corners: np.ndarray  # float64 (nodes, 4), where the parent reads a number or a plane
    gap_share: np.ndarray  # float64: membership of a missing or unseen value
    rest_share: np.ndarray  # float64: membership of known categories that Members does not list


class Members(NamedTuple):
    """Memberships of categories in branches, sorted by node and then by category."""

    node: np.ndarray = np.empty(0, np.int32)
    category: np.ndarray = np.empty(0, np.int32)
    membership: np.ndarray = np.empty(0)


class Planes(NamedTuple):
    """The addends of each oblique split, sorted by node and summed in this order from zero.

    An addend is `weight * x`, where `x` is a number, or is 1 if the row has `category` and else 0.
    For a missing or unseen value `x` is `fill`, so a plane has no gaps.
    """

    node: np.ndarray = np.empty(0, np.int32)
    feature: np.ndarray = np.empty(0, np.int32)
    category: np.ndarray = np.empty(0, np.int32)
    weight: np.ndarray = np.empty(0)
    fill: np.ndarray = np.empty(0)


@dataclass(frozen=True, eq=False)
class Model:
    """A row's blend is the sum over leaves of tree weight x strength x `scores`.

    A leaf's strength is the conjunction of the row's memberships along its path. The link turns
    the blend into probabilities. The decision is the likeliest class, or with costs the cheapest.
    """

    features: tuple[Feature, ...]
    classes: tuple[str, ...]
    nodes: Nodes
    scores: np.ndarray  # float64 (leaves, classes)
    counts: np.ndarray  # float64 (leaves, classes): training rows, by row weight x strength
    members: Members = field(default_factory=Members)
    planes: Planes = field(default_factory=Planes)
    tree_weights: np.ndarray = field(default_factory=lambda: np.ones(1))
    term_names: Mapping[int, str] = field(default_factory=dict)  # by node, such as "low"
    link: Literal["normalise", "softmax"] = "normalise"
    conjunction: Literal["product", "minimum"] = "product"
    # Under "strongest", which only a single tree may use, one leaf alone enters the blend.
    inference: Literal["weighted", "strongest"] = "weighted"
    class_weights: np.ndarray | None = None  # those that training used; `counts` leaves them out
    costs: np.ndarray | None = None  # float64 (actual, predicted)

    @property
    def n_nodes(self) -> int:
        return len(self.nodes.parent)

    @property
    def n_rules(self) -> int:
        return len(self.scores)

    @cached_property
    def roots(self) -> np.ndarray:
        return np.flatnonzero(self.nodes.parent == NO_PARENT)

    @cached_property
    def leaves(self) -> np.ndarray:
        """The node of each leaf."""
        return np.flatnonzero(self.nodes.feature == LEAF)

    @cached_property
    def leaf_of(self) -> np.ndarray:
        """Per node that is a leaf, its row in `scores` and `counts`."""
        return np.cumsum(self.nodes.feature == LEAF) - 1

    @cached_property
    def tree_of(self) -> np.ndarray:
        return np.cumsum(self.nodes.parent == NO_PARENT) - 1

    @cached_property
    def n_children(self) -> np.ndarray:
        return np.bincount(self.nodes.parent + 1, minlength=self.n_nodes + 1)[1:]

    @cached_property
    def first_child(self) -> np.ndarray:
        parent = self.nodes.parent
        eldest = np.flatnonzero((parent != NO_PARENT) & (parent != np.roll(parent, 1)))
        first = np.zeros(self.n_nodes, np.int64)
        first[parent[eldest]] = eldest
        return first

    @cached_property
    def depths(self) -> np.ndarray:
        """Per node, the number of branches between it and its root."""
        depths = (self.nodes.parent != NO_PARENT).astype(np.int64)
        ancestor = np.where(depths, self.nodes.parent, np.arange(self.n_nodes))
        while (further := depths[ancestor]).any():
            depths, ancestor = depths + further, ancestor[ancestor]
        return depths

    @cached_property
    def member_bounds(self) -> np.ndarray:
        """Node `i` owns `members[bounds[i]:bounds[i + 1]]`."""
        return np.searchsorted(self.members.node, np.arange(self.n_nodes + 1))

    @cached_property
    def plane_bounds(self) -> np.ndarray:
        """Node `i` owns `planes[bounds[i]:bounds[i + 1]]`."""
        return np.searchsorted(self.planes.node, np.arange(self.n_nodes + 1))

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node] + self.n_children[node])
