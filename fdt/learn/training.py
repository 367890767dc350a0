"""The one way in to every learner, and what they all have done for them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from fdt.data.encoding import decimals_of
from fdt.data.features import Feature
from fdt.errors import FdtError
from fdt.learn.learners import algorithm_of
from fdt.learn.options import Options
from fdt.learn.source import Batch, Merge, Result, Source, sample
from fdt.learn.weighting import class_weights_of, costs_of
from fdt.model.model import Model
from fdt.options import DEFAULT_SEED
from fdt.progress import SILENT, Progress

_ROWS_FOR_DECIMALS = 500


@dataclass(frozen=True)
class Run:
    """What a training needs beside its rows and options. Only the seed affects the model."""

    seed: int = DEFAULT_SEED
    threads: int = 1
    progress: Progress = SILENT


def train(source: Source, options: Options, run: Run) -> Model:
    """Call the learner's `learn(source, options, run)`, and finish its model.

    The learner sees class weights folded into the rows' weights, and fills `counts` under them.
    """
    options.check()
    if source.n_rows == 0:
        raise FdtError("There are no rows to train on. Load or insert labelled rows first.")
    costs = costs_of(options.costs, source.classes)
    class_weights = class_weights_of(options.class_weight, source)
    decimals = decimals_of(sample(source, _ROWS_FOR_DECIMALS, DEFAULT_SEED).columns)
    features = tuple(
        replace(feature, decimals=int(digits))
        for feature, digits in zip(source.features, decimals, strict=True)
    )
    prepared = _Prepared(
        source, features, source.classes, source.n_rows, source.rows_in_memory, class_weights
    )
    learner = import_module(f"fdt.learn.{algorithm_of(options)}.learner")
    model: Model = learner.learn(prepared, options, run)
    counts = model.counts if class_weights is None else model.counts / class_weights
    return replace(model, counts=counts, class_weights=class_weights, costs=costs)


@dataclass(frozen=True)
class _Prepared:
    source: Source
    features: Sequence[Feature]
    classes: Sequence[str]
    n_rows: int
    rows_in_memory: int
    class_weights: np.ndarray | None

    def map(
        self, function: Callable[[Batch], Result], merge: Merge[Result] | None = None
    ) -> Iterable[Result]:
        factors = self.class_weights
        if factors is None:
            return self.source.map(function, merge)
        return self.source.map(
            lambda batch: function(batch._replace(weights=batch.weights * factors[batch.labels])),
            merge,
        )
