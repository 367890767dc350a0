"""The course of a search: its islands, its clock, and the choice of a size preference."""

import math
import time
from collections.abc import Sequence

import numpy as np

from fdt.kernels import in_threads
from fdt.learn.crisp import Questions, Tree, leaves_reached
from fdt.learn.evolved.bitsets import Bitsets, Layout
from fdt.learn.evolved.genomes import START, as_tree, subtree_end
from fdt.learn.evolved.islands import Breeding, Island, breed, new_island, payoff, stumps
from fdt.learn.evolved.options import MOST_RULES, EvolvedOptions
from fdt.learn.source import Batch
from fdt.learn.training import Run

_ISLAND_SIZE = 25
_FEWEST_FOLDS, _MOST_FOLDS = 4, 8
_FEWEST_ROWS_TO_HOLD_OUT = 2 * _MOST_FOLDS
# Size preferences per row, since more rows justify more rules. Validation takes the first that
# comes within `_DOUBT` standard errors of the best.
_PREFERENCES = np.array([32.0, 64, 16, 128, 8, 4, 2, 1])
_DOUBT = 0.5
# Parity is reached through large trees that gain nothing yet, so breeding is at least this lenient.
_LENIENT = 10_000.0
# Each feature that a tree reads counts as this many wrong rows, since a tree that fits by luck
# tends to read more of them. On very few rows it counts for less.
_ROWS_PER_FEATURE, _FEW_ROWS = 1.25, 80
_CHILDREN_PER_REPORT = 2000


class Search:
    """Each island remembers its best tree of every size, so one search serves all preferences."""

    def __init__(
        self,
        rows: Batch,
        layout: Layout,
        questions: Questions,
        bitsets: Bitsets,
        options: EvolvedOptions,
        run: Run,
    ) -> None:
        self._rows, self._layout, self._questions, self._bitsets = rows, layout, questions, bitsets
        self._options, self._run = options, run
        self._preferences = _PREFERENCES * len(rows.labels)
        self._breeding = Breeding(
            float(options.crossover_rate),
            float(options.mutation_rate),
            float(options.size_preference or max(self._preferences[0], _LENIENT)),
            _ROWS_PER_FEATURE / max(len(rows.labels), _FEW_ROWS),
        )
        n_islands = max(options.population // _ISLAND_SIZE, 1)
        self._randoms = np.random.default_rng(run.seed).spawn(n_islands)
        self._generation, self._seconds = 0, 0.0

    def best_trees(self) -> list[Tree]:
        options, n_rows, n_islands = self._options, len(self._rows.labels), len(self._randoms)
        max_leaves = min(options.max_rules or MOST_RULES, n_rows)
        populations = [
            stumps(self._bitsets, (options.population + i) // n_islands, max_leaves, random)
            for i, random in enumerate(self._randoms)
        ]
        preference = options.size_preference or self._preferences[0]
        if options.size_preference is None and n_rows >= _FEWEST_ROWS_TO_HOLD_OUT:
            n_folds = min(max(n_islands, _FEWEST_FOLDS), _MOST_FOLDS)
            folds = self._randoms[0].permutation(n_rows) % n_folds
            held_out = [folds == i % n_folds for i in range(n_islands)]
            islands = self._evolve(populations, [~each for each in held_out], until=0.5)
            preference = self._validate(islands, held_out)
        islands = self._evolve(populations, [np.ones(n_rows, bool)] * n_islands, until=1)
        if self._generation < options.generations:
            self._run.progress.note(
                f"The time limit ended the search after {self._generation:,} "
                f"of {options.generations:,} generations."
            )
        genomes = fittest(islands, preference, options.trees)
        return [as_tree(genome, self._questions)[0] for genome in genomes]

    def _evolve(
        self, populations: Sequence[np.ndarray], rows: Sequence[np.ndarray], until: float
    ) -> list[Island]:
        """Breed each population in place on its rows, up to this share of generations and time."""
        options, run = self._options, self._run
        islands = [
            new_island(genomes, self._layout.mask(own), self._bitsets)
            for genomes, own in zip(populations, rows, strict=True)
        ]

        def advance(generations: int) -> None:
            def breed_one(i: int) -> None:
                breed(islands[i], self._bitsets, self._breeding, generations, self._randoms[i])

            list(in_threads(breed_one, range(len(islands)), min(run.threads, len(islands))))

        advance(1)  # only scores; being off the clock, it also keeps compilation off it
        last = int(until * options.generations)
        seconds = math.inf if options.time_limit is None else until * options.time_limit
        while self._generation < last and self._seconds < seconds:
            start = time.monotonic()
            stride = min(
                math.ceil(_CHILDREN_PER_REPORT / options.population), last - self._generation
            )
            advance(stride)
            self._generation += stride
            self._seconds += time.monotonic() - start
            run.progress.step("Breeding trees", self._generation, options.generations)
        return islands

    def _validate(self, islands: Sequence[Island], held_out: Sequence[np.ndarray]) -> float:
        """The size preference whose trees do best on the rows that their islands never saw."""
        right, total = np.zeros(len(self._preferences)), 0.0
        for island, chosen in zip(islands, held_out, strict=True):
            rows = self._rows.take(np.flatnonzero(chosen))
            winners = _champion_payoffs(island, self._preferences[:, None]).argmax(axis=1)
            for winner in set(winners):
                tree, classes = as_tree(island.champions[winner], self._questions)
                is_right = classes[leaves_reached(tree, rows.columns)] == rows.labels
                right[winners == winner] += rows.weights @ is_right
            total += rows.weights.sum()
        accuracies = np.minimum(right / total, 1)
        best = accuracies.max()
        error = math.sqrt(best * (1 - best) / np.any(held_out, axis=0).sum())
        return self._preferences[np.argmax(accuracies >= best - _DOUBT * error)]


def fittest(islands: Sequence[Island], size_preference: float, count: int) -> list[np.ndarray]:
    """Up to `count` different genomes. Every island's best comes before any runner-up."""
    payoffs = np.array([_champion_payoffs(island, size_preference) for island in islands])
    ranks = np.argsort(-payoffs, axis=1, kind="stable").argsort(axis=1)
    found = np.argwhere(payoffs > 0)
    chosen: dict[bytes, np.ndarray] = {}
    for island, champion in found[np.lexsort((-payoffs[payoffs > 0], ranks[payoffs > 0]))]:
        genome = islands[island].champions[champion]
        chosen.setdefault(genome[: subtree_end(genome, START)].tobytes(), genome)
        if len(chosen) == count:
            break
    return list(chosen.values())


def _champion_payoffs(island: Island, size_preference: float | np.ndarray) -> np.ndarray:
    return payoff(island.accuracies, np.arange(1, len(island.accuracies) + 1), size_preference)
