import numpy as np
import pytest

from fdt.learn import crisp
from fdt.learn.random.drawing import draw_tree
from fdt.learn.random.pruning import best_splits, cut_back, split_gains
from fdt.model.model import LEAF
from tests.learn.crisp_sources import mixed


def impurity(counts):
    return counts.sum() - (counts**2).sum() / counts.sum()


@pytest.mark.parametrize("price", [0.1, 0.55, 3.0, 1000.0])
def test_the_pruned_tree_is_the_cheapest_of_all_subtrees(price):
    batch = mixed(300, weighted=True).batch
    categorical, random = np.arange(4) == 3, np.random.default_rng(0)
    tree = draw_tree(batch.columns, categorical, np.arange(100), 24, random)
    counts = crisp.node_counts(tree, crisp.count_leaves(tree, batch, 3))

    def least_cost(node):
        if tree.feature[node] == LEAF:
            return impurity(counts[node])
        left = 2 * np.sum(tree.feature[:node] != LEAF) + 1
        return min(impurity(counts[node]), price + least_cost(left) + least_cost(left + 1))

    splits = best_splits(tree.feature, split_gains(tree.feature, counts, 1.0), price)
    leaves = crisp.count_leaves(cut_back(tree, splits)[0], batch, 3)
    assert sum(map(impurity, leaves)) + price * (len(leaves) - 1) == pytest.approx(least_cost(0))
