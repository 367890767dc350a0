"""Tuning: stochastic gradient descent on every ramp and leaf of the default tree."""

from typing import NamedTuple

import numpy as np

from fdt.kernels import allocation_free, fast_kernel, subroutine
from fdt.learn.fuzzy.grower import Outline
from fdt.learn.fuzzy.lanes import LANES, add_scaled, clamp, clear, dot
from fdt.learn.fuzzy.pool import Pool, Sample
from fdt.learn.fuzzy.ramps import (
    CENTRE,
    GAP_SHARE,
    HALF,
    LOG_WIDTH,
    N_KNOBS,
    ONE,
    TERMS,
    ZERO,
    Ramps,
    Trail,
    follow,
    longer_trails,
    softmax,
)
from fdt.learn.fuzzy.recipe import Recipe

_MEMORY = 0.98
_EPSILON = 0.01
_LONGEST_MOVE = 2.0
_LEAD = 0.05
_RAREST = 2.0  # in log odds; a class that is rarer still narrows a ramp no faster
_FEWEST_ROWS = 32
# Bounds on a log width, less the usual one.
_WIDEST = np.log(2.7)
_NARROWEST = np.log(1e-6)


class _Slopes(NamedTuple):
    """The loss's slopes in one step, and room for working them out."""

    by_node: np.ndarray  # laid out as `Ramps.squares`
    by_visit: np.ndarray  # in the visit's strength
    blended: np.ndarray  # like `Ramps.scores`: the part of a leaf's slopes that the blend gives
    alone: np.ndarray  # like `Ramps.scores`: a leaf's probabilities without the other leaves
    seen: np.ndarray  # per class, a leaf's weight
    tolls: np.ndarray  # per class, what a leaf charges for a row


def _new_slopes(ramps: Ramps, trail: Trail) -> _Slopes:
    return _Slopes(
        np.empty(ramps.squares.shape),
        np.zeros(len(trail.rows) + 1, np.float32),
        *np.empty((2, *ramps.scores.shape), np.float32),
        *np.zeros((2, ramps.class_weights.shape[1]), np.float32),
    )


