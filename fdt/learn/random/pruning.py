"""Cost-complexity pruning: a subtree stays if it removes more Gini impurity than it costs."""

from collections.abc import Sequence

import numpy as np

from fdt.kernels import kernel
from fdt.learn.crisp import Tree
from fdt.model.model import LEAF

# Parting two rows of different classes gains 1, so this keeps it if it takes only one split.
_LEAST_PRICE = 0.55
_PRICE_PRECISION = 1.03


@kernel
def split_gains(features: np.ndarray, counts: np.ndarray, unit: float) -> np.ndarray:
    """Per node, the Gini impurity that its split removes, times its weight in `unit`s."""
    n_nodes, n_classes = counts.shape
    purity, gains = np.empty(n_nodes), np.empty(n_nodes)
    left, scale = n_nodes, 1 / unit
    for node in range(n_nodes - 1, -1, -1):
        total = squares = gains[node] = 0.0
        for k in range(n_classes):
            count = counts[node, k] * scale
            total, squares = total + count, squares + count * count
        purity[node] = squares / total if total > 0 else 0.0
        if features[node] != LEAF:
            left -= 2
            gains[node] = purity[left] + purity[left + 1] - purity[node]
    return gains


def choose_splits(
    trees: Sequence[Tree], gains: Sequence[np.ndarray], max_rules: int
) -> list[np.ndarray]:
    """Per tree, the splits worth keeping at the lowest price that meets `max_rules`."""

    def kept_at(price: float) -> list[np.ndarray]:
        return [best_splits(t.feature, g, price) for t, g in zip(trees, gains, strict=True)]

    def fits(kept: list[np.ndarray]) -> bool:
        return len(trees) + sum(map(np.count_nonzero, kept)) <= max_rules

    too_low = price = _LEAST_PRICE
    while not fits(kept := kept_at(price)):
        too_low, price = price, 2 * price
    while price > too_low * _PRICE_PRECISION:
        middle = (too_low + price) / 2
        if fits(trial := kept_at(middle)):
            price, kept = middle, trial
        else:
            too_low = middle
    return kept


@kernel
def best_splits(features: np.ndarray, gains: np.ndarray, price: float) -> np.ndarray:
    """Marks the splits of the most profitable subtree, when each split costs `price`."""
    n_nodes = len(gains)
    profit, kept = np.empty(n_nodes), np.empty(n_nodes, np.bool_)
    left = n_nodes
    for node in range(n_nodes - 1, -1, -1):
        profit[node] = 0
        if features[node] != LEAF:
            left -= 2
            profit[node] = max(gains[node] - price + profit[left] + profit[left + 1], 0.0)
    kept[0] = profit[0] > 0
    for node in range(n_nodes):
        if features[node] != LEAF:
            kept[left] = kept[node] & (profit[left] > 0)
            kept[left + 1] = kept[node] & (profit[left + 1] > 0)
            left += 2
    return kept


def cut_back(tree: Tree, splits: np.ndarray) -> tuple[Tree, np.ndarray]:
    """The tree with only the marked splits, and the old number of each of its nodes."""
    nodes = np.flatnonzero(np.append(True, splits[tree.feature != LEAF].repeat(2)))
    smaller = tree.take(nodes)
    smaller.feature[~splits[nodes]] = LEAF
    return smaller, nodes
