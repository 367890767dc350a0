"""Kinds of data that break tree learners, put to every learner."""

import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import recall_score

from fdt.errors import FdtError
from fdt.model.checksum import checksum
from fdt.model.explanation import explain
from tests.learn.quick import QUICK, each_form, each_learner, quick


def loans(n_rows, seed):
    """A synthetic frame with gaps, and labels that depend on all of its columns."""
    rng = np.random.default_rng(seed)
    income, debt = rng.normal(size=(2, n_rows))
    job = rng.choice(["clerk", "farmer", "nurse", "pilot"], n_rows)
    repaid = income - 0.5 * debt + 1.5 * np.isin(job, ["nurse", "pilot"]) > 0.5
    frame = pd.DataFrame({"income": income, "debt": debt, "job": job})
    return frame.mask(rng.random(frame.shape) < 0.02), repaid.astype(int)


X, Y = loans(600, seed=0)
X_TEST, Y_TEST = loans(2000, seed=1)


@cache
def fitted(form):
    return quick(form).fit(X, Y)


def assert_are_probabilities(scores):
    assert (scores >= 0).all()
    np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-12)


@each_form
@pytest.mark.parametrize(("factor", "shift"), [(1e-100, 0), (0.37, 0), (1e100, 0), (1, 1e9)])
def test_units_do_not_matter(form, factor, shift):
    training, test = (frame.assign(income=frame.income * factor + shift) for frame in (X, X_TEST))
    expected = fitted(form).score(X_TEST, Y_TEST)
    assert expected > 0.85
    assert quick(form).fit(training, Y).score(test, Y_TEST) == pytest.approx(expected, abs=0.005)


@each_form
@pytest.mark.parametrize("values", [[0, 1], [0] * 49 + [3], [7] * 48 + [-2, 1e6]])
def test_lopsided_columns_are_learned(form, values):
    column = np.resize(values, 1000)
    X = np.column_stack([column, np.random.default_rng(0).random(1000)])
    assert quick(form).fit(X, column != values[0]).score(X, column != values[0]) == 1


@each_form
def test_a_few_wild_values_do_not_hide_a_column(form):
    wild = X.copy()
    wild.loc[[0, 1], "income"] = 1e12, -9e9
    assert (
        quick(form).fit(wild, Y).score(X_TEST, Y_TEST) > fitted(form).score(X_TEST, Y_TEST) - 0.03
    )


@pytest.mark.parametrize("shape", ["triangular", "trapezoidal", "gaussian"])
@pytest.mark.parametrize("placement", ["entropy", "quantile", "uniform", "kmeans"])
def test_two_values_give_no_repeated_or_empty_term(shape, placement):
    y = np.arange(100) % 2
    estimator = quick("classic", n_terms=5, shape=shape, placement=placement).fit(y[:, None], y)
    corners = estimator.model_.nodes.corners[estimator.model_.children(0)]
    assert len(np.unique(corners, axis=0)) == len(corners) >= 2
    assert (corners[:, 0] < corners[:, 3]).all()


@each_form
@pytest.mark.parametrize(
    ("X", "y"),
    [
        pytest.param(X, ["a"] * len(X), id="one class"),
        pytest.param(X[:1], ["a"], id="one row"),
        pytest.param(
            X.assign(income=1.0, debt=np.nan, job="x")[:9], list("aab" * 3), id="constant"
        ),
        pytest.param(X.assign(income=np.nan, debt=np.nan, job=None)[:3], list("aba"), id="empty"),
    ],
)
def test_degenerate_data_gives_a_constant_model(form, X, y):
    estimator = quick(form).fit(X, y)
    cases = X_TEST.assign(job=X.job.iloc[0])
    scores = estimator.predict_proba(cases)
    assert_are_probabilities(scores)
    assert np.ptp(scores, axis=0).max() == 0
    assert set(estimator.predict(cases)) == {"a"}


@each_form
def test_a_class_without_rows_is_never_decided(form):
    labels = np.where(np.arange(len(Y)) < 5, -1, Y)
    estimator = quick(form).fit(X, labels, sample_weight=labels >= 0)
    assert_are_probabilities(estimator.predict_proba(X_TEST))
    assert estimator.score(X_TEST, Y_TEST) > 0.85
    assert -1 not in estimator.predict(X_TEST)


@each_form
def test_scores_sum_to_one_on_any_row(form):
    far = X.assign(income=np.sign(X.income) * 1e150, debt=X.debt * 1e9)
    for rows in (X, far, X[:1].map(lambda _: None)):
        assert_are_probabilities(fitted(form).predict_proba(rows))


@each_learner
@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e308])
def test_infinity_and_huge_numbers_are_refused(form, value):
    with pytest.raises(FdtError, match="'debt' holds"):
        quick(form).fit(X.assign(debt=X.debt.fillna(value)), Y)
    with pytest.raises(FdtError, match="'debt' holds"):
        fitted(form).predict(X[:1].assign(debt=value))


