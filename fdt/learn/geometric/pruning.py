"""Cutting a grown tree back, harder the noisier its rows are."""

import numpy as np

from fdt.kernels import kernel
from fdt.learn.geometric.growing import Tree
from fdt.learn.geometric.splits import Splits
from fdt.model.model import LEAF

# Parameters spent per misfit row of the root on typical data. Noise needs more, since every row
# must be fenced in by itself; a clean boundary needs far fewer.
_TYPICAL_NOISE = 0.35
# In errors, at typical noise: a leaf, and each parameter of a split after the first.
_LEAF_COST = 0.5
_PARAMETER_COST = 0.2


def prune(tree: Tree, severity: float | None = None) -> Tree:
    """Keep the subtrees that lower C4.5's pessimistic count of errors by more than they cost.

    A `severity` of 1 suits typical noise. By default it is read off the size of the grown tree.
    """
    splits = tree.splits
    weight = splits.totals.sum(axis=1)
    errors = weight - splits.totals.max(axis=1)
    if severity is None:
        severity = splits.n_parameters.sum() / (errors[0] + 1) / _TYPICAL_NOISE
    leaf_costs = _most_errors(errors, weight, deviations=np.sqrt(severity)) + severity * _LEAF_COST
    split_costs = severity * _PARAMETER_COST * (splits.n_parameters - 1)
    kept, is_leaf = _cheapest_subtree(tree.parent, leaf_costs, split_costs)
    splits = splits._replace(feature=np.where(is_leaf, LEAF, splits.feature))
    in_use = (kept & ~is_leaf)[tree.addend_node]
    return Tree(
        Splits(*(array[kept] for array in splits)),
        tree.order,
        tree.addends[in_use],
        (np.cumsum(kept) - 1)[tree.addend_node[in_use]],
    )


def _most_errors(errors: np.ndarray, weight: np.ndarray, deviations: float) -> np.ndarray:
    """The upper end of Wilson's interval, with a correction for continuity."""
    errors = np.minimum(errors + 0.5, weight)
    spread = np.sqrt(errors * (1 - errors / weight) + deviations**2 / 4)
    return (errors + deviations**2 / 2 + deviations * spread) / (1 + deviations**2 / weight)


@kernel
def _cheapest_subtree(
    parent: np.ndarray, leaf_costs: np.ndarray, split_costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which nodes stay, and which are best as leaves."""
    costs = leaf_costs.copy()
    kept, is_leaf = np.full(len(parent), True), np.full(len(parent), True)
    for left in range(len(parent) - 2, 0, -2):
        node = parent[left]
        cost = costs[left] + costs[left + 1] + split_costs[node]
        if cost < costs[node]:
            costs[node], is_leaf[node] = cost, False
    for node in range(1, len(parent)):
        kept[node] = kept[parent[node]] and not is_leaf[parent[node]]
    return kept, is_leaf
