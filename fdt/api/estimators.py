"""The four learners as scikit-learn estimators. They need no database."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, Self

import numpy as np
import pyarrow as pa
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state

from fdt.api import inputs
from fdt.data.attributes import Kind
from fdt.data.encoding import encode, observed, refuse_huge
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
        names = inputs.names_of(X)
        rows = self._training_rows(X, names)
        self.classes_, labels = inputs.labels_of(y)
        if len(labels) != rows.num_rows:
            raise FdtError(f"X has {rows.num_rows} rows but y has {len(labels)}. Label each row.")
        weights = inputs.weights_of(sample_weight, len(labels))
        if not (kept := weights > 0).all():
            rows, labels, weights = rows.filter(kept), labels[kept], weights[kept]

        features = [observed(feature, rows) for feature in features_of(self._attributes)]
        batch = Batch(encode(features, rows), labels, weights, np.arange(len(labels)))
        classes = {label: str(label) for label in self.classes_.tolist()}
        source = MemorySource(features, list(classes.values()), batch)
        run = Run(self._seed(), self._threads(len(labels)))
        self.model_ = train(source, self._options(classes), run)
        self.n_rules_ = self.model_.n_rules
        self.n_features_in_ = len(self._attributes)
        if names is None:
            vars(self).pop("feature_names_in_", None)
        else:
            self.feature_names_in_ = np.array(names, object)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's class probabilities, in the order of `classes_`."""
        if not hasattr(self, "model_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        columns = self._encode(X)
        return probabilities(self.model_, columns, self._threads(columns.shape[1]))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest class or, with `costs`, the one of lowest expected cost."""
        class_probabilities = self.predict_proba(X)
        return self.classes_[decide(self.model_, class_probabilities)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _training_rows(self, X: Any, names: list[str] | None) -> pa.Table:
        if names is None:
            X = inputs.as_matrix(X)
            names = [f"x{position}" for position in range(X.shape[1])]
        if not names:
            raise FdtError("X has no columns. Give at least one to learn from.")
        columns = inputs.columns_of(X, names, range(len(names)))
        self._attributes = list(map(inputs.attribute_of, names, columns))
        return inputs.typed_rows(self._attributes, columns)

    def _encode(self, X: Any) -> np.ndarray:
        names = inputs.names_of(X)
        if names is None:
            X = inputs.as_matrix(X)
        wanted = [attribute.name for attribute in self._attributes]
        if names is not None and hasattr(self, "feature_names_in_"):
            position = {name: index for index, name in enumerate(names)}
            if missing := [name for name in wanted if name not in position]:
                raise FdtError(f"X lacks the column {missing[0]!r}, which training had. Add it.")
            positions = [position[name] for name in wanted]
        elif X.shape[1] == len(wanted):
            positions = list(range(len(wanted)))
        else:
            raise FdtError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{len(wanted)} features as input."
            )
        if (
            names is None
            and X.dtype != object
            and {a.kind for a in self._attributes} == {Kind.NUMBER}
        ):
            columns = np.ascontiguousarray(X.T, np.float64)
            refuse_huge(self.model_.features, columns)
            return columns
        rows = inputs.typed_rows(self._attributes, inputs.columns_of(X, wanted, positions))
        return encode(self.model_.features, rows)

    def _options(self, classes: Mapping[Any, str]) -> Options:
        """The learner's own options, with classes named as the model names them."""

        def by_class_name(table: Any) -> Any:
            if not isinstance(table, Mapping):
                return table
            return {classes.get(label, label): by_class_name(table[label]) for label in table}

        declared = LEARNERS[algorithm_of(self)]
        options = declared(**{field.name: getattr(self, field.name) for field in fields(declared)})
        options.class_weight, options.costs = map(by_class_name, (self.class_weight, self.costs))
        return options

    def _seed(self) -> int:
        generator = check_random_state(self.random_state)
        is_seed = isinstance(self.random_state, Integral)
        return int(self.random_state if is_seed else generator.randint(2**31 - 1))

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
