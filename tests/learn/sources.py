"""Training rows for tests."""

import numpy as np
import pyarrow as pa

from fdt.data.encoding import encode, observed
from fdt.data.features import Feature
from fdt.learn.source import Batch, MemorySource


def source_of(X, labels, weights=None):
    """A source of numeric features, with the classes "0", "1" and so on."""
    rows = pa.table({f"x{i}": pa.array(x, from_pandas=True) for i, x in enumerate(X.T * 1.0)})
    features = [Feature(name, name) for name in rows.column_names]
    return source_of_rows(features, rows, labels, weights)


def source_of_rows(features, rows, labels, weights=None):
    features = [observed(feature, rows) for feature in features]
    labels = np.array(labels, np.int32)
    weights = np.ones(len(labels)) if weights is None else np.array(weights, float)
    batch = Batch(encode(features, rows), labels, weights, np.arange(len(labels)))
    return MemorySource(features, [str(label) for label in range(labels.max() + 1)], batch)
