"""How good a model's decisions are, tallied a batch at a time in bounded memory."""

import math
from collections import defaultdict
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.errors import FdtError
from fdt.model.inference import decide
from fdt.model.model import Model

CALIBRATION_BINS = 10
# AUC comes from histograms of log-odds. The classes share this many bins, and scores in the same
# bin count as tied.
_RANKING_BINS = 2**19
_FURTHEST_LOG_ODDS = 37.0  # beyond it, a double cannot tell a probability from 1


@dataclass(frozen=True)
class Evaluation:
    """Plain JSON data. Every row counts once, and a figure that is undefined is None."""

    rows: int
    correct: int
    accuracy: float
    interval: list[float]  # the ends of the 95% Wilson interval
    baseline: float  # the accuracy of always answering the training rows' commonest class
    balanced_accuracy: float  # the mean recall of the classes that have rows
    auc: float | None  # the mean over classes, each against the rest
    brier: float  # squared error, summed over classes
    cost: float | None  # per row
    per_class: dict[str, dict[str, float | None]]  # rows, precision, recall
    confusion: dict[str, dict[str, int]]  # [actual][predicted]
    repeats: int  # rows whose features also occur in a training row
    accuracy_without_repeats: float | None
    calibration: list[dict[str, float]]  # confidence, accuracy, rows; bins without rows left out
    fold_accuracies: list[float]  # empty unless cross-validated


class Scorecard:
    """Collects a model's answers to labelled rows."""

    def __init__(self, model: Model) -> None:
        self.model = model  # may be replaced by another with the same classes and costs
        n_classes = len(model.classes)
        self._confusion: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(n_classes, np.int64))
        self._confusion.update((label, np.zeros(n_classes, np.int64)) for label in model.classes)
        self._ranking = np.zeros((n_classes, 2, max(_RANKING_BINS // n_classes, 1024)))
        self._calibration = np.zeros((3, CALIBRATION_BINS))  # rows, confidence, correct
        self._squared_error = 0.0
        self._majority_rows = self._repeats = self._correct_repeats = 0

    def add(
        self, labels: pa.Array, probabilities: np.ndarray, repeats: np.ndarray | None = None
    ) -> None:
        """Count these rows, but for those without a label. A label need not be a known class."""
        classes = self.model.classes
        labelled = pc.is_valid(labels).to_numpy(zero_copy_only=False)
        labels, probabilities = labels.drop_null(), probabilities[labelled]
        names = [*classes, *sorted(set(pc.unique(labels).to_pylist()) - set(classes))]
        actual = pc.index_in(labels, pa.array(names)).to_numpy().astype(np.int64)
        predicted = decide(self.model, probabilities)
        correct = actual == predicted

        cells = np.bincount(actual * len(classes) + predicted, minlength=len(names) * len(classes))
        for name, counts in zip(names, cells.reshape(len(names), -1), strict=True):
            self._confusion[name] += counts
        self._majority_rows += int((actual == majority_of(self.model)).sum())
        if repeats is not None:
            self._repeats += int(repeats[labelled].sum())
            self._correct_repeats += int((repeats[labelled] & correct).sum())

        truth = actual[:, None] == np.arange(len(classes))
        self._squared_error += ((probabilities - truth) ** 2).sum() + (actual >= len(classes)).sum()
        self._rank(probabilities, truth)
        self._calibrate(probabilities[np.arange(len(actual)), predicted], correct)

    def _rank(self, probabilities: np.ndarray, truth: np.ndarray) -> None:
        n_classes, _, n_bins = self._ranking.shape
        with np.errstate(divide="ignore"):
            log_odds = np.log(probabilities) - np.log1p(-probabilities)
        places = np.clip((log_odds / _FURTHEST_LOG_ODDS + 1) / 2 * n_bins, 0, n_bins - 1)
        cells = (2 * np.arange(n_classes) + truth) * n_bins + places.astype(np.int64)
        np.add.at(self._ranking.reshape(-1), cells.ravel(), 1.0)

    def _calibrate(self, confidence: np.ndarray, correct: np.ndarray) -> None:
        bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.int64)
        for sums, addends in zip(self._calibration, (None, confidence, correct), strict=True):
            sums += np.bincount(bins, addends, CALIBRATION_BINS)

    def result(self) -> Evaluation:
        classes, names = self.model.classes, list(self._confusion)
        table = np.array(list(self._confusion.values()))
        rows, correct = int(table.sum()), int(table.trace())
        if rows == 0:
            raise FdtError("There are no labelled rows to evaluate on. Load some, or use folds.")
        unseen = (0, len(names) - len(classes))
        hits, answers = np.pad(table.diagonal(), unseen), np.pad(table.sum(axis=0), unseen)
        totals = table.sum(axis=1)
        return Evaluation(
            rows=rows,
            correct=correct,
            accuracy=correct / rows,
            interval=wilson_interval(correct, rows),
            baseline=self._majority_rows / rows,
            balanced_accuracy=float(np.mean(hits[totals > 0] / totals[totals > 0])),
            auc=self._auc(),
            brier=float(self._squared_error / rows),
            cost=self._cost(table),
            per_class={
                name: {
                    "rows": int(total),
                    "precision": _share(hit, answered),
                    "recall": _share(hit, total),
                }
                for name, total, hit, answered in zip(names, totals, hits, answers, strict=True)
            },
            confusion={
                name: dict(zip(classes, counts, strict=True))
                for name, counts in zip(names, table.tolist(), strict=True)
            },
            repeats=self._repeats,
            accuracy_without_repeats=_share(correct - self._correct_repeats, rows - self._repeats),
            calibration=[
                {"confidence": confidence / size, "accuracy": right / size, "rows": int(size)}
                for size, confidence, right in self._calibration.T.tolist()
                if size
            ],
            fold_accuracies=[],
        )

    def _auc(self) -> float | None:
        negatives, positives = self._ranking[:, 0], self._ranking[:, 1]
        pairs = negatives.sum(axis=1) * positives.sum(axis=1)
        in_order = (positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1)
        return float(np.mean(in_order[pairs > 0] / pairs[pairs > 0])) if pairs.any() else None

    def _cost(self, table: np.ndarray) -> float | None:
        costs = self.model.costs
        if costs is None:
            return None
        known, unseen = table[: len(costs)], table[len(costs) :]
        return float(((known * costs).sum() + unseen.sum()) / table.sum())


def majority_of(model: Model) -> int:
    """The index of the class with the most weight in the model's training rows."""
    # Rounded, so that the noise of summing strengths does not choose between equal classes.
    return int(np.argmax((model.counts.sum(axis=0) / model.counts.sum()).round(9)))


def wilson_interval(correct: int, rows: int) -> list[float]:
    z = NormalDist().inv_cdf(0.975)
    centre = (correct + z * z / 2) / (rows + z * z)
    reach = z * math.sqrt(correct * (rows - correct) / rows + z * z / 4) / (rows + z * z)
    return [max(centre - reach, 0.0), min(centre + reach, 1.0)]


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
