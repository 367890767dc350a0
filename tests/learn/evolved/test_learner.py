import numpy as np
import pytest

from fdt.datasets import parity
from fdt.learn.evolved.options import EvolvedOptions
from fdt.learn.training import Run, train
from fdt.model.checksum import checksum
from fdt.model.inference import decide, leaf_counts, probabilities
from fdt.model.model import LEAF
from tests.learn.crisp_sources import Batched, Recorder, accuracy, altered, mixed, source_of


def fit(source, run=None, generations=40, **options):
    return train(source, EvolvedOptions(generations=generations, **options), run or Run())


def puzzle(name, rows, seed=0):
    *columns, labels = (each.to_numpy() for each in parity.RECIPES[name](rows, seed).columns)
    return source_of(columns, labels)


@pytest.mark.parametrize(("name", "rules"), [("xor1", 10), ("par1", 8), ("par2", 16)])
def test_it_finds_the_smallest_tree_for_parity(name, rules):
    model = fit(puzzle(name, 150), generations=400)
    assert accuracy(model, puzzle(name, 1000, seed=1)) == 1
    assert model.n_rules == rules


def test_of_two_trees_that_fit_it_takes_the_one_with_fewer_columns():
    x = np.arange(90)
    source = source_of([x < 30, x >= 60, x // 30], (x >= 30) & (x < 60))
    models = [fit(source, Run(seed)) for seed in range(4)]
    assert {feature for model in models for feature in model.nodes.feature} == {LEAF, 2}


def test_validation_keeps_noise_out_of_the_tree():
    random = np.random.default_rng(0)
    columns = random.random((8, 300))
    source = source_of(columns, (columns[0] > 0.5) ^ (random.random(300) < 0.2))
    assert 2 * fit(source).n_rules < fit(source, size_preference=1e6).n_rules


def test_it_learns_from_weights_categories_and_gaps_and_counts_every_row():
    source = mixed(weighted=True)
    model = fit(source)
    assert accuracy(model, mixed(seed=1)) > 0.92
    np.testing.assert_allclose(model.counts.sum(axis=0), np.bincount(*source.batch[1:3]))
    assert model.scores.min() > 0


def test_a_heavy_row_outweighs_many_light_ones():
    source = source_of([[0] * 11 + [1] * 10], [0] * 10 + [1] + [0] * 10, [1] * 10 + [30] + [1] * 10)
    model = fit(source, size_preference=1e4)
    assert decide(model, probabilities(model, np.array([[0.0, 1]]))).tolist() == [1, 0]


def test_costs_set_apart_a_class_that_is_outnumbered_everywhere():
    x = np.arange(1000) % 10
    source = source_of([x], (x == 9) & (np.arange(1000) < 300))
    assert fit(source).n_rules == 1
    model = fit(source, costs={"c1": {"c0": 10}})
    assert decide(model, probabilities(model, np.array([[8.0, 9]]))).tolist() == [0, 1]


def test_size_is_limited_by_preference_and_by_cap():
    assert fit(mixed(), size_preference=1).n_rules == 2
    assert fit(mixed(), size_preference=1e9, max_rules=4).n_rules <= 4


def test_nothing_is_bred_when_both_rates_are_zero():
    assert fit(mixed(), crossover_rate=0, mutation_rate=0).n_rules == 2
    assert fit(mixed(), crossover_rate=1, mutation_rate=0).n_rules > 2


def test_the_time_limit_returns_the_best_tree_so_far():
    progress = Recorder()
    model = fit(mixed(), Run(progress=progress), generations=10**9, time_limit=0)
    assert checksum(model) == checksum(fit(mixed(), generations=0))
    assert progress.notes == [
        "The time limit ended the search after 0 of 1,000,000,000 generations."
    ]
    assert fit(mixed(), generations=10**9, time_limit=0.05).n_rules > 2


def test_a_vote_has_different_trees():
    source = mixed()
    model = fit(source, trees=5)
    trees = np.split(model.nodes.corners, model.roots[1:])
    assert len({tree.tobytes() for tree in trees}) == 5
    assert accuracy(model, mixed(seed=1)) > 0.92
    np.testing.assert_allclose(model.counts.sum(), 5 * source.n_rows)


def test_past_the_budget_it_searches_a_sample_counts_all_rows_and_says_so():
    source, progress = mixed(2000), Recorder()
    model = fit(Batched(source, rows_in_memory=300), Run(progress=progress))
    np.testing.assert_allclose(model.counts, leaf_counts(model, *source.batch[:3]))
    assert "of the 2,000 rows" in progress.notes[0]
    assert progress.steps == {"Breeding trees": (40, 40)}


def test_threads_units_and_the_scale_of_weights_do_not_matter():
    source = mixed(weighted=True)
    model = fit(source)
    assert checksum(fit(source, Run(threads=3))) == checksum(model)
    columns = source.batch.columns.copy()
    columns[0], columns[1] = columns[0] * 1e-100, columns[1] + 1e9
    moved = altered(source, columns=columns, weights=source.batch.weights * 2.0**600)
    np.testing.assert_allclose(fit(moved).scores, model.scores)


def test_the_cut_is_short_and_an_unmet_gap_takes_the_heavier_branch():
    model = fit(source_of([[1.2345] * 30 + [2.9876] * 10], [0] * 30 + [1] * 10))
    assert model.nodes.corners[1].tolist() == [-np.inf, -np.inf, 2, 2]
    assert model.nodes.gap_share.tolist() == [0, 1, 0]
