"""From a grown tree to the common model."""

from collections.abc import Sequence

import numpy as np

from fdt.data.encoding import LARGEST_NUMBER
from fdt.data.features import Feature
from fdt.kernels import kernel
from fdt.learn.geometric.growing import Tree
from fdt.learn.geometric.rounding import cut_between, round_plane
from fdt.learn.geometric.rows import Rows
from fdt.model.building import blank_nodes, set_ramps
from fdt.model.model import LEAF, PLANE, Members, Model, Nodes, Planes

# A node's class shares are drawn towards its parent's as if by this many rows.
_PRIOR_ROWS = 2.0


def model_of(tree: Tree, rows: Rows, features: Sequence[Feature], classes: Sequence[str]) -> Model:
    """The tree with smoothed class shares as scores, and `counts` under the rows' weights."""
    splits, addends = tree.splits, tree.addends.copy()
    nodes = blank_nodes(tree.parent, splits.feature)
    weight = splits.totals.sum(axis=1)
    left = np.arange(1, len(weight), 2)
    divided = nodes.parent[left]
    purity = (splits.totals**2).sum(axis=1) / weight
    gains = purity[left] + purity[left + 1] - purity[divided]
    nodes.split_score[divided] = np.maximum(gains, 0) / weight[divided]
    heavier = left + (weight[left + 1] > weight[left])
    nodes.gap_share[heavier[splits.feature[divided] != PLANE]] = 1

    is_table = np.isin(splits.feature[divided], np.flatnonzero(rows.n_categories))
    bounds = np.searchsorted(tree.addend_node, np.arange(len(weight) + 1))
    cuts = _place_cuts(rows, tree._replace(addends=addends), nodes, bounds)
    set_ramps(nodes, left[~is_table], cuts[~is_table], cuts[~is_table])
    members = _list_categories(rows, tree, nodes, heavier[is_table])
    planes = Planes(
        tree.addend_node.astype(np.int32), *(addends[name].copy() for name in Planes._fields[1:])
    )
    is_leaf = splits.feature == LEAF
    scores = _smoothed_shares(splits.totals, nodes.parent)[is_leaf]
    counts = splits.totals[is_leaf]
    return Model(tuple(features), tuple(classes), nodes, scores, counts, members, planes)


def rows_under(tree: Tree, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of these nodes, and for each the position of its node in `nodes`."""
    start, sizes = tree.splits.start[nodes], (tree.splits.stop - tree.splits.start)[nodes]
    owner = np.repeat(np.arange(len(nodes)), sizes)
    return tree.order[np.arange(len(owner)) + (start - np.cumsum(sizes) + sizes)[owner]], owner


def _list_categories(rows: Rows, tree: Tree, nodes: Nodes, heavier: np.ndarray) -> Members:
    """List the lighter side's categories. Those that the node never saw join the heavier side."""
    lighter = np.where(heavier % 2, heavier + 1, heavier - 1)
    nodes.rest_share[heavier] = 1
    indices, owner = rows_under(tree, lighter)
    codes = rows.columns[nodes.feature[nodes.parent[lighter]][owner], indices]
    known, radix = ~np.isnan(codes), rows.most_categories + 1
    owner, category = np.divmod(np.unique((owner * radix + codes)[known]).astype(np.int64), radix)
    node = np.concatenate([lighter[owner], heavier[owner]])
    order = np.argsort(node, kind="stable")
    return Members(
        node[order].astype(np.int32),
        np.tile(category, 2)[order].astype(np.int32),
        1 - nodes.rest_share[node[order]],
    )


@kernel
def _place_cuts(rows: Rows, tree: Tree, nodes: Nodes, bounds: np.ndarray) -> np.ndarray:
    """Each split's cut. Also rounds the planes, and sends gaps where training sent them."""
    cuts = np.zeros(len(nodes.parent) // 2)
    for s in range(len(cuts)):
        left = 2 * s + 1
        node = nodes.parent[left]
        indices = tree.order[tree.splits.start[node] : tree.splits.stop[node]]
        n_left = tree.splits.stop[left] - tree.splits.start[left]
        if nodes.feature[node] == PLANE:
            addends = tree.addends[bounds[node] : bounds[node + 1]]
            cuts[s] = round_plane(rows.columns, indices, n_left, addends)
            continue
        column = rows.columns[nodes.feature[node]]
        low, high = -np.inf, np.inf
        for i in range(len(indices)):
            x = column[indices[i]]
            if np.isnan(x):
                nodes.gap_share[left], nodes.gap_share[left + 1] = i < n_left, i >= n_left
            elif i < n_left:
                low = max(low, x)
            else:
                high = min(high, x)
        if high == np.inf:  # only gaps go right
            cuts[s] = LARGEST_NUMBER
        elif rows.n_categories[nodes.feature[node]] == 0:
            cuts[s] = cut_between(low, high)
    return cuts


@kernel
def _smoothed_shares(totals: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """Each node's class shares, drawn towards its parent's but never past its own majority."""
    shares = np.zeros(totals.shape)
    for node in range(len(parent)):
        weight, majority = 0.0, 0
        for k in range(totals.shape[1]):
            weight += totals[node, k]
            majority = k if totals[node, k] > totals[node, majority] else majority
        above, prior = shares[max(parent[node], 0)], _PRIOR_ROWS if node else 0.0
        for k in range(totals.shape[1]):
            if above[k] > above[majority]:
                lead = totals[node, majority] - totals[node, k]
                prior = min(prior, 0.5 * lead / (above[k] - above[majority]))
        for k in range(totals.shape[1]):
            shares[node, k] = (totals[node, k] + prior * above[k]) / (weight + prior)
    return shares
