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
# What a rule must save among many noisy rows, per root of the errors that remain: in errors, or
# else in nats. Each further parameter must save a share of that.
_ERRORS_PER_ROOT, _NATS_PER_ROOT = 0.06, 0.2
_PARAMETER_SHARE = 0.3


def prune(tree: Tree, n_features: int, has_costs: bool) -> Tree:
    """Drop what chance explains, and then what saves too few errors.

    With a cost table, a split can change decisions without changing the likeliest class.
    """
    splits = tree.splits
    errors = _errors(tree)
    spent = np.minimum(splits.n_parameters, errors + 1).sum()
    severity = spent / (errors[0] + 1) / _TYPICAL_NOISE
    tree = _prune_by_evidence(tree, n_features, min(severity, 1))
    if has_costs:
        return _prune_by_size(tree, _label_nats(tree), _NATS_PER_ROOT)
    tree = prune_by_errors(tree, severity)
    return _prune_by_size(tree, _errors(tree), _ERRORS_PER_ROOT)


def prune_by_errors(tree: Tree, severity: float) -> Tree:
    """Keep the subtrees that lower C4.5's pessimistic count of errors by more than they cost."""
    bounds = _most_errors(_errors(tree), tree.splits.totals.sum(axis=1), np.sqrt(severity))
    split_costs = severity * _PARAMETER_COST * (tree.splits.n_parameters - 1)
    return _cut_back(tree, bounds + severity * _LEAF_COST, split_costs)


def _prune_by_evidence(tree: Tree, n_features: int, severity: float) -> Tree:
    """Keep the subtrees that shorten a description of the labels by more than their own length.

    A bound on errors does not know among how many columns and cuts a split was the luckiest.
    """
    choices = max(n_features, 1)
    n_columns = np.clip(tree.splits.n_parameters, 1, choices)
    column_nats = np.log(choices) + 0.7 * (n_columns - 1) * np.log(choices / n_columns)
    category_nats = np.log(2) * np.maximum(tree.splits.n_parameters - choices, 0)
    cut_nats = 1 + np.log1p(tree.splits.totals.sum(axis=1)) / 2
    split_nats = np.sqrt(severity) * (column_nats + category_nats + cut_nats)
    return _cut_back(tree, _label_nats(tree), split_nats)


def _prune_by_size(tree: Tree, losses: np.ndarray, rate: float) -> Tree:
    """Charge for each rule by the root of the errors that the tree leaves between two classes.

    At a fixed price, lucky splits would multiply with the rows, and cost accuracy.
    """
    shares = tree.splits.totals[0] / tree.splits.totals[0].sum()
    n_rivals = max(1 / (shares @ shares) - 1, 1)
    price = rate * np.sqrt(_errors(tree)[tree.splits.feature == LEAF].sum() / n_rivals)
    split_costs = price * _PARAMETER_SHARE * (tree.splits.n_parameters - 1)
    return _cut_back(tree, losses + price, split_costs)


def _errors(tree: Tree) -> np.ndarray:
    return tree.splits.totals.sum(axis=1) - tree.splits.totals.max(axis=1)


def _label_nats(tree: Tree) -> np.ndarray:
    totals = tree.splits.totals
    shares = np.where(totals > 0, totals / totals.sum(axis=1, keepdims=True), 1)
    return -(totals * np.log(shares)).sum(axis=1)


def _cut_back(tree: Tree, leaf_costs: np.ndarray, split_costs: np.ndarray) -> Tree:
    kept, is_split = _cheapest_subtree(tree.parent, leaf_costs.copy(), split_costs)
    splits = tree.splits._replace(feature=np.where(is_split, tree.splits.feature, LEAF))
    in_use = (kept & is_split)[tree.addend_node]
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
    parent: np.ndarray, costs: np.ndarray, split_costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which nodes stay, and which keep their splits. Lowers each leaf cost to its subtree's."""
    is_split, kept = np.zeros(len(parent), np.bool_), np.zeros(len(parent), np.bool_)
    for left in range(len(parent) - 2, 0, -2):
        node = parent[left]
        cost = costs[left] + costs[left + 1] + split_costs[node]
        if cost < costs[node]:
            costs[node], is_split[node] = cost, True
    kept[0] = True
    for node in range(1, len(parent)):
        kept[node] = kept[parent[node]] and is_split[parent[node]]
    return kept, is_split
