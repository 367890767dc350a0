import numpy as np
import pytest
from sklearn.utils.class_weight import compute_class_weight

from fdt.errors import FdtError
from fdt.learn.weighting import class_weights_of, costs_of
from tests.learn.sources import source_of

LABELS, WEIGHTS = np.array([0, 0, 0, 1, 3]), np.array([1, 2, 3, 0.5, 4])
SOURCE = source_of(np.zeros((5, 1)), LABELS, WEIGHTS)


def test_balanced_weights_are_scikit_learns_and_leave_an_absent_class_alone():
    weights = class_weights_of("balanced", SOURCE)
    expected = compute_class_weight(
        "balanced", classes=np.unique(LABELS), y=LABELS, sample_weight=WEIGHTS
    )
    assert weights == pytest.approx(np.insert(expected, 2, 1))


def test_classes_that_are_not_named_weigh_one():
    assert class_weights_of({"1": 2.5, 3: 4}, SOURCE).tolist() == [1, 2.5, 1, 4]


def test_mistakes_that_are_not_named_cost_one():
    assert costs_of({"b": {"a": 9, "b": -1}}, "abc").tolist() == [[0, 1, 1], [9, -1, 1], [1, 1, 0]]


@pytest.mark.parametrize("weight", [0, -1, np.inf, np.nan, "2"])
def test_a_bad_weight_is_refused(weight):
    with pytest.raises(FdtError, match="weight of class '1' must be above zero"):
        class_weights_of({"1": weight}, SOURCE)


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"a": 3}, "must map each predicted class"),
        ({"a": {"b": np.nan}}, "must map each predicted class"),
        ({"z": {"a": 1}}, "'z', which is not a class. Use one of: 'a', 'b'"),
        ({"a": {"z": 1}}, "'z', which is not a class"),
    ],
)
def test_bad_costs_are_refused(costs, message):
    with pytest.raises(FdtError, match=message):
        costs_of(costs, ["a", "b"])
