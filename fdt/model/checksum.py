"""A digest of everything in a model, so that an edited or damaged copy is noticed."""

import hashlib
import json

import numpy as np

from fdt.model.model import Model


def checksum(model: Model) -> str:
    """Stored with every version and model file, so what it covers must never change."""
    features = [
        [f.name, f.column, f.part, f.categories, f.low + 0.0, f.high + 0.0, f.decimals, f.has_gaps]
        for f in model.features
    ]
    names = sorted((int(node), name) for node, name in model.term_names.items())
    words = [features, model.classes, names, model.link, model.conjunction, model.inference]
    digest = hashlib.sha256(json.dumps(words).encode())
    arrays = [*model.nodes, *model.members, *model.planes, model.scores, model.counts]
    for array in [*arrays, model.tree_weights, model.class_weights, model.costs]:
        # Adding zero turns -0.0 into 0.0, as MySQL does.
        doubles = np.asarray([] if array is None else array, "<f8") + 0.0
        digest.update(doubles.size.to_bytes(8, "little") + doubles.tobytes())
    return digest.hexdigest()
