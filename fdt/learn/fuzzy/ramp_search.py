"""The best ramp for each leaf, from histograms of the loss's gradient.

A ramp with memberships `r` lets a leaf's scores vary in proportion to `r - mean(r)`. With slopes
`G` and curvatures `H` per bin, one Newton step in that direction gains `(sum G r)^2 / V`, where
`V = sum H (r - mean(r))^2`. Each class takes its share of the curvature and a step of its own.
"""

from typing import NamedTuple

import numpy as np

from fdt.kernels import allocation_free, fast_kernel, subroutine
from fdt.learn.fuzzy.binning import GAP_BIN, MOST_BINS
from fdt.learn.fuzzy.profiles import (
    EMPTY,
    Grid,
    Profile,
    deviation,
    fill_histogram,
    fill_profile,
    find_effects,
    new_profile,
    separation,
    sum_leaf,
)
from fdt.learn.fuzzy.ramps import CENTRE, GAP_SHARE, LOG_WIDTH, N_KNOBS
from fdt.learn.fuzzy.recipe import Recipe
from fdt.learn.fuzzy.survey import Survey

RIDGE = 0.01
# Wide ramps are tried this many half-widths apart. Tuning finds the place in between.
_STRIDE = 0.25
_NARROW = 0.3
# Of a feature's variance, the share that a class leaves unexplained.
_LEAST_OVERLAP, _USUAL_OVERLAP = 0.05, 0.5
_MOST_CANDIDATES = 3 * MOST_BINS


class Offers(NamedTuple):
    """The best ramp of each leaf."""

    feature: np.ndarray
    gain: np.ndarray  # as if the sampled rows all weighed 1
    net_gain: np.ndarray  # less fees, and less the price
    knobs: np.ndarray
    usual_log_width: np.ndarray
    effects: np.ndarray
    right_share: np.ndarray
    steps: np.ndarray  # per class, the right child's score less the left child's


class _Candidates(NamedTuple):
    """Ramps, with sums over the bins of known values."""

    slopes: np.ndarray  # sum G r, per class
    centres: np.ndarray
    widths: np.ndarray
    fees: np.ndarray
    masses: np.ndarray  # sum H r
    squares: np.ndarray  # sum H r^2
    gains: np.ndarray
    scratch: np.ndarray


def new_offers(count: int, n_classes: int) -> Offers:
    return Offers(
        feature=np.zeros(count, np.int64),
        gain=np.zeros(count),
        net_gain=np.zeros(count),
        knobs=np.zeros((count, N_KNOBS)),
        usual_log_width=np.zeros(count),
        effects=np.zeros((count, MOST_BINS), np.float32),
        right_share=np.zeros(count),
        steps=np.zeros((count, n_classes)),
    )


def find_ramps(
    survey: Survey,
    bins: np.ndarray,
    grid: Grid,
    recipe: Recipe,
    leaves: np.ndarray,
    offers: Offers,
) -> None:
    """Fill the offers of these leaves, which count from the first one surveyed."""
    n_classes = offers.steps.shape[1]
    histogram = np.empty((grid.first_bin[-1], survey.gradients.shape[1]), np.float32)
    profile = new_profile(n_classes)
    candidates = _Candidates(
        np.empty((n_classes, _MOST_CANDIDATES)), *np.empty((7, _MOST_CANDIDATES))
    )
    drifts = np.empty(n_classes)
    _search(survey, bins, grid, recipe, leaves, offers, histogram, profile, candidates, drifts)


@allocation_free
@fast_kernel
def _search(
    survey: Survey,
    bins: np.ndarray,
    grid: Grid,
    recipe: Recipe,
    leaves: np.ndarray,
    offers: Offers,
    histogram: np.ndarray,
    profile: Profile,
    candidates: _Candidates,
    drifts: np.ndarray,
) -> None:
    for leaf in leaves:
        total, noise = sum_leaf(survey, leaf, drifts, profile.shares)
        # Fees are in units of the gain that chance alone would bring.
        unit = noise**recipe.noise_power
        if total < EMPTY:
            continue
        fill_histogram(survey, leaf, bins, grid, histogram)
        for j, feature in enumerate(grid.features):
            cells = histogram[grid.first_bin[j] : grid.first_bin[j + 1]]
            fee = recipe.price
            if grid.is_categorical[feature]:
                freedom = find_effects(cells, drifts, recipe.category_prior, profile)
                fee += recipe.category_fee * max(0.0, freedom - 2)
                count = fill_profile(cells, profile.effects, drifts, profile)
            else:
                count = fill_profile(cells, grid.bin_inputs[feature], drifts, profile)
            if count == 0:
                continue
            usual = recipe.width * deviation(profile, count)
            if recipe.crispness > 0:
                overlap = max(1 - separation(profile, count), _LEAST_OVERLAP)
                usual *= min(overlap / _USUAL_OVERLAP, 1.0) ** recipe.crispness
            listed = _list_candidates(profile, count, usual, fee, recipe, candidates)
            if _offer_best(profile, count, total, candidates, listed, unit, recipe, offers, leaf):
                offers.feature[leaf] = feature
                offers.gain[leaf] /= noise
                chosen = offers.knobs[leaf, LOG_WIDTH]
                narrowing = max(chosen - np.log(usual + 1e-30), np.log(_NARROW))
                anchored = np.log(usual + 1e-30) + recipe.anchor * narrowing
                offers.usual_log_width[leaf] = max(anchored, chosen)
                for b in range(MOST_BINS):
                    offers.effects[leaf, b] = np.nan if b == GAP_BIN else profile.effects[b]


