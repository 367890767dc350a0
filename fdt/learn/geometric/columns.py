"""Splits on one column: a cut of a number, or two sets of categories."""

from typing import NamedTuple

import numpy as np

from fdt.kernels import allocating_subroutine, kernel, subroutine
from fdt.learn.geometric.algebra import principal_scores
from fdt.learn.geometric.gini import NO_GAIN, TIED, cut_bins, cut_sorted
from fdt.learn.geometric.rows import Rows, Subset, subset_of
from fdt.learn.geometric.splits import Splits

# A category's class shares are drawn towards the node's as if by this many rows.
PRIOR_ROWS = 2.0


class Tally(NamedTuple):
    """The categories of a node, each at a place of its own. A gap counts as one more."""

    places: np.ndarray  # per row
    bins: np.ndarray  # (places, classes): weight
    weights: np.ndarray  # per place, with PRIOR_ROWS added
    scores: np.ndarray  # per place; they order the categories by their mix of classes


@kernel
def split_on_columns(
    rows: Rows, splits: Splits, merits: np.ndarray, goes_right: np.ndarray
) -> None:
    """Give each node its best split on one column, and `merits` every column's net gain."""
    place_of = np.zeros(rows.most_categories + 1, np.int64)
    left, right = np.empty(rows.n_classes), np.empty(rows.n_classes)
    for s in range(len(splits.start)):
        start, stop = splits.start[s], splits.stop[s]
        node = subset_of(rows, start, stop, np.inf)
        n_lines = 0
        for feature in range(len(rows.columns)):
            column = rows.columns[feature]
            if rows.n_categories[feature]:
                places, bins, _, scores = tally(column, node, place_of)
                ranks = _ranks(scores)
                ranked = np.empty(bins.shape)
                for place in range(len(bins)):
                    for k in range(bins.shape[1]):
                        ranked[ranks[place], k] = bins[place, k]
                gain, n_before = cut_bins(ranked, node)
                n_parameters = len(bins) - 1.0
                merits[s, feature] = gain - n_parameters * node.chance_gain
                if _improves(splits, s, feature, merits[s, feature], n_parameters):
                    for i in range(len(places)):
                        goes_right[node.indices[i]] = ranks[places[i]] >= n_before
                continue

            n_lines += 1
            line = rows.order[n_lines, start:stop]
            merits[s, feature] = NO_GAIN
            if column[line[0]] == column[line[-1]]:
                continue
            n_known = len(line)
            while n_known and np.isnan(column[line[n_known - 1]]):
                n_known -= 1
            # Gaps are sorted last, so they go right unless they are moved over first.
            for gaps_go_left in range(1 + (n_known < len(line))):
                n_scanned = n_known if gaps_go_left else len(line)
                for k in range(rows.n_classes):
                    left[k], right[k] = 0.0, splits.totals[s, k]
                for row in line[n_scanned:]:
                    left[rows.labels[row]] += rows.weights[row]
                    right[rows.labels[row]] -= rows.weights[row]
                gain, n_before = cut_sorted(rows, column, line[:n_scanned], left, right)
                merit = gain - node.chance_gain
                merits[s, feature] = max(merits[s, feature], merit)
                if _improves(splits, s, feature, merit, 1.0):
                    for i in range(len(line)):
                        goes_right[line[i]] = n_before <= i < n_scanned


@kernel
def tally(column: np.ndarray, node: Subset, place_of: np.ndarray) -> Tally:
    """`place_of` is scratch space, zero before and after, so work does not grow with its size."""
    places, codes = np.empty(len(node.indices), np.uint32), np.empty(len(node.indices), np.uint32)
    n_places = 0
    for i in range(len(places)):
        value = column[node.indices[i]]
        code = np.uint32(0.0 if np.isnan(value) else value + 1)
        if place_of[code] == 0:
            place_of[code], codes[n_places] = n_places + 1, code
            n_places += 1
        places[i] = place_of[code] - 1
    bins = np.zeros((n_places, len(node.totals)))
    for i in range(len(places)):
        bins[places[i], node.labels[i]] += node.weights[i]
    weights, surpluses = np.zeros(n_places), np.empty(bins.shape)
    for place in range(n_places):
        place_of[codes[place]] = 0
        for k in range(len(node.totals)):
            weights[place] += bins[place, k]
        for k in range(len(node.totals)):
            surpluses[place, k] = bins[place, k] - weights[place] * node.totals[k] / node.total
        weights[place] += PRIOR_ROWS
    return Tally(places, bins, weights, principal_scores(surpluses, weights))


@subroutine
def _improves(splits: Splits, s: int, feature: int, merit: float, n_parameters: float) -> bool:
    if not merit > splits.merit[s] + TIED:
        return False
    splits.feature[s], splits.merit[s] = feature, merit
    splits.n_parameters[s] = n_parameters
    return True


@allocating_subroutine
def _ranks(scores: np.ndarray) -> np.ndarray:
    """By Shell sort, which compiles in a fraction of the time that `np.argsort` takes."""
    order, ranks = np.empty(len(scores), np.int64), np.empty(len(scores), np.int64)
    for i in range(len(scores)):
        order[i] = i
    step = len(scores)
    while step > 1:
        step = step // 3 + 1 if step > 2 else 1
        for i in range(step, len(scores)):
            moved, j = order[i], i
            while j >= step and scores[order[j - step]] > scores[moved]:
                order[j] = order[j - step]
                j -= step
            order[j] = moved
    for rank in range(len(scores)):
        ranks[order[rank]] = rank
    return ranks
