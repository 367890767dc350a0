"""Populations that breed apart, so that no early favourite crowds out every other idea."""

from typing import Any, NamedTuple

import numpy as np

from fdt.kernels import kernel, subroutine
from fdt.learn.evolved.bitsets import Bitsets
from fdt.learn.evolved.genomes import NEW_LEAF, START, copy_tree, settle
from fdt.learn.evolved.operators import below, cross, mutate
from fdt.model.model import TIE

_TOURNAMENT = 3
_ANOTHER_MUTATION = 0.4
# A tree that scores exactly like another in its generation is most likely a copy, and counts less.
_CROWDING = 0.99
_UNSCORED = -1.0


def payoff(accuracy: Any, leaves: Any, size_preference: Any) -> Any:
    """What the search maximises, for numbers or arrays."""
    return accuracy * accuracy * size_preference / (leaves * leaves + size_preference)


_payoff = kernel(payoff)


class Breeding(NamedTuple):
    crossover_rate: float
    mutation_rate: float
    size_preference: float
    feature_price: float  # in accuracy


class Island(NamedTuple):
    rows: np.ndarray  # the bitset of the rows that it learns from
    weight: float  # their sum
    genomes: np.ndarray  # (trees, genes)
    payoffs: np.ndarray  # per tree, or _UNSCORED
    champions: np.ndarray  # genomes: in row `i`, the most accurate tree seen with `i + 1` leaves
    accuracies: np.ndarray  # per champion, less the price of its features; or 0 where there is none


def stumps(bitsets: Bitsets, size: int, max_leaves: int, random: np.random.Generator) -> np.ndarray:
    """A first generation: one bare leaf, and otherwise trees of one random split."""
    genomes = np.full((size, 2 * max_leaves - 1), NEW_LEAF, np.int32)
    if max_leaves > 1:
        bounds = bitsets.feature_bounds
        features = random.integers(len(bounds) - 1, size=size - 1)
        genomes[1:, 0] = random.integers(bounds[features], bounds[features + 1])
    return genomes


def new_island(genomes: np.ndarray, rows: np.ndarray, bitsets: Bitsets) -> Island:
    size, n_genes = genomes.shape
    max_leaves = (n_genes + 1) // 2
    return Island(
        rows,
        float(np.bitwise_count(rows) @ bitsets.word_weights),
        genomes,
        payoffs=np.full(size, _UNSCORED),
        champions=np.zeros((max_leaves, n_genes), np.int32),
        accuracies=np.zeros(max_leaves),
    )


@kernel
def breed(
    island: Island,
    bitsets: Bitsets,
    breeding: Breeding,
    generations: int,
    random: np.random.Generator,
) -> None:
    """Replace the population this many times, always keeping its best tree.

    A new island spends its first generation on scoring the trees that it was given.
    """
    genomes, payoffs, rows = island.genomes, island.payoffs, island.rows
    size, n_genes = genomes.shape
    parents, parent_payoffs = np.empty((size, n_genes), np.int32), np.empty(size)
    # A child may outgrow the limit, since settling shrinks it again.
    child, spare = np.empty(2 * n_genes + 1, np.int32), np.empty(6 * n_genes + 4, np.int32)
    masks = np.empty((n_genes + 2, len(rows)), np.uint64)
    is_used = np.zeros(len(bitsets.feature_bounds), np.bool_)
    for _ in range(generations):
        best = START
        for i in range(size):
            copy_tree(genomes[i], parents[i])
            parent_payoffs[i] = payoffs[i]
            best = i if payoffs[i] > payoffs[best] else best
        is_new = payoffs[0] == _UNSCORED

        for i in range(size):
            parent = i if is_new else best if i == 0 else _tournament(parent_payoffs, random)
            copy_tree(parents[parent], child)
            if i > 0 and not is_new:
                if random.random() < breeding.crossover_rate:
                    cross(child, parents[_tournament(parent_payoffs, random)], spare, random)
                chance = breeding.mutation_rate
                while random.random() < chance:
                    mutate(child, bitsets, rows, masks, spare, random)
                    chance = _ANOTHER_MUTATION
            length, right = settle(bitsets, rows, child, spare, masks)
            if length > n_genes:
                copy_tree(parents[parent], genomes[i])
                payoffs[i] = parent_payoffs[parent]
            else:
                copy_tree(spare, genomes[i])
                leaves = (length + 1) // 2
                n_features = _count_features(spare[:length], bitsets.feature_of, is_used)
                accuracy = max(right / island.weight - breeding.feature_price * n_features, TIE)
                payoffs[i] = _payoff(accuracy, leaves, breeding.size_preference)
                if accuracy > island.accuracies[leaves - 1]:
                    island.accuracies[leaves - 1] = accuracy
                    copy_tree(spare, island.champions[leaves - 1])
            for elder in range(i):
                if payoffs[elder] == payoffs[i]:
                    payoffs[i] *= _CROWDING


@subroutine
def _count_features(genes: np.ndarray, feature_of: np.ndarray, is_used: np.ndarray) -> int:
    """How many features a tree reads. `is_used` is all false, before and after."""
    count = 0
    for gene in genes:
        if gene >= 0:
            count += not is_used[feature_of[gene]]
            is_used[feature_of[gene]] = True
    for gene in genes:
        if gene >= 0:
            is_used[feature_of[gene]] = False
    return count


@subroutine
def _tournament(payoffs: np.ndarray, random: np.random.Generator) -> int:
    winner = below(random, len(payoffs))
    for _ in range(_TOURNAMENT - 1):
        rival = below(random, len(payoffs))
        winner = rival if payoffs[rival] > payoffs[winner] else winner
    return winner
