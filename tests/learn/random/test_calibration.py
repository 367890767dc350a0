import numpy as np
import pytest
from scipy.special import softmax

from fdt.learn.random.calibration import calibrate, left_out_shares


def draw_labels(probabilities, random):
    return (random.random((len(probabilities), 1)) > probabilities.cumsum(axis=1)).sum(axis=1)


def test_a_row_is_left_out_of_its_leaf_and_a_lone_row_asks_the_parent():
    parents, counts = np.array([-1, 0, 0]), np.array([[3.0, 3], [3, 1], [0, 2]])
    nodes, labels = np.array([1, 2, 2]), np.array([0, 1, 1], np.int32)
    shares = left_out_shares(parents, counts, nodes, labels, np.array([2.0, 2, 0]))
    assert shares.tolist() == [[0.5, 0.5], [0.75, 0.25], [0, 1]]


def test_a_planted_slope_and_offsets_are_recovered():
    random = np.random.default_rng(0)
    average, offsets = random.dirichlet([3, 2, 1], 20_000), np.array([-1.0, 0, 1])
    labels = draw_labels(softmax(7 * average + offsets, axis=1), random)
    fit = calibrate(average, labels, np.ones(len(labels)))
    assert fit.slope == pytest.approx(7, abs=0.2)
    np.testing.assert_allclose(fit.offsets, offsets, atol=0.1)


def test_an_average_that_is_right_is_left_alone():
    random = np.random.default_rng(0)
    average = random.dirichlet([1, 1], 5000)
    labels, weights = draw_labels(average, random), np.ones(5000)
    assert calibrate(average, labels, weights) is None


def test_an_average_that_knows_nothing_is_flattened_but_not_turned_around():
    random = np.random.default_rng(0)
    average, labels = random.dirichlet([1, 1], 5000), random.random(5000) < 0.3
    fit = calibrate(average, labels, np.ones(5000))
    assert fit.slope > 0
    np.testing.assert_allclose(softmax(fit.slope * average + fit.offsets, 1)[:, 1], 0.3, atol=0.13)
