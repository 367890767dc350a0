import math
from dataclasses import replace

import numpy as np
import pytest

from fdt.data.encoding import encode
from fdt.data.features import Feature
from fdt.model.building import blank_nodes, set_ramps
from fdt.model.firing import fire
from fdt.model.inference import BLOCK_ROWS, decide, leaf_counts, probabilities
from fdt.model.model import LEAF, NO_CATEGORY, NO_PARENT, PLANE, TIE, Model, Shape
from tests.model.random_models import FEATURES, random_model, random_rows


def degree(x, corners, shape):
    a, b, c, d = corners
    if x <= a or (x > c and x >= d):
        return 0.0
    height = (x - a) / (b - a) if x < b else 1.0 if x <= c else (d - x) / (d - c)
    return math.exp(-((4 * (1 - height)) ** 2) / 2) if shape == Shape.GAUSSIAN else height


def plane_value(model, node, row):
    total = 0.0
    for owner, feature, category, weight, fill in zip(*model.planes, strict=True):
        if owner == node:
            x = row[feature] if category == NO_CATEGORY else row[feature] == category
            total += weight * (fill if math.isnan(row[feature]) else x)
    return total


def branch_degrees(model, node, children, row):
    nodes, feature = model.nodes, model.nodes.feature[node]
    x = plane_value(model, node, row) if feature == PLANE else row[feature]
    if math.isnan(x):
        return nodes.gap_share[children]
    if feature != PLANE and model.features[feature].is_categorical:
        listed = {n: share for n, code, share in zip(*model.members, strict=True) if code == x}
        return [listed.get(child, nodes.rest_share[child]) for child in children]
    degrees = [degree(x, nodes.corners[child], nodes.shape[node]) for child in children]
    return degrees if nodes.shape[node] == Shape.PARTITION else np.divide(degrees, sum(degrees))


def slow_strengths(model, row):
    """Each leaf's strength and the weight of its tree, found by recursion."""
    found = {}

    def visit(node, strength, tree_weight):
        children = np.flatnonzero(model.nodes.parent == node)
        if len(children) == 0:
            found[node] = strength, tree_weight
            return
        for child, share in zip(children, branch_degrees(model, node, children, row), strict=True):
            joint = min(strength, share) if model.conjunction == "minimum" else strength * share
            visit(child, joint, tree_weight)

    roots = np.flatnonzero(model.nodes.parent == NO_PARENT)
    for root, tree_weight in zip(roots, model.tree_weights, strict=True):
        visit(root, 1.0, tree_weight)
    return np.array([found[node] for node in sorted(found)]).T


def slow_probabilities(model, row):
    strengths, tree_weights = slow_strengths(model, row)
    if model.inference == "strongest":
        winner = np.flatnonzero(strengths >= strengths.max() - TIE)[0]
        strengths = strengths * (np.arange(len(strengths)) == winner)
    blend = (strengths * tree_weights) @ model.scores
    blend = np.exp(blend) if model.link == "softmax" else blend
    return blend / blend.sum()


def probing_rows(model, seed):
    """Random rows, then one with no value at all, then some on and beside the model's corners."""
    rows = [*encode(FEATURES, random_rows(seed, 10)).T, np.full(len(FEATURES), np.nan)]
    for node, parent in enumerate(model.nodes.parent[:8]):
        feature = model.nodes.feature[parent]
        if parent != NO_PARENT and feature != PLANE and not FEATURES[feature].is_categorical:
            for corner in filter(math.isfinite, model.nodes.corners[node]):
                for x in np.nextafter(corner, [-np.inf, corner, np.inf]):
                    rows.append(np.where(np.arange(len(FEATURES)) == feature, x, rows[node]))
    return np.array(rows)


@pytest.mark.parametrize("seed", range(40))
def test_scoring_agrees_with_plain_recursion(seed):
    model = random_model(seed)
    rows = probing_rows(model, seed)
    firings, strengths = fire(model, rows.T), np.zeros((len(rows), model.n_rules))
    np.add.at(strengths, (firings.row, firings.leaf), firings.strength)
    assert (firings.strength > 0).all()
    np.testing.assert_allclose(strengths, [slow_strengths(model, row)[0] for row in rows], 1e-13)
    expected = [slow_probabilities(model, row) for row in rows]
    np.testing.assert_allclose(probabilities(model, rows.T), expected, 1e-12)


