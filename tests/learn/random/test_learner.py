import tracemalloc

import numpy as np
import pytest

from fdt.errors import FdtError
from fdt.learn.random.learner import learn
from fdt.learn.random.options import RandomOptions
from fdt.learn.training import Run, train
from fdt.model.checksum import checksum
from fdt.model.inference import leaf_counts
from tests.learn.crisp_sources import Batched, Recorder, accuracy, altered, mixed, source_of


def fit(source, run=None, **options):
    return train(source, RandomOptions(**options), run or Run())


@pytest.mark.parametrize(
    "options", [{}, {"prune": False}, {"row_share": 0.4}, {"weigh_trees": True}], ids=str
)
def test_it_learns_and_counts_every_row(options):
    source = mixed(weighted=True)
    model = fit(source, **options)
    assert len(model.roots) == 30
    assert accuracy(model, mixed(seed=1)) > 0.9
    np.testing.assert_allclose(model.counts, leaf_counts(model, *source.batch[:3]))


def test_the_structure_ignores_the_labels():
    source = mixed()
    other = altered(source, labels=source.batch.labels[::-1].copy())
    for one, two in zip(*(fit(each, prune=False).nodes for each in (source, other)), strict=True):
        np.testing.assert_array_equal(one, two)


def test_without_calibration_it_averages_the_leaves_shares():
    model = fit(mixed(), calibrate=False)
    assert model.link == "normalise"
    np.testing.assert_allclose(model.scores, model.counts / model.counts.sum(axis=1)[:, None])


def test_calibration_finds_a_rare_class_among_useless_columns():
    columns = np.random.default_rng(0).normal(size=(20, 6000))
    source, test = (source_of(half, half[0] > 1.2) for half in np.hsplit(columns, 2))
    assert accuracy(fit(source), test) > accuracy(fit(source, calibrate=False), test) + 0.02


def test_with_many_classes_calibration_leaves_the_scores_sparse():
    columns = np.random.default_rng(0).random((4, 3000))
    model = fit(source_of(columns, 5 * (columns[0] // 0.2) + columns[1] // 0.2), trees=10)
    assert model.link == "softmax"
    np.testing.assert_array_equal(model.scores > 0, model.counts > 0)
    assert model.scores.min() == 0


def test_on_noise_it_does_as_well_as_the_majority():
    random = np.random.default_rng(0)
    source, test = (source_of(random.random((5, 2000)), random.random(2000) < 0.3) for _ in "ab")
    assert accuracy(fit(source), test) > np.mean(test.batch.labels == 0) - 0.01


def test_batches_and_threads_give_the_same_model_from_a_sample_and_one_scan():
    source, options, progress = mixed(), RandomOptions(row_share=0.5), Recorder()
    batched = Batched(source, rows_in_memory=source.n_rows)
    model = learn(batched, options, Run(threads=3, progress=progress))
    assert checksum(model) == checksum(learn(source, options, Run()))
    assert batched.passes == 2
    assert progress.steps == {"Drawing trees": (30, 30), "Counting rows": (600, 600)}


def test_rows_beyond_the_sample_are_counted():
    source = mixed(2000)
    model = fit(Batched(source, rows_in_memory=200), trees=5)
    np.testing.assert_array_equal(model.counts, leaf_counts(model, *source.batch[:3]))


def test_each_tree_is_filled_by_its_own_share_of_the_rows():
    source = source_of([np.zeros(1000)], np.arange(1000) % 2)
    shares = fit(source, row_share=0.1, trees=200, calibrate=False).scores[:, 0]
    assert shares.mean() == pytest.approx(0.5, abs=0.02)
    assert shares.std() == pytest.approx(np.sqrt(0.25 / 100 * 0.9), rel=0.2)


def test_a_tree_on_the_useful_column_weighs_more():
    columns = np.random.default_rng(0).integers(2, size=(2, 400))
    model = fit(source_of(columns, columns[0]), max_depth=1, prune=False, weigh_trees=True)
    is_useful = model.nodes.feature[model.roots] == 0
    assert model.tree_weights[is_useful].min() > 1.5 * model.tree_weights[~is_useful].max()


@pytest.mark.parametrize(("options", "depth"), [({"max_depth": 5}, 5), ({"half_depth": True}, 2)])
def test_depth(options, depth):
    assert fit(mixed(), prune=False, **options).depths.max() == depth


def test_pruning_meets_a_cap_closely():
    assert 450 < fit(mixed(), max_rules=500).n_rules <= 500
    assert fit(mixed(), max_rules=30).n_rules == 30


@pytest.mark.parametrize("options", [{"max_rules": 29}, {"max_rules": 99, "prune": False}])
def test_a_cap_that_cannot_be_met_is_refused(options):
    with pytest.raises(FdtError, match="max_rules"):
        fit(mixed(), **options)


def test_memory_is_bounded_at_any_depth_and_with_many_classes():
    random = np.random.default_rng(0)
    source = source_of(random.random((5, 20_000)), random.integers(100, size=20_000))
    fit(mixed(), trees=1)  # loads the kernels
    tracemalloc.start()
    fit(source, max_depth=10**30)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 250e6


@pytest.mark.parametrize("scale", [2.0**-600, 2.0**600])
def test_the_scale_of_the_weights_does_not_matter(scale):
    source = mixed(weighted=True)
    scaled = altered(source, weights=source.batch.weights * scale)
    np.testing.assert_allclose(fit(scaled).scores, fit(source).scores)


@pytest.mark.parametrize(("scale", "shift"), [(1e-100, 0), (3.7e100, 0), (1, 1e9)])
def test_units_do_not_change_which_rows_a_leaf_has(scale, shift):
    source = mixed()
    columns = source.batch.columns.copy()
    columns[0] = columns[0] * scale + shift
    moved = fit(altered(source, columns=columns), trees=5)
    np.testing.assert_array_equal(moved.counts, fit(source, trees=5).counts)


def test_cuts_are_short():
    columns = np.random.default_rng(0).integers(100, size=(3, 300))
    cuts = fit(source_of(columns, columns[0] > 40)).nodes.corners
    np.testing.assert_array_equal(cuts, cuts.round(1))
