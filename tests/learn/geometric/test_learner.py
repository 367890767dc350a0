"""What one geometric tree learns, and how it reads."""

from dataclasses import replace
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from fdt.data.features import Feature, Part
from fdt.datasets.checkerboard import checkerboard
from fdt.learn.source import MemorySource
from fdt.model.model import LEAF, PLANE
from tests.learn.geometric.notes import accuracy, trained
from tests.learn.sources import source_of, source_of_rows

X = np.random.default_rng(0).normal(size=(4000, 8))
DIAGONAL = X[:, 0] - 0.5 * X[:, 1] > 0.3


def board(cells, seed, **turn):
    points = checkerboard(6000, cells, seed=seed, **turn)
    return np.column_stack([points["x"], points["y"]]), points["class"].to_numpy() == "white"


def with_category(codes, labels):
    rows = pa.table({"x": X[:, 0], "code": codes.astype(str)})
    return source_of_rows([Feature("x", "x"), Feature("code", "code", Part.CATEGORY)], rows, labels)


def test_many_noisy_rows_do_not_bring_lucky_rules():
    random = np.random.default_rng(0)
    values = random.normal(size=(80_000, 6))
    odds = 8 * (np.hypot(values[:, 0], values[:, 1]) - 1.2)
    labels = odds + random.logistic(size=len(odds)) > 0
    model, _ = trained(source_of(values[:60_000], labels[:60_000]))
    assert model.n_rules < 200
    best = np.mean((odds > 0)[60_000:] == labels[60_000:])
    assert accuracy(model, values[60_000:], labels[60_000:]) > best - 0.01


def test_a_checkerboard_is_a_turned_grid():
    (flat, white), (turned, same) = board(2, 0, degrees=0), board(2, 0, degrees=90)
    np.testing.assert_array_equal([white, same], [flat.prod(axis=1) < 0] * 2)
    np.testing.assert_allclose(turned, flat[:, ::-1] * [-1, 1], atol=1e-15)


@pytest.mark.parametrize(
    ("cells", "rounds", "floor"), [(2, 1, 0.985), (4, 1, 0.95), (2, 30, 0.99), (4, 30, 0.965)]
)
def test_checkerboards_are_learned(cells, rounds, floor):
    scores = []
    for seed in range(5):
        points, white = board(cells, seed)
        model, _ = trained(source_of(points[:2000], white[:2000]), rounds=rounds)
        scores.append(accuracy(model, points[2000:], white[2000:]))
    assert np.mean(scores) > floor


def test_a_planted_plane_comes_back_short_and_in_original_units():
    model, _ = trained(source_of(X * [1, 100, 1, 1, 1, 1, 1, 1] + 50, DIAGONAL), max_depth=1)
    assert model.planes.feature.tolist() == [0, 1]
    assert abs(model.planes.weight[0]) == 1
    weights = model.planes.weight * model.planes.weight[0]
    assert weights[1] == pytest.approx(-0.005, rel=0.05)
    cut = model.nodes.corners[1, 3]
    assert abs(cut) == pytest.approx(50.05, abs=0.03)
    assert all(len(Decimal(str(x)).as_tuple().digits) <= 5 for x in [cut, *weights])


def test_columns_that_hardly_help_stay_out_of_a_plane_through_many_rows():
    widths = []
    for seed in range(8):
        *columns, noise = np.random.default_rng(seed).normal(size=(9, 20_000))
        X = np.transpose(columns)
        model, _ = trained(source_of(X, X @ [1, 1, *[0.03] * 6] > noise), max_depth=1)
        widths.append(len(model.planes.feature))
    assert 2 <= np.mean(widths) < 3.5


def test_a_split_on_one_column_is_not_a_plane():
    model, _ = trained(source_of(X.round(), X[:, 3].round() > 0))
    assert model.nodes.feature.tolist() == [3, LEAF, LEAF]
    assert model.nodes.corners[1, 3] == 0.5


def test_categories_shift_a_plane():
    codes = np.arange(4000) % 4
    model, _ = trained(with_category(codes, X[:, 0] + 0.6 * codes > 1), max_depth=1)
    assert model.nodes.feature[0] == PLANE
    assert (model.planes.category >= 0).sum() == 3
    assert model.counts.max(axis=1).sum() > 0.95 * 4000


