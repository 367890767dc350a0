"""One row's membership in every branch of a model, whether or not the row gets there."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from fdt.model.firing import fire
from fdt.model.model import LEAF, NO_PARENT, Model, Nodes, Planes

_stumps: WeakKeyDictionary[Model, Model] = WeakKeyDictionary()


def branch_memberships(model: Model, values: np.ndarray) -> np.ndarray:
    """Per node, how far the row with these encoded values belongs to it. A root gives 1."""
    is_root = model.nodes.parent == NO_PARENT
    memberships, branches = is_root.astype(np.float64), np.flatnonzero(~is_root)
    if len(branches):
        if model not in _stumps:
            _stumps[model] = _as_stumps(model, branches)
        firings = fire(_stumps[model], values[:, None].copy())
        memberships[branches[firings.leaf]] = firings.strength
    return memberships


def _as_stumps(model: Model, branches: np.ndarray) -> Model:
    """Each split as a tree of its own, so that the strength of a leaf is one membership."""
    parent = model.nodes.parent[branches]
    eldest = np.flatnonzero(model.first_child[parent] == branches)
    source = np.insert(branches, eldest, parent[eldest])
    is_root = np.insert(np.zeros(len(branches), bool), eldest, True)
    as_split, as_branch = np.zeros((2, model.n_nodes), np.int32)
    as_split[parent[eldest]], as_branch[branches] = (
        np.flatnonzero(is_root),
        np.flatnonzero(~is_root),
    )

    nodes = Nodes(*(array[source] for array in model.nodes))
    nodes.parent[is_root], nodes.parent[~is_root] = NO_PARENT, as_split[parent]
    nodes.feature[~is_root] = LEAF
    planes = model.planes._replace(node=as_split[model.planes.node])
    order = np.argsort(planes.node, kind="stable")
    nothing = np.empty((len(branches), 0))
    return replace(
        model,
        nodes=nodes,
        members=model.members._replace(node=as_branch[model.members.node]),
        planes=Planes(*(array[order] for array in planes)),
        scores=nothing,
        counts=nothing,
        tree_weights=np.ones(len(eldest)),
    )
