"""The default form: ramps chosen by the gradient of the tree's own loss, and tuned each round."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fdt.kernels import in_threads
from fdt.learn.fuzzy import recipe as recipes
from fdt.learn.fuzzy.assembly import counted, with_measured_gap_shares
from fdt.learn.fuzzy.binning import MOST_BINS, bins_of
from fdt.learn.fuzzy.grower import Limits, Outline, Splits, joined, select
from fdt.learn.fuzzy.pool import Encoder, Sample, draw_sample, fill
from fdt.learn.fuzzy.ramp_model import model_of
from fdt.learn.fuzzy.ramp_search import Grid, find_ramps, new_offers
from fdt.learn.fuzzy.ramps import CATEGORY, NUMBER, new_ramps
from fdt.learn.fuzzy.survey import survey
from fdt.learn.fuzzy.terms import Terms
from fdt.learn.fuzzy.tuning import let_majority_lead, tune
from fdt.learn.source import Batch, Source
from fdt.learn.training import Run
from fdt.learn.weighting import class_totals
from fdt.model.model import Model

_LONGEST_FIRST_STEP = 3.0
_ROWS_WORTH_THREADS = 8192


class RampForm:
    def __init__(
        self, source: Source, seen: Batch, terms: Mapping[int, Terms], limits: Limits, run: Run
    ) -> None:
        self._source, self._limits, self._run = source, limits, run
        self._n_classes = len(source.classes)
        self._random = np.random.default_rng(run.seed)
        totals = class_totals(source)
        bins = bins_of(source.features, seen.columns, MOST_BINS - 1)
        self._encoder = Encoder(bins, terms, totals.sum() / source.n_rows)
        features = np.array(
            [i for i, f in enumerate(source.features) if not f.is_constant and i not in terms],
            np.uint32,
        )
        first_bin = np.cumsum([0, *bins.counts[features]]).astype(np.uint32)
        self._grid = Grid(features, first_bin, bins.is_categorical, self._encoder.bin_inputs())
        self._recipe = recipes.recipe_for(source.n_rows, len(features), self._n_classes)
        self._pool = fill(source, self._encoder, None, 1.0, run.seed + 1)
        log_priors = np.log(np.maximum(totals / totals.sum(), 1e-12))
        self._ramps = new_ramps(log_priors[None] - log_priors.mean())

    def search(self, outline: Outline, leaves: np.ndarray) -> Splits:
        self._sample = sample = self._draw()
        threads = self._run.threads if len(sample.rows) >= _ROWS_WORTH_THREADS else 1
        surveyed = survey(outline, self._ramps, self._pool, sample, leaves, threads)
        error = surveyed.gradients[:, self._n_classes].sum() / sample.weights.sum()
        price = self._recipe.price * (10 * float(error) + 0.1) ** self._recipe.error_power
        recipe = self._recipe._replace(price=price)
        self._leaves, self._offers = leaves, new_offers(len(leaves), self._n_classes)

        def find(share: int) -> None:
            some = np.arange(share, len(leaves), threads)
            find_ramps(surveyed, self._pool.bins, self._grid, recipe, some, self._offers)

        list(in_threads(find, range(threads), threads))
        offers = self._offers
        return Splits(leaves, offers.feature, np.full(len(leaves), 2), offers.gain, offers.net_gain)

    def pace(self, n_leaves: int) -> int:
        return math.ceil(min(self._recipe.pace * n_leaves, self._limits.rules / 16))

    def split(self, outline: Outline, chosen: np.ndarray) -> None:
        nodes, offers, ramps = self._leaves[chosen], select(self._offers, chosen), self._ramps
        ramps.kind[nodes] = np.where(self._grid.is_categorical[offers.feature], CATEGORY, NUMBER)
        ramps.input[nodes], ramps.knobs[nodes] = offers.feature, offers.knobs
        ramps.usual_log_width[nodes], ramps.effects[nodes] = offers.usual_log_width, offers.effects
        ramps.squares[nodes] = ramps.maturity[nodes] = 0
        sides = np.arange(2)[:, None] - offers.right_share[:, None, None]
        steps = np.clip(sides * offers.steps[:, None], -_LONGEST_FIRST_STEP, _LONGEST_FIRST_STEP)
        scores = ramps.scores[nodes, None, : self._n_classes] + steps
        self._ramps = joined(ramps, new_ramps(scores.reshape(-1, self._n_classes)))
        self._tune(outline, self._sample, np.linspace(1, 0, self._recipe.round_steps, False))

    def finish(self, outline: Outline) -> Model:
        for rates in np.array_split(np.linspace(1, 0, self._recipe.final_steps, False), 4):
            self._tune(outline, self._draw(), rates)
        model = model_of(outline, self._ramps, self._encoder, self._source)
        model = with_measured_gap_shares(counted(model, self._source, self._run.threads))
        scores = model.scores.astype(np.float32)
        for leaf in range(len(scores)):
            let_majority_lead(scores, model.counts, leaf, 0.01)
        return replace(model, scores=scores.astype(np.float64))

    def _draw(self) -> Sample:
        return draw_sample(self._pool, self._recipe.sample_rows, self._random)

    def _tune(self, outline: Outline, sample: Sample, rates: np.ndarray) -> None:
        tune(outline, self._ramps, self._pool, sample, self._recipe, rates, self._random)
