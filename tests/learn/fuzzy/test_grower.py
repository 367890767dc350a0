"""Changing the shape of a growing tree."""

import numpy as np
import pytest

from fdt.learn.fuzzy.grower import Outline, bypassed

#        0
#    1       2
#  5   6   3   4
#             7 8
OUTLINE = Outline(
    parent=np.array([-1, 0, 0, 2, 2, 1, 1, 4, 4]),
    feature=np.array([10, 11, 12, -1, 14, -1, -1, -1, -1]),
    n_children=np.array([2, 2, 2, 0, 2, 0, 0, 0, 0]),
    first_child=np.array([1, 5, 3, 0, 7, 0, 0, 0, 0]),
    depth=np.array([0, 1, 1, 2, 2, 2, 2, 3, 3]),
    split_score=np.zeros(9),
)


def nested(outline, names, node=0, depth=0):
    assert outline.depth[node] == depth
    children = outline.first_child[node] + np.arange(outline.n_children[node])
    assert children.tolist() == np.flatnonzero(outline.parent == node).tolist()
    assert outline.feature[node] == OUTLINE.feature[names[node]]
    return [nested(outline, names, child, depth + 1) for child in children] or names[node]


@pytest.mark.parametrize(
    ("leaves", "tree"),
    [
        ([], [[5, 6], [3, [7, 8]]]),
        ([3], [[5, 6], [7, 8]]),
        ([3, 6], [5, [7, 8]]),
        ([5, 6], [6, [3, [7, 8]]]),  # one of two siblings has to stay
        ([3, 7], [[5, 6], [7, 8]]),  # and 7 waits, since its parent moves
    ],
)
def test_a_bypassed_leafs_sibling_takes_their_parents_place(leaves, tree):
    assert nested(*bypassed(OUTLINE, np.array(leaves, int))) == tree
