"""Random decision trees (Fan and others, 2003): draw the structure, then count in one scan."""

from collections.abc import Sequence
from dataclasses import replace
from operator import iadd
from typing import NamedTuple

import numpy as np

from fdt.kernels import in_threads
from fdt.learn import crisp
from fdt.learn.crisp import Tree
from fdt.learn.random.calibration import calibrate, left_out_shares
from fdt.learn.random.drawing import draw_tree
from fdt.learn.random.options import RULES_PER_TREE, RandomOptions
from fdt.learn.random.pruning import choose_splits, cut_back, split_gains
from fdt.learn.source import Batch, Source, sample, uniforms
from fdt.learn.training import Run
from fdt.model.model import LEAF, Model

# A tree has no more leaves than the rows that it is drawn from, whatever its depth.
_MOST_ROWS, _FEWEST_ROWS = 8192, 1024
# With many classes a tree is drawn from fewer rows, to keep leaves x classes within this.
_MOST_COUNTS = 2**18
_SAMPLE_ROWS = 8 * _MOST_ROWS
_CHECKED_ROWS = 4096
# Enough to give an empty leaf its parent's shares, and too little to change any other leaf's.
_PULL = 1e-100


class _Filled(NamedTuple):
    """A tree with its summed weights per leaf and class."""

    tree: Tree
    counts: np.ndarray  # of all rows
    evidence: np.ndarray  # of the tree's share of the rows, in units of the mean row's weight


def learn(source: Source, options: RandomOptions, run: Run) -> Model:
    rows = sample(source, min(_SAMPLE_ROWS, source.rows_in_memory), run.seed)
    trees = _draw(source, rows.columns, options, run)
    shares = _RowShares(options.row_share, run.seed)
    counts, evidence = _scan(source, trees, shares, run)
    unit = counts[0].sum() / source.n_rows
    filled = [_Filled(t, c, e / unit) for t, c, e in zip(trees, counts, evidence, strict=True)]
    del counts, evidence
    if options.prune:
        filled = _prune(filled, options.max_rules or RULES_PER_TREE * options.trees)
    model = crisp.to_model(
        source,
        [each.tree for each in filled],
        scores=np.concatenate(
            [crisp.leaf_shares(each.tree, each.evidence, _PULL) for each in filled]
        ),
        counts=np.concatenate([each.counts for each in filled]),
    )
    if options.weigh_trees or options.calibrate:
        checked = rows.take(np.argsort(uniforms(rows.numbers, run.seed))[:_CHECKED_ROWS])
        checked = checked._replace(weights=checked.weights / unit)
        model = _blend(model, filled, checked, shares, options)
    return model


def _draw(source: Source, columns: np.ndarray, options: RandomOptions, run: Run) -> list[Tree]:
    n_features, n_rows = columns.shape
    size = min(max(_MOST_COUNTS // len(source.classes), _FEWEST_ROWS), _MOST_ROWS)
    depth = min(options.max_depth or size, max(n_features // 2, 1) if options.half_depth else size)
    is_categorical = np.array([feature.is_categorical for feature in source.features], bool)

    def draw(number: int) -> Tree:
        random = np.random.default_rng([run.seed, number])
        rows = np.arange(n_rows) if n_rows <= size else random.choice(n_rows, size, replace=False)
        return draw_tree(columns, is_categorical, rows, depth, random)

    trees = []
    for tree in in_threads(draw, range(options.trees), run.threads):
        trees.append(tree)
        run.progress.step("Drawing trees", len(trees), options.trees)
    return trees


class _RowShares(NamedTuple):
    """Which rows fill which tree. It depends on no batch's position, so any process can tell."""

    share: float
    seed: int

    def includes(self, tree: int, batch: Batch) -> np.ndarray:
        return uniforms(batch.numbers, (self.seed + 1) << 32 | tree) < self.share


def _scan(
    source: Source, trees: Sequence[Tree], shares: _RowShares, run: Run
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Per tree, the leaves' counts of all rows and of the tree's share of them."""
    n_classes, threads = len(source.classes), run.threads

    def count(batch: Batch) -> tuple[int, list[np.ndarray]]:
        def count_tree(number: int) -> np.ndarray:
            views = [batch]
            if shares.share < 1:
                views.append(batch._replace(weights=batch.weights * shares.includes(number, batch)))
            return np.stack([crisp.count_leaves(trees[number], v, n_classes) for v in views])

        return len(batch.labels), list(in_threads(count_tree, range(len(trees)), threads))

    n_counted = 0
    totals: list[np.ndarray] = []
    for n_rows, counts in source.map(count):
        totals = list(map(iadd, totals, counts)) if totals else counts
        n_counted += n_rows
        run.progress.step("Counting rows", n_counted, source.n_rows)
    return [each[0] for each in totals], [each[-1] for each in totals]


def _prune(filled: Sequence[_Filled], max_rules: int) -> list[_Filled]:
    trees = [each.tree for each in filled]
    gains = [split_gains(tree, crisp.node_counts(tree, evidence)) for tree, _, evidence in filled]
    pruned = []
    for (tree, *sums), splits in zip(filled, choose_splits(trees, gains, max_rules), strict=True):
        smaller, nodes = cut_back(tree, splits)
        leaves = nodes[smaller.feature == LEAF]
        pruned.append(_Filled(smaller, *(crisp.node_counts(tree, each)[leaves] for each in sums)))
    return pruned


def _blend(
    model: Model, filled: Sequence[_Filled], rows: Batch, shares: _RowShares, options: RandomOptions
) -> Model:
    """Weight the trees and calibrate their average, by what they say of rows left out in turn."""
    tree_weights = np.ones(len(filled))
    total = np.zeros((len(rows.labels), len(model.classes)))
    for number, (tree, _, evidence) in enumerate(filled):
        said = left_out_shares(
            crisp.parents_of(tree),
            crisp.node_counts(tree, evidence),
            np.flatnonzero(tree.feature == LEAF)[crisp.leaves_reached(tree, rows.columns)],
            rows.labels,
            rows.weights * shares.includes(number, rows),
        )
        if options.weigh_trees:
            # One imagined right answer keeps every weight above zero.
            tree_weights[number] = 1 + rows.weights @ (said.argmax(axis=1) == rows.labels)
        total += tree_weights[number] * said
    model = replace(model, tree_weights=tree_weights / tree_weights.sum())
    if options.calibrate and (fit := calibrate(total / tree_weights.sum(), *rows[1:3])):
        model = replace(model, scores=fit.slope * model.scores + fit.offsets, link="softmax")
    return model
