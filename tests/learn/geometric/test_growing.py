"""Splits on one column against a search of every split, and the bookkeeping of growth."""

from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest

from fdt.data.features import Feature, Part
from fdt.learn.geometric.finishing import model_of, rows_under
from fdt.learn.geometric.growing import grow
from fdt.learn.geometric.rounding import cut_between
from fdt.learn.geometric.rows import rows_of, subset_of
from fdt.model.firing import fire
from tests.learn.sources import source_of, source_of_rows


def prepared(source):
    return rows_of(source.batch, source.features, len(source.classes), seed=0)


def grown(source, depth, plane_columns):
    rows = prepared(source)
    tree = grow(rows, depth, plane_columns)
    return tree, model_of(tree, rows, source.features, source.classes)


def slow_gini_gain(batch, goes_left):
    def impurity(chosen):
        totals = np.bincount(batch.labels[chosen], batch.weights[chosen])
        return totals.sum() * (1 - ((totals / totals.sum()) ** 2).sum())

    fall = impurity(slice(None)) - impurity(goes_left) - impurity(~goes_left)
    return fall / batch.weights.sum()


def test_rows_are_sorted_with_gaps_last():
    x = np.random.default_rng(0).normal(size=300) * 10.0 ** np.arange(-150, 150)
    x[:8] = np.nan, -0.0, 0, 5e-324, -5e-324, -np.nan, 3, 3
    X = np.column_stack([x, np.arange(300) % 7 - 3])
    order = prepared(source_of(X, np.zeros(300))).order
    np.testing.assert_array_equal(order[1:], np.argsort(X.T, kind="stable"))


def test_a_sample_keeps_rare_classes_and_each_classes_weight():
    labels = np.arange(20_000) % 200 == 0
    sample = subset_of(prepared(source_of(np.zeros((20_000, 1)), labels)), 0, 20_000, 2000.0)
    assert np.bincount(sample.labels) == pytest.approx([1000, 100], rel=0.1)
    assert sample.totals == pytest.approx([19_900, 100], rel=0.1)


def test_a_sample_loses_none_of_very_many_classes():
    rows = prepared(source_of(np.zeros((20_000, 1)), np.arange(20_000) % 1000))
    assert subset_of(rows, 0, 20_000, 2000.0).totals.min() > 0


@pytest.mark.parametrize("seed", range(10))
def test_the_best_cut_of_any_column_is_found(seed):
    rng = np.random.default_rng(seed)
    X = np.where(rng.random((60, 3)) < 0.15, np.nan, rng.integers(0, 12, (60, 3)))
    source = source_of(X, rng.integers(0, 3, 60), rng.uniform(0.5, 2, 60))
    sides = [
        (x <= cut) | (np.isnan(x) & gaps_go_left)
        for x in X.T
        for cut in np.unique(x[~np.isnan(x)])
        for gaps_go_left in (False, True)
    ]
    best = max(slow_gini_gain(source.batch, side) for side in sides if not side.all())
    assert grown(source, 1, 1)[1].nodes.split_score[0] == pytest.approx(best)


@pytest.mark.parametrize("seed", range(5))
def test_the_best_set_of_categories_is_found(seed):
    rng = np.random.default_rng(seed)
    codes = np.arange(350) % 7
    rows = pa.table({"job": np.array([*"abcdef", None])[codes]})
    labels = rng.random(350) < rng.random(7)[codes]
    source = source_of_rows([Feature("job", "job", Part.CATEGORY)], rows, labels)
    subsets = [subset for size in (1, 2, 3) for subset in combinations(range(7), size)]
    best = max(slow_gini_gain(source.batch, np.isin(codes, subset)) for subset in subsets)
    assert grown(source, 1, 1)[1].nodes.split_score[0] == pytest.approx(best)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("plane_columns", [1, 4])
def test_the_rounded_model_sends_each_row_where_the_grower_did(seed, plane_columns):
    rng = np.random.default_rng(seed)
    numbers, job = rng.normal(size=(3, 600)), rng.integers(0, 6, 600)
    values = [*(numbers * [[1e-3], [1], [1e4]] + 7), job.astype(str)]
    rows = pa.table([pa.array(x, mask=rng.random(600) < 0.1) for x in values], list("abcd"))
    features = [*(Feature(name, name) for name in "abc"), Feature("d", "d", Part.CATEGORY)]
    labels = np.digitize(numbers.sum(axis=0) + job % 3 + rng.normal(size=600), [0, 2])
    source = source_of_rows(features, rows, labels)
    tree, model = grown(source, 40, plane_columns)
    assert len(model.members.node) if plane_columns == 1 else (model.planes.category >= 0).any()
    indices, leaves = rows_under(tree, model.leaves)
    firings = fire(model, source.batch.columns)
    np.testing.assert_array_equal(firings.leaf[firings.row.argsort()], leaves[indices.argsort()])


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [
        (1.9, 3.0, 2.4),
        (0, 1, 0.5),
        (-3, 3.5, 0),
        (960, 1030, 1000),
        (0.29, 0.31, 0.3),
        (1e9 + 0.1, 1e9 + 0.5, 1000000000.3),
        (1, np.nextafter(1, 2), 1),
        (0, 5e-324, 0),
    ],
)
def test_cuts_are_short_and_keep_both_sides(low, high, cut):
    assert cut_between(float(low), float(high)) == cut
