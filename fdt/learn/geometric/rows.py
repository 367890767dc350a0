"""Training rows as the kernels read them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fdt.data.features import Feature
from fdt.data.hashing import unit_draws
from fdt.kernels import allocating_subroutine
from fdt.learn.source import Batch

# A sample expects at least this many rows of each class, so that none is left without any.
_FEWEST_OF_A_CLASS = 32.0


class Rows(NamedTuple):
    """All the rows of one tree."""

    columns: np.ndarray  # float64 (features, rows)
    labels: np.ndarray  # uint32
    weights: np.ndarray  # float64, scaled so that a sum of weights reads as a number of rows
    draws: np.ndarray  # float64 in [0, 1), for sampling
    n_categories: np.ndarray  # per feature; 0 for a number
    # uint32 row indices. Line 0 is in the source's order; then comes a line per numeric feature,
    # sorted by it with gaps last. A node owns the same span of every line.
    order: np.ndarray
    n_classes: int
    most_categories: int


class Subset(NamedTuple):
    """The rows of one node, or a sample of them. Only the classes present have a label."""

    indices: np.ndarray  # uint32
    labels: np.ndarray  # uint32 positions in `totals`
    weights: np.ndarray
    totals: np.ndarray  # weight per class
    total: float
    impurity: float  # Gini impurity times `total`: the most that a split can gain
    # The Gini gain that one free parameter is expected to win when labels are random.
    chance_gain: float


def rows_of(batch: Batch, features: Sequence[Feature], n_classes: int, seed: int) -> Rows:
    n_categories = np.array([len(feature.categories) for feature in features], np.int64)
    columns = np.require(batch.columns, np.float64, ["C", "W"])
    numeric = np.flatnonzero(n_categories == 0)
    order = np.empty((1 + len(numeric), len(batch.labels)), np.uint32)
    order[0] = np.arange(len(batch.labels))
    for line, feature in zip(order[1:], numeric, strict=True):
        line[:] = columns[feature].argsort(kind="stable")
    return Rows(
        columns,
        batch.labels.astype(np.uint32),
        with_mean_one(batch.weights),
        unit_draws(batch.numbers, seed),
        n_categories,
        order,
        n_classes,
        int(n_categories.max(initial=0)),
    )


def with_mean_one(weights: np.ndarray) -> np.ndarray:
    """Rescaled, with a floor that keeps the square of any weight above zero."""
    weights = weights / weights.max()
    return np.maximum(weights / weights.mean(), 1e-100)


@allocating_subroutine
def subset_of(rows: Rows, start: int, stop: int, most: float) -> Subset:
    """The rows of a span. Of more than `most`, a reweighted sample with all classes alike."""
    span = rows.order[0, start:stop]
    by_class = np.zeros(rows.n_classes)
    for row in span:
        by_class[rows.labels[row]] += rows.weights[row]
    label_of = np.empty(rows.n_classes, np.uint32)
    n_present = 0
    for k in range(rows.n_classes):
        label_of[k] = n_present
        n_present += by_class[k] > 0

    indices, labels = np.empty(len(span), np.uint32), np.empty(len(span), np.uint32)
    weights, totals = np.empty(len(span)), np.zeros(n_present)
    size, total = 0, 0.0
    for row in span:
        k, weight = rows.labels[row], rows.weights[row]
        if len(span) > most:
            stride = by_class[k] / max(most / n_present, _FEWEST_OF_A_CLASS)
            if weight < rows.draws[row] * stride:
                continue
            weight = max(weight, stride)
        indices[size], labels[size], weights[size] = row, label_of[k], weight
        totals[label_of[k]] += weight
        total += weight
        size += 1
    gini = 1.0
    for weight in totals:
        gini -= (weight / total) ** 2
    chance_gain = gini / max(n_present - 1, 1)
    return Subset(
        indices[:size], labels[:size], weights[:size], totals, total, gini * total, chance_gain
    )
