"""Models of a given outline over the numeric column `age`, for tests of size and of edges."""

import numpy as np

from fdt.model.building import blank_nodes, set_ramps
from fdt.model.model import LEAF, NO_PARENT, Model
from tests.model.random_models import FEATURES

CLASSES = ("no", "yes")


def stump(start, end, scores=((1, 0), (0, 1)), gap_share=0.5, **settings):
    return _tree([NO_PARENT, 0, 0], [start], [end], scores, gap_share, settings)


def chain(depth, **settings):
    """Each split has a leaf on the left, and ramps that overlap the next split's."""
    parent = np.append(NO_PARENT, np.arange(0, 2 * depth, 2).repeat(2))
    starts = np.linspace(18, 90, depth)
    return _tree(parent, starts, starts + 100 / depth, _shares(depth + 1), 0.1, settings)


def balanced(n_rules, **settings):
    """The splits halve the ages, level by level."""
    splits = np.arange(1, n_rules)
    width = 72 / 2 ** np.floor(np.log2(splits))
    middle = 18 + width * (splits + 0.5) - 72
    parent = np.append(NO_PARENT, (splits - 1).repeat(2))
    return _tree(parent, middle - width / 8, middle + width / 8, _shares(n_rules), 0.5, settings)


def _shares(n_rules):
    return np.random.default_rng(0).dirichlet((1, 1), n_rules)


def _tree(parent, starts, ends, scores, gap_share, settings):
    nodes = blank_nodes(parent, np.where(np.isin(np.arange(len(parent)), parent), 0, LEAF))
    set_ramps(nodes, np.arange(1, len(parent), 2), np.array(starts), np.array(ends))
    nodes.gap_share[1::2], nodes.gap_share[2::2] = gap_share, 1 - gap_share
    scores = np.array(scores, np.float64)
    return Model(FEATURES[:1], CLASSES, nodes, scores, scores * 10, **settings)
