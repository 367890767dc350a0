from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_iris

from fdt.errors import FdtError
from fdt.learn.learners import LEARNERS
from fdt.learn.training import Run, train
from fdt.model.building import node_totals
from fdt.model.inference import probabilities
from tests.learn.quick import QUICK, each_learner
from tests.learn.sources import source_of

X, Y = load_iris(return_X_y=True)
SOURCE = source_of(X, Y)


def options_of(form, **more):
    return LEARNERS[form](**QUICK[form][1], **more)


@each_learner
def test_class_weights_act_as_row_weights_but_stay_out_of_the_counts(form):
    by_class = train(SOURCE, options_of(form, class_weight={"1": 4}), Run())
    by_row = train(source_of(X, Y, np.where(Y == 1, 4, 1)), options_of(form), Run())
    scores = (probabilities(model, SOURCE.batch.columns) for model in (by_class, by_row))
    np.testing.assert_allclose(*scores)
    assert by_class.class_weights.tolist() == [1, 4, 1]
    assert node_totals(by_class, by_class.counts)[0] == pytest.approx([50, 50, 50])


def test_the_model_keeps_the_costs_and_each_columns_precision():
    source = source_of(X * [1, 10, 0.01, 1], Y)
    model = train(source, options_of("fuzzy", costs={"2": {"0": 5}}), Run())
    assert model.costs[2].tolist() == [5, 1, 0]
    assert [feature.decimals for feature in model.features] == [1, 0, 3, 1]


def test_bad_options_and_no_rows_are_refused():
    with pytest.raises(FdtError, match="max_rules must be at least 1"):
        train(SOURCE, options_of("fuzzy", max_rules=0), Run())
    empty = replace(SOURCE, batch=SOURCE.batch.take(np.arange(0)))
    with pytest.raises(FdtError, match="no rows to train on"):
        train(empty, options_of("fuzzy"), Run())
