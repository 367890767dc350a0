"""Automatic terms: where they lie and what they are called, in the form that experts write."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fdt.data.features import Feature
from fdt.learn.fuzzy.binning import MOST_BINS, binned, bins_of
from fdt.learn.fuzzy.measures import DIGITS, entropy
from fdt.learn.fuzzy.options import MOST_TERMS, FuzzyOptions
from fdt.learn.fuzzy.rounding import round_breakpoints, roundest
from fdt.learn.fuzzy.written_terms import by_feature
from fdt.learn.source import Batch

# A trapezoid's flank reaches this share of the way from a boundary to the nearer peak.
_FLANK = 0.8
# Neighbouring Gaussians cross at half height when their peaks are this many deviations apart.
_DEVIATIONS_APART = 2 * np.sqrt(2 * np.log(2))
_MANY_ROWS, _FEW_FEATURES = 20_000, 12
_K_MEANS_ROUNDS = 30
_GRADES = ("", "very ", "extremely ")


def written_terms(features: Sequence[Feature], seen: Batch, options: FuzzyOptions) -> dict:
    """By feature index: the expert's terms, or else automatic ones if the feature varies."""
    written = by_feature(options.terms, features)
    count = options.n_terms or _usual_count(len(features), seen.labels)
    for index, feature in enumerate(features):
        if index in written or feature.is_categorical:
            continue
        rows = seen._replace(columns=seen.columns[index : index + 1])
        rows = rows.take(np.flatnonzero(~np.isnan(rows.columns[0])))
        peaks, boundaries = _place(feature, rows, count, options.placement)
        if len(peaks) > 1:
            terms = _shape(feature, peaks, boundaries, options.shape or "trapezoidal")
            written[index] = dict(zip(_names(len(peaks)), terms, strict=True))
    return written


def _usual_count(n_features: int, labels: np.ndarray) -> int:
    """A path reads each feature once, so few features need finer terms for many rows or classes."""
    for_rows = 7 if len(labels) > _MANY_ROWS and n_features < _FEW_FEATURES else 3
    for_classes = math.ceil(2 * len(np.unique(labels)) / (n_features + 1))
    return min(max(for_rows, for_classes), MOST_TERMS)


def _place(
    feature: Feature, rows: Batch, count: int, placement: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The terms' distinct peaks, and the boundaries between neighbours."""
    values = np.sort(rows.columns[0])
    distinct = np.unique(values)
    if len(distinct) <= count:
        peaks = distinct if len(distinct) > 1 else np.unique([feature.low, feature.high])
    elif placement == "uniform":
        peaks = np.linspace(values[0], values[-1], count)
    elif placement == "quantile":
        peaks = _quantiles(values, distinct, count)
    elif placement == "kmeans":
        peaks = _k_means(values, _quantiles(values, distinct, count))
    else:
        boundaries = _class_boundaries(feature, rows, count)
        intervals = np.split(values, np.searchsorted(values, boundaries, "right"))
        return np.array([interval[len(interval) // 2] for interval in intervals]), boundaries
    return peaks, _midpoints(peaks)


def _quantiles(values: np.ndarray, distinct: np.ndarray, count: int) -> np.ndarray:
    """Where one value would make two peaks, each distinct value counts once."""
    levels = (np.arange(count) + 0.5) / count
    peaks = np.quantile(values, levels)
    return peaks if (np.diff(peaks) > 0).all() else np.quantile(distinct, levels)


def _k_means(ordered: np.ndarray, centres: np.ndarray) -> np.ndarray:
    for _ in range(_K_MEANS_ROUNDS):
        clusters = np.split(ordered, np.searchsorted(ordered, _midpoints(centres), "right"))
        centres = np.array([cluster.mean() for cluster in clusters if len(cluster)])
    return centres


def _class_boundaries(feature: Feature, rows: Batch, count: int) -> np.ndarray:
    """The cuts between bins that leave the least class entropy, by dynamic programming."""
    bins = bins_of([feature], rows.columns, MOST_BINS - 1)
    below = np.zeros((bins.counts[0], rows.labels.max() + 1))
    np.add.at(below, (binned(bins, rows.columns)[:, 0], rows.labels), rows.weights)
    below = below.cumsum(axis=0) / below.sum()
    between = below[None] - below[:, None]
    costs = (between.sum(axis=-1) * entropy(between)).round(DIGITS)
    costs[np.tril_indices(len(costs))] = np.inf
    least, starts = costs[0], []
    for _ in range(min(count, len(costs) - 1) - 1):
        totals = least[:, None] + costs
        least = totals.min(axis=0)
        starts.append(totals.argmin(axis=0))
    cuts = [len(costs) - 1]
    for start in reversed(starts):
        cuts.insert(0, start[cuts[0]])
    return bins.tops[0, cuts[:-1]]


def _shape(feature: Feature, peaks: np.ndarray, boundaries: np.ndarray, shape: str) -> list[dict]:
    terms: list[dict] = [{} for _ in peaks]
    if shape == "trapezoidal":
        reaches = _FLANK * np.minimum(boundaries - peaks[:-1], peaks[1:] - boundaries)[:, None]
        flanks = boundaries[:, None] + reaches * [-1, 1]
        flanks = round_breakpoints(flanks, 2 * reaches, feature.part)
        flanks = np.maximum.accumulate(flanks.ravel()).reshape(-1, 2)  # rounding may cross them
    else:
        distances = np.diff(peaks, prepend=-np.inf, append=np.inf)
        peaks = round_breakpoints(peaks, np.minimum(distances[:-1], distances[1:]), feature.part)
        flanks = np.column_stack([peaks[:-1], peaks[1:]])
    for (lower, upper), (start, end) in zip(pairwise(terms), flanks.tolist(), strict=True):
        if shape == "gaussian":
            exact = np.array((end - start) / _DEVIATIONS_APART)
            deviation = float(roundest(exact, exact / 20))
            lower.update(peak=start, deviation_above=deviation)
            upper.update(peak=end, deviation_below=deviation)
        else:
            lower["falls"], upper["rises"] = [start, end], [start, end]
    return terms


def _names(count: int) -> list[str]:
    if count // 2 > len(_GRADES):
        return [f"level {level + 1}" for level in range(count)]
    grades = _GRADES[: count // 2]
    lows, highs = [f"{grade}low" for grade in grades], [f"{grade}high" for grade in grades]
    return lows[::-1] + ["medium"] * (count % 2) + highs


def _midpoints(values: np.ndarray) -> np.ndarray:
    return (values[:-1] + values[1:]) / 2
