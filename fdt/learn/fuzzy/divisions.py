"""The ways to divide a leaf by one feature, given `counts[leaf, cell, class]` for that feature.

The first cell holds the gaps. They go down every branch in proportion to the known values, or,
at a cut, all down the heavier one.
"""

from typing import NamedTuple

import numpy as np

from fdt.learn.fuzzy.measures import DIGITS, judge, shares_of

# The deviance, beyond one per class, that shows a gap to say something. Chance seldom gains it.
_TELLING = 12.0


class Divisions(NamedTuple):
    """One per leaf."""

    gain: np.ndarray
    rank: np.ndarray  # by the measure; the highest is the best
    branches: np.ndarray  # (leaves, cells after the first): the branch that each one leads to


def by_terms(counts: np.ndarray, measure: str) -> Divisions:
    """A branch per term."""
    branches = np.broadcast_to(np.arange(counts.shape[1] - 1), counts[:, 1:, 0].shape)
    known, gaps = counts[:, 1:], counts[:, :1]
    shares = shares_of(known.sum(axis=-1))
    return Divisions(*judge(measure, known + shares[..., None] * gaps), branches)


def by_categories(counts: np.ndarray, measure: str) -> Divisions:
    """A branch per category that the leaf holds. The others go with the heaviest."""
    weights = counts[:, 1:].sum(axis=-1)
    branches = np.cumsum(weights > 0, axis=1) - 1
    heaviest = np.take_along_axis(branches, weights.argmax(axis=1)[:, None], axis=1)
    return by_terms(counts, measure)._replace(branches=np.where(weights > 0, branches, heaviest))


def by_cut(counts: np.ndarray, measure: str) -> Divisions:
    """Two branches, on both sides of the best cut between bins."""
    below = counts[:, 1:].cumsum(axis=1)
    sides = np.stack([below[:, :-1], below[:, -1:] - below[:, :-1]], axis=2)
    gaps = all_to_heaviest(sides.sum(axis=-1))[..., None] * counts[:, None, :1]
    gains, ranks = judge(measure, sides + gaps)
    leaves, first = np.arange(len(counts)), ranks.argmax(axis=1)
    # Empty bins after the best cut tie with it, and the middle of them is the safest place.
    n_tied = (sides == sides[leaves, first, None]).all(axis=(2, 3)).sum(axis=1)
    cut = first + (n_tied - 1) // 2
    branches = (np.arange(below.shape[1]) > cut[:, None]).astype(np.int64)
    return Divisions(gains[leaves, cut], ranks[leaves, cut], branches)


def by_subset(counts: np.ndarray, measure: str) -> Divisions:
    """Two sets of categories: the best cut once they are sorted by the majority class's share."""
    majority = counts.sum(axis=1).argmax(axis=1)
    shares = shares_of(counts[:, 1:])[np.arange(len(counts)), :, majority]
    order = shares.round(DIGITS).argsort(axis=1, kind="stable")
    ordered = np.take_along_axis(counts[:, 1:], order[..., None], axis=1)
    best = by_cut(np.concatenate([counts[:, :1], ordered], axis=1), measure)
    return best._replace(branches=np.take_along_axis(best.branches, order.argsort(axis=1), axis=1))


def by_gap(counts: np.ndarray, measure: str) -> Divisions:
    """All known values take the first branch, and the gaps alone take a second."""
    sides = np.stack([counts[:, 1:].sum(axis=1), counts[:, 0]], axis=1)
    gains, ranks = judge(measure, sides)
    is_telling = 2 * np.log(2) * gains * sides.sum(axis=(1, 2)) > _TELLING + counts.shape[2]
    branches = np.zeros(counts[:, 1:, 0].shape, np.int64)
    return Divisions(gains, np.where(is_telling, ranks, -np.inf), branches)


def all_to_heaviest(weights: np.ndarray) -> np.ndarray:
    """Shares along the last axis: one for the first of the largest weights, and else zero."""
    heaviest = shares_of(weights).round(DIGITS).argmax(axis=-1)
    return np.eye(weights.shape[-1])[heaviest]
