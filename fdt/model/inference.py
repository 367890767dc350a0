"""From firings to class probabilities and decisions."""

import numpy as np

from fdt.kernels import in_threads, kernel
from fdt.model.firing import Firings, fire, fire_in_parts
from fdt.model.model import TIE, Model

# Few enough rows for their lists to stay in cache, and enough to hide the cost of a call.
BLOCK_ROWS = 4096


def probabilities(model: Model, columns: np.ndarray, threads: int = 1) -> np.ndarray:
    """Class probabilities with shape (rows, classes)."""
    blends = np.zeros((columns.shape[1], len(model.classes)))

    def score(start: int) -> None:
        block, rows = blends[start : start + BLOCK_ROWS], columns[:, start : start + BLOCK_ROWS]
        needs_all = model.inference == "strongest"
        for part in [fire(model, rows)] if needs_all else fire_in_parts(model, rows):
            row, leaf, factor = deciding(model, part)
            _add_rows(block, row, model.scores, leaf, factor)
        _link(block, model.link == "softmax")

    starts = range(0, len(blends), BLOCK_ROWS)
    list(in_threads(score, starts, threads if len(starts) > 1 else 1))
    return blends


def deciding(model: Model, firings: Firings) -> Firings:
    """The firings that enter the blend, each with the factor of its leaf's scores."""
    row, leaf, strength = firings
    if model.inference == "strongest" and len(row):
        strongest = np.zeros(row.max() + 1)
        np.maximum.at(strongest, row, strength)
        tied = strength >= strongest[row] - TIE
        first = np.full(len(strongest), model.n_rules)
        np.minimum.at(first, row[tied], leaf[tied])
        row, leaf, strength = (array[leaf == first[row]] for array in firings)
    if len(model.tree_weights) == 1:
        return Firings(row, leaf, strength * model.tree_weights[0])
    trees = model.tree_of.take(model.leaves.take(leaf))
    return Firings(row, leaf, strength * model.tree_weights.take(trees))


def decide(model: Model, class_probabilities: np.ndarray) -> np.ndarray:
    """Each row's class index: the likeliest, or the one with the lowest expected cost."""
    merit = class_probabilities if model.costs is None else -class_probabilities @ model.costs
    return np.argmax(merit >= merit.max(axis=1, keepdims=True) - TIE, axis=1)


def leaf_counts(
    model: Model, columns: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Per leaf and class, the sum over these rows of weight x strength."""
    counts = np.zeros((model.n_rules, len(model.classes)))
    for start in range(0, len(labels), BLOCK_ROWS):
        for part in fire_in_parts(model, columns[:, start : start + BLOCK_ROWS]):
            _count(counts, part, labels[start:], weights[start:])
    return counts


@kernel
def _add_rows(
    sums: np.ndarray, into: np.ndarray, table: np.ndarray, taken: np.ndarray, factors: np.ndarray
) -> None:
    for i in range(len(into)):
        for k in range(table.shape[1]):
            sums[into[i], k] += factors[i] * table[taken[i], k]


@kernel
def _link(blends: np.ndarray, softmax: bool) -> None:
    n_classes = blends.shape[1]
    for row in range(len(blends)):
        top, total = -np.inf, 0.0
        for k in range(n_classes):
            top = max(top, blends[row, k])
        for k in range(n_classes):
            if softmax:
                blends[row, k] = np.exp(blends[row, k] - top)
            total += blends[row, k]
        for k in range(n_classes):
            blends[row, k] /= total


@kernel
def _count(counts: np.ndarray, firings: Firings, labels: np.ndarray, weights: np.ndarray) -> None:
    for i in range(len(firings.row)):
        row = firings.row[i]
        counts[firings.leaf[i], labels[row]] += weights[row] * firings.strength[i]
