from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from sklearn.datasets import load_iris

from fdt import FuzzyTreeClassifier
from fdt.data.features import Feature, Part
from fdt.errors import FdtError
from fdt.learn.fuzzy.options import FuzzyOptions
from fdt.learn.fuzzy.pool import capacity
from fdt.learn.fuzzy.recipe import recipe_for
from fdt.learn.training import Run
from fdt.model.inference import leaf_counts
from tests.learn.fuzzy.rows import FORMS, LEVELS, Batched, accuracy, fit, mixed
from tests.learn.sources import source_of, source_of_rows

each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@each_form
def test_counts_are_exact_and_each_rule_names_their_majority(form):
    source = mixed(3000)
    source.batch.weights[:] = np.random.default_rng(0).uniform(1, 50, 3000)
    model = fit(source, **form)
    assert model.counts == pytest.approx(leaf_counts(model, *source.batch[:3]))
    reached = model.counts.any(axis=1)
    assert (model.scores.argmax(axis=1) == model.counts.argmax(axis=1))[reached].all()


@pytest.mark.parametrize("form", [*FORMS.values(), {"terms": {"x": LEVELS}}])
@pytest.mark.parametrize("limit", [1, 2, 9])
def test_limits_hold(form, limit):
    assert limit / 2 <= fit(mixed(1500), max_rules=limit, **form).n_rules <= limit
    assert 0 < fit(mixed(1500), max_depth=limit, **form).depths.max() <= limit


@each_form
def test_threads_change_nothing(form):
    source = mixed(70_000)
    one, three = (fit(source, Run(threads=n), max_rules=12, **form) for n in (1, 3))
    assert one.nodes.corners.tolist() == three.nodes.corners.tolist()
    assert one.scores.tolist() == three.scores.tolist()


def test_ramps_beat_sharp_cuts_with_fewer_rules():
    ramps, cuts, unseen = fit(mixed(1500)), fit(mixed(1500), crisp=True), mixed(5000, seed=1)
    assert accuracy(ramps, unseen) > accuracy(cuts, unseen) + 0.03
    assert ramps.n_rules < cuts.n_rules / 2


def test_batches_that_fit_in_memory_give_the_same_ramps():
    source = mixed(2000)
    assert fit(Batched(source, 5, 2000)).scores == pytest.approx(fit(source).scores)


def test_a_stream_sorted_by_class_trains_as_well_in_a_few_passes():
    source, unseen = mixed(60_000), mixed(30_000, seed=1)
    stream = Batched(source, 9, rows_in_memory=20_000)
    model = fit(stream)
    assert accuracy(model, unseen) > accuracy(fit(source), unseen) - 0.003
    assert model.counts.sum() == pytest.approx(60_000)
    assert stream.passes < 12


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [(200, 5), (2000, 10), (1000, 100)])
def test_noise_grows_hardly_a_rule(shape, seed):
    random = np.random.default_rng(seed)
    assert fit(source_of(random.random(shape), random.integers(2, size=shape[0]))).n_rules <= 3


def test_a_small_table_gets_a_rule_for_its_rare_class():
    def draw(seed):
        random = np.random.default_rng(seed)
        labels = random.random(100) < 0.2
        return source_of(random.normal(size=(100, 3)) + 1.1 * labels[:, None], labels)

    assert sum(fit(draw(seed)).counts.argmax(axis=1).any() for seed in range(20)) >= 15


@pytest.mark.parametrize("seed", range(3))
def test_an_interaction_is_found_though_neither_column_tells_alone(seed):
    X = np.random.default_rng(seed).random((1500, 8))
    source = source_of(X, (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5))
    assert accuracy(fit(source), source) > 0.97


def test_iris_needs_few_rules_and_they_are_confident():
    source = source_of(*load_iris(return_X_y=True))
    model = fit(source)
    assert model.n_rules <= 6
    assert accuracy(model, source) > 0.95
    assert model.counts.max(axis=1).sum() > 0.82 * source.n_rows


def test_classes_that_lie_apart_get_a_ramp_between_them():
    labels = np.arange(100) % 2
    X = np.random.default_rng(0).normal(size=(100, 3))
    X[:, 0] += 8 * labels
    counts = fit(source_of(X, labels)).counts
    assert np.sort(counts.ravel()) == pytest.approx([0, 0, 50, 50], abs=0.5)


def test_very_many_rows_buy_larger_samples_and_not_dearer_splits():
    many, more = recipe_for(500_000, 9, 4), recipe_for(50_000_000, 9, 4)
    assert (more.price, more.width) == (many.price, many.width)
    assert more.sample_rows > 4 * many.sample_rows
    assert recipe_for(10**12, 9, 4).sample_rows < capacity(Batched(mixed(10), 1, 10**12))


@each_form
def test_a_gap_can_be_the_signal(form):
    random = np.random.default_rng(0)
    X, labels = random.normal(size=(400, 2)), random.integers(2, size=400)
    X[labels == 1, 1] = np.nan
    model = fit(source_of(X, labels), **form)
    assert accuracy(model, source_of(X, labels)) == 1
    assert model.n_rules == 2


def test_category_tables_list_only_the_exceptions():
    codes = np.random.default_rng(0).integers(100, size=8000)
    rows = pa.table({"code": codes.astype(str)})
    model = fit(source_of_rows([Feature("code", "code", Part.CATEGORY)], rows, codes < 3))
    assert model.members.category.tolist() == [0, 1, 2] * 2


def test_breakpoints_are_short():
    model = fit(mixed(2000))
    ramps = model.nodes.corners[np.isinf(model.nodes.corners[:, 0]), 2:]
    assert len(ramps) > 10
    for start, end in ramps:
        digits = 2 - int(np.floor(np.log10(end - start)))
        assert (round(start, digits), round(end, digits)) == (start, end)


@each_form
@pytest.mark.parametrize(("part", "span", "unit"), [(Part.CLOCK, 86_400, 60), (Part.DAY, 900, 1)])
def test_times_break_at_whole_minutes_and_dates_at_whole_days(form, part, span, unit):
    random = np.random.default_rng(0)
    values = random.integers(span // unit, size=500) * unit
    source = source_of(values[:, None], values + random.normal(0, span / 20, 500) > span / 3)
    source = replace(source, features=[replace(source.features[0], part=part)])
    corners = fit(source, **form).nodes.corners
    assert set(corners[np.isfinite(corners)] % unit) == {0}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classic": True, "crisp": True}, "classic and crisp"),
        ({"crisp": True, "terms": {"x": LEVELS}}, "no use for terms"),
        ({"crisp": True, "shape": "gaussian"}, "shape applies only to a classic tree"),
        ({"conjunction": "minimum"}, "conjunction applies only to a classic tree"),
        ({"measure": "gini"}, "measure applies only to a classic or crisp tree"),
        ({"classic": True, "n_terms": 1}, "n_terms must be at least 2"),
    ],
)
def test_senseless_options_are_refused_by_name(options, message):
    with pytest.raises(FdtError, match=message):
        FuzzyOptions(**options).check()


def test_a_rule_for_known_values_holds_beyond_those_of_training():
    incomes = np.random.default_rng(0).uniform(20, 70, 200)
    incomes[::2] = np.nan
    tree = FuzzyTreeClassifier().fit(incomes[:, None], np.isnan(incomes))
    assert tree.predict([[-900], [900], [np.nan]]).tolist() == [False, False, True]
