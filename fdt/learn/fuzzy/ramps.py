"""The default tree while it trains: its parameters, and the pass of rows through them."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fdt.kernels import allocation_free, fast_kernel, subroutine
from fdt.learn.fuzzy.binning import MOST_BINS
from fdt.learn.fuzzy.grower import Outline
from fdt.learn.fuzzy.lanes import LANES, add_scaled, clamp, clear, padded
from fdt.learn.fuzzy.pool import Pool, Sample

# What a split reads.
NUMBER, CATEGORY, TERMS = range(3)
# The columns of `Ramps.knobs`. The right branch's membership rises from 0 to 1 between
# centre - width and centre + width, and is the gap share for a missing value.
CENTRE, LOG_WIDTH, GAP_SHARE = range(3)
N_KNOBS = 3

# Room for this many visits per row is seldom too little.
_USUAL_VISITS = 128

# Following smaller shares of a row would cost time and change nothing.
_FAINTEST = np.float32(0.01)

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)


class Ramps(NamedTuple):
    """One entry per node of an outline."""

    kind: np.ndarray
    input: np.ndarray  # the column of `Pool.inputs` that it reads; for TERMS, the first of them
    knobs: np.ndarray
    usual_log_width: np.ndarray
    effects: np.ndarray  # per bin of a CATEGORY, the number that the ramp reads
    scores: np.ndarray  # of a leaf: per class, padded as `Trail.gradients` is
    class_weights: np.ndarray  # of a leaf: a running mean over the latest steps
    squares: np.ndarray  # RMSprop's mean squared gradients: the knobs', then the scores'
    maturity: np.ndarray  # the share of `squares` that has been filled since the node changed


class Trail(NamedTuple):
    """Where a sample's rows went. A visit is one row in one node that it reaches."""

    starts: np.ndarray  # per node, its first visit
    stops: np.ndarray
    rows: np.ndarray  # per visit, an index into the sample
    strengths: np.ndarray
    rights: np.ndarray  # per visit to a ramp, the membership in its right branch; negated for a gap
    gradients: np.ndarray  # per row: the loss's slope in each class's score, then its curvature


def new_ramps(scores: np.ndarray) -> Ramps:
    """Leaves with these scores."""
    count, n_classes = scores.shape
    ramps = Ramps(
        kind=np.zeros(count, np.int8),
        input=np.zeros(count, np.uint32),
        knobs=np.zeros((count, N_KNOBS)),
        usual_log_width=np.zeros(count),
        effects=np.zeros((count, MOST_BINS), np.float32),
        scores=np.zeros((count, padded(n_classes + 1)), np.float32),
        class_weights=np.zeros((count, n_classes)),
        squares=np.zeros((count, N_KNOBS + n_classes)),
        maturity=np.zeros(count),
    )
    ramps.scores[:, :n_classes] = scores
    return ramps


def longer_trails(ramps: Ramps, n_rows: int) -> Iterator[Trail]:
    """Blank trails for this many rows, each with twice the room of the last."""
    n_nodes, n_lanes = ramps.scores.shape
    for doublings in itertools.count():
        n_visits = _USUAL_VISITS * n_rows << doublings
        yield Trail(
            starts=np.empty(n_nodes, np.uint32),
            stops=np.empty(n_nodes, np.uint32),
            rows=np.empty(n_visits, np.uint32),
            strengths=np.empty(n_visits, np.float32),
            rights=np.empty(n_visits, np.float32),
            gradients=np.empty((n_rows, n_lanes), np.float32),
        )


@allocation_free
@fast_kernel
def follow(
    outline: Outline,
    ramps: Ramps,
    pool: Pool,
    sample: Sample,
    jitter: np.ndarray,
    trail: Trail,
) -> bool:
    """Pass a sample through the tree, and note its errors in the pool.

    Row `i` is moved along input `j` by `jitter[i + j]` half-widths. The result says whether
    `trail` had room; if not, nothing was noted.
    """
    if not _descend(outline, ramps, pool.inputs, sample.rows, jitter, trail):
        return False
    _blend(outline, ramps.scores, trail)
    _differentiate(pool, sample, ramps.class_weights.shape[1], trail.gradients)
    return True


