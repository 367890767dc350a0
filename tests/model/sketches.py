"""Small models written by hand, as nested splits. A leaf is a list of its rows per class."""

import numpy as np

from fdt.data.features import Feature, Part
from fdt.model.building import blank_nodes
from fdt.model.model import LEAF, NO_PARENT, Members, Model

AGE = Feature("age", "age", low=18, high=90)
INCOME = Feature("income", "income", low=0, high=100, decimals=1, has_gaps=True)
COLOUR = Feature("colour", "colour", Part.CATEGORY, ("blue", "green", "grey", "pink", "red"))
NO, YES = [9, 1], [2, 18]


def ramp(feature, start, end, left=NO, right=YES, gap_left=1.0):
    corners = [(-np.inf, -np.inf, start, end), (start, end, np.inf, np.inf)]
    return feature, corners, gap_left, (left, right)


def cut(feature, at, left=NO, right=YES, gap_left=1.0):
    return ramp(feature, at, at, left, right, gap_left)


def among(feature, memberships_left, left=NO, right=YES, gap_left=0.0):
    return feature, memberships_left, gap_left, (left, right)


def sketch(tree, features=(AGE, INCOME, COLOUR), classes=("no", "yes"), **settings):
    """Nodes are numbered level by level, and so are the rules."""
    subtrees, parents = [tree], [NO_PARENT]
    for node, subtree in enumerate(subtrees):
        if isinstance(subtree, tuple):
            subtrees += subtree[-1]
            parents += [node, node]
    nodes = blank_nodes(parents, [LEAF] * len(parents))
    members = []
    for node, subtree in enumerate(subtrees):
        if isinstance(subtree, tuple):
            feature, sides, gap_left, _ = subtree
            left = parents.index(node)
            nodes.feature[node] = features.index(feature)
            nodes.gap_share[left : left + 2] = gap_left, 1 - gap_left
            if feature.is_categorical:
                nodes.rest_share[left + 1] = 1
                for name, degree in sides.items():
                    code = feature.categories.index(name)
                    members += [(left, code, degree), (left + 1, code, 1 - degree)]
            else:
                nodes.corners[left : left + 2] = sides
    columns = np.array(sorted(members)).reshape(-1, 3).T
    listed = Members(*columns[:2].astype(np.int32, order="C"), columns[2].copy())
    counts = np.array([leaf for leaf in subtrees if isinstance(leaf, list)], np.float64)
    scores = counts / counts.sum(axis=1, keepdims=True)
    return Model(tuple(features), classes, nodes, scores, counts, listed, **settings)
