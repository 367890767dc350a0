"""The rows that the default tree learns from: all, or a bounded draw of the telling ones."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fdt.data.hashing import unit_draws
from fdt.kernels import allocation_free, kernel
from fdt.learn.fuzzy.binning import Bins, binned
from fdt.learn.fuzzy.grower import joined, select
from fdt.learn.fuzzy.terms import Terms
from fdt.learn.source import Batch, Source
from fdt.model.inference import probabilities
from fdt.model.model import Model

_FEWEST_ROWS, _MOST_ROWS = 1000, 2**19
_MOST_CELLS = 2**25
# A pass scores at most this many rows for each one that the pool can hold.
_MOST_CANDIDATES = 4
_LEAST_INTEREST = 0.05
# In units of a feature's scale. Squares of it stay finite in float32.
_FARTHEST = 1e15


class Pool(NamedTuple):
    """One entry per row."""

    inputs: np.ndarray  # float32; see `Encoder`
    bins: np.ndarray  # uint8 (rows, features)
    labels: np.ndarray
    weights: np.ndarray  # float32: the row's own weight over its chance of being here
    errors: np.ndarray  # float32: 1 - p(true class), when the row last passed through the tree
    numbers: np.ndarray


class Sample(NamedTuple):
    """Rows of a pool, weighted so that sums over them estimate sums over the source."""

    rows: np.ndarray  # uint32
    weights: np.ndarray  # float32


class Encoder:
    """Makes a pool's inputs.

    There is one per feature: a number centred and scaled, or a category's bin. After those come
    the memberships in each expert term.
    """

    def __init__(self, bins: Bins, terms: Mapping[int, Terms], mean_weight: float) -> None:
        self.bins, self.terms, self.mean_weight = bins, terms, mean_weight
        features, last = np.arange(len(bins.counts)), bins.counts - 1
        # Bins are quantiles, so these resist outliers.
        self.centres = bins.medians[features, (last + 1) // 2]
        spreads = bins.medians[features, last - last // 8] - bins.medians[features, 1 + last // 8]
        self.scales = np.where(spreads > 0, spreads, 1.0)
        sizes = [len(each.names) for each in terms.values()]
        self.first_term = dict(zip(terms, np.cumsum([len(features), *sizes]), strict=False))
        self.n_inputs = len(features) + sum(sizes)

    def bin_inputs(self) -> np.ndarray:
        """The median input in each bin of each numeric feature."""
        scaled = (self.bins.medians - self.centres[:, None]) / self.scales[:, None]
        return np.clip(scaled, -_FARTHEST, _FARTHEST).astype(np.float32)

    def pool(self, batch: Batch, errors: np.ndarray) -> Pool:
        columns = np.ascontiguousarray(batch.columns)
        bins = binned(self.bins, columns)
        inputs = np.empty((len(bins), self.n_inputs), np.float32)
        _scale(columns, bins, self.bins.is_categorical, self.centres, self.scales, inputs)
        for feature, terms in self.terms.items():
            first = self.first_term[feature]
            inputs[:, first : first + len(terms.names)] = terms.degrees(columns[feature])
        weights = (batch.weights / self.mean_weight).astype(np.float32)
        labels = batch.labels.astype(np.uint32)
        return Pool(inputs, bins, labels, weights, errors.astype(np.float32), batch.numbers)


def capacity(source: Source) -> int:
    """How many rows a pool may have."""
    affordable = min(_MOST_CELLS // max(len(source.features), 1), source.rows_in_memory)
    return min(max(affordable, _FEWEST_ROWS), _MOST_ROWS)


def interest(errors: np.ndarray) -> np.ndarray:
    """How much a row can still teach, up to 1."""
    return np.clip(10 * errors, _LEAST_INTEREST, 1)


def fill(
    source: Source, encoder: Encoder, model: Model | None, mean_interest: float, seed: int
) -> Pool:
    """One pass, which prefers heavy rows and those that `model` finds hard."""
    size, n_rows = capacity(source), source.n_rows
    rate = size / n_rows / max(mean_interest, 1 / _MOST_CANDIDATES)

    def draw(batch: Batch) -> Pool:
        if size >= n_rows:
            return encoder.pool(batch, np.ones(len(batch.labels)))
        draws = unit_draws(batch.numbers, seed)
        ceilings = rate * batch.weights / encoder.mean_weight
        candidates = np.flatnonzero(draws < ceilings)
        batch, errors = batch.take(candidates), np.ones(len(candidates))
        if model is not None:
            errors -= probabilities(model, batch.columns)[np.arange(len(errors)), batch.labels]
        chances = np.minimum(ceilings[candidates] * interest(errors), 1)
        kept = np.flatnonzero(draws[candidates] < chances)
        return encoder.pool(
            batch._replace(weights=batch.weights / chances).take(kept), errors[kept]
        )

    parts = list(source.map(draw))
    pool = parts[0] if len(parts) == 1 else joined(*parts)
    return pool if (np.diff(pool.numbers) > 0).all() else select(pool, np.argsort(pool.numbers))


def draw_sample(pool: Pool, size: int, random: np.random.Generator) -> Sample:
    """At most about `size` rows, drawn afresh."""
    chances = np.maximum(interest(pool.errors), _FEWEST_ROWS / len(pool.errors)) * pool.weights
    chances *= min(1, size / chances.sum())
    rows = np.flatnonzero(random.random(len(chances), np.float32) < chances)
    return Sample(rows.astype(np.uint32), pool.weights[rows] / np.minimum(chances[rows], 1))


@allocation_free
@kernel
def _scale(
    columns: np.ndarray,
    bins: np.ndarray,
    is_categorical: np.ndarray,
    centres: np.ndarray,
    scales: np.ndarray,
    inputs: np.ndarray,
) -> None:
    for row in range(len(inputs)):
        for feature in range(len(columns)):
            x = (columns[feature, row] - centres[feature]) / scales[feature]
            if abs(x) > _FARTHEST:
                x = np.copysign(_FARTHEST, x)
            inputs[row, feature] = bins[row, feature] if is_categorical[feature] else x
