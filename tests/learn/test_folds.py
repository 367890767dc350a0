import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import PredefinedSplit, cross_val_score

from fdt.api.estimators import FuzzyTreeClassifier
from fdt.data.encoding import encode, observed
from fdt.errors import FdtError
from fdt.learn.folds import NEVER_SCORED, assign_folds, cross_validate, each_fold
from fdt.learn.fuzzy.options import FuzzyOptions
from fdt.learn.training import Run
from tests.learn.sources import source_of, source_of_rows
from tests.model.random_models import FEATURES, random_rows

LABELS = np.repeat([0, 1, 2], [70, 23, 7])


def test_folds_are_even_in_size_and_in_each_class():
    fold_of = assign_folds(LABELS, 4, seed=0)
    assert np.bincount(fold_of).tolist() == [25] * 4
    for label in range(3):
        assert np.ptp(np.bincount(fold_of[label == LABELS], minlength=4)) <= 1


def test_the_seed_alone_decides_the_folds():
    first, again, other = (assign_folds(LABELS, 4, seed).tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_a_group_stays_together():
    groups = np.random.default_rng(0).integers(20, size=100)
    fold_of = assign_folds(LABELS, 4, 0, groups)
    assert len(set(zip(groups, fold_of, strict=True))) == len(set(groups))
    assert set(fold_of) == {0, 1, 2, 3}


def test_rows_outside_the_mask_always_train():
    scored = np.arange(100) % 5 > 0
    assert ((assign_folds(LABELS, 3, 0, scored=scored) == NEVER_SCORED) == ~scored).all()
    for fold in each_fold(source_of(np.zeros((100, 1)), LABELS), Run(), 3, None, scored):
        assert set(np.flatnonzero(~scored)) <= set(fold.training.batch.numbers)


@pytest.mark.parametrize(
    ("folds", "groups", "message"),
    [(1, None, "at least 2"), (101, None, "there are 100"), (4, LABELS, "groups of rows")],
)
def test_impossible_folds_are_refused(folds, groups, message):
    with pytest.raises(FdtError, match=message):
        assign_folds(LABELS, folds, 0, groups)


def test_a_fold_is_encoded_as_if_its_test_rows_had_never_been_loaded():
    rows = random_rows(n_rows=12)
    source = source_of_rows(FEATURES, rows, np.arange(12) % 2)
    for fold in each_fold(source, Run(), 3, None, None):
        training, test = rows.take(fold.training.batch.numbers), rows.take(fold.test.numbers)
        features = [observed(feature, training) for feature in FEATURES]
        assert fold.training.features == features
        np.testing.assert_array_equal(fold.training.batch.columns, encode(features, training))
        np.testing.assert_array_equal(fold.test.columns, encode(features, test))


def test_cross_validation_agrees_with_scikit_learn_on_the_same_folds():
    X, y = load_iris(return_X_y=True)
    result = cross_validate(source_of(X, y), FuzzyOptions(), Run(), 3)
    folds = PredefinedSplit(assign_folds(y, 3, Run().seed))
    expected = cross_val_score(FuzzyTreeClassifier(), X, y, cv=folds)
    assert result.fold_accuracies == pytest.approx(expected)
    assert (result.rows, result.accuracy) == (150, pytest.approx(expected.mean()))


def test_copies_of_a_row_count_as_repeats_unless_they_are_grouped():
    groups = np.arange(60) // 20
    source = source_of(groups[:, None], np.arange(60) % 2)
    assert cross_validate(source, FuzzyOptions(), Run(), 3).repeats == 60
    assert cross_validate(source, FuzzyOptions(), Run(), 3, groups).repeats == 0


def test_rows_repeat_if_equal_whatever_their_sign_of_zero_or_of_nan():
    grid = np.indices((21, 21)).reshape(2, -1).T + 1.0
    X = np.vstack([[0.0, np.nan], [-0.0, -np.nan], grid])
    source = source_of(X, np.zeros(len(X)))
    source.batch.columns[:] = X.T
    folds = each_fold(source, Run(), 2, groups=np.arange(len(X)) % 2, scored=None)
    assert sorted(n for fold in folds for n in fold.test.numbers[fold.repeats]) == [0, 1]
