"""What a leaf's rows say about one feature: the loss's gradient, summed by bin."""

from typing import NamedTuple

import numpy as np

from fdt.kernels import subroutine
from fdt.learn.fuzzy.binning import GAP_BIN, MOST_BINS
from fdt.learn.fuzzy.lanes import LANES, add_scaled, clear
from fdt.learn.fuzzy.survey import Survey

EMPTY = 1e-9
_TAIL = 0.04
_SEPARATION_PRIOR = 2.0  # in curvature; a few stray rows prove no separation


class Grid(NamedTuple):
    """The features that ramps may read."""

    features: np.ndarray
    first_bin: np.ndarray  # per entry of `features` and one more: its place in a histogram
    is_categorical: np.ndarray  # per feature
    bin_inputs: np.ndarray  # (features, MOST_BINS)


class Profile(NamedTuple):
    """One feature in one leaf: its occupied bins by rising input, and after them the gaps."""

    inputs: np.ndarray
    curvatures: np.ndarray
    slopes: np.ndarray  # (classes, bins), centred so that they sum to zero
    effects: np.ndarray
    order: np.ndarray  # the bins' own numbers
    shares: np.ndarray  # each class's share of the curvature


def new_profile(n_classes: int) -> Profile:
    return Profile(
        inputs=np.empty(MOST_BINS),
        curvatures=np.empty(MOST_BINS),
        slopes=np.empty((n_classes, MOST_BINS)),
        effects=np.zeros(MOST_BINS, np.float32),
        order=np.empty(MOST_BINS, np.uint32),
        shares=np.empty(n_classes),
    )


@subroutine
def sum_leaf(
    survey: Survey, leaf: int, drifts: np.ndarray, shares: np.ndarray
) -> tuple[float, float]:
    """A leaf's curvature, and the factor by which uneven weights inflate a chance gain in it.

    Per class, `drifts` gets the slope per unit of curvature and `shares` the share of the slopes.
    """
    n_classes = len(drifts)
    for k in range(n_classes):
        drifts[k] = shares[k] = 0.0
    total = weighted = 1e-30
    for block in range(len(survey.bounds)):
        for i in range(survey.bounds[block, leaf], survey.bounds[block, leaf + 1]):
            row, strength = survey.rows[i], survey.strengths[i]
            curvature = strength * survey.gradients[row, n_classes]
            total += curvature
            weighted += curvature * survey.sample.weights[row]
            for k in range(n_classes):
                drifts[k] += strength * survey.gradients[row, k]
                shares[k] += strength * abs(survey.gradients[row, k])
    for k in range(n_classes):
        drifts[k] /= total
        shares[k] /= 2 * total
    return total, weighted / total


@subroutine
def fill_histogram(
    survey: Survey, leaf: int, bins: np.ndarray, grid: Grid, histogram: np.ndarray
) -> None:
    clear(histogram)
    features, first_bin, gradients = grid.features, grid.first_bin, survey.gradients
    for block in range(len(survey.bounds)):
        for i in range(survey.bounds[block, leaf], survey.bounds[block, leaf + 1]):
            row, strength = survey.rows[i], survey.strengths[i]
            pool_row = survey.sample.rows[row]
            for lane in range(0, gradients.shape[1], LANES):
                for j in range(len(features)):
                    cell = first_bin[j] + bins[pool_row, features[j]]
                    add_scaled(histogram, cell, gradients, row, lane, strength)


@subroutine
def find_effects(cells: np.ndarray, drifts: np.ndarray, prior: float, profile: Profile) -> float:
    """Give each category the shrunken step of the class that they tell most about.

    Returns the degrees of freedom that this uses.
    """
    n_classes, best, chosen = len(drifts), -1.0, 0
    for k in range(n_classes):
        gain = 0.0
        for b in range(1, len(cells)):
            slope = cells[b, k] - cells[b, n_classes] * drifts[k]
            gain += slope * slope / (profile.shares[k] * cells[b, n_classes] + prior)
        if gain > best * 1.001:
            best, chosen = gain, k
    freedom = 0.0
    for b in range(1, len(cells)):
        curvature = profile.shares[chosen] * cells[b, n_classes]
        slope = cells[b, chosen] - cells[b, n_classes] * drifts[chosen]
        profile.effects[b] = -slope / (curvature + prior)
        freedom += curvature / (curvature + 0.5)
    return freedom


@subroutine
def fill_profile(
    cells: np.ndarray, inputs: np.ndarray, drifts: np.ndarray, profile: Profile
) -> int:
    """Returns the number of occupied bins."""
    n_classes, count, order = len(drifts), 0, profile.order
    for b in range(1, len(cells)):
        if cells[b, n_classes] > EMPTY:
            place = count
            while place > 0 and inputs[order[place - 1]] > inputs[b]:
                order[place] = order[place - 1]
                place -= 1
            order[place] = b
            count += 1
    order[count] = GAP_BIN
    for i in range(count + 1):
        profile.inputs[i], profile.curvatures[i] = inputs[order[i]], cells[order[i], n_classes]
    for k in range(n_classes):
        for i in range(count + 1):
            profile.slopes[k, i] = cells[order[i], k] - profile.curvatures[i] * drifts[k]
    return count


@subroutine
def deviation(profile: Profile, count: int) -> float:
    """Of the inputs, with wild ones drawn in towards the range that holds nearly all the weight."""
    inputs, curvatures = profile.inputs, profile.curvatures
    total = below = mean = variance = 0.0
    for i in range(count):
        total += curvatures[i]
    first = last = 0
    for i in range(count - 1):
        below += curvatures[i]
        first += below < _TAIL * total
        last += below < (1 - _TAIL) * total
    reach = inputs[last] - inputs[first]
    if reach == 0:
        reach = inputs[min(last + 1, count - 1)] - inputs[max(first - 1, 0)]
    low, high = inputs[first] - reach, inputs[last] + reach
    for i in range(count):
        mean += curvatures[i] / total * min(max(inputs[i], low), high)
    for i in range(count):
        variance += curvatures[i] / total * (min(max(inputs[i], low), high) - mean) ** 2
    return np.sqrt(variance)


@subroutine
def separation(profile: Profile, count: int) -> float:
    """The highest squared correlation of the inputs with a class, as the slopes show it."""
    inputs, curvatures, shares = profile.inputs, profile.curvatures, profile.shares
    total = mean = variance = between = 0.0
    for i in range(count):
        total += curvatures[i]
        mean += curvatures[i] * inputs[i]
    mean /= total
    for i in range(count):
        variance += curvatures[i] * (inputs[i] - mean) * (inputs[i] - mean)
    error = 1.0
    for k in range(len(shares)):
        moment = 0.0
        for i in range(count):
            moment += profile.slopes[k, i] * (inputs[i] - mean)
        between = max(between, moment * moment / (shares[k] * total + _SEPARATION_PRIOR))
        error -= shares[k] * shares[k]
    return between * error / (variance + EMPTY)
