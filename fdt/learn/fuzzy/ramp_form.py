"""The default form: ramps chosen by the gradient of the tree's own loss, and tuned each round."""

import math
from collections.abc import Mapping

import numpy as np

from fdt.kernels import in_threads
from fdt.learn.fuzzy.assembly import counted
from fdt.learn.fuzzy.binning import MOST_BINS, bins_of
from fdt.learn.fuzzy.grower import Outline, Splits, bypassed, joined, pruned, select
from fdt.learn.fuzzy.pool import Encoder, Sample, capacity, draw_sample, fill, interest
from fdt.learn.fuzzy.profiles import Grid
from fdt.learn.fuzzy.pruning import Twigs, weigh_twigs
from fdt.learn.fuzzy.ramp_model import log_priors, model_of, true_to_counts
from fdt.learn.fuzzy.ramp_search import find_ramps, new_offers
from fdt.learn.fuzzy.ramps import CATEGORY, NUMBER, TERMS, new_ramps
from fdt.learn.fuzzy.recipe import Recipe
from fdt.learn.fuzzy.survey import Survey, survey
from fdt.learn.fuzzy.term_search import offer_terms
from fdt.learn.fuzzy.terms import Terms
from fdt.learn.fuzzy.tuning import tune
from fdt.learn.source import Batch, Source
from fdt.learn.training import Run
from fdt.learn.weighting import class_totals
from fdt.model.model import Model

_LONGEST_FIRST_STEP = 3.0
_ROWS_WORTH_THREADS = 8192
_SAMPLES_PER_POOL = 8
_SMALLEST_SAMPLE = 6000
_PRUNINGS = 4
# A rule that less than this much of a row reaches has no evidence for what it says.
_LEAST_SUPPORT = 0.5
# Growing past a limit on rules and pruning back finds better trees than stopping at it.
_MOST_SURPLUS = 32


