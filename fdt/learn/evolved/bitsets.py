"""The questions that a tree may ask, and every row's answers as bits.

Rows that share a word have one class and about one weight, so a leaf's weighted class counts are
sums of population counts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fdt.data.encoding import LARGEST_NUMBER
from fdt.data.features import Feature
from fdt.learn.crisp import Questions, join, short_numbers
from fdt.learn.source import Batch

_WORD = 64
_MOST_CUTS, _FEWEST_CUTS = 128, 4
# Columns get fewer cuts where the answers would take more bits than this.
_MOST_BITS = 2**28
# Weights within a factor of 2^(1/4) of each other share words. The very lightest all do.
_GRADES_PER_DOUBLING, _GRADES = 4, 128


class Bitsets(NamedTuple):
    answers: np.ndarray  # uint64 (questions, words): the rows that go left
    word_weights: np.ndarray  # per word, the weight of each of its rows
    class_bounds: np.ndarray  # uint64: class `k` owns the words `bounds[k]:bounds[k + 1]`
    feature_bounds: np.ndarray  # likewise the questions, per feature that has any
    feature_of: np.ndarray  # per question, its index in `feature_bounds`


class Layout:
    """Where each row's bit is."""

    def __init__(self, labels: np.ndarray, weights: np.ndarray, n_classes: int) -> None:
        doublings = np.log2(weights.max()) - np.log2(weights)
        grades = np.minimum(doublings * _GRADES_PER_DOUBLING, _GRADES - 1).astype(np.int64)
        keys = labels.astype(np.int64) * _GRADES + grades
        order = np.argsort(keys, kind="stable")
        groups, first_rows, sizes = np.unique(keys[order], return_index=True, return_counts=True)
        words = -(-sizes // _WORD)
        bounds = np.append(0, np.cumsum(words))
        self._bits = np.empty(len(keys), np.int64)
        self._bits[order] = np.arange(len(keys)) + np.repeat(
            _WORD * bounds[:-1] - first_rows, sizes
        )
        self.n_words = int(bounds[-1])
        self.word_weights = np.repeat(np.add.reduceat(weights[order], first_rows) / sizes, words)
        first_groups = np.searchsorted(groups, np.arange(n_classes + 1) * _GRADES)
        self.class_bounds = bounds[first_groups].astype(np.uint64)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A value per bit, from a value per row. Spare bits hold zero."""
        spread = np.zeros(self.n_words * _WORD, values.dtype)
        spread[self._bits] = values
        return spread

    def mask(self, chosen: np.ndarray) -> np.ndarray:
        """The bitset of these rows."""
        return _pack(self.spread(chosen))


def _pack(bits: np.ndarray) -> np.ndarray:
    return np.packbits(bits, axis=-1).view(np.uint64)


def ask(features: Sequence[Feature], rows: Batch, layout: Layout) -> tuple[Questions, Bitsets]:
    """Questions on every feature that varies among the rows, and the answers to them."""
    affordable = _MOST_BITS // (max(len(features), 1) * layout.n_words * _WORD)
    most = min(max(affordable, _FEWEST_CUTS), _MOST_CUTS)
    # Cuts are spread half by weight and half by class, so that a rare class gets its share.
    totals = np.bincount(rows.labels, rows.weights)
    emphasis = rows.weights * (1 + totals.sum() / np.count_nonzero(totals) / totals[rows.labels])

    asked = [_questions(0, True, np.empty(0), False)]
    answers = [np.empty((0, layout.n_words), np.uint64)]
    for index, (feature, column) in enumerate(zip(features, rows.columns, strict=True)):
        known = ~np.isnan(column)
        has_gaps = not known.all()
        values, codes = np.unique(column[known], return_inverse=True)
        if len(values) + has_gaps < 2:
            continue
        masses, bits = np.bincount(codes, emphasis[known]), layout.spread(column)
        if feature.is_categorical:
            # Asking for one of only two values is as good as asking for the other.
            wanted = 1 if len(values) + has_gaps == 2 else most
            cuts = values[np.argsort(-masses, kind="stable")[:wanted]]
            asked.append(_questions(index, True, cuts, False))
            answers.append(_pack(bits == cuts[:, None]))
            continue
        cuts = _cuts(values, masses, most)
        left = _pack(bits <= cuts[:, None])
        parts = [(cuts, False, left)]
        if has_gaps:
            gaps = layout.mask(~known)
            is_known = (np.array([LARGEST_NUMBER]), False, ~gaps[None])
            parts += [is_known, (cuts, True, left | gaps)]
        asked.append(join([_questions(index, False, cuts, side) for cuts, side, _ in parts]))
        answers += [left for *_, left in parts]

    sizes = np.array([len(each.cut) for each in asked[1:]], np.int64)
    return join(asked), Bitsets(
        np.concatenate(answers),
        layout.word_weights,
        layout.class_bounds,
        feature_bounds=np.append(0, np.cumsum(sizes)),
        feature_of=np.repeat(np.arange(len(sizes)), sizes),
    )


def _cuts(values: np.ndarray, masses: np.ndarray, most: int) -> np.ndarray:
    """Short numbers in the middle half of the gaps between values, at quantiles of the mass."""
    gaps = np.arange(len(values) - 1)
    if len(gaps) > most:
        running = np.cumsum(masses)
        holders = np.searchsorted(running, running[-1] * (np.arange(most) + 0.5) / most)
        # A value that holds several quantiles is cut off on both sides.
        repeated = holders[1:][holders[1:] == holders[:-1]]
        gaps = np.unique(np.clip(np.append(holders, repeated - 1), 0, gaps[-1]))
    below, above = values[gaps], values[gaps + 1]
    quarter = (above - below) / 4
    return short_numbers(below + quarter, above - quarter)


def _questions(feature: int, equals: bool, cuts: np.ndarray, gap_left: bool) -> Questions:
    count = len(cuts)
    return Questions(
        np.full(count, feature, np.int32), np.full(count, equals), cuts, np.full(count, gap_left)
    )
