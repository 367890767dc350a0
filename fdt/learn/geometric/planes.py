"""Splits on a weighted sum of columns."""

import numpy as np

from fdt.kernels import kernel
from fdt.learn.geometric.addends import read_plane, standardise
from fdt.learn.geometric.algebra import inverse_of_sum
from fdt.learn.geometric.clustering import candidate_planes, group_moments
from fdt.learn.geometric.gini import LIGHTEST_SIDE, TIED, cut_near, cut_values
from fdt.learn.geometric.orienting import choose_plane, swivel, thin
from fdt.learn.geometric.rows import Rows, subset_of
from fdt.learn.geometric.splits import Splits
from fdt.model.model import PLANE

_FEWEST_ROWS = 10
# A plane's direction comes from at most about this many rows, and its offset from all.
_SAMPLE_ROWS = 2048.0
# What each addend must earn, in chance gains, for its plane to replace a single column.
_COST_TO_WIN = 1.0
# The ridge is this, plus the number of columns per row.
_LEAST_RIDGE = 0.001
# A candidate with less than this share of the best column's merit is not worth improving.
_HOPELESS_SHARE = 0.8


@kernel
def split_on_planes(
    rows: Rows, splits: Splits, shortlists: np.ndarray, addends: np.ndarray, goes_right: np.ndarray
) -> None:
    """Replace each node's split by a plane through its shortlisted columns, where that is better.

    The plane's addends go to the node's line of `addends`; those not in use weigh zero.
    """
    place_of = np.zeros(rows.most_categories + 1, np.int64)
    for s in range(len(splits.start)):
        start, stop = splits.start[s], splits.stop[s]
        if stop - start < _FEWEST_ROWS:
            continue
        node = subset_of(rows, start, stop, np.inf)
        if splits.merit[s] >= node.impurity - 2 * _COST_TO_WIN * node.chance_gain:
            continue
        sample = node
        if stop - start > _SAMPLE_ROWS:
            sample = subset_of(rows, start, stop, _SAMPLE_ROWS)
        shortlist = shortlists[s, : int(2 * np.sqrt(stop - start))]
        block, bounds = standardise(rows, sample, shortlist, addends[s], place_of)
        if len(block) < 3 or len(sample.totals) < 2:
            continue
        moments = group_moments(block, sample, _LEAST_RIDGE + len(block) / block.shape[1])
        inverse = inverse_of_sum(moments[0], moments[1])
        candidates = candidate_planes(moments, inverse)
        plane, gain, classes_cross = choose_plane(candidates, block, sample, splits.merit[s])
        if not classes_cross:
            if gain < _HOPELESS_SHARE * splits.merit[s]:
                continue
            plane = thin(plane, gain, inverse, block, bounds, sample)
            swivel(plane, block, sample)
        n_columns = n_addends = 0
        for j in range(len(block) - 1):
            # A sum reads best when it starts with a plus.
            if n_columns == 0 and plane[j] < 0:
                for i in range(len(plane)):
                    plane[i] = -plane[i]
            n_columns += plane[j] != 0
            for addend in addends[s, bounds[j] : bounds[j + 1]]:
                addend.weight *= plane[j]
                n_addends += plane[j] != 0
        if n_columns < 2:
            continue

        # Addends have no offset, so take it from one row whose place we know both ways.
        offset = -read_plane(rows.columns, sample.indices[:1], addends[s])[0]
        for j in range(len(block)):
            offset += plane[j] * block[j, 0]
        values = read_plane(rows.columns, node.indices, addends[s])
        for i in range(len(values)):
            values[i] += offset
        _, cut, reach = cut_values(values, node)
        gain, cut, _ = cut_near(values, node, cut, reach)
        merit = gain - _COST_TO_WIN * n_addends * node.chance_gain
        if classes_cross:
            cut = 0.0
        elif not merit > splits.merit[s] + TIED:
            continue
        on_right = 0.0
        for i in range(len(values)):
            on_right += node.weights[i] * (values[i] > cut)
        if min(on_right, node.total - on_right) >= LIGHTEST_SIDE:
            splits.feature[s], splits.merit[s], splits.n_parameters[s] = PLANE, merit, n_addends
            for i in range(len(values)):
                goes_right[node.indices[i]] = values[i] > cut
