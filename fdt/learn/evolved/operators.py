"""Crossover and mutation. Each changes a genome in place, and does nothing if there is no room."""

import numpy as np

from fdt.kernels import allocating_subroutine, subroutine
from fdt.learn.evolved.bitsets import Bitsets
from fdt.learn.evolved.genomes import (
    NEW_LEAF,
    START,
    best_question,
    copy_genes,
    divide,
    rows_at,
    subtree_end,
)

_REPLACE, _NUDGE, _SPLIT, _HOIST, _RENAME, _GREEDY, _DOUBLE, _REGROW = range(8)
_N_MUTATIONS = 8
_SAME_PLACE = 0.75
_CANDIDATES, _NEIGHBOURS = 32, 8


@subroutine
def below(random: np.random.Generator, limit: int) -> int:
    return int(random.random() * limit)


@subroutine
def any_question(feature_bounds: np.ndarray, random: np.random.Generator) -> int:
    """Every feature is equally likely, however many questions it has."""
    position = random.random() * (len(feature_bounds) - 1)
    feature = int(position)
    first, stop = feature_bounds[feature], feature_bounds[feature + 1]
    return first + int((position - feature) * (stop - first))


@subroutine
def cross(
    genome: np.ndarray, donor: np.ndarray, spare: np.ndarray, random: np.random.Generator
) -> None:
    """Replace a subtree by one of the donor's.

    Mostly both are at the same place, which unites what two relatives have each improved.
    """
    node = start = START
    if random.random() < _SAME_PLACE:
        while genome[node] >= 0 and donor[start] >= 0:
            if random.random() < 0.5:
                node, start = node + 1, start + 1
            else:
                node, start = subtree_end(genome, node + 1), subtree_end(donor, start + 1)
            if random.random() < 0.5:
                break
    else:
        node = below(random, subtree_end(genome, node))
        start = below(random, subtree_end(donor, start))
    size = copy_genes(donor, start, subtree_end(donor, start), spare, START)
    _graft(genome, node, spare, size)


@allocating_subroutine
def mutate(
    genome: np.ndarray,
    bitsets: Bitsets,
    rows: np.ndarray,
    masks: np.ndarray,
    spare: np.ndarray,
    random: np.random.Generator,
) -> None:
    """Apply one mutation, drawn evenly from all kinds. `masks` and `spare` are room to work in."""
    length = subtree_end(genome, START)
    kind, node = int(random.random() * _N_MUTATIONS), below(random, length)
    question = any_question(bitsets.feature_bounds, random)
    if kind == _SPLIT:
        while genome[node] >= 0:
            node = below(random, length)
    elif kind == _DOUBLE:
        node = node if random.random() < 0.5 else START
    elif kind in (_GREEDY, _REGROW):
        rows_at(bitsets.answers, rows, genome, node, masks[0])
        if kind == _REGROW:
            _graft(genome, node, spare, _grow(bitsets, masks, spare, len(genome) // 2, random))
            return
        question, _ = _good_question(bitsets, masks[0], random)
    else:
        while length > 1 and genome[node] < 0:
            node = below(random, length)

    old = genome[node]
    if old < 0 or kind == _DOUBLE:
        # A question above two copies loses nothing, and lets each side change alone.
        stop = subtree_end(genome, node)
        spare[0] = question
        size = copy_genes(genome, node, stop, spare, START + 1)
        _graft(genome, node, spare, copy_genes(genome, node, stop, spare, size))
    elif kind == _HOIST:
        child = node + 1 if random.random() < 0.5 else subtree_end(genome, node + 1)
        size = copy_genes(genome, child, subtree_end(genome, child), spare, START)
        _graft(genome, node, spare, size)
    elif kind == _RENAME:
        for i in range(length):
            genome[i] = question if genome[i] == old else genome[i]
    elif kind == _NUDGE:
        genome[node] = _nudged(bitsets, old, random)
    else:
        genome[node] = question


@allocating_subroutine
def _good_question(
    bitsets: Bitsets, mask: np.ndarray, random: np.random.Generator
) -> tuple[int, float]:
    """The best of a few random questions for these rows, and its gain."""
    candidates = np.empty(min(_CANDIDATES, len(bitsets.answers)), np.int64)
    for i in range(len(candidates)):
        candidates[i] = any_question(bitsets.feature_bounds, random)
    question, gain = best_question(bitsets, mask, candidates)
    if len(bitsets.answers) <= _CANDIDATES:
        return question, gain
    candidates[0] = question
    for i in range(1, _NEIGHBOURS):
        candidates[i] = _nudged(bitsets, question, random)
    return best_question(bitsets, mask, candidates[:_NEIGHBOURS])


@subroutine
def _nudged(bitsets: Bitsets, question: int, random: np.random.Generator) -> int:
    """A question on the same feature, most often with a cut close by."""
    feature = bitsets.feature_of[question]
    first, stop = bitsets.feature_bounds[feature], bitsets.feature_bounds[feature + 1]
    distance = 1 + int(random.random() ** 3 * (stop - first) / 4)
    moved = question + distance if random.random() < 0.5 else question - distance
    return min(max(moved, first), stop - 1)


@allocating_subroutine
def _grow(
    bitsets: Bitsets, masks: np.ndarray, genes: np.ndarray, room: int, random: np.random.Generator
) -> int:
    """Grow a subtree greedily for the rows in `masks[0]`, and return its length.

    It stops where a split gains less than a random share of what the first one did.
    """
    top, length, least_gain = START, 0, 0.0
    while top >= 0:
        question, gain = _good_question(bitsets, masks[top], random)
        if length == 0:
            least_gain = max(gain * random.random() ** 2, 1.0)
        if gain >= least_gain and length + top + 3 <= room:
            divide(masks, top, bitsets.answers[question])
            genes[length], top = question, top + 1
        else:
            genes[length], top = NEW_LEAF, top - 1
        length += 1
    return length


@subroutine
def _graft(genome: np.ndarray, node: int, spare: np.ndarray, size: int) -> None:
    """Replace the subtree at `node` by the first `size` genes of `spare`."""
    stop, length = subtree_end(genome, node), subtree_end(genome, START)
    if node + size + length - stop <= len(genome):
        size = copy_genes(genome, stop, length, spare, size)
        copy_genes(spare, START, size, genome, node)
