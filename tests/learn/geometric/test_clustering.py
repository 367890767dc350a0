"""The geometry of a node, against SciPy and NumPy."""

import numpy as np
import pytest
from scipy.linalg import eigh

from fdt.learn.geometric.algebra import inverse_of_sum, principal_scores
from fdt.learn.geometric.clustering import (
    FIRST_BISECTOR,
    PARALLEL,
    SECOND_BISECTOR,
    candidate_planes,
    drop_weakest,
    group_moments,
)
from fdt.learn.geometric.rows import Subset

RIDGE = 0.02


def node_of(X, labels, weights):
    block = np.vstack([(X - np.average(X, axis=0, weights=weights)).T, np.ones(len(X))])
    indices, totals = np.arange(len(X), dtype=np.uint32), np.bincount(labels, weights)
    node = Subset(indices, labels.astype(np.uint32), weights, totals, weights.sum(), 0.0, 0.0)
    return np.ascontiguousarray(block), node


def two_clouds(seed, n_columns=4):
    rng = np.random.default_rng(seed)
    shapes, centres = rng.normal(size=(2, n_columns, n_columns)), rng.normal(size=(2, n_columns))
    X = (rng.normal(size=(2, 100, n_columns)) @ shapes + centres[:, None]).reshape(200, -1)
    return node_of(X, np.repeat([0, 1], 100), rng.uniform(0.2, 3, 200))


def slow_moments(block, weights, chosen):
    outer = [np.outer(x, x) for x in block.T[chosen]]
    ridge = np.diag([RIDGE] * (len(block) - 1) + [0])
    return np.average(outer, axis=0, weights=weights[chosen]) + ridge


def planes_of(block, node):
    moments = group_moments(block, node, RIDGE)
    return candidate_planes(moments, inverse_of_sum(*moments))


def same_plane(a, b):
    return abs(a @ b) / np.linalg.norm(a) / np.linalg.norm(b) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_bisectors_match_the_generalised_eigenproblem(seed):
    block, node = two_clouds(seed)
    G, H = (slow_moments(block, node.weights, node.labels == k) for k in (0, 1))
    u, v = (each / np.linalg.norm(each[:-1]) for each in eigh(G, G + H)[1].T[[0, -1]])
    bisectors = planes_of(block, node)[[FIRST_BISECTOR, SECOND_BISECTOR]]
    for expected in u + v, u - v:
        assert any(same_plane(expected, bisector) for bisector in bisectors)


def test_the_parallel_plane_has_fishers_direction():
    block, node = two_clouds(0)
    groups = [(block[:-1, node.labels == k], node.weights[node.labels == k]) for k in (0, 1)]
    within = sum(np.cov(x, aweights=w, bias=True) + RIDGE * np.eye(4) for x, w in groups)
    first, second = (np.average(x, axis=1, weights=w) for x, w in groups)
    normal = np.linalg.solve(within, second - first)
    assert same_plane(
        planes_of(block, node)[PARALLEL], np.append(normal, -normal @ (first + second) / 2)
    )


def test_parallel_classes_are_cut_midway():
    along = np.tile(np.linspace(-3, 3, 20), 2)
    across = np.repeat([-1.0, 1.0], 20)
    X = np.column_stack([along + across, along - across])
    planes = planes_of(*node_of(X, np.repeat([0, 1], 20), np.ones(40)))
    midway = np.array([1.0, -1.0, 0.0])
    assert same_plane(planes[PARALLEL], midway)
    assert any(same_plane(plane, midway) for plane in planes[1:])


def test_classes_are_grouped_along_the_axis_of_their_means():
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 4
    X = rng.normal(size=(400, 2)) + np.array([[-9, 1], [8, 0], [-7, -1], [9, 2]])[labels]
    block, node = node_of(X, labels, np.ones(400))
    moments = sorted(group_moments(block, node, RIDGE), key=lambda each: each[0, -1])
    expected = [slow_moments(block, node.weights, labels % 2 == side) for side in (0, 1)]
    np.testing.assert_allclose(moments, expected)


def test_principal_scores_match_the_singular_value_decomposition():
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(30, 3)) * [4, 1, 1], rng.uniform(1, 2, 30)
    axis = np.linalg.svd(points * np.sqrt(weights)[:, None])[2][0]
    assert same_plane(principal_scores(points * weights[:, None], weights), points @ axis)


def test_dropping_a_column_equals_the_best_refit_without_one():
    block, _ = two_clouds(1, n_columns=6)
    plane = np.random.default_rng(0).normal(size=7)
    inverse = inverse_of_sum(*(half @ half.T for half in np.hsplit(block, 2)))
    for _ in range(4):
        values, used = plane @ block, np.flatnonzero(plane)
        refits = []
        for dropped in used[:-1]:
            refit, others = np.zeros(7), used[used != dropped]
            refit[others] = np.linalg.lstsq(block[others].T, values)[0]
            refits.append(refit)
        drop_weakest(plane, inverse)
        best = min(refits, key=lambda refit: np.linalg.norm(refit @ block - values))
        np.testing.assert_allclose(plane, best, atol=1e-9)
