"""A model from each learner and each of its modes, trained on `random_rows`."""

from functools import cache

import numpy as np

from fdt.data.encoding import encode, observed
from fdt.data.features import features_of
from fdt.learn.evolved.options import EvolvedOptions
from fdt.learn.fuzzy.options import FuzzyOptions
from fdt.learn.geometric.options import GeometricOptions
from fdt.learn.random.options import RandomOptions
from fdt.learn.source import Batch, MemorySource
from fdt.learn.training import Run, train
from tests.model.random_models import ATTRIBUTES, random_rows

LEARNED = {
    "fuzzy": FuzzyOptions(max_rules=8, class_weight="balanced"),
    "crisp": FuzzyOptions(crisp=True, max_rules=8),
    "classic": FuzzyOptions(classic=True, max_depth=2, conjunction="minimum"),
    "gaussian": FuzzyOptions(classic=True, max_depth=2, shape="gaussian", inference="strongest"),
    "geometric": GeometricOptions(max_depth=3),
    "boosted": GeometricOptions(rounds=3, max_depth=2),
    "random": RandomOptions(trees=3, max_depth=4),
    "evolved": EvolvedOptions(population=20, generations=10, trees=2),
}


@cache
def learned_model(name):
    rows = random_rows(0, 400, gaps=0.05)
    features = [observed(feature, rows) for feature in features_of(ATTRIBUTES)]
    columns = encode(features, rows)
    age, income, _, select = columns[:4]
    labels = (age + income / 4000 > 80).astype(np.int32) + (select < 6)
    batch = Batch(columns, labels, np.ones(len(labels)), np.arange(len(labels)))
    return train(MemorySource(features, ("Yes", "no", "yes"), batch), LEARNED[name], Run())
