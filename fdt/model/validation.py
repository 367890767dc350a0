"""Whether arrays from outside really are a model. Kernels index them without checking."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fdt.data.features import MONTHS, WEEKDAYS, Feature, Part
from fdt.errors import FdtError
from fdt.model.building import blank_nodes
from fdt.model.model import LEAF, NO_CATEGORY, NO_PARENT, PLANE, Members, Model, Planes, Shape

# Scoring keeps a block of rows for each level.
MOST_LEVELS = 5000
_POSSIBLE = {Part.TRUTH: ("false", "true"), Part.WEEKDAY: WEEKDAYS, Part.MONTH: MONTHS}

# Each check relies on those before it, so they are made one at a time.
Checks = Iterator[tuple[Any, str]]


def validate(model: Model) -> None:
    for checks in (_words, _arrays, _structure, _members, _planes, _corners, _leaves):
        for holds, claim in checks(model):
            if not np.all(holds):
                raise FdtError(f"The model is damaged: {claim}. Export or train it again.")


def _words(model: Model) -> Checks:
    yield _are_names(model.classes) and len(model.classes) > 0, "its classes must be distinct texts"
    yield list(map(_is_feature, model.features)), "a feature is malformed"
    yield model.link in ("normalise", "softmax"), "its link is unknown"
    yield model.conjunction in ("product", "minimum"), "its conjunction is unknown"
    yield model.inference in ("weighted", "strongest"), "its inference is unknown"
    named = [0 <= n < model.n_nodes and isinstance(t, str) for n, t in model.term_names.items()]
    yield named, "a term's name must be a text and belong to a node"


def _arrays(model: Model) -> Checks:
    for group, blank in (
        (model.nodes, blank_nodes(np.empty(0), np.empty(0))),
        (model.members, Members()),
        (model.planes, Planes()),
    ):
        for name, array, like in zip(group._fields, group, blank, strict=True):
            fits = array.dtype == like.dtype and array.shape == (group[0].size, *like.shape[1:])
            yield fits, f"the array {name} has the wrong type or size"
            yield name == "corners" or np.isfinite(array), f"the array {name} must be finite"


def _structure(model: Model) -> Checks:
    parent, feature = model.nodes.parent, model.nodes.feature
    yield model.n_nodes > 0, "it has no nodes"
    yield (parent >= NO_PARENT) & (parent < np.arange(model.n_nodes)), "parents must come first"
    branches = np.flatnonzero(parent != NO_PARENT)
    above = parent[branches]
    yield model.tree_of[above] == model.tree_of[branches], "a tree's nodes must be adjacent"
    eldest = above[parent[branches - 1] != above]
    yield len(np.unique(eldest)) == len(eldest), "siblings must be adjacent"
    yield (feature >= PLANE) & (feature < len(model.features)), "a split reads no known feature"
    yield (feature == LEAF) == (model.n_children == 0), "only a leaf may be without branches"
    yield np.isin(model.nodes.shape, list(Shape)), "a split's shape is unknown"
    yield model.depths.max() <= MOST_LEVELS, f"no tree may be deeper than {MOST_LEVELS:,}"
    for shares in (model.nodes.gap_share, model.nodes.rest_share, model.members.membership):
        yield (shares >= 0) & (shares <= 1), "memberships must lie between 0 and 1"
    gaps = np.bincount(above, model.nodes.gap_share[branches], model.n_nodes)
    yield np.abs(gaps[feature >= 0] - 1) < 1e-6, "the shares of a gap must add up to 1"


def _members(model: Model) -> Checks:
    node, category, membership = model.members
    yield (node >= 0) & (node < model.n_nodes), "a category belongs to no node"
    parent, n_categories = model.nodes.parent, _categories_read(model)
    yield (category >= 0) & (category < n_categories[parent[node]]), "a category is unknown"
    width = int(n_categories.max()) + 1
    yield np.diff(node.astype(np.int64) * width + category) > 0, "categories must be in order"

    # The sum for a category is that of the rest shares, corrected wherever it is listed.
    rests = np.bincount(parent + 1, model.nodes.rest_share, model.n_nodes + 1)[1:]
    listed, entry = np.unique(parent[node].astype(np.int64) * width + category, return_inverse=True)
    sums = rests[listed // width] + np.bincount(entry, membership - model.nodes.rest_share[node])
    has_rest = np.bincount(listed // width, minlength=model.n_nodes) < n_categories[:-1]
    sums = np.concatenate([sums, rests[has_rest]])
    yield np.abs(sums - 1) < 1e-12, "the memberships of a category must add up to 1"


def _planes(model: Model) -> Checks:
    node, feature, category = model.planes[:3]
    yield (node >= 0) & (node < model.n_nodes), "an addend belongs to no node"
    yield np.diff(node) >= 0, "addends must be in order"
    yield model.nodes.feature[node] == PLANE, "an addend belongs to no plane"
    yield (feature >= 0) & (feature < len(model.features)), "an addend reads no known feature"
    sizes = _n_categories(model)[feature]
    is_known = np.where(sizes < 0, category == NO_CATEGORY, (category >= 0) & (category < sizes))
    yield is_known, "an addend's category is unknown"


def _corners(model: Model) -> Checks:
    nodes = model.nodes
    yield nodes.corners[:, :-1] <= nodes.corners[:, 1:], "corners must ascend"
    on_number = (nodes.parent != NO_PARENT) & (_categories_read(model)[nodes.parent] < 0)
    parent, (a, b, c, d) = nodes.parent[on_number], nodes.corners[on_number].T
    is_sound = (np.isfinite(a) == np.isfinite(b)) & (np.isfinite(c) == np.isfinite(d))
    yield is_sound & (b < np.inf) & (c > -np.inf), "a flank must be finite or an open shoulder"
    for is_open in (a == -np.inf, d == np.inf):
        yield np.isin(parent, parent[is_open]), "a split must be open at both ends"
    # In a partition, each flank that rises is one that falls in a sibling.
    inner = nodes.shape[parent] == Shape.PARTITION
    rising = np.stack([parent, a, b])[:, inner & (a > -np.inf)]
    falling = np.stack([parent, c, d])[:, inner & (d < np.inf)]
    rising, falling = (side[:, np.lexsort(side)] for side in (rising, falling))
    is_chain = rising.shape[1] == inner.sum() - len(np.unique(parent[inner]))
    yield is_chain and np.array_equal(rising, falling), "the branches of a partition must meet"


def _leaves(model: Model) -> Checks:
    n_classes = len(model.classes)
    for name, shape in (
        ("scores", (len(model.leaves), n_classes)),
        ("counts", (len(model.leaves), n_classes)),
        ("tree_weights", model.roots.shape),
        ("class_weights", (n_classes,)),
        ("costs", (n_classes, n_classes)),
    ):
        if (array := getattr(model, name)) is not None or name not in ("class_weights", "costs"):
            yield np.shape(array) == shape, f"the array {name} has the wrong size"
            yield array.dtype == np.float64 and np.isfinite(array), f"{name} must be finite"
    yield model.inference == "weighted" or len(model.roots) == 1, "only one tree may be strongest"
    if model.link == "normalise":
        for array in (model.scores, model.tree_weights):
            yield (array >= 0).all() and array.sum(axis=-1) > 0, "scores must be positive"


def _are_names(names: tuple[str, ...]) -> bool:
    return all(isinstance(name, str) for name in names) and len(set(names)) == len(names)


def _is_feature(feature: Feature) -> bool:
    return (
        isinstance(feature.name, str)
        and isinstance(feature.column, str)
        and _are_names(feature.categories)
        and set(feature.categories) <= set(_POSSIBLE.get(feature.part, feature.categories))
        and math.isfinite(feature.low)
        and math.isfinite(feature.high)
    )


def _n_categories(model: Model) -> np.ndarray:
    """Per feature, or -1 for a numeric one."""
    return np.array([len(f.categories) if f.is_categorical else -1 for f in model.features], int)


def _categories_read(model: Model) -> np.ndarray:
    """Per node, how many categories its split reads, or -1. The last entry serves NO_PARENT."""
    sizes, splits = np.full(model.n_nodes + 1, -1), np.flatnonzero(model.nodes.feature >= 0)
    sizes[splits] = _n_categories(model)[model.nodes.feature[splits]]
    return sizes
