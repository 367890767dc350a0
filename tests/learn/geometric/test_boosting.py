"""Boosting against the textbook, and on the data that breaks it."""

import re

import numpy as np
import pytest

from fdt.learn.geometric.boosting import best_sharpness, boost, rounds_worth_keeping
from fdt.learn.geometric.options import GeometricOptions
from fdt.learn.geometric.tree import TreeFitter
from fdt.model.inference import probabilities
from fdt.progress import SILENT
from tests.learn.geometric.notes import accuracy, trained
from tests.learn.sources import source_of

X = np.random.default_rng(0).normal(size=(4000, 4))
LUCK = np.random.default_rng(1).random(4000)
RINGS = np.digitize((X**2).sum(axis=1), [2.4, 4.6])


def boosted(source, rounds, **options):
    settings = GeometricOptions(rounds=rounds, **options)
    fitter = TreeFitter(tuple(source.features), tuple(source.classes), settings, seed=0)
    return boost(fitter, fitter.prepare(source.batch), rounds, SILENT, "Boosting")


@pytest.mark.parametrize("rate", [1, 0.5])
def test_votes_follow_samme(rate):
    source = source_of(X[:500], RINGS[:500], 0.5 + LUCK[:500])
    trees, votes, _ = boosted(source, 6, learning_rate=rate)
    assert len(trees) == 6
    weights = source.batch.weights.copy()
    for tree, vote in zip(trees, votes, strict=True):
        wrong = probabilities(tree, source.batch.columns).argmax(axis=1) != RINGS[:500]
        error = weights[wrong].sum() / weights.sum()
        assert vote == pytest.approx(rate * (np.log((1 - error) / error) + np.log(3 - 1)))
        weights[wrong] *= np.exp(vote)


def test_boosting_helps_and_reports_held_out_accuracy():
    source = source_of(X[:1000], RINGS[:1000])
    (alone, _), (model, notes) = trained(source), trained(source, rounds=20)
    scores = [100 * accuracy(each, X[1000:], RINGS[1000:]) for each in (alone, model)]
    assert scores[1] > scores[0] + 5
    reported = re.search(r"200 held-out rows: (.*)% before boosting, (.*)% after", notes)
    assert [float(figure) for figure in reported.groups()] == pytest.approx(scores, abs=7)
    np.testing.assert_allclose(model.counts.sum(axis=0), 20 * np.bincount(RINGS[:1000]))


def test_confidence_matches_accuracy_on_new_rows():
    model, _ = trained(source_of(X[:2000], RINGS[:2000]), rounds=10)
    confidence = probabilities(model, X[2000:].T.copy()).max(axis=1).mean()
    assert confidence == pytest.approx(accuracy(model, X[2000:], RINGS[2000:]), abs=0.04)


def test_label_noise_cuts_the_rounds_short():
    truth = X[:, 0] > X[:, 1]
    model, notes = trained(source_of(X, truth ^ (LUCK < 0.15)), rounds=30)
    assert f"Kept {len(model.tree_weights)} of 30 rounds" in notes
    assert accuracy(model, X, truth) > 0.97


@pytest.mark.parametrize("labels", [X[:, 0] > X[:, 1], LUCK < 0.5], ids=["separable", "random"])
@pytest.mark.parametrize("depth", [1, None])
def test_weights_stay_finite_through_500_rounds(labels, depth):
    source = source_of(X[:100], labels[:100])
    _, votes, early_stop = boosted(source, 500, learning_rate=1, max_depth=depth)
    assert len(votes) == 500 or early_stop
    assert 0 < min(votes) <= max(votes) < np.inf


def test_a_perfect_first_tree_stops_with_its_reason():
    model, notes = trained(source_of(X.round(), X[:, 0].round() > 0), rounds=500)
    assert model.tree_weights.tolist() == [1]
    assert "stopped after round 1: its tree made no mistake" in notes


def test_a_tree_no_better_than_chance_stops_with_its_reason():
    _, notes = trained(source_of(X[:40] * 0, np.arange(40) % 2), rounds=9)
    assert "no better than chance" in notes
    assert "40 training rows" in notes


@pytest.mark.parametrize(("wrong_at_the_end", "kept"), [(0, 3), (2, 3), (3, 2)])
def test_fewer_rounds_need_a_clear_lead(wrong_at_the_end, kept):
    right = np.arange(100) >= np.array([[20], [0], [wrong_at_the_end]])
    assert rounds_worth_keeping(right, np.ones(100)) == kept


def test_sharpness_recovers_the_factor_behind_the_labels():
    share = np.linspace(0, 1, 4000)
    labels = (1 / (1 + np.exp(-6 * (2 * share - 1))) > LUCK).astype(int)
    shares = np.column_stack([1 - share, share])
    assert best_sharpness(shares, labels, np.ones(4000)) == pytest.approx(6, rel=0.15)
