import datetime as dt
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fdt.api.estimators import FuzzyTreeClassifier, RandomTreesClassifier
from fdt.errors import FdtError
from tests.learn.quick import LEARNERS, each_learner, quick
from tests.model.random_models import random_rows

IRIS = load_iris(return_X_y=True)
TABLE = random_rows(n_rows=200)
LABELS = np.arange(200) % 3
PLAIN = ["age", "select", "code", "owner"]
FRAMES = {
    "arrow": lambda table: table,
    "batch": lambda table: table.to_batches()[0],
    "pandas": lambda table: table.to_pandas(),
    "pandas, categorical": lambda table: table.to_pandas(strings_to_categorical=True),
    "pandas, nullable": lambda table: table.to_pandas().convert_dtypes(),
    "pandas, objects": lambda table: table.to_pandas().astype(object),
    "pandas, arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
    "polars, categorical": lambda table: pl.from_arrow(table).cast({pl.String: pl.Categorical}),
}


def sensitive():
    """An estimator whose scores change with every column."""
    return RandomTreesClassifier(trees=5, prune=False, calibrate=False)


def expected_failures(estimator):
    """scikit-learn's own forests and boosters fail the same check."""
    reason = "Weights are relative: a row of weight 2 is not the evidence of two rows."
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks(
    [quick(form) for form in (*LEARNERS, "classic")], expected_failed_checks=expected_failures
)
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # without which one check skips itself
    check(estimator)


@each_learner
def test_a_search_over_a_pipeline_can_be_pickled(form):
    estimator = quick(form)
    grid = {f"{type(estimator).__name__.lower()}__class_weight": [None, "balanced"]}
    search = GridSearchCV(make_pipeline(StandardScaler(), estimator), grid, cv=2).fit(*IRIS)
    assert search.best_score_ > 0.88
    copy = pickle.loads(pickle.dumps(search))
    np.testing.assert_array_equal(copy.predict_proba(IRIS[0]), search.predict_proba(IRIS[0]))


@pytest.mark.parametrize("names", [TABLE.column_names, PLAIN, ["age", "net income"]])
@pytest.mark.parametrize("frame", FRAMES)
def test_every_kind_of_frame_learns_and_scores_alike_in_bulk_and_by_row(frame, names):
    convert, training, cases = FRAMES[frame], TABLE.select(names), random_rows(1, 40).select(names)
    expected = sensitive().fit(training, LABELS).predict_proba(cases)
    estimator = sensitive().fit(convert(training), LABELS)
    np.testing.assert_array_equal(estimator.predict_proba(convert(cases)), expected)
    for row in range(10):
        alone = estimator.predict_proba(convert(cases[row : row + 1]))
        np.testing.assert_array_equal(alone[0], expected[row])


def test_arrays_and_lists_may_hold_text_and_gaps():
    frame = TABLE.select(PLAIN).to_pandas()
    expected = sensitive().fit(frame, LABELS).predict_proba(frame)
    for X in (frame.to_numpy(), frame.to_numpy().tolist()):
        estimator = sensitive().fit(X, LABELS)
        np.testing.assert_array_equal(estimator.predict_proba(X), expected)
        np.testing.assert_array_equal(estimator.predict_proba(X[:3]), expected[:3])
        assert not hasattr(estimator, "feature_names_in_")


def test_a_columns_type_gives_its_features():
    frame = pd.DataFrame(
        {
            "price": [Decimal("0.1"), Decimal("2.3")],
            "code": ["00420", "420"],
            "grade": pd.Categorical([10, 9]),
            "owner": [True, False],
            "born": [dt.date(2024, 2, 29)] * 2,
            "seen": pd.to_datetime(["2024-01-01 00:30"] * 2).tz_localize("Asia/Tokyo"),
        }
    )
    estimator = sensitive().fit(frame, [0, 1])
    found = {f.name: f.categories or (f.low, f.high) for f in estimator.model_.features}
    assert found == {
        "price": (0.1, 2.3),
        "code": ("00420", "420"),
        "grade": ("9", "10"),
        "owner": ("false", "true"),
        "born (weekday)": ("Thursday",),
        "born (month)": ("February",),
        "seen (weekday)": ("Monday",),
        "seen (month)": ("January",),
        "seen (time of day)": (1800, 1800),
    }
    assert estimator.feature_names_in_.tolist() == list(frame)


