"""Random decision trees (Fan and others, 2003): draw the structure, then count in one scan."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from fdt.data.hashing import unit_draws
from fdt.kernels import in_threads
from fdt.learn import crisp
from fdt.learn.crisp import Tree
from fdt.learn.random.calibration import calibrate, left_out_shares
from fdt.learn.random.drawing import draw_tree
from fdt.learn.random.options import RULES_PER_TREE, RandomOptions
from fdt.learn.random.pruning import choose_splits, cut_back, split_gains
from fdt.learn.source import Batch, Source, sample
from fdt.learn.training import Run
from fdt.model.model import LEAF, Model

# A tree has no more leaves than the rows that it is drawn from, whatever its depth.
_MOST_ROWS, _FEWEST_ROWS = 6000, 1024
# With many classes a tree is drawn from fewer rows, to keep leaves x classes within this.
_MOST_COUNTS = 2**18
_SAMPLE_ROWS = 10 * _MOST_ROWS
_CHECKED_ROWS = 3000
# Per tree. Offsets leave no score at zero, and the database holds a row for each that is not.
_MOST_DENSE_SCORES = 4 * RULES_PER_TREE

_Counted = tuple[int, list[list[np.ndarray]]]  # rows, and for each tree its `sums`


class _Filled(NamedTuple):
    """A tree with its weights per leaf and class: of all rows, then of its own share if less."""

    tree: Tree
    sums: list[np.ndarray]

    @property
    def evidence(self) -> np.ndarray:
        return self.sums[-1]


class _RowShares(NamedTuple):
    """Which rows fill which tree. It depends on the rows' numbers alone, not on their batches."""

    share: float
    seed: int

    def weights(self, tree: int, batch: Batch) -> np.ndarray:
        """The rows' weights, with zero for those that this tree leaves out."""
        if self.share == 1:
            return batch.weights
        return batch.weights * (
            unit_draws(batch.numbers, (self.seed + 1) << 32 | tree) < self.share
        )


def learn(source: Source, options: RandomOptions, run: Run) -> Model:
    rows = sample(source, min(_SAMPLE_ROWS, source.rows_in_memory), run.seed)
    shares = _RowShares(options.row_share, run.seed)
    filled = _scan(source, _draw(source, rows.columns, options, run), shares, run)
    # Before pruning, which reads every label and so would flatter the rows that are left out.
    checked = rows.take(np.argsort(unit_draws(rows.numbers, run.seed))[:_CHECKED_ROWS])
    tree_weights, average = _blend(filled, checked, shares, options)
    if options.prune:
        mean_weight = filled[0].sums[0].sum() / source.n_rows
        filled = _prune(filled, mean_weight, options.max_rules or RULES_PER_TREE * options.trees)
    model = crisp.to_model(
        source,
        [each.tree for each in filled],
        scores=np.concatenate([crisp.leaf_shares(each.tree, each.evidence) for each in filled]),
        counts=np.concatenate([each.sums[0] for each in filled]),
    )
    weights = checked.weights / checked.weights.mean()
    with_offsets = model.scores.size <= _MOST_DENSE_SCORES * options.trees
    if options.calibrate and (fit := calibrate(average, checked.labels, weights, with_offsets)):
        scores = fit.slope * model.scores + fit.offsets
        model = replace(model, scores=scores, link="softmax")
    return replace(model, tree_weights=tree_weights)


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


def _scan(source: Source, trees: Sequence[Tree], shares: _RowShares, run: Run) -> list[_Filled]:
    n_classes, threads = len(source.classes), run.threads

    def count(batch: Batch) -> _Counted:
        def count_tree(number: int) -> list[np.ndarray]:
            views = [batch]
            if shares.share < 1:
                views.append(batch._replace(weights=shares.weights(number, batch)))
            return [crisp.count_leaves(trees[number], view, n_classes) for view in views]

        return len(batch.labels), list(in_threads(count_tree, range(len(trees)), threads))

    def add(one: _Counted, other: _Counted) -> _Counted:
        for total, more in zip(chain(*one[1]), chain(*other[1]), strict=True):
            total += more
        return one[0] + other[0], one[1]

    for counted in accumulate(source.map(count, add), add):
        run.progress.step("Counting rows", counted[0], source.n_rows)
    return list(map(_Filled, trees, counted[1]))


def _prune(filled: Sequence[_Filled], mean_weight: float, max_rules: int) -> list[_Filled]:
    trees = [each.tree for each in filled]
    gains = [
        split_gains(each.tree.feature, crisp.node_counts(each.tree, each.evidence), mean_weight)
        for each in filled
    ]
    pruned = []
    for (tree, sums), splits in zip(filled, choose_splits(trees, gains, max_rules), strict=True):
        smaller, nodes = cut_back(tree, splits)
        leaves = nodes[smaller.feature == LEAF]
        pruned.append(_Filled(smaller, [crisp.node_counts(tree, each)[leaves] for each in sums]))
    return pruned


def _blend(
    filled: Sequence[_Filled], rows: Batch, shares: _RowShares, options: RandomOptions
) -> tuple[np.ndarray, np.ndarray]:
    """The trees' weights, and their average class shares for rows that are left out in turn."""
    tree_weights, weights = np.ones(len(filled)), rows.weights / rows.weights.mean()
    total = np.zeros((len(rows.labels), filled[0].evidence.shape[1]))
    for number, each in enumerate(filled if options.weigh_trees or options.calibrate else []):
        leaves = np.flatnonzero(each.tree.feature == LEAF)
        said = left_out_shares(
            crisp.parents_of(each.tree),
            crisp.node_counts(each.tree, each.evidence),
            leaves[crisp.leaves_reached(each.tree, rows.columns)],
            rows.labels,
            shares.weights(number, rows),
        )
        if options.weigh_trees:
            # One imagined right answer keeps every weight above zero.
            tree_weights[number] = 1 + weights @ (said.argmax(axis=1) == rows.labels)
        total += tree_weights[number] * said
    return tree_weights / tree_weights.sum(), total / tree_weights.sum()