@subroutine
def _list_candidates(
    profile: Profile, count: int, usual: float, fee: float, recipe: Recipe, candidates: _Candidates
) -> int:
    """A sharp ramp after each bin, and wide ones at intervals. Returns their number."""
    inputs, curvatures, slopes = profile.inputs, profile.curvatures, profile.slopes
    n_classes, listed, mass = len(slopes), 0, 0.0
    # The last one sends all known values left, and so asks only whether there is a gap.
    beyond = inputs[count - 1] + max(inputs[count - 1] - inputs[0], 1.0)
    for i in range(count - 1, -1, -1):
        above = beyond if i == count - 1 else inputs[i + 1]
        width = (above - inputs[i]) / 2
        candidates.centres[i], candidates.widths[i] = inputs[i] + width, width
        candidates.fees[i] = fee + recipe.sharp_fee if width > 1e-7 * abs(above) else np.inf
        candidates.masses[i] = candidates.squares[i] = mass
        mass += curvatures[i]
    for k in range(n_classes):
        slope = 0.0
        for i in range(count - 1, -1, -1):
            candidates.slopes[k, i] = slope
            slope += slopes[k, i]
    listed, degrees = count, candidates.scratch
    for width, extra in ((usual, 0.0), (usual * _NARROW, recipe.narrow_fee)):
        latest = -np.inf
        for cut in range(count - 1):
            centre = candidates.centres[cut]
            if centre - latest < _STRIDE * usual or width <= 0:
                continue
            latest, mass, square = centre, 0.0, 0.0
            for i in range(count):
                degrees[i] = min(max(0.5 + (inputs[i] - centre) * (0.5 / width), 0.0), 1.0)
                mass += curvatures[i] * degrees[i]
                square += curvatures[i] * degrees[i] * degrees[i]
            for k in range(n_classes):
                slope = 0.0
                for i in range(count):
                    slope += slopes[k, i] * degrees[i]
                candidates.slopes[k, listed] = slope
            candidates.centres[listed], candidates.widths[listed] = centre, width
            candidates.masses[listed], candidates.squares[listed] = mass, square
            candidates.fees[listed] = fee + extra
            listed += 1
    return listed


@subroutine
def _offer_best(
    profile: Profile,
    count: int,
    total: float,
    candidates: _Candidates,
    listed: int,
    unit: float,
    recipe: Recipe,
    offers: Offers,
    leaf: int,
) -> bool:
    """Put a candidate in the leaf's offer if it beats what is there, and say whether one did."""
    gaps, gains, spreads = profile.curvatures[count], candidates.gains, candidates.scratch
    improved = False
    # Gaps follow the known values (and so tell nothing), or all go left, or all go right.
    for way in range(3 if gaps > EMPTY else 1):
        follows, fixed = (1 / max(total - gaps, EMPTY), 0.0) if way == 0 else (0.0, way - 1.0)
        for c in range(listed):
            share = fixed + follows * candidates.masses[c]
            mass = candidates.masses[c] + gaps * share
            spread = candidates.squares[c] + gaps * share * share - mass * mass / total
            spreads[c], gains[c] = max(spread, 0.0), 0.0
        for k in range(len(profile.shares)):
            in_gaps, class_share = profile.slopes[k, count], profile.shares[k]
            for c in range(listed):
                slope = candidates.slopes[k, c] + in_gaps * (fixed + follows * candidates.masses[c])
                gains[c] += 0.5 * slope * slope / (class_share * spreads[c] + RIDGE)
        best, gap_fee = -1, recipe.gap_fee if way else 0.0
        for c in range(listed):
            net_gain = gains[c] - unit * (candidates.fees[c] + gap_fee)
            if net_gain > offers.net_gain[leaf]:
                best, offers.net_gain[leaf] = c, net_gain
        if best >= 0:
            share, improved = min(fixed + follows * candidates.masses[best], 1.0), True
            offers.gain[leaf] = gains[best]
            offers.knobs[leaf, CENTRE] = candidates.centres[best]
            offers.knobs[leaf, LOG_WIDTH] = np.log(candidates.widths[best])
            offers.knobs[leaf, GAP_SHARE] = share
            offers.right_share[leaf] = (candidates.masses[best] + gaps * share) / total
            for k in range(len(profile.shares)):
                slope = candidates.slopes[k, best] + profile.slopes[k, count] * share
                offers.steps[leaf, k] = -0.5 * slope / (profile.shares[k] * spreads[best] + RIDGE)
    return improved
