"""The four learners as scikit-learn estimators. They need no database."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state, estimator_html_repr

from fdt.api import inputs
from fdt.data.encoding import encode, observed
from fdt.data.features import features_of
from fdt.errors import FdtError
from fdt.learn.evolved.options import EvolvedOptions
from fdt.learn.fuzzy.options import FuzzyOptions
from fdt.learn.geometric.options import GeometricOptions
from fdt.learn.learners import LEARNERS, algorithm_of
from fdt.learn.options import Options
from fdt.learn.random.options import RandomOptions
from fdt.learn.source import Batch, MemorySource
from fdt.learn.training import Run, train
from fdt.model.importance import importances
from fdt.model.inference import decide, probabilities
from fdt.options import DEFAULT_SEED

# On fewer rows, starting threads takes longer than they save.
_ROWS_FOR_ALL_CORES = 20_000


@dataclass(eq=False, repr=False, kw_only=True)
class _TreeClassifier(Options, ClassifierMixin, BaseEstimator):
    """What the estimators share. Each takes its other parameters from its learner's options."""

    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = DEFAULT_SEED

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from an array or a pandas, Polars or Arrow frame. Rows of weight 0 are dropped."""
        attributes, rows = inputs.training_rows(X)
        classes, labels = inputs.labels_of(y)
        if len(labels) != rows.num_rows:
            raise FdtError(f"X has {rows.num_rows} rows but y has {len(labels)}. Label each row.")
        weights = inputs.weights_of(sample_weight, len(labels))
        if not (kept := weights > 0).all():
            rows, labels, weights = rows.filter(kept), labels[kept], weights[kept]

        features = [observed(feature, rows) for feature in features_of(attributes)]
        batch = Batch(encode(features, rows), labels, weights, np.arange(len(labels)))
        class_names = {label: str(label) for label in classes.tolist()}
        source = MemorySource(features, list(class_names.values()), batch)
        run = Run(self._seed(), self._threads(len(labels)))
        self.model_ = train(source, self._options(class_names), run)

        self.classes_, self.n_rules_ = classes, self.model_.n_rules
        self.n_features_in_ = len(attributes)
        is_frame = inputs.names_of(X) is not None
        self._encoder = inputs.Encoder(type(self).__name__, attributes, features, is_frame)
        return self

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self._encoder.by_name:
            raise AttributeError("The estimator was fitted on an array, which has no names.")
        return np.array(self._encoder.names, object)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Per column of X, its share of the impurity that the splits remove."""
        self._check_fitted()
        shares = dict.fromkeys(self._encoder.names, 0.0)
        for feature, share in zip(self.model_.features, importances(self.model_), strict=True):
            shares[feature.column] += share
        return np.array(list(shares.values()))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's class probabilities, in the order of `classes_`."""
        self._check_fitted()
        columns = self._encoder.encode(X)
        return probabilities(self.model_, columns, self._threads(columns.shape[1]))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest class or, with `costs`, the one of lowest expected cost."""
        class_probabilities = self.predict_proba(X)
        return self.classes_[decide(self.model_, class_probabilities)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _repr_html_(self) -> str:
        """In a notebook: the leading rules once fitted, and until then the parameters."""
        if not hasattr(self, "model_"):
            return estimator_html_repr(self)
        from fdt.export.notebook import model_html

        return model_html(self.model_)

    def _check_fitted(self) -> None:
        # `check_is_fitted` takes about as long as scoring a row.
        if not hasattr(self, "model_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _options(self, class_names: Mapping[Any, str]) -> Options:
        """The learner's own options, with classes named as the model names them."""

        def by_class_name(table: Any) -> Any:
            if not isinstance(table, Mapping):
                return table
            return {class_names.get(label, label): by_class_name(table[label]) for label in table}

        declared = LEARNERS[algorithm_of(self)]
        options = declared(**{field.name: getattr(self, field.name) for field in fields(declared)})
        options.class_weight, options.costs = map(by_class_name, (self.class_weight, self.costs))
        return options

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer) and self.random_state >= 0:
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _threads(self, n_rows: int) -> int:
        if self.n_jobs is not None:
            return effective_n_jobs(self.n_jobs)
        return effective_n_jobs(-1) if n_rows >= _ROWS_FOR_ALL_CORES else 1


@dataclass(eq=False, repr=False, kw_only=True)
class FuzzyTreeClassifier(FuzzyOptions, _TreeClassifier):
    """One readable tree whose splits are ramps, so that a row near a cut takes both branches."""


@dataclass(eq=False, repr=False, kw_only=True)
class GeometricTreeClassifier(GeometricOptions, _TreeClassifier):
    """A tree that splits on weighted sums of columns; with `rounds`, a boosted set of them."""


@dataclass(eq=False, repr=False, kw_only=True)
class RandomTreesClassifier(RandomOptions, _TreeClassifier):
    """An ensemble of trees whose splits are drawn without looking at the labels."""


@dataclass(eq=False, repr=False, kw_only=True)
class EvolvedTreeClassifier(EvolvedOptions, _TreeClassifier):
    """A small tree found by genetic search, which sees columns that matter only together."""
