import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fdt.learn import crisp
from fdt.learn.random.drawing import draw_tree
from fdt.model.inference import leaf_counts
from fdt.model.model import LEAF
from tests.learn.crisp_sources import mixed, slow_leaf


def drawn(source, seed):
    categorical = np.array([feature.is_categorical for feature in source.features])
    random = np.random.default_rng(seed)
    return draw_tree(source.batch.columns, categorical, np.arange(60), 30, random)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(1.93, 2.2, 2), (3.25, 3.75, 3.5), (0.281, 0.32, 0.3), (17_432, 23_000, 20_000), (5, 5, 5)],
)
def test_short_numbers(low, high, expected):
    assert crisp.short_numbers(np.array([low], float), np.array([high], float)) == expected


@given(st.floats(-1e150, 1e150), st.floats(-1e150, 1e150))
def test_a_short_number_stays_in_its_range(one, other):
    low, high = sorted([one, other])
    for end in (high, np.nextafter(low, np.inf)):
        (number,) = crisp.short_numbers(np.array([low]), np.array([end]))
        assert number == low or low < number < end


@pytest.mark.parametrize("seed", range(3))
def test_rows_reach_the_leaves_of_a_slow_walk_also_on_a_cut(seed):
    source = mixed(200, seed)
    tree, columns = drawn(source, seed), source.batch.columns
    splits = np.flatnonzero(tree.feature != LEAF)
    columns[tree.feature[splits], 100 + np.arange(len(splits))] = tree.cut[splits]
    expected = [slow_leaf(tree, row) for row in columns.T]
    assert crisp.leaves_reached(tree, columns).tolist() == expected


def test_the_model_sends_rows_where_the_trees_do():
    source = mixed(weighted=True)
    trees = [drawn(source, 1), crisp.bare_leaves(1), drawn(source, 2)]
    counts = np.concatenate([crisp.count_leaves(tree, source.batch, 3) for tree in trees])
    model = crisp.to_model(source, trees, counts, counts)
    np.testing.assert_allclose(leaf_counts(model, *source.batch[:3]), counts)


def test_leaf_shares_lean_towards_the_parent_and_an_empty_leaf_takes_them():
    tree = crisp.bare_leaves(5)
    tree.feature[[0, 2]] = 0
    counts = np.array([[4.0, 0], [0, 0], [1, 3]])
    assert crisp.leaf_shares(tree, counts).tolist() == [[1, 0], [0.25, 0.75], [0.25, 0.75]]
    np.testing.assert_allclose(crisp.leaf_shares(tree, counts, 4.0)[0], [6.5 / 8, 1.5 / 8])