def tune(
    outline: Outline,
    ramps: Ramps,
    pool: Pool,
    sample: Sample,
    recipe: Recipe,
    rates: np.ndarray,
    random: np.random.Generator,
) -> None:
    """Take one step for each entry of `rates`, on a small batch of the sample each."""
    n_rows = len(sample.rows)
    size = min(max(n_rows // 8, _FEWEST_ROWS), recipe.batch_rows, n_rows)
    n_epochs = -(-len(rates) * size // n_rows)
    order = random.permuted(np.tile(np.arange(n_rows), (n_epochs, 1)), axis=1).ravel()
    order = order[: len(rates) * size]
    batches = Sample(sample.rows[order], sample.weights[order] * np.float32(n_rows / size))
    noise = random.triangular(-1, 0, 1, size + pool.inputs.shape[1] + len(rates))
    noise[random.random(len(noise)) < recipe.dropout] = np.nan
    jitter, trails, step = (recipe.jitter * noise).astype(np.float32), longer_trails(ramps, size), 0
    while step < len(rates):
        trail = next(trails)
        slopes = _new_slopes(ramps, trail)
        step = _take_steps(
            outline, ramps, pool, batches, jitter, rates, recipe, trail, slopes, step
        )


@allocation_free
@fast_kernel
def _take_steps(
    outline: Outline,
    ramps: Ramps,
    pool: Pool,
    batches: Sample,
    jitter: np.ndarray,
    rates: np.ndarray,
    recipe: Recipe,
    trail: Trail,
    slopes: _Slopes,
    first: int,
) -> int:
    """Go on from step `first` while `trail` has room. Returns the next step to take."""
    size = len(trail.gradients)
    for step in range(first, len(rates)):
        start, stop = step * size, (step + 1) * size
        batch = Sample(batches.rows[start:stop], batches.weights[start:stop])
        if not follow(outline, ramps, pool, batch, jitter[step:], trail):
            return step
        _leaf_slopes(outline, ramps, pool, batch, trail, recipe, slopes)
        _ramp_slopes(outline, ramps, pool, batch, trail, recipe, slopes)
        _move(outline, ramps, slopes.by_node, rates[step], recipe)
    return len(rates)


@subroutine
def _leaf_slopes(
    outline: Outline,
    ramps: Ramps,
    pool: Pool,
    batch: Sample,
    trail: Trail,
    recipe: Recipe,
    slopes: _Slopes,
) -> None:
    """The loss's slope in each leaf's scores, and in the strength of each visit to a leaf."""
    scores, n_classes = ramps.scores, ramps.class_weights.shape[1]
    by_node, values, sums, own, seen, tolls = slopes
    clear(sums)
    for node in range(len(scores)):
        if outline.n_children[node] > 0:
            continue
        start, stop = trail.starts[node], trail.stops[node]
        softmax(scores, node, n_classes, own)
        for k in range(n_classes):
            tolls[k] = recipe.own_error * (1 - own[node, k])
        # A leaf that would name another class than its majority trades rows to make that true.
        majority, rival = _contenders(scores, ramps.class_weights, node)
        if scores[node, rival] + 2 * _LEAD > scores[node, majority]:
            tolls[majority] += recipe.relief
            tolls[rival] -= recipe.relief
        total = ZERO
        for i in range(start, stop):
            row = trail.rows[i]
            label, weight = pool.labels[batch.rows[row]], batch.weights[row]
            values[i] = weight * tolls[label]
            seen[label] += weight * trail.strengths[i]
            total += weight * trail.strengths[i]
        for lane in range(0, scores.shape[1], LANES):
            for i in range(start, stop):
                values[i] += dot(trail.gradients, trail.rows[i], scores, node, lane)
                add_scaled(sums, node, trail.gradients, trail.rows[i], lane, trail.strengths[i])
        for k in range(n_classes):
            alone = own[node, k] * total - seen[k]
            by_node[node, N_KNOBS + k] = sums[node, k] + recipe.own_loss * alone
            ramps.class_weights[node, k] = _MEMORY * ramps.class_weights[node, k] + seen[k]
            seen[k] = 0


@subroutine
def _ramp_slopes(
    outline: Outline,
    ramps: Ramps,
    pool: Pool,
    batch: Sample,
    trail: Trail,
    recipe: Recipe,
    slopes: _Slopes,
) -> None:
    """Carry the visits' slopes up from the leaves, finding the loss's slope in each ramp's knobs.

    A child lists its visits in its parent's order, so a cursor finds them.
    """
    starts, stops, rows, strengths, rights, _ = trail
    values, by_node, blur_cost = slopes.by_visit, slopes.by_node, np.float32(recipe.blur_cost)
    for node in range(len(starts) - 1, -1, -1):
        start, stop, child = starts[node], stops[node], outline.first_child[node]
        if outline.n_children[node] == 0:
            continue
        if ramps.kind[node] == TERMS:
            for i in range(start, stop):
                values[i] = 0
            for term in range(outline.n_children[node]):
                below = starts[child + term]
                for i in range(start, stop):
                    degree = pool.inputs[batch.rows[rows[i]], ramps.input[node] + term]
                    if degree > 0:
                        values[i] += degree * values[below]
                        below += 1
            continue
        left, right = np.uint64(starts[child]), np.uint64(starts[child + 1])
        by_centre = by_width = by_all = ZERO
        for i in range(start, stop):
            # On a side that the row does not take, this reads some value and gives it no weight.
            degree, low, high = abs(rights[i]), values[left], values[right]
            left += np.uint64(degree < ONE)
            right += np.uint64(degree > ZERO)
            values[i] = (ONE - degree) * low + degree * high
            blur = blur_cost * batch.weights[rows[i]] * (ONE - degree - degree)
            slope = strengths[i] * (high - low + blur) * np.ceil(degree * (ONE - degree))
            known = slope * clamp(np.ceil(rights[i]))
            by_all += slope
            by_centre -= HALF * known
            by_width -= (degree - HALF) * known
        excess = ramps.knobs[node, LOG_WIDTH] - ramps.usual_log_width[node]
        by_node[node, CENTRE], by_node[node, GAP_SHARE] = by_centre, by_all + 2 * by_centre
        by_node[node, LOG_WIDTH] = by_width + recipe.width_pull * min(max(excess, -1.0), 1.0)


@subroutine
def _move(outline: Outline, ramps: Ramps, slopes: np.ndarray, rate: float, recipe: Recipe) -> None:
    """One step of RMSprop."""
    knobs, scores, n_classes = ramps.knobs, ramps.scores, ramps.class_weights.shape[1]
    for node in range(len(scores)):
        is_leaf = outline.n_children[node] == 0
        ramps.maturity[node] = maturity = _MEMORY * ramps.maturity[node] + (1 - _MEMORY)
        for j in range(N_KNOBS, N_KNOBS + n_classes) if is_leaf else range(N_KNOBS):
            slope = slopes[node, j]
            square = _MEMORY * ramps.squares[node, j] + (1 - _MEMORY) * slope * slope
            ramps.squares[node, j] = square
            move = slope / (np.sqrt(square / maturity) + _EPSILON)
            slopes[node, j] = rate * min(max(move, -_LONGEST_MOVE), _LONGEST_MOVE)
        if is_leaf:
            for k in range(n_classes):
                scores[node, k] -= recipe.score_rate * slopes[node, N_KNOBS + k]
            # A wide ramp dilutes a rare class, so that no leaf may name it. That costs most in a
            # small tree. The root's scores are still the log priors.
            majority, rival = _contenders(scores, ramps.class_weights, node)
            if node > 0 and scores[node, rival] + _LEAD > scores[node, majority]:
                rarity = min(max(scores[0, majority] - scores[0, rival], 0.0), _RAREST)
                narrowing = recipe.give * rate * rarity**2 / len(scores)
                ramps.usual_log_width[outline.parent[node]] -= narrowing
            let_majority_lead(scores, ramps.class_weights, node, recipe.leash)
        elif ramps.kind[node] != TERMS:
            log_width, usual = knobs[node, LOG_WIDTH], ramps.usual_log_width[node]
            knobs[node, CENTRE] -= recipe.centre_rate * np.exp(log_width) * slopes[node, CENTRE]
            log_width -= recipe.width_rate * slopes[node, LOG_WIDTH]
            knobs[node, LOG_WIDTH] = min(max(log_width, usual + _NARROWEST), usual + _WIDEST)
            gap_share = knobs[node, GAP_SHARE] - recipe.gap_rate * slopes[node, GAP_SHARE]
            knobs[node, GAP_SHARE] = min(max(gap_share, 0.0), 1.0)


@fast_kernel
def _contenders(scores: np.ndarray, weights: np.ndarray, leaf: int) -> tuple[int, int]:
    """A leaf's heaviest class, and the best scored of the others."""
    majority = 0
    for k in range(weights.shape[1]):
        if weights[leaf, k] > weights[leaf, majority]:
            majority = k
    rival = (majority + 1) % weights.shape[1]
    for k in range(weights.shape[1]):
        if k != majority and scores[leaf, k] > scores[leaf, rival]:
            rival = k
    return majority, rival


@allocation_free
@fast_kernel
def let_majority_lead(scores: np.ndarray, weights: np.ndarray, leaf: int, longest: float) -> None:
    """Move a leaf's scores, by at most `longest`, until its heaviest class is just ahead."""
    majority, _ = _contenders(scores, weights, leaf)
    if weights[leaf, majority] > 0:
        for k in range(weights.shape[1]):
            move = min((scores[leaf, k] + _LEAD - scores[leaf, majority]) / 2, longest)
            if move > 0 and k != majority:
                scores[leaf, k] -= move
                scores[leaf, majority] += move