@each_form
def test_gaps_and_the_largest_numbers_give_no_nan_breakpoint(form):
    extreme = X.assign(income=X.income.fillna(1e150), debt=np.sign(X.debt) * 1e150)
    estimator = quick(form).fit(extreme, Y)
    model = estimator.model_
    assert not any(np.isnan(array).any() for array in (*model.nodes, *model.planes, model.scores))
    assert estimator.score(extreme, Y) > 0.8


@each_form
def test_an_unseen_category_counts_as_missing(form):
    unseen, missing = (fitted(form).predict_proba(X.assign(job=job)) for job in ("poet", None))
    np.testing.assert_array_equal(unseen, missing)
    row = pa.table({"income": [0.0], "debt": [0.0], "job": ["poet"]})
    assert any("poet, unseen" in note for note in explain(fitted(form).model_, row).notes)


@each_learner
def test_columns_and_categories_match_by_name(form):
    estimator, cases = fitted(form), X_TEST[X_TEST.job.isin(["pilot", "clerk"])]
    expected = estimator.predict_proba(cases)
    recoded = cases.assign(job=pd.Categorical(cases.job, ["pilot", "clerk"]), note="extra")
    for frame in (cases[["job", "debt", "income"]], recoded):
        np.testing.assert_array_equal(estimator.predict_proba(frame), expected)
        np.testing.assert_array_equal(estimator.predict_proba(frame[7:8]), expected[7:8])
    with pytest.raises(FdtError, match="lacks the column 'debt'"):
        estimator.predict(cases.drop(columns="debt"))


@each_learner
@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 1], [3, 70], [0.0, 1.0]])
def test_labels_come_back_as_supplied(form, labels):
    labels = np.array(labels)
    predictions = quick(form).fit(X, labels[Y]).predict(X_TEST)
    np.testing.assert_array_equal(predictions, labels[fitted(form).predict(X_TEST)], strict=True)


@each_learner
def test_score_columns_keep_their_order_when_the_majority_changes(form):
    for majority in range(2):
        kept = (majority == Y) | (np.arange(len(Y)) % 4 == 0)
        estimator = quick(form).fit(X[kept], np.array(["no", "yes"])[Y[kept]])
        assert estimator.classes_.tolist() == ["no", "yes"]
        assert np.mean(estimator.predict_proba(X_TEST).argmax(axis=1) == Y_TEST) > 0.85


def twin_checksums(n_jobs):
    X, y = loans(600, seed=0)
    twins = X.assign(twin=X.income)
    return [checksum(quick(form, n_jobs=n_jobs).fit(twins, y).model_) for form in QUICK]


def twin_checksums_elsewhere(request):
    script = "from tests.learn.test_cases import twin_checksums; print(*twin_checksums(3))"
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, text=True, cwd=request.config.rootpath).split()


def test_identical_columns_give_the_same_model_in_another_process(request):
    assert twin_checksums_elsewhere(request) == twin_checksums(1)


@pytest.mark.lengthy
def test_the_run_that_compiles_learns_what_later_runs_do(request, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert twin_checksums_elsewhere(request) == twin_checksums_elsewhere(request)


@each_form
def test_any_number_of_threads_gives_the_same_model(form):
    X, y = loans(25_000, seed=2)
    one, three = (quick(form, n_jobs=n_jobs).fit(X, y).model_ for n_jobs in (1, 3))
    assert checksum(one) == checksum(three)


@each_form
@pytest.mark.parametrize("remedy", [{"costs": {True: {False: 20}}}, {"class_weight": "balanced"}])
def test_costs_or_class_weights_raise_the_recall_of_a_rare_class(form, remedy):
    rng = np.random.default_rng(0)
    rare = rng.random(6000) < 0.04
    X = rng.normal(size=(6000, 3)) + 1.2 * rare[:, None]
    plain, remedied = (
        recall_score(rare[3000:], quick(form, **each).fit(X[:3000], rare[:3000]).predict(X[3000:]))
        for each in ({}, remedy)
    )
    assert remedied > plain + 0.1


@each_form
def test_heavier_rows_win(form):
    x = np.arange(400) % 2
    X, y = np.r_[x, x][:, None], np.r_[x, 1 - x]
    for weights, expected in (([5, 1], [0, 1]), ([1, 5], [1, 0])):
        estimator = quick(form).fit(X, y, sample_weight=np.repeat(weights, 400))
        assert estimator.predict([[0], [1]]).tolist() == expected


@each_learner
@pytest.mark.parametrize("unit", [2.0**-20, 2.0**20])
def test_only_the_ratios_of_weights_matter(form, unit):
    estimator = quick(form).fit(X, Y, sample_weight=np.full(len(Y), unit))
    np.testing.assert_allclose(estimator.predict_proba(X), fitted(form).predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("labels", ["separable", "diagonal", "random"])
def test_long_boosting_keeps_finite_weights(labels):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 2))
    y = {
        "separable": np.arange(120) % 2,
        "diagonal": X[:, 0] * X[:, 1] > 0,
        "random": rng.integers(3, size=120),
    }[labels]
    X = X + 100 * y[:, None] if labels == "separable" else X
    estimator = quick("boosted", rounds=500).fit(X, y)
    weights = estimator.model_.tree_weights
    assert (np.isfinite(weights) & (weights > 0)).all()
    assert_are_probabilities(estimator.predict_proba(X))
