"""The default tree's kernels against slow, obvious twins."""

import numpy as np
import pytest
from scipy.special import softmax

from fdt.kernels import fast_kernel
from fdt.learn.fuzzy import tuning
from fdt.learn.fuzzy.binning import MOST_BINS, bins_of
from fdt.learn.fuzzy.grower import Outline
from fdt.learn.fuzzy.pool import Encoder, Sample, draw_sample, fill
from fdt.learn.fuzzy.profiles import Grid
from fdt.learn.fuzzy.pruning import weigh_twigs
from fdt.learn.fuzzy.ramp_model import model_of
from fdt.learn.fuzzy.ramp_search import RIDGE, find_ramps, new_offers
from fdt.learn.fuzzy.ramps import (
    CATEGORY,
    CENTRE,
    LOG_WIDTH,
    N_KNOBS,
    TERMS,
    follow,
    longer_trails,
    new_ramps,
)
from fdt.learn.fuzzy.recipe import recipe_for
from fdt.learn.fuzzy.survey import survey
from fdt.learn.fuzzy.written_terms import terms_of
from fdt.model.inference import probabilities
from tests.learn.fuzzy.rows import LEVELS, Batched, fit, mixed

N_ROWS = 400
SOURCE = mixed(N_ROWS)
COLUMNS, LABELS = SOURCE.batch[:2]
BINS = bins_of(SOURCE.features, COLUMNS, MOST_BINS - 1)
ENCODER = Encoder(BINS, terms_of({2: LEVELS}, SOURCE.features, COLUMNS), 1.0)
POOL = ENCODER.pool(SOURCE.batch, np.ones(N_ROWS))
SAMPLE = Sample(np.arange(N_ROWS, dtype=np.uint32), np.ones(N_ROWS, np.float32))
RECIPE = recipe_for(N_ROWS, 4, 3)._replace(
    width_pull=0.0, blur_cost=0.0, own_loss=0.0, own_error=0.0, relief=0.0
)
# A ramp on x, and below it a ramp on colour and the three terms of z.
OUTLINE = Outline(
    parent=np.array([-1, 0, 0, 1, 1, 2, 2, 2]),
    feature=np.array([0, 3, 2, -1, -1, -1, -1, -1]),
    n_children=np.array([2, 2, 3, 0, 0, 0, 0, 0]),
    first_child=np.array([1, 3, 5, 0, 0, 0, 0, 0]),
    depth=np.array([0, 1, 1, 2, 2, 2, 2, 2]),
    split_score=np.zeros(8),
)


@pytest.fixture
def ramps():
    ramps = new_ramps(np.random.default_rng(0).normal(size=(8, 3)))
    ramps.kind[1:3], ramps.input[:3] = (CATEGORY, TERMS), (0, 3, ENCODER.first_term[2])
    ramps.knobs[:2] = (0.1, np.log(0.5), 0.3), (0, 0, 0.6)
    ramps.effects[1, :7] = np.nan, -2, -0.5, 0, 0.3, 0.5, 2
    ramps.class_weights[:] = 1
    return ramps


def slow_rights(x, knobs):
    centre, log_width, gap_share = knobs
    rights = np.clip(0.5 + (x - centre) / 2 / np.exp(log_width), 0, 1)
    return np.where(np.isnan(x), gap_share, rights)


def slow_strengths(ramps):
    """With shape (rows, leaves)."""
    by_x = slow_rights(POOL.inputs[:, 0], ramps.knobs[0])
    by_colour = slow_rights(ramps.effects[1, POOL.bins[:, 3]], ramps.knobs[1])
    left = (1 - by_x)[:, None] * np.column_stack([1 - by_colour, by_colour])
    return np.hstack([left, by_x[:, None] * POOL.inputs[:, 4:]])


def slow_probabilities(ramps):
    return softmax(slow_strengths(ramps) @ ramps.scores[3:, :3], axis=1)


def slow_loss(ramps):
    return -np.log(slow_probabilities(ramps)[np.arange(N_ROWS), LABELS]).sum()


def followed(ramps):
    trail = next(longer_trails(ramps, N_ROWS))
    assert follow(OUTLINE, ramps, POOL, SAMPLE, np.zeros(2 * N_ROWS, np.float32), trail)
    return trail


def test_trails_that_start_too_short_give_the_same_tree(monkeypatch):
    expected = fit(SOURCE)
    monkeypatch.setattr("fdt.learn.fuzzy.ramps._USUAL_VISITS", 1)
    np.testing.assert_array_equal(fit(SOURCE).scores, expected.scores)


