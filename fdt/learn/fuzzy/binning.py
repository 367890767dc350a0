"""Bins: each feature's values in a few ordered groups, among which splits are sought."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fdt.data.features import Feature
from fdt.kernels import allocation_free, kernel
from fdt.learn.source import Batch, Source, sample

GAP_BIN = 0
MOST_BINS = 128  # per feature, with the bin for gaps
_QUANTILES = 62
_SAMPLE_ROWS = 32_768
_SAMPLE_CELLS = 2**22
_FEWEST_SAMPLE_ROWS = 2048


class Bins(NamedTuple):
    """Bin `b` of a number holds the values above `tops[b - 1]`, up to and including `tops[b]`.

    Categories have a bin each, from the commonest down, and the rarest share the last one.
    """

    counts: np.ndarray  # per feature, with the bin for gaps
    tops: np.ndarray  # (features, MOST_BINS); infinite from the last bin on
    clearances: np.ndarray  # like `tops`: the distance to the nearest value seen
    medians: np.ndarray  # like `tops`
    is_categorical: np.ndarray
    first_category: np.ndarray  # per feature, where its part of `of_category` starts
    of_category: np.ndarray

    def of_categories(self, feature: int) -> np.ndarray:
        """The bin of each of a feature's categories."""
        return self.of_category[self.first_category[feature] : self.first_category[feature + 1]]


def preview(source: Source, seed: int) -> Batch:
    """The rows from which bins and terms are placed, in an order that no batching changes."""
    affordable = max(_SAMPLE_CELLS // max(len(source.features), 1), _FEWEST_SAMPLE_ROWS)
    rows = sample(source, min(_SAMPLE_ROWS, affordable), seed)
    return rows if (np.diff(rows.numbers) > 0).all() else rows.take(np.argsort(rows.numbers))


def bins_of(features: Sequence[Feature], columns: np.ndarray, most_categories: int) -> Bins:
    shape = (len(features), MOST_BINS)
    tops, clearances, medians = np.full(shape, np.inf), np.zeros(shape), np.zeros(shape)
    counts = np.empty(len(features), np.int64)
    of_category = [np.empty(0, np.uint8)]
    for index, (feature, values) in enumerate(zip(features, columns, strict=True)):
        known = values[~np.isnan(values)]
        if feature.is_categorical:
            frequencies = np.bincount(known.astype(np.int64), minlength=len(feature.categories))
            ranks = np.argsort(np.argsort(-frequencies, kind="stable"))
            of_category.append(np.minimum(ranks + 1, most_categories).astype(np.uint8))
            counts[index] = 1 + min(len(ranks), most_categories)
        else:
            known.sort()
            ends = 1 + np.flatnonzero(known != np.append(known[1:], np.nan))
            counts[index] = _group(known, ends, tops[index], clearances[index], medians[index])
    is_categorical = np.array([feature.is_categorical for feature in features], bool)
    first_category = np.cumsum([0] + [len(feature.categories) for feature in features])
    return Bins(
        counts,
        tops,
        clearances,
        medians,
        is_categorical,
        first_category,
        np.concatenate(of_category),
    )


def binned(bins: Bins, columns: np.ndarray) -> np.ndarray:
    """Each value's bin, with shape (rows, features)."""
    result = np.empty(columns.shape[::-1], np.uint8)
    _find_bins(bins, columns, result)
    return result


@allocation_free
@kernel
def _find_bins(bins: Bins, columns: np.ndarray, result: np.ndarray) -> None:
    n_features, n_rows = columns.shape
    for feature in range(n_features):
        first_category = bins.first_category[feature]
        for row in range(n_rows):
            x = columns[feature, row]
            if np.isnan(x):
                result[row, feature] = GAP_BIN
            elif bins.is_categorical[feature]:
                result[row, feature] = bins.of_category[first_category + int(x)]
            else:
                below = np.uint64(0)
                for power in range(6, -1, -1):
                    step = np.uint64(1 << power)
                    below += step * np.uint64(bins.tops[feature, below + step] < x)
                result[row, feature] = below + np.uint64(1)


@allocation_free
@kernel
def _group(
    ordered: np.ndarray,
    ends: np.ndarray,
    tops: np.ndarray,
    clearances: np.ndarray,
    medians: np.ndarray,
) -> int:
    """Fill one feature's bins with about equally many values each, and return their number.

    `ends` says where each run of equal values ends.
    """
    n_runs = len(ends)
    # A frequent value fills one bin however frequent it is, which leaves the others to the rest.
    size = len(ordered) / _QUANTILES
    for _ in range(4):
        total, start = 0.0, 0
        for run in range(n_runs):
            total += min(ends[run] - start, size)
            start = ends[run]
        size = total / _QUANTILES if n_runs > _QUANTILES else 0.0

    current, start = 1, 0
    for run in range(n_runs):
        end = ends[run]
        is_last = run == n_runs - 1
        is_full = is_last or end - start >= size or ends[run + 1] - end >= size
        if is_last or (is_full and current < MOST_BINS - 1):
            medians[current] = ordered[(start + end) // 2]
            if not is_last:
                clearances[current] = (ordered[end] - ordered[end - 1]) / 2
                middle = ordered[end - 1] + clearances[current]
                tops[current] = middle if middle < ordered[end] else ordered[end - 1]
            current, start = current + 1, end
    return current
