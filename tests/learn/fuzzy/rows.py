"""Rows and sources for the fuzzy learner's tests."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fdt.data.features import Feature, Part
from fdt.learn.fuzzy.options import FuzzyOptions
from fdt.learn.source import MemorySource
from fdt.learn.training import Run, train
from fdt.model.inference import probabilities
from fdt.model.validation import validate
from tests.learn.sources import source_of_rows

FORMS = {"ramps": {}, "classic": {"classic": True}, "crisp": {"crisp": True}}
LEVELS = {
    "low": {"falls": [-1.23, -0.17]},
    "middling": {"rises": [-1.23, -0.17], "falls": [0.11, 1.37]},
    "high": {"rises": [0.11, 1.37]},
}


def fit(source, run=None, **options):
    model = train(source, FuzzyOptions(**options), run or Run())
    validate(model)
    return model


def accuracy(model, source):
    return np.mean(probabilities(model, source.batch.columns).argmax(1) == source.batch.labels)


def mixed(n_rows, seed=0, gaps=0.05):
    """Three classes that depend on the numbers x and y and on a colour, but not on z."""
    random = np.random.default_rng(seed)
    x, y, z, noise = random.normal(size=(4, n_rows))
    colour = random.integers(6, size=n_rows)
    labels = np.digitize(x + y * y / 2 + (colour % 2) + noise / 4, [0.4, 1.6])
    values = {"x": x, "y": y, "z": z, "colour": np.array(list("abcdef"))[colour]}
    rows = pa.table({k: pa.array(v, mask=random.random(n_rows) < gaps) for k, v in values.items()})
    features = [*(Feature(k, k) for k in "xyz"), Feature("colour", "colour", Part.CATEGORY)]
    return source_of_rows(features, rows, labels)


@dataclass
class Batched:
    """The same rows in several batches, sorted by class. It counts its passes."""

    whole: MemorySource
    n_batches: int
    rows_in_memory: int
    passes: int = 0

    def __post_init__(self):
        self.features, self.classes = self.whole.features, self.whole.classes
        self.n_rows = self.whole.n_rows

    def map(self, function, merge=None):
        self.passes += 1
        parts = np.array_split(np.argsort(self.whole.batch.labels), self.n_batches)
        return (function(self.whole.batch.take(part)) for part in [*parts, parts[0][:0]])
