"""How much each feature matters to a model, judged by the training rows behind its splits."""

import numpy as np

from fdt.model.building import node_totals
from fdt.model.model import NO_PARENT, TIE, Model


def importances(model: Model) -> np.ndarray:
    """Per feature, its share of the Gini impurity that all splits remove; zeros if none do."""
    weighted = model.counts if model.class_weights is None else model.counts * model.class_weights
    counts = node_totals(model, weighted)
    rows = counts.sum(axis=1)
    impurity = rows - np.einsum("nk,nk->n", counts, counts) / np.where(rows > 0, rows, 1)
    is_branch = model.nodes.parent != NO_PARENT
    removed = impurity - np.bincount(
        model.nodes.parent[is_branch], impurity[is_branch], model.n_nodes
    )
    removed[removed <= TIE * rows] = 0
    spans = np.array([1.0 if f.is_categorical else f.high - f.low for f in model.features])
    credit = credit_features(
        model, removed * model.tree_weights[model.tree_of], spans[model.planes.feature]
    )
    return credit / (credit.sum() or 1)


def credit_features(model: Model, per_split: np.ndarray, swings: np.ndarray) -> np.ndarray:
    """Sum an amount per node into the features that the splits read.

    A plane's amount is shared by how far each addend moves its sum, given its input's swing.
    """
    n_features, planes = len(model.features), model.planes
    is_plain = model.nodes.feature >= 0
    credit = np.bincount(model.nodes.feature[is_plain], per_split[is_plain], n_features)
    reach = np.abs(planes.weight * swings)
    whole = np.bincount(planes.node, reach)[planes.node]
    shares = reach / np.where(whole > 0, whole, 1)
    return credit + np.bincount(planes.feature, shares * per_split[planes.node], n_features)