def test_training_and_the_finished_model_both_compute_the_plain_formula(ramps):
    expected = slow_probabilities(ramps)
    trained = followed(ramps).gradients[:, :3] + np.eye(3)[LABELS]
    assert trained == pytest.approx(expected, abs=0.01)
    finished = probabilities(model_of(OUTLINE, ramps, ENCODER, SOURCE), COLUMNS)
    assert finished == pytest.approx(expected, abs=0.02)


def test_slopes_match_finite_differences(ramps):
    trail = followed(ramps)
    found = tuning._new_slopes(ramps, trail)
    for part in (tuning._leaf_slopes, tuning._ramp_slopes):
        fast_kernel(part)(OUTLINE, ramps, POOL, SAMPLE, trail, RECIPE, found)
    slopes = found.by_node

    def difference(array, index):
        losses = []
        for step in (1e-3, -2e-3):
            array[index] += step
            losses.append(slow_loss(ramps))
        array[index] += 1e-3
        return (losses[0] - losses[1]) / 2e-3

    knobs = np.array([[difference(ramps.knobs, (n, j)) for j in range(N_KNOBS)] for n in (0, 1)])
    knobs[:, CENTRE] *= np.exp(ramps.knobs[:2, LOG_WIDTH])
    # Training leaves out the few rows at the very ends of a ramp.
    assert slopes[:2, :N_KNOBS] == pytest.approx(knobs, rel=0.1)
    scores = [[difference(ramps.scores, (n, k)) for k in range(3)] for n in OUTLINE.leaves]
    assert slopes[3:, N_KNOBS:] == pytest.approx(np.array(scores), abs=0.1)


def test_an_offer_has_the_gain_that_its_rows_give(ramps):
    features = np.array([0, 1, 3], np.uint32)
    first_bin = np.cumsum([0, *BINS.counts[features]]).astype(np.uint32)
    grid = Grid(features, first_bin, BINS.is_categorical, ENCODER.bin_inputs())
    surveyed, offers = survey(OUTLINE, ramps, POOL, SAMPLE, OUTLINE.leaves, 1), new_offers(5, 3)
    find_ramps(surveyed, POOL.bins, grid, RECIPE, np.arange(5), offers)
    for leaf, strengths in enumerate(slow_strengths(ramps).T):
        feature = offers.feature[leaf]
        bins = POOL.bins[:, feature]
        x = (offers.effects[leaf] if feature == 3 else grid.bin_inputs[feature])[bins]
        rights = slow_rights(np.where(bins == 0, np.nan, x), offers.knobs[leaf])
        slopes, curvatures = np.hsplit(surveyed.gradients * strengths[:, None], [3])
        rights -= np.average(rights, weights=curvatures[:, 0])
        shares = np.abs(slopes).sum(axis=0) / np.abs(slopes).sum()
        gain = ((rights @ slopes) ** 2 / (shares * (rights**2 @ curvatures) + RIDGE)).sum() / 2
        assert offers.gain[leaf] == pytest.approx(gain, rel=0.02)
        assert gain > RECIPE.price


def test_a_twigs_loss_is_what_replacing_it_by_a_leaf_costs(ramps):
    (twigs, reach), before = weigh_twigs(OUTLINE, ramps, POOL, SAMPLE, 1), slow_loss(ramps)
    assert twigs.node.tolist() == [1, 2]
    assert reach[3:] == pytest.approx(slow_strengths(ramps).sum(axis=0), abs=0.5)
    for node, scores, loss in zip(twigs.node, twigs.scores, twigs.loss, strict=True):
        merged = ramps._replace(scores=ramps.scores.copy())
        merged.scores[OUTLINE.parent == node] = scores
        assert loss == pytest.approx(2 * (slow_loss(merged) - before), abs=0.5)


def test_samples_of_a_stream_are_bounded_and_unbiased():
    source = mixed(30_000)
    pool = fill(Batched(source, 4, 8000), ENCODER, fit(mixed(500)), 0.8, seed=0)
    sample = draw_sample(pool, 5000, np.random.default_rng(0))
    assert len(sample.rows) < 5200 < len(pool.labels) < 9000
    estimated = np.bincount(pool.labels[sample.rows], sample.weights)
    assert estimated == pytest.approx(np.bincount(source.batch.labels), rel=0.1)