def test_thousands_of_useless_categories_are_left_out():
    noisy = X[:, 0] + 0.5 * X[:, 1] > 0
    model, _ = trained(with_category(np.arange(4000) % 3000, noisy))
    assert model.n_rules <= 4
    assert len(model.members.node) + len(model.planes.node) == 0


def test_a_gap_can_be_the_signal():
    x = np.where(DIAGONAL, np.nan, X[:, 5])[:, None]
    model, _ = trained(source_of(x, DIAGONAL))
    assert model.n_rules == 2
    assert accuracy(model, x, DIAGONAL) == 1


def test_a_plane_is_found_among_many_columns():
    wide = np.random.default_rng(0).normal(size=(1000, 1000))
    labels = wide[:, 7] + wide[:, 900] > 0
    model, _ = trained(source_of(wide[:500], labels[:500]))
    assert accuracy(model, wide[500:], labels[500:]) > 0.96


@pytest.mark.parametrize("rounds", [1, 5])
@pytest.mark.parametrize(
    ("columns", "labels"),
    [
        (X[:1], [0]),
        (X[:99], [1] * 99),
        (X[:99] * 0, DIAGONAL[:99]),
        (X[:99] * np.nan, DIAGONAL[:99]),
    ],
)
def test_degenerate_rows_give_a_constant_model(columns, labels, rounds):
    model, _ = trained(source_of(columns, labels), rounds=rounds)
    assert model.n_rules == len(model.tree_weights)
    assert accuracy(model, X, np.bincount(labels).argmax()) == 1


def test_with_costs_a_risky_minority_keeps_its_rule():
    rare = np.random.default_rng(1).random(4000) < np.where(X[:, 0] > 1, 0.3, 0.01)
    source = source_of(X, rare)
    assert trained(source)[0].n_rules == 1
    assert accuracy(trained(source, costs={"1": {"0": 10}})[0], X, X[:, 0] > 1) > 0.97


def test_noise_grows_no_rules():
    assert trained(source_of(X[:, 2:], DIAGONAL))[0].n_rules == 1


@pytest.mark.parametrize("scale", [1e-200, 3, 1e100])
def test_the_scale_of_weights_does_not_matter(scale):
    weights = np.exp(X[:, 7])
    plain, scaled = (trained(source_of(X, DIAGONAL, weights * each))[0] for each in (1, scale))
    np.testing.assert_array_equal(scaled.nodes.corners, plain.nodes.corners)
    np.testing.assert_allclose(scaled.counts, plain.counts * scale)


@pytest.mark.parametrize(("factor", "shift"), [(1e-200, 0), (0.37, 0), (1e140, 0), (1, 1e9)])
def test_units_do_not_change_the_tree(factor, shift):
    points, white = board(4, 0)
    plain, _ = trained(source_of(points[:2000], white[:2000]))
    moved = points * [factor, 1] + [shift, 0]
    model, _ = trained(source_of(moved[:2000], white[:2000]))
    assert model.nodes.feature.tolist() == plain.nodes.feature.tolist()
    assert accuracy(model, moved, white) == pytest.approx(accuracy(plain, points, white), abs=0.005)


def test_limits_on_depth_and_columns_hold():
    model, _ = trained(source_of(X, X.sum(axis=1) > 0), max_depth=3, max_plane_columns=2)
    assert model.depths.max() == 3
    assert np.bincount(model.planes.node).max() == 2


def test_past_the_budget_it_learns_from_a_sample_and_counts_every_row():
    class Tight(MemorySource):
        rows_in_memory = 500

    source = source_of(X, DIAGONAL)
    by_class = replace(source, batch=source.batch.take(np.argsort(DIAGONAL)))
    model, notes = trained(Tight(**vars(by_class)))
    assert "of the 4,000 rows" in notes
    np.testing.assert_array_equal(model.counts.sum(axis=0), np.bincount(DIAGONAL))
    assert accuracy(model, X, DIAGONAL) > 0.96
