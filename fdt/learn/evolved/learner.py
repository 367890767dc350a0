"""Evolved trees (Papagelis and Kalles, 2001): a genetic search for a small, accurate tree."""

from dataclasses import replace

import numpy as np

from fdt.learn import crisp
from fdt.learn.crisp import Tree
from fdt.learn.evolved.bitsets import Layout, ask
from fdt.learn.evolved.options import EvolvedOptions
from fdt.learn.evolved.search import Search
from fdt.learn.source import Batch, Source, sample
from fdt.learn.training import Run
from fdt.learn.weighting import costs_of
from fdt.model.inference import leaf_counts
from fdt.model.model import NO_PARENT, Model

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

    sampled = [crisp.count_leaves(tree, rows, len(source.classes)) for tree in trees]
    blank = np.zeros_like(np.concatenate(sampled))
    model = crisp.to_model(source, trees, scores=blank, counts=blank)
    _spread_unmet_gaps(model, np.concatenate(list(map(crisp.node_counts, trees, sampled))), rows)
    counts = sum(source.map(lambda b: leaf_counts(model, b.columns, b.labels, b.weights)), blank)
    by_tree = np.split(counts, np.searchsorted(model.leaves, model.roots[1:]))
    pull = _PULL * by_tree[0].sum() / source.n_rows
    shares = [crisp.leaf_shares(tree, own, pull) for tree, own in zip(trees, by_tree, strict=True)]
    return replace(model, scores=np.concatenate(shares), counts=counts)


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


def _spread_unmet_gaps(model: Model, node_counts: np.ndarray, rows: Batch) -> None:
    """Where the search met no gap in a column, let one take both branches by their weight."""
    nodes, weights = model.nodes, node_counts.sum(axis=1)
    branches = np.flatnonzero(nodes.parent != NO_PARENT)
    has_gaps = np.isnan(rows.columns).any(axis=1)
    branches = branches[~has_gaps[nodes.feature[nodes.parent[branches]]]]
    nodes.gap_share[branches] = weights[branches] / weights[nodes.parent[branches]]
