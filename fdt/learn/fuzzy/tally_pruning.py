"""Which splits of a classic or crisp tree can go, judged by its exact counts."""

import numpy as np

from fdt.learn.fuzzy.measures import entropy, shares_of
from fdt.learn.fuzzy.noise import chance_gain
from fdt.model.building import node_totals
from fdt.model.model import LEAF, Model

# Leaves of one class repeat each other if their class shares differ by less than this.
_ALIKE = 0.05


def class_shares(model: Model) -> np.ndarray:
    """Per node. One that no row reaches takes its parent's."""
    shares = shares_of(node_totals(model, model.counts))
    for node in np.flatnonzero(~shares.any(axis=1)):
        shares[node] = shares[model.nodes.parent[node]]
    return shares


def repeats_below(model: Model) -> np.ndarray:
    """Per node, whether it is a split all of whose leaves say much the same."""
    shares = class_shares(model)
    lowest, highest = shares.copy(), shares.copy()
    for level in _levels_upwards(model):
        np.minimum.at(lowest, model.nodes.parent[level], lowest[level])
        np.maximum.at(highest, model.nodes.parent[level], highest[level])
    named = np.eye(len(model.classes))[shares[model.leaves].argmax(axis=1)]
    is_unanimous = (node_totals(model, named) > 0).sum(axis=1) == 1
    return is_unanimous & ((highest - lowest).max(axis=1) < _ALIKE) & (model.nodes.feature != LEAF)


def not_worth_their_rules(model: Model, mean_weight: float) -> np.ndarray:
    """Per node, whether it is a split below the root that lowers the deviance too little.

    Each rule that rows reach has a price. It falls with more classes, which need finer rules,
    and it is high in a tree none of whose splits is clearly better than chance.
    """
    counts, is_leaf = node_totals(model, model.counts) / mean_weight, model.nodes.feature == LEAF
    deviances = 2 * np.log(2) * counts.sum(axis=1) * entropy(counts)
    gains = deviances - np.bincount(model.nodes.parent[1:], deviances[1:], model.n_nodes)
    price = 0.5 + 3 / len(model.classes)
    if gains[~is_leaf].max(initial=0) < (by_chance := chance_gain(model)):
        price = by_chance / 2
    as_leaf = deviances + price * counts.any(axis=1)
    as_split = np.where(is_leaf, np.inf, 0.0)
    for level in _levels_upwards(model):
        np.add.at(as_split, model.nodes.parent[level], np.minimum(as_leaf, as_split)[level])
    return ~is_leaf & (model.depths > 0) & (as_leaf <= as_split)


def _levels_upwards(model: Model) -> list[np.ndarray]:
    return [np.flatnonzero(model.depths == depth) for depth in range(model.depths.max(), 0, -1)]