def test_rows_that_fire_hundreds_of_rules_are_all_recorded():
    model = random_model(n_splits=300, splits=("ramp",), n_trees=1, conjunction="product")
    model = replace(model, nodes=model.nodes._replace(gap_share=np.full(model.n_nodes, 0.5)))
    firings = fire(model, np.full((len(FEATURES), 20), np.nan))
    assert np.bincount(firings.row).tolist() == [301] * 20
    assert np.bincount(firings.row, firings.strength) == pytest.approx(1)


def test_blocks_and_threads_change_no_bit():
    model, columns = random_model(3), encode(FEATURES, random_rows(0, 2 * BLOCK_ROWS + 5))
    scores = probabilities(model, columns)
    np.testing.assert_array_equal(probabilities(model, columns, threads=3), scores)
    np.testing.assert_array_equal(probabilities(model, columns[:, -1:]), scores[-1:])
    assert probabilities(model, columns[:, :0]).shape == (0, len(model.classes))


def test_leaf_counts_sum_weight_times_strength_over_all_blocks():
    model, columns = random_model(5, n_classes=2), encode(FEATURES, random_rows(0, 7))
    labels, weights = np.arange(7, dtype=np.int32) % 2, np.arange(7) + 0.5
    strengths = np.array([slow_strengths(model, row)[0] for row in columns.T])
    counts = leaf_counts(model, *(np.tile(array, 700) for array in (columns, labels, weights)))
    np.testing.assert_allclose(counts, 700 * (strengths.T * weights) @ np.eye(2)[labels])


def two_ramps(scores, **settings):
    """Splits on x from 0 to 10 and then, on the left, on y from 0 to 10."""
    nodes = blank_nodes([NO_PARENT, 0, 0, 1, 1], [0, 1, LEAF, LEAF, LEAF])
    set_ramps(nodes, np.array([1, 3]), np.zeros(2), np.full(2, 10))
    features, scores = (Feature("x", "x"), Feature("y", "y")), np.array(scores, float)
    return Model(features, ("a", "b"), nodes, scores, scores, **settings)


@pytest.mark.parametrize(
    ("settings", "share_of_a"),
    [
        ({}, 0.3 + 0.3),
        ({"conjunction": "minimum"}, (0.5 + 0.5) / 1.4),
        ({"inference": "strongest"}, 0),
    ],
)
@pytest.mark.parametrize("mirrored", [False, True])
def test_two_weaker_rules_against_a_stronger_one(settings, share_of_a, mirrored):
    model = two_ramps([[0, 1], [1, 0], [1, 0]], **settings)
    if mirrored:  # the strong rule is then met first
        model.nodes.corners[[1, 2]] = model.nodes.corners[[2, 1]]
        model.nodes.parent[3:], model.nodes.feature[1:3] = 2, (LEAF, 1)
    [scores] = probabilities(model, np.array([[4.0], [5.0]]))
    assert scores == pytest.approx([share_of_a, 1 - share_of_a])


def test_a_value_equal_to_a_crisp_cut_goes_left():
    model = two_ramps([[0, 1], [1, 0], [1, 0]])
    set_ramps(model.nodes, np.array([1]), np.array([1.9]), np.array([1.9]))
    columns = np.array([[1.9, np.nextafter(1.9, 2)], [0, 0]])
    assert probabilities(model, columns).tolist() == [[1, 0], [0, 1]]


def test_the_first_class_wins_a_tie_and_costs_overrule_likelihood():
    model = two_ramps(np.ones((3, 2)))
    scores = np.array([[0.5 - TIE / 4, 0.5 + TIE / 4], [0.4, 0.6], [0.7, 0.3], [0.9, 0.1]])
    assert decide(model, scores).tolist() == [0, 1, 0, 0]
    costly = replace(model, costs=np.array([[0.0, 1], [4, 0]]))
    assert decide(costly, scores).tolist() == [1, 1, 1, 0]
