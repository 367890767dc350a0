"""Small sources of rows, and a slow walk down a crisp tree, for the crisp learners' tests."""

from dataclasses import dataclass, replace

import numpy as np

from fdt.data.features import Feature, Part
from fdt.learn.source import Batch, MemorySource
from fdt.model.inference import decide, probabilities
from fdt.model.model import LEAF
from fdt.progress import Progress


def source_of(columns, labels, weights=None, categorical=(), n_classes=None):
    columns = np.array(columns, float, order="C")
    features = [
        Feature(f"x{i}", f"x{i}", Part.CATEGORY, tuple(map(str, range(int(np.nanmax(x)) + 1))))
        if i in categorical
        else Feature(f"x{i}", f"x{i}")
        for i, x in enumerate(columns)
    ]
    labels = np.asarray(labels, np.int32)
    weights = np.ones(len(labels)) if weights is None else np.asarray(weights, float)
    classes = [f"c{k}" for k in range(n_classes or labels.max() + 1)]
    return MemorySource(features, classes, Batch(columns, labels, weights, np.arange(len(labels))))


def mixed(rows=600, seed=0, weighted=False):
    """Three classes, decided by two numbers and a category, with a useless column and gaps."""
    random = np.random.default_rng(seed)
    columns = np.vstack([random.normal(size=(3, rows)), random.integers(4, size=rows)])
    labels = np.where(columns[3] == 2, 2, columns[0] + 0.3 * columns[1] > 0)
    columns[1::2][random.random((2, rows)) < 0.05] = np.nan
    weights = random.lognormal(size=rows) if weighted else None
    return source_of(columns, labels, weights, categorical=[3])


def altered(source, **fields):
    return replace(source, batch=source.batch._replace(**fields))


def accuracy(model, source):
    decisions = decide(model, probabilities(model, source.batch.columns))
    return np.mean(decisions == source.batch.labels)


def slow_leaf(tree, row):
    """The number of the leaf that one row reaches."""
    node = 0
    while tree.feature[node] != LEAF:
        x, cut = row[tree.feature[node]], tree.cut[node]
        yes = tree.gap_left[node] if np.isnan(x) else x == cut if tree.equals[node] else x <= cut
        node = 2 * np.sum(tree.feature[:node] != LEAF) + (1 if yes else 2)
    return np.sum(tree.feature[:node] == LEAF)


@dataclass
class Batched:
    """The same rows a hundred at a time, with a count of the passes over them."""

    whole: MemorySource
    rows_in_memory: int
    passes: int = 0

    def __getattr__(self, name):
        return getattr(self.whole, name)

    def map(self, function, merge=None):
        self.passes += 1
        for rows in np.array_split(np.arange(self.n_rows), self.n_rows // 100):
            yield function(self.whole.batch.take(rows))


class Recorder(Progress):
    def __init__(self):
        self.steps, self.notes = {}, []

    def step(self, task, done, total=None):
        self.steps[task] = done, total

    def note(self, message):
        self.notes.append(message)