@pytest.mark.parametrize(
    "y",
    [
        pd.Series(["b", "a", "b"]),
        pd.Series(pd.Categorical(["b", "a", "b"], ["unused", "b", "a"])),
        pl.Series(["b", "a", "b"]),
        pl.Series(["b", "a", "b"], dtype=pl.Categorical),
        pa.array(["b", "a", "b"]),
        pa.chunked_array([["b"], ["a", "b"]]),
    ],
)
def test_labels_may_be_any_librarys_series(y):
    estimator = sensitive().fit([[1], [2], [3]], y)
    assert estimator.classes_.tolist() == ["a", "b"]
    assert estimator.model_.counts.sum(axis=0) / 5 == pytest.approx([1, 2])


def test_weights_and_costs_name_classes_by_the_labels_supplied():
    estimator = quick("fuzzy", class_weight={1: 3}, costs={True: {0.0: 7}})
    model = estimator.fit([[1], [2]], [0.0, 1.0]).model_
    assert model.class_weights.tolist() == [1, 3]
    assert model.costs.tolist() == [[0, 1], [7, 0]]
    assert estimator.costs == {True: {0.0: 7}}


def test_empty_text_is_a_gap_and_an_empty_column_accepts_anything_later():
    estimator = sensitive().fit(pd.DataFrame({"c": ["a", "", "b"], "e": None}), [0, 1, 1])
    assert estimator.model_.features[0].categories == ("a", "b")
    scores = estimator.predict_proba(pd.DataFrame({"c": ["", None], "e": ["new", None]}))
    np.testing.assert_array_equal(*scores)


def test_a_row_of_weight_zero_leaves_no_trace():
    frame = pd.DataFrame({"x": [1, 2, 99], "c": ["a", "b", "z"]})
    x, c = sensitive().fit(frame, [0, 1, 1], sample_weight=[1, 1, 0]).model_.features
    assert (x.high, c.categories) == (2, ("a", "b"))


def test_importances_are_summed_per_column():
    days = pd.date_range("2024-01-01", periods=365)
    frame = pd.DataFrame({"noise": np.random.default_rng(0).random(365), "day": days})
    estimator = FuzzyTreeClassifier().fit(frame, (days.day_of_week > 4) | (days.month == 8))
    assert estimator.feature_importances_ == pytest.approx([0, 1], abs=0.02)
    with pytest.raises(NotFittedError):
        _ = FuzzyTreeClassifier().feature_importances_


def test_a_notebook_shows_the_parameters_and_then_the_rules():
    estimator = FuzzyTreeClassifier(max_rules=3)
    assert "max_rules" in estimator._repr_mimebundle_()["text/html"]
    estimator.fit(*load_iris(return_X_y=True, as_frame=True))
    assert "petal" in estimator._repr_mimebundle_()["text/html"]


def test_the_default_seed_is_fixed_and_another_can_be_given():
    def scores(**seed):
        between_rows = IRIS[0] + 0.25  # any seed's trees get the training rows themselves right
        return sensitive().set_params(**seed).fit(*IRIS).predict_proba(between_rows).tolist()

    assert scores() == scores() != scores(random_state=1)
    assert scores(random_state=np.random.RandomState(1)) != scores()


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], None, "one column is named 'a'"),
        (pd.DataFrame({"a": [1, "n/a"]}), [0, 1], None, "'a' is not of one plain type"),
        (pd.DataFrame({"a": [[1], [2]]}), [0, 1], None, "'a' holds list"),
        (pd.DataFrame(index=[0]), [0], None, "no columns"),
        (pd.DataFrame({"a": []}), [], None, "no rows"),
        ([[1], [2]], [0], None, "2 rows but y has 1"),
        ([[1], [2]], ["a", None], None, "no label"),
        ([[1], [2]], pl.Series([1.0, np.nan]), None, "no label"),
        ([[1], [2]], ["a", np.nan], None, "no label"),
        ([[1], [2]], ["a", 1], None, "'y' is not of one plain type"),
        ([[1], [2]], [0, 1], [1e308, 1e308], "beyond"),
        ([[1], [2]], [0.5, 1], None, "continuous"),
        ([[1], [2]], [0, 1], [1, -1], "negative"),
    ],
)
def test_bad_training_input_is_refused_by_name(X, y, weights, message):
    with pytest.raises(FdtError, match=message):
        FuzzyTreeClassifier().fit(X, y, weights)


@pytest.mark.parametrize("n_rows", [1, 50])
def test_a_word_in_a_numeric_column_is_refused_by_name(n_rows):
    estimator = sensitive().fit(TABLE.select(PLAIN), LABELS)
    with pytest.raises(FdtError, match="'age' was numeric"):
        estimator.predict(TABLE[:n_rows].to_pandas().assign(age="old"))
