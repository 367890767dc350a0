"""AdaBoost for any number of classes (SAMME: Zhu, Zou, Rosset and Hastie, 2009)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fdt.data.hashing import unit_draws
from fdt.learn.geometric.rows import Rows, with_mean_one
from fdt.learn.geometric.tree import TreeFitter
from fdt.learn.source import Batch
from fdt.model.building import combine
from fdt.model.inference import probabilities
from fdt.model.model import Model
from fdt.progress import Progress

# Lightly pruned trees make no mistakes to learn from, and reweighted rows all look like noise.
_SEVERITY = 1.5
_HOLD_OUT_EVERY = 5
_FEWEST_ROWS_TO_HOLD_OUT = 50
# The factors tried between the trees' mean vote and the log odds.
_SHARPNESSES = np.geomspace(0.5, 64, 29)
_LEAST_ODDS = 1 + 1e-9


class Boosted(NamedTuple):
    trees: list[Model]
    votes: list[float]
    early_stop: str | None = None  # the reason


def boosted_model(fitter: TreeFitter, batch: Batch, progress: Progress) -> Model:
    """Boost on most rows, to choose the rounds and calibrate on the others; then on all rows."""
    holds_out = len(batch.labels) >= _FEWEST_ROWS_TO_HOLD_OUT
    learning, judging = _hold_out(batch, fitter.seed + 2) if holds_out else (batch, batch)
    rows, rounds = fitter.prepare(learning), fitter.options.rounds
    trial = boost(fitter, rows, rounds, progress, "Trying boosting")
    right = _right_by_round(fitter.fit(rows)[0], trial, judging)
    weights = with_mean_one(judging.weights)
    useful = rounds_worth_keeping(right, weights)
    before, after = np.average(right[[0, useful - 1]], axis=1, weights=weights)
    judged = "held-out" if holds_out else "training"
    progress.note(
        f"Accuracy on {len(weights):,} {judged} rows: {before:.1%} before boosting, "
        f"{after:.1%} after."
    )
    if useful < len(right):
        rounds = useful
        progress.note(f"Kept {useful} of {len(right)} rounds: more did worse on the {judged} rows.")

    rows = fitter.prepare(batch)
    trees, votes, early_stop = boost(fitter, rows, rounds, progress, "Boosting")
    if early_stop:
        progress.note(f"Boosting stopped after round {len(trees)}: {early_stop}.")
    if len(trees) == 1:
        return fitter.fit(rows)[0]
    tried = combine(trial.trees[:useful], np.array(trial.votes[:useful]))
    sharpness = best_sharpness(probabilities(tried, judging.columns), judging.labels, weights)
    return replace(combine(trees, sharpness * np.array(votes) / sum(votes)), link="softmax")


def boost(fitter: TreeFitter, rows: Rows, rounds: int, progress: Progress, task: str) -> Boosted:
    trees: list[Model] = []
    votes: list[float] = []
    n_classes = len(np.unique(rows.labels))
    while len(trees) < rounds:
        tree, predicted = fitter.fit(rows, _SEVERITY)
        wrong = predicted != rows.labels
        error = max(np.average(wrong, weights=rows.weights), 0.5 / len(wrong))
        odds = (1 - error) / error * (n_classes - 1)
        if odds <= _LEAST_ODDS and trees:
            return Boosted(trees, votes, "the next tree was no better than chance")
        trees.append(tree)
        votes.append(fitter.options.learning_rate * np.log(max(odds, _LEAST_ODDS)))
        progress.step(task, len(trees), rounds)
        if not wrong.any() and len(trees) < rounds:
            return Boosted(trees, votes, "its tree made no mistake on the training rows")
        weights = with_mean_one(rows.weights * np.exp(votes[-1] * wrong))
        rows = rows._replace(weights=weights * rows.weights.mean())
    return Boosted(trees, votes)


def rounds_worth_keeping(right: np.ndarray, weights: np.ndarray) -> int:
    """All rounds, unless fewer get more rows right by a margin that luck hardly explains.

    `right` says, per round and row, whether the trees up to that round classify the row correctly.
    """
    best = np.argmax([weights[each].sum() for each in right])
    lead = weights * (right[best].astype(int) - right[-1])
    return int(best) + 1 if lead.sum() > 1.5 * np.linalg.norm(lead) else len(right)


def best_sharpness(shares: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The factor for which `softmax(factor * shares)` has the lowest log loss.

    About one row's worth of doubt in the labels keeps the factor finite when no row is wrong.
    """
    doubt = 1 / (len(labels) + 2)
    own = (1 - doubt) * shares[np.arange(len(labels)), labels] + doubt * shares.mean(axis=1)
    losses = [
        weights @ (np.log(np.exp(factor * shares).sum(axis=1)) - factor * own)
        for factor in _SHARPNESSES
    ]
    return float(_SHARPNESSES[np.argmin(losses)])


def _hold_out(batch: Batch, seed: int) -> tuple[Batch, Batch]:
    """The rows to learn from, and a random share of each class to judge by."""
    shuffled = np.lexsort((unit_draws(batch.numbers, seed), batch.labels))
    held = np.zeros(len(shuffled), bool)
    held[shuffled[_HOLD_OUT_EVERY - 1 :: _HOLD_OUT_EVERY]] = True
    return batch.take(np.flatnonzero(~held)), batch.take(np.flatnonzero(held))


def _right_by_round(alone: Model, boosted: Boosted, batch: Batch) -> np.ndarray:
    """Which rows each number of rounds gets right. One round means the unboosted tree."""
    blend = np.zeros((len(batch.labels), len(alone.classes)))
    right = np.empty((len(boosted.trees), len(batch.labels)), bool)
    for line, tree, vote in zip(right, boosted.trees, boosted.votes, strict=True):
        blend += vote * probabilities(tree, batch.columns)
        line[:] = blend.argmax(axis=1) == batch.labels
    right[0] = probabilities(alone, batch.columns).argmax(axis=1) == batch.labels
    return right