@subroutine
def _descend(
    outline: Outline,
    ramps: Ramps,
    inputs: np.ndarray,
    pool_rows: np.ndarray,
    jitter: np.ndarray,
    trail: Trail,
) -> bool:
    """Every visit is written, and kept only if it has strength: the loops do not branch."""
    starts, stops, rows, strengths, rights, _ = trail
    for i in range(len(pool_rows)):
        rows[i], strengths[i] = i, ONE
    starts[0] = 0
    stops[0] = free = np.uint64(len(pool_rows))
    for node in range(len(starts)):
        start, stop, child = starts[node], stops[node], outline.first_child[node]
        n_children, column = outline.n_children[node], ramps.input[node]
        if n_children == 0:
            continue
        if free + n_children * (stop - start) > len(rows):
            return False
        if ramps.kind[node] == TERMS:
            for term in range(n_children):
                starts[child + term] = free
                for i in range(start, stop):
                    degree = inputs[pool_rows[rows[i]], column + term]
                    rows[free], strengths[free] = rows[i], strengths[i] * degree
                    free += np.uint64(degree > 0)
                stops[child + term] = free
            continue
        centre = np.float32(ramps.knobs[node, CENTRE])
        slope = HALF * np.exp(np.float32(-ramps.knobs[node, LOG_WIDTH]))
        gap_share = np.float32(ramps.knobs[node, GAP_SHARE])
        is_category = ramps.kind[node] == CATEGORY
        # Three short loops run faster than one: no load waits for the place of a store.
        for i in range(start, stop):
            x = inputs[pool_rows[rows[i]], column]
            if is_category:
                x = ramps.effects[node, np.uint32(x)]
            rights[i] = HALF + (x - centre) * slope + HALF * jitter[rows[i] + column]
        for i in range(start, stop):
            rights[i] = _right_membership(rights[i], gap_share, strengths[i])
        left, right = free, free + np.uint64(stop - start)
        starts[child], starts[child + 1] = left, right
        for i in range(start, stop):
            row, strength, degree = rows[i], strengths[i], abs(rights[i])
            rows[left], strengths[left] = row, strength * (ONE - degree)
            rows[right], strengths[right] = row, strength * degree
            left += np.uint64(degree < ONE)
            right += np.uint64(degree > ZERO)
        stops[child], stops[child + 1], free = left, right, right
    return True


@subroutine
def _right_membership(
    height: np.float32,
    gap_share: np.float32,
    strength: np.float32,
) -> np.float32:
    """As `Trail.rights` holds it. A share of a row below `_FAINTEST` joins the other side."""
    degree = clamp(gap_share if np.isnan(height) else height)
    least = HALF * strength if HALF * strength < _FAINTEST else _FAINTEST
    degree = ONE if strength - strength * degree < least else degree
    degree = ZERO if strength * degree < least else degree
    return -degree if np.isnan(height) else degree


@subroutine
def _blend(outline: Outline, scores: np.ndarray, trail: Trail) -> None:
    """Leave each row's blended scores where its gradients will be."""
    blends = trail.gradients
    clear(blends)
    for node in range(len(scores)):
        if outline.n_children[node] == 0:
            for lane in range(0, scores.shape[1], LANES):
                for i in range(trail.starts[node], trail.stops[node]):
                    add_scaled(blends, trail.rows[i], scores, node, lane, trail.strengths[i])


@subroutine
def softmax(scores: np.ndarray, row: int, n_classes: int, into: np.ndarray) -> None:
    top, total = scores[row, 0], ZERO
    for k in range(1, n_classes):
        top = max(top, scores[row, k])
    for k in range(n_classes):
        into[row, k] = np.exp(max(scores[row, k] - top, np.float32(-30)))
        total += into[row, k]
    for k in range(n_classes):
        into[row, k] /= total


@subroutine
def _differentiate(pool: Pool, sample: Sample, n_classes: int, gradients: np.ndarray) -> None:
    for i in range(len(sample.rows)):
        row, weight = sample.rows[i], sample.weights[i]
        softmax(gradients, i, n_classes, gradients)
        label = pool.labels[row]
        pool.errors[row] = error = ONE - gradients[i, label]
        for k in range(n_classes):
            gradients[i, k] *= weight
        gradients[i, label] = -weight * error
        # The mean of the Hessian's trace and the squared gradient comes to just this.
        gradients[i, n_classes] = weight * error
