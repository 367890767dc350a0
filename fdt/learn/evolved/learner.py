"""Evolved trees (Papagelis and Kalles, 2001): a genetic search for a small, accurate tree."""

import numpy as np

from fdt.learn import crisp
from fdt.learn.crisp import Tree
from fdt.learn.evolved.bitsets import Layout, ask
from fdt.learn.evolved.options import EvolvedOptions
from fdt.learn.evolved.search import Search
from fdt.learn.source import Batch, Source, sample, total
from fdt.learn.training import Run
from fdt.learn.weighting import costs_of
from fdt.model.model import LEAF, Model

_SEARCHED_ROWS = 16_384
# A leaf's shares lean towards its parent's by this many rows, so that none claims certainty.
_PULL = 0.5
_LEAST_WEIGHT = 1e-30


def learn(source: Source, options: EvolvedOptions, run: Run) -> Model:
    rows = sample(source, min(_SEARCHED_ROWS, source.rows_in_memory), run.seed)
    if len(rows.labels) < source.n_rows:
        run.progress.note(
            f"The search uses a sample of {len(rows.labels):,} of the {source.n_rows:,} rows. "
            "Support and confidence count them all."
        )
    trees = _search(source, rows, options, run)
    if len(trees) < options.trees:
        run.progress.note(f"The search found only {len(trees)} of {options.trees} different trees.")

    n_classes = len(source.classes)
    for tree in trees:
        _direct_unmet_gaps(tree, rows, n_classes)
    counts = total(
        source,
        lambda batch: [crisp.count_leaves(tree, batch, n_classes) for tree in trees],
        lambda sums, more: list(map(np.add, sums, more)),
    )
    pull = _PULL * counts[0].sum() / source.n_rows
    shares = [crisp.leaf_shares(tree, own, pull) for tree, own in zip(trees, counts, strict=True)]
    return crisp.to_model(source, trees, np.concatenate(shares), np.concatenate(counts))


def _search(source: Source, rows: Batch, options: EvolvedOptions, run: Run) -> list[Tree]:
    weights = rows.weights / rows.weights.max()
    if (costs := costs_of(options.costs, source.classes)) is not None:
        # Otherwise no leaf would set apart a class that is cheapest to predict but outnumbered.
        regrets = (costs - costs.diagonal()[:, None]).clip(0).sum(axis=1)
        weights = weights * (regrets / (regrets.max() or 1))[rows.labels]
    weights = np.maximum(weights, _LEAST_WEIGHT)
    rows = rows._replace(weights=weights / weights.mean())
    layout = Layout(rows.labels, rows.weights, len(source.classes))
    questions, bitsets = ask(source.features, rows, layout)
    if not len(questions.feature):
        return [crisp.bare_leaves(1)]
    return Search(rows, layout, questions, bitsets, options, run).best_trees()


def _direct_unmet_gaps(tree: Tree, rows: Batch, n_classes: int) -> None:
    """Where the search met no gap in a numeric column, send one to the heavier branch."""
    weights = crisp.node_counts(tree, crisp.count_leaves(tree, rows, n_classes)).sum(axis=1)
    splits = np.flatnonzero(tree.feature != LEAF)
    is_free = ~(tree.equals[splits] | np.isnan(rows.columns[tree.feature[splits]]).any(axis=1))
    tree.gap_left[splits[is_free]] = (weights[1::2] > weights[2::2])[is_free]
