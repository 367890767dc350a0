"""What the learners of crisp trees have in common."""

import numpy as np
import pytest

from fdt.learn.evolved.options import EvolvedOptions
from fdt.learn.geometric.options import GeometricOptions
from fdt.learn.random.options import RandomOptions
from fdt.learn.training import Run, train
from fdt.model.inference import decide, probabilities
from fdt.model.rules import rules_of
from fdt.model.validation import validate
from tests.learn.crisp_sources import accuracy, source_of

LEARNERS = {
    "geometric": GeometricOptions(),
    "random": RandomOptions(trees=5),
    "evolved": EvolvedOptions(population=30, generations=20),
}
EXTREMES = [
    GeometricOptions(rounds=4, max_plane_columns=2),
    GeometricOptions(max_depth=1, class_weight="balanced"),
    RandomOptions(trees=2, row_share=0.01, weigh_trees=True),
    RandomOptions(trees=1, prune=False, max_depth=None),
    EvolvedOptions(population=2, generations=30, max_rules=1),
    EvolvedOptions(population=30, generations=20, max_rules=3, trees=4, size_preference=1e12),
]

each_learner = pytest.mark.parametrize("options", LEARNERS.values(), ids=LEARNERS)


@each_learner
@pytest.mark.parametrize("categorical", [(), (0,)])
def test_a_gap_can_be_all_that_tells_classes_apart(options, categorical):
    source = source_of([[0, np.nan] * 20], [0, 1] * 20, categorical=categorical)
    assert accuracy(train(source, options, Run()), source) == 1


@each_learner
def test_a_rule_for_known_values_holds_beyond_those_of_training(options):
    source = source_of([[0.123456789, np.nan] * 20], [0, 1] * 20)
    model = train(source, options, Run())
    assert rules_of(model)[0].text.endswith(" THEN c0")
    cases = np.array([[-1e150, 0.2, 1e150, np.nan]])
    assert decide(model, probabilities(model, cases)).tolist() == [0, 0, 0, 1]


@each_learner
@pytest.mark.parametrize(
    ("columns", "labels", "expected"),
    [
        ([[1]], [0], [1]),
        ([range(30)], [0] * 30, [1]),
        ([[7] * 4, [np.nan] * 4], [0, 1, 1, 1], [0.25, 0.75]),
        (np.empty((0, 2)), [0, 1], [0.5, 0.5]),
    ],
)
def test_degenerate_rows_give_the_priors(options, columns, labels, expected):
    source = source_of(columns, labels)
    scored = probabilities(train(source, options, Run()), source.batch.columns)
    np.testing.assert_allclose(scored, [expected] * len(labels))


def odd_source(seed):
    """Few or many rows and classes; twin, lopsided and wild columns; gaps; uneven weights."""
    random = np.random.default_rng(seed)
    n_rows, n_classes = random.choice([2, 11, 65, 300]), random.choice([2, 3, 40])
    labels = random.integers(n_classes, size=n_rows)
    signal = labels + random.normal(size=n_rows)
    kinds = [
        signal,
        -signal,
        signal * 1e-300,
        signal.round() * 5e-324,
        1 + (signal > 1) * 2.0**-52,
        np.sign(signal) * 1e150,
        random.standard_cauchy(n_rows) ** 9,
        np.arange(n_rows) == 0,
    ]
    codes = np.abs(signal * random.choice([1, 50])).round()
    columns = np.array([codes, *random.choice(kinds, random.integers(1, 7))])
    columns[:, 1:][random.random(columns[:, 1:].shape) < random.choice([0, 0.1, 0.9])] = np.nan
    weights = random.lognormal(sigma=random.choice([0, 1, 20]), size=n_rows)
    return source_of(columns, labels, weights, categorical=[0], n_classes=n_classes)


@pytest.mark.parametrize("options", [*LEARNERS.values(), *EXTREMES])
def test_odd_data_gives_a_valid_model_that_counts_every_row(options):
    for seed in range(25):
        source = odd_source(seed)
        model = train(source, options, Run(seed))
        validate(model)
        batch = source.batch
        totals = np.bincount(batch.labels, batch.weights, len(source.classes))
        np.testing.assert_allclose(model.counts.sum(axis=0), totals * len(model.roots))
        np.testing.assert_allclose(probabilities(model, batch.columns).sum(axis=1), 1)
