"""The classic and crisp forms: splits chosen by an impurity measure of exact class weights."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from fdt.data.encoding import LARGEST_NUMBER
from fdt.learn.fuzzy import divisions
from fdt.learn.fuzzy.assembly import counted, in_node_order, set_categories, set_terms, summed
from fdt.learn.fuzzy.binning import MOST_BINS, bins_of
from fdt.learn.fuzzy.grower import Outline, Splits
from fdt.learn.fuzzy.measures import DIGITS, shares_of
from fdt.learn.fuzzy.options import FuzzyOptions
from fdt.learn.fuzzy.rounding import round_cut
from fdt.learn.fuzzy.tallies import TOTAL, Cells
from fdt.learn.fuzzy.tally_pruning import class_shares, not_worth_their_rules, repeats_below
from fdt.learn.fuzzy.terms import Terms
from fdt.learn.source import Batch, Source
from fdt.learn.training import Run
from fdt.model.building import blank_nodes, collapse, set_ramps
from fdt.model.model import LEAF, NO_PARENT, Members, Model

Divide = Callable[[np.ndarray, str], divisions.Divisions]

_MOST_SUMS = 2**22  # per pass
_MOST_CATEGORY_BRANCHES = 32
# A textbook example should give the textbook's tree.
_ROWS_WORTH_PRUNING = 50
_GAPS_APART = np.array([0.0, 1.0])  # the gap shares of a split by `divisions.by_gap`


class Thresholds(NamedTuple):
    purity: float
    min_weight: float  # in rows of average weight
    min_membership: float


_CLASSIC = Thresholds(purity=0.995, min_weight=1.0, min_membership=0.0)
_CRISP = Thresholds(purity=1.0, min_weight=0.0, min_membership=0.0)


class TallyForm:
    """See `Form`. `seen` is a preview of the rows. A crisp tree has no `terms`."""

    def __init__(
        self,
        source: Source,
        seen: Batch,
        terms: Mapping[int, Terms],
        options: FuzzyOptions,
        max_rules: int,
        run: Run,
    ) -> None:
        self._source, self._options, self._run = source, options, run
        self.most_leaves = max_rules
        given = {name: getattr(options, name) for name in Thresholds._fields}
        self._thresholds = (_CRISP if options.crisp else _CLASSIC)._replace(
            **{name: float(value) for name, value in given.items() if value is not None}
        )
        most_categories = MOST_BINS - 1 if options.crisp else _MOST_CATEGORY_BRANCHES
        self._cells = Cells(bins_of(source.features, seen.columns, most_categories), terms)
        self._ways = [(i, way) for i in range(len(source.features)) if (way := self._way_for(i))]
        self._ways += [
            (i, divisions.by_gap)
            for i, feature in enumerate(source.features)
            if feature.has_gaps and self._cells.bins.counts[i] > 1
        ]
        self._cuts = cache(self._cuts_of)
        # What has been settled about the splits so far.
        self._nodes = blank_nodes(np.array([NO_PARENT]), np.array([LEAF]))
        self._members: list[Members] = []
        self._term_names: dict[int, str] = {}
        self._by_gap: list[int] = []
        self._mean_weight = 1.0  # until the first pass

    def search(self, outline: Outline, leaves: np.ndarray) -> Splits:
        source, cells, thresholds = self._source, self._cells, self._thresholds
        leaves = leaves[: max(1, _MOST_SUMS // (cells.bounds[-1] * len(source.classes)))]
        tally = partial(cells.tally, self._model(outline), leaves, thresholds.min_membership)
        sums = summed(source, tally, self._run.threads)
        if is_root := len(outline.parent) == 1:
            self._mean_weight = sums[0, TOTAL].sum() / source.n_rows
        self._sums = sums = sums / self._mean_weight

        measure: str = self._options.measure or "gain"
        if measure == "hybrid":
            measure = "ambiguity" if is_root else "gain"
        weights = sums[:, TOTAL].sum(axis=1)
        is_mixed = shares_of(sums[:, TOTAL]).max(axis=1).round(DIGITS) < thresholds.purity
        may_split = is_mixed & (weights.round(DIGITS) >= thresholds.min_weight)
        is_spent = self._spent_features(outline, leaves)

        features, gains = np.zeros(len(leaves), np.int64), np.zeros(len(leaves))
        ranks = np.full(len(leaves), -np.inf)
        self._branches = branches = np.zeros((len(leaves), MOST_BINS), np.int64)
        room = self.most_leaves - len(outline.leaves)
        for feature, divide in self._ways:
            some = np.flatnonzero(may_split & ~is_spent[:, feature])
            found = divide(sums[some, cells.of(feature)], measure)
            wins = (found.rank > ranks[some]) & (found.branches.max(axis=1) <= room)
            some = some[wins]
            features[some], gains[some], ranks[some] = feature, found.gain[wins], found.rank[wins]
            branches[some] = 0
            branches[some, : found.branches.shape[1]] = found.branches[wins]
        merits = (gains * weights).astype(np.float32)  # so that the order of a sum breaks no tie
        n_branches = np.maximum(branches.max(axis=1) + 1, 2)
        self._splits = Splits(leaves, features, n_branches, np.abs(ranks), merits)
        return self._splits

    def pace(self, n_leaves: int) -> int:
        return max(1, self.most_leaves // 16)

    def split(self, outline: Outline, chosen: np.ndarray) -> None:
        earlier, self._nodes = self._nodes, outline.nodes()
        for name in ("shape", "corners", "gap_share", "rest_share"):
            getattr(self._nodes, name)[: len(earlier.parent)] = getattr(earlier, name)
        for i in chosen:
            node, feature = int(self._splits.leaf[i]), int(self._splits.feature[i])
            weights = self._sums[i, self._cells.of(feature)][1:].sum(axis=1)
            self._settle(
                node, outline.first_child[node], self._branches[i, : len(weights)], weights
            )

    def finish(self, outline: Outline) -> Model:
        model = counted(self._model(outline), self._source, self._run.threads)
        idle = repeats_below(model)
        is_automatic = self._options.classic and self._options.min_weight is None
        if is_automatic and self._source.n_rows >= _ROWS_WORTH_PRUNING:
            idle |= not_worth_their_rules(model, self._mean_weight)
        if idle.any():
            model = collapse(model, idle, class_shares(model))
            model = counted(model, self._source, self._run.threads)
        return replace(model, scores=class_shares(model)[model.leaves])

    def _spent_features(self, outline: Outline, leaves: np.ndarray) -> np.ndarray:
        """Per leaf and feature. A classic path reads a value once, after asking if there is one."""
        n_features, read = len(self._source.features), outline.feature.copy()
        read[self._by_gap] = n_features
        above = outline._replace(feature=read).features_above(leaves, n_features + 1)
        return above[:, :n_features] & self._options.classic

    def _way_for(self, feature: int) -> Divide | None:
        bins = self._cells.bins
        if feature in self._cells.terms:
            return divisions.by_terms
        if bins.counts[feature] <= 2:
            return None
        if self._options.crisp:
            return divisions.by_subset if bins.is_categorical[feature] else divisions.by_cut
        return divisions.by_categories if bins.is_categorical[feature] else None

    def _settle(self, node: int, child: int, branches: np.ndarray, weights: np.ndarray) -> None:
        """Give a new split its memberships. `branches` is as in `Divisions`."""
        nodes, bins = self._nodes, self._cells.bins
        feature = nodes.feature[node]
        share_out = divisions.all_to_heaviest if self._options.crisp else shares_of
        gap_shares = share_out(np.bincount(branches, weights)) if branches.any() else _GAPS_APART
        if not branches.any():
            self._by_gap.append(node)
        if bins.is_categorical[feature]:
            taken = branches[bins.of_categories(feature) - 1]
            for branch in range(len(gap_shares)):
                self._members.append(set_categories(nodes, child + branch, 1.0 * (taken == branch)))
        elif branches.any() and feature in self._cells.terms:
            self._term_names |= set_terms(nodes, node, child, self._cells.terms[feature])
        else:
            cut = self._cuts(feature)[branches.argmax() - 1] if branches.any() else LARGEST_NUMBER
            set_ramps(nodes, np.array([child]), np.array([cut]), np.array([cut]))
        nodes.gap_share[child : child + len(gap_shares)] = gap_shares

    def _cuts_of(self, feature: int) -> np.ndarray:
        """A round number above each of the feature's bins, but for the gaps' and the last."""
        bins, part = self._cells.bins, self._source.features[feature].part
        some = feature, slice(1, bins.counts[feature] - 1)
        return round_cut(bins.tops[some], bins.clearances[some], part)

    def _model(self, outline: Outline) -> Model:
        """The tree so far, without scores or counts."""
        zeros = np.zeros((len(outline.leaves), len(self._source.classes)))
        return Model(
            features=tuple(self._source.features),
            classes=tuple(self._source.classes),
            nodes=self._nodes,
            scores=zeros,
            counts=zeros,
            members=in_node_order(self._members),
            term_names=dict(self._term_names),
            conjunction=self._options.conjunction or "product",
            inference=self._options.inference or "weighted",
        )
