import numpy as np
import pytest
from sklearn.datasets import load_iris

from fdt.learn.comparison import MAJORITY, compare
from fdt.learn.folds import cross_validate
from fdt.learn.fuzzy.options import FuzzyOptions
from fdt.learn.learners import LEARNERS
from fdt.learn.training import Run
from tests.learn.sources import source_of


def test_every_learner_meets_the_folds_of_cross_validation():
    X, y = load_iris(return_X_y=True)
    source = source_of(X[25:125], y[25:125])
    contenders = {each.name: each for each in compare(source, Run(seed=3), 3)}
    majority = contenders.pop(MAJORITY)
    assert (majority.accuracy, majority.rules) == (pytest.approx(0.5), 1)
    assert set(LEARNERS) < set(contenders)
    assert all(each.accuracy > 0.85 and each.rules >= 3 for each in contenders.values())

    alone = cross_validate(source, FuzzyOptions(crisp=True), Run(seed=3), 3)
    assert contenders["crisp"].accuracy == pytest.approx(alone.accuracy)
    assert contenders["crisp"].spread == pytest.approx(np.std(alone.fold_accuracies, ddof=1))
