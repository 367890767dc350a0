"""Hashes by which branches and rules are recognised in another model, whatever their numbering."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from fdt.data.hashing import combined
from fdt.model.model import Model
from fdt.model.rules import path_sums, rule_figures


def branch_fingerprints(model: Model) -> np.ndarray:
    """Per node but a root, a hash of what its parent reads and of its membership function."""
    nodes, members, planes = model.nodes, model.members, model.planes
    names = _of_texts(feature.name for feature in model.features)
    # Each feature's categories follow one entry that stands for NO_CATEGORY.
    categories = _of_texts(c for feature in model.features for c in ("", *feature.categories))
    starts = np.cumsum([1] + [len(feature.categories) + 1 for feature in model.features])

    inputs = np.zeros(model.n_nodes, np.uint64)
    inputs[nodes.feature >= 0] = names[nodes.feature[nodes.feature >= 0]]
    indicators = categories[starts[planes.feature] + planes.category]
    np.add.at(
        inputs, planes.node, _mix(names[planes.feature], indicators, planes.weight, planes.fill)
    )
    listed = np.zeros(model.n_nodes, np.uint64)
    codes = starts[nodes.feature[nodes.parent[members.node]]] + members.category
    np.add.at(listed, members.node, _mix(categories[codes], members.membership))

    split = (inputs[nodes.parent], nodes.shape[nodes.parent].astype(np.uint64))
    return _mix(*split, listed, *nodes.corners.T, nodes.gap_share, nodes.rest_share)


def rule_fingerprints(model: Model, of_branches: np.ndarray) -> np.ndarray:
    """Per leaf, a hash of its class and its branches in any order. A repeat gets another one."""
    prints = _mix(
        path_sums(model, of_branches), _of_texts(model.classes)[rule_figures(model).label]
    )
    order = np.argsort(prints, kind="stable")
    repeats = np.empty(len(prints), np.uint64)
    repeats[order] = np.arange(len(prints)) - np.searchsorted(prints[order], prints[order])
    return _mix(prints, repeats)


def _of_texts(texts: Iterable[str]) -> np.ndarray:
    digests = (blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), np.uint64)


def _mix(*fields: np.ndarray) -> np.ndarray:
    return combined(fields, len(fields[0]))
