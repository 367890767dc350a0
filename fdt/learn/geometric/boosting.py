"""AdaBoost for any number of classes (SAMME: Zhu, Zou, Rosset and Hastie, 2009)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fdt.learn.geometric.rows import Rows, with_mean_one
from fdt.model.inference import probabilities
from fdt.model.model import Model

# Fits a tree to weighted rows, and also returns the class that it gives each of them.
Fit = Callable[[Rows], tuple[Model, np.ndarray]]


class Boosted(NamedTuple):
    trees: list[Model]
    votes: list[float]
    early_stop: str | None = None  # the reason


def boost(rows: Rows, fit: Fit, rounds: int) -> Boosted:
    trees: list[Model] = []
    votes: list[float] = []
    n_classes = len(np.unique(rows.labels))
    while len(trees) < rounds:
        tree, predicted = fit(rows)
        wrong = predicted != rows.labels
        error = max(np.average(wrong, weights=rows.weights), 0.5 / len(wrong))
        odds = (1 - error) / error * (n_classes - 1)
        if odds <= 1 + 1e-9 and trees:
            return Boosted(trees, votes, "the next tree was no better than chance")
        trees.append(tree)
        votes.append(np.log(max(odds, 1 + 1e-9)))
        if not wrong.any() and len(trees) < rounds:
            return Boosted(trees, votes, "its tree made no mistake on the training rows")
        rows = rows._replace(weights=with_mean_one(rows.weights * np.where(wrong, odds, 1)))
    return Boosted(trees, votes)
