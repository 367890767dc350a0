"""Cross-validation: every row is scored by a model that knows nothing of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fdt.data.features import Feature
from fdt.data.hashing import combined
from fdt.errors import FdtError
from fdt.learn.evaluation import Evaluation, Scorecard
from fdt.learn.options import Options
from fdt.learn.source import Batch, MemorySource
from fdt.learn.training import Run, train
from fdt.model.inference import decide, probabilities
from fdt.model.model import Model
from fdt.progress import SILENT

NEVER_SCORED = -1


class Fold(NamedTuple):
    training: MemorySource
    test: Batch  # encoded for the features of `training`
    repeats: np.ndarray  # which test rows have the features of a training row

    def accuracy(self, model: Model, class_probabilities: np.ndarray) -> float:
        return float(np.mean(decide(model, class_probabilities) == self.test.labels))


def cross_validate(
    source: MemorySource,
    options: Options,
    run: Run,
    folds: int,
    groups: np.ndarray | None = None,
    scored: np.ndarray | None = None,
) -> Evaluation:
    """The pooled answers of one model per fold. See `assign_folds` for `groups` and `scored`."""
    card, accuracies = None, []
    for fold in each_fold(source, run, folds, groups, scored):
        model = train(fold.training, options, replace(run, progress=SILENT))
        answers = probabilities(model, fold.test.columns, run.threads)
        card = card or Scorecard(model)
        card.model = model
        card.add(pa.array(source.classes).take(fold.test.labels), answers, fold.repeats)
        accuracies.append(fold.accuracy(model, answers))
    assert card is not None
    return replace(card.result(), fold_accuracies=accuracies)


def each_fold(
    source: MemorySource, run: Run, folds: int, groups: np.ndarray | None, scored: np.ndarray | None
) -> Iterator[Fold]:
    fold_of = assign_folds(source.batch.labels, folds, run.seed, groups, scored)
    hashes = _row_hashes(source.batch.columns)
    for fold in range(folds):
        run.progress.step("Cross-validating", fold, folds)
        held_out = fold_of == fold
        training, test = (source.batch.take(np.flatnonzero(rows)) for rows in (~held_out, held_out))
        features = _narrow(source.features, training.columns, test.columns)
        repeats = np.isin(hashes[held_out], hashes[~held_out])
        yield Fold(MemorySource(features, source.classes, training), test, repeats)
    run.progress.step("Cross-validating", folds, folds)


def assign_folds(
    labels: np.ndarray,
    folds: int,
    seed: int,
    groups: np.ndarray | None = None,
    scored: np.ndarray | None = None,
) -> np.ndarray:
    """Each row's fold, with every class spread evenly.

    Rows with the same value in `groups` share a fold. Rows outside the mask `scored` get none.
    """
    rows = np.arange(len(labels)) if scored is None else np.flatnonzero(scored)
    _, first_rows, group_of, sizes = np.unique(
        rows if groups is None else groups[rows],
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    if folds < 2:
        raise FdtError(f"folds must be at least 2, not {folds}.")
    if folds > len(sizes):
        unit = "rows" if groups is None else "groups of rows"
        raise FdtError(f"{folds} folds need as many {unit}, but there are {len(sizes)}. Use fewer.")
    # Deal the groups out like cards: class by class, the largest first, and otherwise at random.
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    turns = np.argsort(np.lexsort((shuffled, -sizes, labels[rows[first_rows]])))
    fold_of = np.full(len(labels), NEVER_SCORED)
    fold_of[rows] = turns[group_of] % folds
    return fold_of


def _row_hashes(columns: np.ndarray) -> np.ndarray:
    """Equal rows hash equal, whatever their sign of zero or of NaN."""
    plain = (np.where(np.isnan(column), np.nan, column + 0.0) for column in columns)
    return combined(plain, columns.shape[1])


def _narrow(features: Sequence[Feature], training: np.ndarray, test: np.ndarray) -> list[Feature]:
    """The features as the training rows alone show them. Recodes both arrays to match."""
    narrowed = []
    for feature, column, test_column in zip(features, training, test, strict=True):
        known = column[~np.isnan(column)]
        feature = replace(feature, has_gaps=len(known) < len(column))
        if feature.is_categorical:
            seen = np.flatnonzero(np.bincount(known.astype(np.int64)))
            new_codes = np.full(len(feature.categories) + 1, np.nan)  # the last is for gaps
            new_codes[seen] = np.arange(len(seen))
            for codes in (column, test_column):
                codes[:] = new_codes[np.nan_to_num(codes, nan=-1).astype(np.int64)]
            feature = replace(feature, categories=tuple(feature.categories[code] for code in seen))
        else:
            low, high = (known.min(), known.max()) if len(known) else (0, 0)
            feature = replace(feature, low=float(low), high=float(high))
        narrowed.append(feature)
    return narrowed
