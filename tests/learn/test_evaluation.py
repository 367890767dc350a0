import json
from dataclasses import asdict, replace

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from fdt.errors import FdtError
from fdt.learn.evaluation import Scorecard, wilson_interval
from fdt.model.building import blank_nodes
from fdt.model.model import LEAF, NO_PARENT, Model


def model_of(counts, costs=None):
    """A single leaf: a scorecard reads only a model's classes, counts and costs."""
    counts = np.array([counts], float)
    classes = tuple("abcd"[: counts.size])
    return Model((), classes, blank_nodes([NO_PARENT], [LEAF]), counts, counts, costs=costs)


def evaluate(model, labels, probabilities, repeats=None):
    card = Scorecard(model)
    card.add(pa.array(labels, pa.string()), np.array(probabilities), repeats)
    return card.result()


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("sharpness", [1, 8])
def test_figures_from_batches_agree_with_scikit_learn(n_classes, sharpness):
    rng = np.random.default_rng(0)
    model = model_of([1, 5, 2, 3][:n_classes])
    classes = np.array(model.classes)
    truth = np.eye(n_classes)[rng.integers(n_classes, size=3000)]
    probabilities = softmax(sharpness * (truth + rng.normal(size=truth.shape)) / 2, axis=1)
    actual, predicted = classes[truth.argmax(axis=1)], classes[probabilities.argmax(axis=1)]
    card = Scorecard(model)
    for rows in np.split(np.arange(3000), [0, 1, 700]):
        card.add(pa.array(actual[rows], pa.string()), probabilities[rows])
    result = card.result()

    assert result.accuracy == metrics.accuracy_score(actual, predicted)
    assert result.baseline == np.mean(actual == "b")
    assert result.balanced_accuracy == pytest.approx(
        metrics.balanced_accuracy_score(actual, predicted)
    )
    assert result.auc == pytest.approx(metrics.roc_auc_score(truth, probabilities), abs=1e-5)
    assert result.brier == pytest.approx(
        sum(map(metrics.brier_score_loss, truth.T, probabilities.T))
    )
    table = [list(row.values()) for row in result.confusion.values()]
    assert table == metrics.confusion_matrix(actual, predicted).tolist()
    precision, recall, _, rows = metrics.precision_recall_fscore_support(actual, predicted)
    for figure, expected in {"precision": precision, "recall": recall, "rows": rows}.items():
        assert [each[figure] for each in result.per_class.values()] == pytest.approx(expected)
    curve = calibration_curve(actual == predicted, probabilities.max(axis=1), n_bins=10)
    for figure, expected in zip(("accuracy", "confidence"), curve, strict=True):
        assert [each[figure] for each in result.calibration] == pytest.approx(expected)


@pytest.mark.parametrize(("correct", "rows"), [(0, 1), (1, 1), (43, 45), (500, 1000)])
def test_the_interval_is_wilsons(correct, rows):
    expected = binomtest(correct, rows).proportion_ci(method="wilson")
    assert wilson_interval(correct, rows) == pytest.approx([expected.low, expected.high])


def test_a_label_that_the_model_never_saw_is_a_mistake_with_a_row_of_its_own():
    model = model_of([2, 1], costs=np.array([[0.0, 1], [1, 0]]))
    result = evaluate(model, ["a", "new"], [[1.0, 0], [0.75, 0.25]])
    assert result.confusion == {
        "a": {"a": 1, "b": 0},
        "b": {"a": 0, "b": 0},
        "new": {"a": 1, "b": 0},
    }
    assert result.per_class["new"] == {"rows": 1, "precision": None, "recall": 0}
    assert (result.accuracy, result.balanced_accuracy, result.cost) == (0.5, 0.5, 0.5)
    assert result.brier == (1 + 0.75**2 + 0.25**2) / 2


def test_costs_choose_the_decision_and_are_averaged():
    model = model_of([2, 1], costs=np.array([[0.0, 1], [9, 0]]))
    answers = [[0.8, 0.2], [0.8, 0.2], [0.95, 0.05], [0.95, 0.05]]
    result = evaluate(model, ["a", "b", "a", "b"], answers)
    assert result.confusion["a"] == {"a": 1, "b": 1}
    assert result.cost == (1 + 0 + 0 + 9) / 4
    assert evaluate(replace(model, costs=None), ["a"], answers[:1]).cost is None


def test_repeats_are_counted_and_rows_without_a_label_are_not():
    labels, repeats = ["a", "a", "b", None, "a"], np.array([True, True, False, True, False])
    result = evaluate(model_of([2, 1]), labels, [[1.0, 0]] * 5, repeats)
    assert (result.rows, result.accuracy) == (4, 0.75)
    assert (result.repeats, result.accuracy_without_repeats) == (2, 0.5)


def test_undefined_figures_are_null_in_json():
    result = evaluate(model_of([2, 1]), ["a"], [[1.0, 0]], np.array([True]))
    assert result.auc is None
    assert result.accuracy_without_repeats is None
    assert result.per_class["b"] == {"rows": 0, "precision": None, "recall": None}
    assert json.loads(json.dumps(asdict(result), allow_nan=False)) == asdict(result)


def test_no_rows_are_refused():
    with pytest.raises(FdtError, match="no labelled rows"):
        Scorecard(model_of([2, 1])).result()
