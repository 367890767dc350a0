"""Telling a tree that found something from one that fitted noise.

The default tree buys splits cheaply, because many weak ramps blend into a good model. Where no
feature says anything about the class, the same habit grows a tree of accidents.
"""

import math
from collections.abc import Callable

import numpy as np

from fdt.data.hashing import unit_draws
from fdt.learn.source import Batch, MemorySource, Source
from fdt.model.inference import probabilities
from fdt.model.model import Model

_FOLDS = 3
_FEWEST_ROWS = 60  # with fewer, held-out rows prove nothing either way
_MARGIN = 8.0
_TRUSTED_SLOPE, _WORTHLESS_SLOPE = 0.55, 0.25


def chance_gain(model: Model) -> float:
    """About the most deviance that any one split of a tree this large would remove from noise."""
    return 2 * math.log(max(len(model.features), 1) * model.n_rules) + len(model.classes)


def doubt_of(model: Model, seen: Batch, grow: Callable[[Source], Model], seed: int) -> float:
    """From 0 for a tree that holds up, to 1 for one that is no better than chance.

    A split too good for chance settles it, unless features outnumber the rows of the smaller
    classes. Otherwise trees are grown on part of the rows, and tried on the rest.
    """
    n_rows, n_features = len(seen.labels), len(model.features)
    if model.n_rules == 1 or n_rows < _FEWEST_ROWS:
        return 0.0
    is_wide = n_features > n_rows - np.bincount(seen.labels).max()
    if model.nodes.split_score.max() > chance_gain(model) + _MARGIN and not is_wide:
        return 0.0
    slope = _held_out_slope(model, seen, grow, seed)
    return float(np.interp(slope, [_WORTHLESS_SLOPE, _TRUSTED_SLOPE], [1, 0]))


def _held_out_slope(model: Model, seen: Batch, grow: Callable[[Source], Model], seed: int) -> float:
    """How much of a predicted departure from the classes' priors comes true: 1 is all of it."""
    folds = np.argsort(np.lexsort([unit_draws(seen.numbers, seed + 1), seen.labels])) % _FOLDS
    priors = model.counts.sum(axis=0) / model.counts.sum()
    predicted = np.empty((len(folds), len(priors)))
    for fold in range(_FOLDS):
        rest, held = seen.take(np.flatnonzero(folds != fold)), folds == fold
        tree = grow(MemorySource(model.features, model.classes, rest))
        predicted[held] = probabilities(tree, seen.columns[:, held]) - priors
    actual = np.eye(len(priors))[seen.labels] - priors
    weighted = predicted * (seen.weights / seen.weights.max())[:, None]
    return float((weighted * actual).sum() / max((weighted * predicted).sum(), 1e-12))