class RampForm:
    """See `Form`. `seen` is a preview of the rows, and `terms` are an expert's, by feature."""

    def __init__(
        self,
        source: Source,
        seen: Batch,
        terms: Mapping[int, Terms],
        recipe: Recipe,
        max_rules: int,
        run: Run,
    ) -> None:
        self._source, self._recipe, self._max_rules = source, recipe, max_rules
        self.most_leaves = max_rules + min(max_rules, _MOST_SURPLUS)
        self._n_classes = len(source.classes)
        self._random = np.random.default_rng(run.seed)
        self._threads = run.threads if source.n_rows >= _ROWS_WORTH_THREADS else 1
        totals = class_totals(source)
        bins = bins_of(source.features, seen.columns, MOST_BINS - 1)
        self._encoder = Encoder(bins, terms, totals.sum() / source.n_rows)
        features = np.array(
            [i for i, f in enumerate(source.features) if not f.is_constant and i not in terms],
            np.uint32,
        )
        first_bin = np.cumsum([0, *bins.counts[features]]).astype(np.uint32)
        self._grid = Grid(features, first_bin, bins.is_categorical, self._encoder.bin_inputs())
        self._pool = fill(source, self._encoder, None, 1.0, self._new_seed())
        self._n_samples, self._price = 0, recipe.price
        self._ramps = new_ramps(log_priors(totals[None]))

    def search(self, outline: Outline, leaves: np.ndarray) -> Splits:
        self._sample = sample = self._draw(outline)
        surveyed = survey(outline, self._ramps, self._pool, sample, leaves, self._threads)
        error = surveyed.gradients[:, self._n_classes].sum() / sample.weights.sum()
        recipe = self._recipe.at_error(float(error), len(outline.leaves))
        self._price = recipe.price
        self._offers = offers = new_offers(len(leaves), self._n_classes)

        def find(share: int) -> None:
            some = np.arange(share, len(leaves), self._threads)
            find_ramps(surveyed, self._pool.bins, self._grid, recipe, some, offers)

        list(in_threads(find, range(self._threads), self._threads))
        n_branches = np.full(len(leaves), 2)
        self._splits = Splits(leaves, offers.feature, n_branches, offers.gain, offers.net_gain)
        sides = np.arange(2)[:, None] - offers.right_share[:, None, None]
        self._steps = list(sides * offers.steps[:, None])
        if self._encoder.terms:
            self._try_terms(outline, surveyed)
        return self._splits

    def pace(self, n_leaves: int) -> int:
        return math.ceil(min(self._recipe.pace * n_leaves, self.most_leaves / 16))

    def split(self, outline: Outline, chosen: np.ndarray) -> None:
        nodes, offers, ramps = self._splits.leaf[chosen], select(self._offers, chosen), self._ramps
        ramps.kind[nodes] = np.where(self._grid.is_categorical[offers.feature], CATEGORY, NUMBER)
        ramps.input[nodes], ramps.knobs[nodes] = offers.feature, offers.knobs
        ramps.usual_log_width[nodes], ramps.effects[nodes] = offers.usual_log_width, offers.effects
        ramps.maturity[nodes] = ramps.squares[nodes] = 0
        for feature, first_term in self._encoder.first_term.items():
            by_terms = nodes[offers.feature == feature]
            ramps.kind[by_terms], ramps.input[by_terms] = TERMS, first_term
        steps = np.concatenate([self._steps[i] for i in chosen])
        scores = ramps.scores[outline.parent[len(ramps.scores) :], : self._n_classes]
        scores += np.clip(steps, -_LONGEST_FIRST_STEP, _LONGEST_FIRST_STEP)
        self._ramps = joined(ramps, new_ramps(scores))
        self._tune(outline, self._sample, _fading(self._recipe.round_steps))

    def finish(self, outline: Outline) -> Model:
        while len(outline.leaves) > self._max_rules:
            outline = self._cut_back(outline)
        self._recipe = recipe = self._recipe._replace(leash=self._recipe.final_leash)
        for stage, rates in enumerate(np.array_split(_fading(recipe.final_steps), _PRUNINGS + 1)):
            if len(outline.parent) == 1:
                break
            sample = self._draw(outline)
            if stage > 0:
                twigs, reach = weigh_twigs(outline, self._ramps, self._pool, sample, self._threads)
                prices = np.where(twigs.is_unanimous, recipe.keep_repeat, recipe.keep_split)
                cheap = select(twigs, twigs.loss < self._price * prices)
                outline = self._prune(outline, cheap, reach)
            self._tune(outline, sample, rates)
        model = model_of(outline, self._ramps, self._encoder, self._source)
        return true_to_counts(counted(model, self._source, self._threads))

    def _cut_back(self, outline: Outline) -> Outline:
        """Drop a few of the least useful twigs, and let the rest make up for them."""
        sample = self._draw(outline)
        twigs, reach = weigh_twigs(outline, self._ramps, self._pool, sample, self._threads)
        excess = len(outline.leaves) - len(_starved(outline, reach)) - self._max_rules
        count = min(max(excess, 0), 1 + len(twigs.node) // 4)
        cheapest = select(twigs, twigs.loss.argsort(kind="stable")[:count])
        outline = self._prune(outline, cheapest, reach)
        self._tune(outline, sample, _fading(self._recipe.round_steps))
        return outline

    def _try_terms(self, outline: Outline, surveyed: Survey) -> None:
        """Where an expert's terms would do better than the best ramp, offer them instead."""
        splits = self._splits
        is_spent = outline.features_above(splits.leaf, len(self._source.features))
        for feature, terms in self._encoder.terms.items():
            first, count = self._encoder.first_term[feature], len(terms.names)
            degrees = self._pool.inputs[surveyed.sample.rows, first : first + count]
            gains, steps = offer_terms(surveyed, degrees, self._n_classes)
            merits = gains - self._price * (count - 1)
            fits = count <= min(self._max_rules, self.most_leaves - len(outline.leaves) + 1)
            for i in np.flatnonzero((merits > splits.merit) & ~is_spent[:, feature] & fits):
                splits.feature[i], splits.n_branches[i], self._steps[i] = feature, count, steps[i]
                splits.score[i], splits.merit[i] = gains[i], merits[i]

    def _prune(self, outline: Outline, twigs: Twigs, reach: np.ndarray) -> Outline:
        """Drop these twigs, and any split whose ramp has drifted away from the rows."""
        ramps = self._ramps
        ramps.scores[twigs.node], ramps.class_weights[twigs.node] = (
            twigs.scores,
            twigs.class_weights,
        )
        ramps.maturity[twigs.node] = ramps.squares[twigs.node] = 0
        outline, kept = pruned(outline, twigs.node)
        outline, origins = bypassed(outline, _starved(outline, reach[kept]))
        self._ramps = select(select(ramps, kept), origins)
        return outline

    def _draw(self, outline: Outline) -> Sample:
        """A fresh sample. If the pool cannot hold all rows, it too is renewed now and then."""
        source, pool = self._source, self._pool
        self._n_samples += 1
        if capacity(source) < source.n_rows and self._n_samples % _SAMPLES_PER_POOL == 0:
            model = model_of(outline, self._ramps, self._encoder, source)
            mean_interest = float(np.average(interest(pool.errors), weights=pool.weights))
            self._pool = fill(source, self._encoder, model, mean_interest, self._new_seed())
        size = min(
            _SMALLEST_SAMPLE + self._recipe.rows_per_leaf * len(outline.leaves),
            self._recipe.sample_rows,
        )
        return draw_sample(self._pool, size, self._random)

    def _tune(self, outline: Outline, sample: Sample, rates: np.ndarray) -> None:
        tune(outline, self._ramps, self._pool, sample, self._recipe, rates, self._random)

    def _new_seed(self) -> int:
        return int(self._random.integers(2**63))


def _starved(outline: Outline, reach: np.ndarray) -> np.ndarray:
    leaves = outline.leaves[outline.leaves > 0]
    is_one_of_two = outline.n_children[outline.parent[leaves]] == 2
    return leaves[is_one_of_two & (reach[leaves] < _LEAST_SUPPORT)]


def _fading(n_steps: int) -> np.ndarray:
    return np.linspace(1, 0, n_steps, endpoint=False)
