"""What the default tree would lose without each twig: a split whose children are all leaves."""

from typing import NamedTuple

import numpy as np

from fdt.kernels import allocation_free, fast_kernel
from fdt.learn.fuzzy.grower import Outline
from fdt.learn.fuzzy.pool import Pool, Sample
from fdt.learn.fuzzy.ramps import Ramps, Trail
from fdt.learn.fuzzy.survey import over_trails
from fdt.model.model import LEAF


class Twigs(NamedTuple):
    node: np.ndarray
    scores: np.ndarray  # that it would have as a leaf
    class_weights: np.ndarray
    loss: np.ndarray  # the deviance that making it a leaf would add
    is_unanimous: np.ndarray  # whether all of its leaves name one class


def weigh_twigs(
    outline: Outline, ramps: Ramps, pool: Pool, sample: Sample, threads: int
) -> tuple[Twigs, np.ndarray]:
    """Also returns the weight of the rows that reach each node."""
    leaves = np.flatnonzero((outline.feature == LEAF) & (outline.depth > 0))

    def by_parent(values: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(outline.parent), *values.shape[1:]))
        np.add.at(sums, outline.parent[leaves], values)
        return sums

    nodes = np.flatnonzero(by_parent(np.ones(len(leaves))) == np.maximum(outline.n_children, 1))
    class_weights = ramps.class_weights[leaves]
    weights = class_weights.sum(axis=1, keepdims=True) + 1e-9
    scores = by_parent(weights * ramps.scores[leaves])[nodes] / by_parent(weights)[nodes]
    named = by_parent(np.eye(class_weights.shape[1])[class_weights.argmax(axis=1)])[nodes]

    def losses(block: Sample, trail: Trail, _: int) -> np.ndarray:
        labels, sums = pool.labels[block.rows], np.zeros((2, len(outline.parent)))
        shifts = np.zeros((len(labels), class_weights.shape[1]))
        _add_losses(
            outline, ramps.scores, labels, block.weights, trail, nodes, scores, shifts, sums[0]
        )
        _add_reach(block.weights, trail, sums[1])
        return sums

    loss, reach = np.sum(over_trails(outline, ramps, pool, sample, losses, threads), axis=0)
    is_unanimous = (named > 0).sum(axis=1) == 1
    twigs = Twigs(nodes, scores, by_parent(class_weights)[nodes], loss[: len(nodes)], is_unanimous)
    return twigs, reach


@allocation_free
@fast_kernel
def _add_reach(weights: np.ndarray, trail: Trail, reach: np.ndarray) -> None:
    for node in range(len(reach)):
        for i in range(trail.starts[node], trail.stops[node]):
            reach[node] += weights[trail.rows[i]] * trail.strengths[i]


@allocation_free
@fast_kernel
def _add_losses(
    outline: Outline,
    leaf_scores: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    trail: Trail,
    nodes: np.ndarray,
    scores: np.ndarray,
    shifts: np.ndarray,
    losses: np.ndarray,
) -> None:
    """`shifts` is room, all zeros, for the change in each row's scores."""
    n_classes = shifts.shape[1]
    for twig, node in enumerate(nodes):
        first = outline.first_child[node]
        for child in range(first, first + outline.n_children[node]):
            for i in range(trail.starts[child], trail.stops[child]):
                for k in range(n_classes):
                    change = scores[twig, k] - leaf_scores[child, k]
                    shifts[trail.rows[i], k] += trail.strengths[i] * change
        for i in range(trail.starts[node], trail.stops[node]):
            row = trail.rows[i]
            label, ratio = labels[row], 0.0  # of the true class's probability, before to after
            for k in range(n_classes):
                share = max(trail.gradients[row, k] / weights[row] + (k == label), 1e-7)
                ratio += share * np.exp(shifts[row, k] - shifts[row, label])
            losses[twig] += 2 * weights[row] * np.log(ratio)
            for k in range(n_classes):
                shifts[row, k] = 0
