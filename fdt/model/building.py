"""Putting models together and cutting them back, for the learners."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fdt.model.model import LEAF, NO_PARENT, Members, Model, Nodes, Planes

Entries = TypeVar("Entries", Nodes, Members, Planes)


def blank_nodes(parent: np.ndarray, feature: np.ndarray) -> Nodes:
    """Nodes with this structure, and zeros for the caller to fill in."""
    count = len(parent)
    return Nodes(
        parent=np.array(parent, np.int32),
        feature=np.array(feature, np.int32),
        shape=np.zeros(count, np.int8),
        split_score=np.zeros(count),
        corners=np.zeros((count, 4)),
        gap_share=np.zeros(count),
        rest_share=np.zeros(count),
    )


def set_ramps(nodes: Nodes, left: np.ndarray, start: np.ndarray, end: np.ndarray) -> None:
    """Make each node in `left` fall from `start` to `end`, and its next sibling rise there."""
    ramps = np.column_stack([start, end])
    nodes.corners[left, :2], nodes.corners[left, 2:] = -np.inf, ramps
    nodes.corners[left + 1, :2], nodes.corners[left + 1, 2:] = ramps, np.inf


def combine(models: Sequence[Model], tree_weights: np.ndarray) -> Model:
    """One ensemble of these models' trees. They share their features, classes and link."""
    offsets = np.cumsum([0] + [model.n_nodes for model in models[:-1]], dtype=np.int32)
    nodes, members, planes = [], [], []
    for model, offset in zip(models, offsets, strict=True):
        parent = model.nodes.parent
        nodes.append(model.nodes._replace(parent=parent + offset * (parent != NO_PARENT)))
        members.append(model.members._replace(node=model.members.node + offset))
        planes.append(model.planes._replace(node=model.planes.node + offset))
    return replace(
        models[0],
        nodes=_concatenate(nodes),
        members=_concatenate(members),
        planes=_concatenate(planes),
        scores=np.concatenate([model.scores for model in models]),
        counts=np.concatenate([model.counts for model in models]),
        tree_weights=np.array(tree_weights, np.float64),
    )


def node_totals(model: Model, per_leaf: np.ndarray) -> np.ndarray:
    """Per node, the sum of `per_leaf` over the leaves below it."""
    totals = np.zeros((model.n_nodes, *per_leaf.shape[1:]))
    totals[model.leaves] = per_leaf
    for depth in range(model.depths.max(), 0, -1):
        level = np.flatnonzero(model.depths == depth)
        np.add.at(totals, model.nodes.parent[level], totals[level])
    return totals


def collapse(model: Model, becomes_leaf: np.ndarray, node_scores: np.ndarray) -> Model:
    """Turn the marked nodes into leaves and drop what lay below them.

    `node_scores` has a row per node of the old model, and gives every remaining leaf its scores.
    """
    parent = model.nodes.parent
    kept = np.ones(model.n_nodes, bool)
    for depth in range(1, model.depths.max() + 1):
        level = np.flatnonzero(model.depths == depth)
        kept[level] = kept[parent[level]] & ~becomes_leaf[parent[level]]
    renumbered = (np.cumsum(kept) - 1).astype(np.int32)
    nodes = model.nodes._replace(
        parent=np.where(parent == NO_PARENT, parent, renumbered[parent]),
        feature=np.where(becomes_leaf, LEAF, model.nodes.feature),
        shape=np.where(becomes_leaf, 0, model.nodes.shape),
        split_score=np.where(becomes_leaf, 0, model.nodes.split_score),
    )
    members = _select(model.members, kept[model.members.node])
    planes = _select(model.planes, (kept & ~becomes_leaf)[model.planes.node])
    leaves = kept & (nodes.feature == LEAF)
    return replace(
        model,
        nodes=_select(nodes, kept),
        members=members._replace(node=renumbered[members.node]),
        planes=planes._replace(node=renumbered[planes.node]),
        term_names={int(renumbered[n]): name for n, name in model.term_names.items() if kept[n]},
        scores=node_scores[leaves],
        counts=node_totals(model, model.counts)[leaves],
    )


def _concatenate(parts: Sequence[Entries]) -> Entries:
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))


def _select(entries: Entries, chosen: np.ndarray) -> Entries:
    return type(entries)(*(array[chosen] for array in entries))
