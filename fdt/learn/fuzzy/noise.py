"""Telling a tree that found something from one that fitted noise.

The default tree buys splits cheaply, because many weak ramps blend into a good model. Where no
feature says anything about the class, the same habit grows a tree of accidents.
"""

import math
from collections.abc import Callable

import numpy as np

from fdt.learn.source import Batch, MemorySource, Source, uniforms
from fdt.model.inference import probabilities
from fdt.model.model import Model

_FOLDS = 3
_FEWEST_ROWS = 60  # with fewer, held-out rows prove nothing either way
_MARGIN = 8.0
_LEAST_SLOPE = 0.35


def fits_noise(model: Model, seen: Batch, grow: Callable[[Source], Model], seed: int) -> bool:
    """One split too good for chance settles it. Otherwise trees are tried on held-out rows."""
    if model.n_rules == 1 or len(seen.labels) < _FEWEST_ROWS:
        return False
    by_chance = 2 * math.log(len(model.features) * model.n_rules) + len(model.classes)
    if model.nodes.split_score.max() > by_chance + _MARGIN:
        return False
    return _held_out_slope(model, seen, grow, seed) < _LEAST_SLOPE


def _held_out_slope(model: Model, seen: Batch, grow: Callable[[Source], Model], seed: int) -> float:
    """How much of a predicted departure from the classes' priors comes true: 1 is all of it."""
    folds = np.argsort(np.lexsort([uniforms(seen.numbers, seed + 1), seen.labels])) % _FOLDS
    priors = model.counts.sum(axis=0) / model.counts.sum()
    predicted = np.empty((len(folds), len(priors)))
    for fold in range(_FOLDS):
        rest, held = seen.take(np.flatnonzero(folds != fold)), folds == fold
        tree = grow(MemorySource(model.features, model.classes, rest))
        predicted[held] = probabilities(tree, seen.columns[:, held]) - priors
    actual = np.eye(len(priors))[seen.labels] - priors
    weighted = predicted * (seen.weights / seen.weights.max())[:, None]
    return float((weighted * actual).sum() / max((weighted * predicted).sum(), 1e-12))
