"""Trees as the search holds them, and how well they do on a set of rows.

A genome is an int32 array that lists a tree depth first: a split is its question's index, followed
by its left and then its right subtree, and a leaf is `-1 - class`. What follows the tree is unused.
"""

from typing import cast

import numpy as np

from fdt.kernels import fast_kernel, kernel, subroutine
from fdt.learn.crisp import Questions, Tree
from fdt.learn.evolved.bitsets import Bitsets
from fdt.model.model import LEAF

NEW_LEAF = -1
# Position zero. Passing a plain 0 would make numba compile the callee a second time.
START = cast(int, np.int64(0))
_ROUNDING = 1e-12
_1, _2, _4, _56 = (np.uint64(shift) for shift in (1, 2, 4, 56))
_PAIRS, _NIBBLES, _BYTES, _ONES = (np.uint64(0x0101010101010101 * b) for b in (0x55, 0x33, 0x0F, 1))


@subroutine
def count_bits(word: np.uint64) -> np.int64:
    """LLVM knows this idiom, and emits one instruction for it."""
    word = word - ((word >> _1) & _PAIRS)
    word = (word & _NIBBLES) + ((word >> _2) & _NIBBLES)
    return np.int64((((word + (word >> _4)) & _BYTES) * _ONES) >> _56)


@kernel
def subtree_end(genome: np.ndarray, start: int) -> int:
    """The position after the subtree that begins at `start`."""
    unfinished = 1
    while unfinished:
        unfinished += 1 if genome[start] >= 0 else -1
        start += 1
    return start


@subroutine
def copy_genes(genome: np.ndarray, start: int, stop: int, into: np.ndarray, at: int) -> int:
    """Returns the position after the copy."""
    for i in range(stop - start):
        into[np.uint64(at + i)] = genome[np.uint64(start + i)]
    return at + stop - start


@subroutine
def copy_tree(genome: np.ndarray, into: np.ndarray) -> None:
    copy_genes(genome, START, subtree_end(genome, START), into, START)


def as_tree(genome: np.ndarray, questions: Questions) -> tuple[Tree, np.ndarray]:
    """The genome's tree, and the class of each of its leaves."""
    order = [0]
    for node in order:
        if genome[node] >= 0:
            order += [node + 1, subtree_end(genome, node + 1)]
    genes = genome[order]
    tree = questions.take(np.maximum(genes, 0))
    tree.feature[genes < 0] = LEAF
    return tree, -1 - genes[genes < 0]


@subroutine
def divide(masks: np.ndarray, top: int, answers: np.ndarray) -> bool:
    """Split the top of a stack of bitsets into right and then left. Tells if both have rows."""
    any_left = any_right = np.uint64(0)
    lefts, rights = masks[top + 1], masks[top]
    for w in range(len(answers)):
        left, right = rights[w] & answers[w], rights[w] & ~answers[w]
        lefts[w], rights[w] = left, right
        any_left, any_right = any_left | left, any_right | right
    return any_left != 0 and any_right != 0


@fast_kernel
def settle(
    bitsets: Bitsets, rows: np.ndarray, genome: np.ndarray, settled: np.ndarray, masks: np.ndarray
) -> tuple[int, float]:
    """Give each leaf its rows' majority, drop empty branches and merge sibling leaves that agree.

    Writes the result to `settled`, and returns its length and the weight that it gets right.
    `masks` is room for a bitset per leaf.
    """
    answers, weights, bounds = bitsets.answers, bitsets.word_weights, bitsets.class_bounds
    for w in range(len(rows)):
        masks[0, w] = rows[w]
    top, read, length, right = START, 0, 0, 0.0
    while top >= 0:
        gene = genome[read]
        read += 1
        if gene >= 0:
            # With one side empty the split goes, and that side's leaves are never written.
            if divide(masks, top, answers[gene]):
                settled[length] = gene
                length += 1
            top += 1
            continue

        majority, most = 0, 0.0
        for k in range(len(bounds) - 1):
            weight = 0.0
            for w in range(bounds[k], bounds[k + 1]):
                weight += weights[w] * count_bits(masks[top, w])
            if weight > most:
                majority, most = k, weight
        top, right = top - 1, right + most
        if most > 0:
            leaf = -1 - majority
            while length >= 2 and settled[length - 1] == leaf and settled[length - 2] >= 0:
                length -= 2
            settled[length] = leaf
            length += 1
    return length, right


@subroutine
def rows_at(
    answers: np.ndarray, rows: np.ndarray, genome: np.ndarray, node: int, mask: np.ndarray
) -> None:
    """Write to `mask` those of the rows that reach this node."""
    for w in range(len(rows)):
        mask[w] = rows[w]
    at = 0
    while at != node:
        question, right = genome[at], subtree_end(genome, at + 1)
        flip = np.uint64(0) if node < right else ~np.uint64(0)
        for w in range(len(rows)):
            mask[w] &= answers[question, w] ^ flip
        at = at + 1 if node < right else right


@fast_kernel
def best_question(bitsets: Bitsets, mask: np.ndarray, candidates: np.ndarray) -> tuple[int, float]:
    """The candidate that removes most Gini impurity times weight from these rows, and how much."""
    answers, weights, bounds = bitsets.answers, bitsets.word_weights, bitsets.class_bounds
    sums = np.zeros((len(candidates), 3))  # the left weight; squared class weights left and right
    total = squares = 0.0
    for k in range(len(bounds) - 1):
        weight = 0.0
        for w in range(bounds[k], bounds[k + 1]):
            weight += weights[w] * count_bits(mask[w])
        total, squares = total + weight, squares + weight * weight
        for i in range(len(candidates) if weight > 0 else 0):
            question, left = candidates[i], 0.0
            for w in range(bounds[k], bounds[k + 1]):
                left += weights[w] * count_bits(mask[w] & answers[question, w])
            sums[i, 0] += left
            sums[i, 1] += left * left
            sums[i, 2] += (weight - left) * (weight - left)
    best, most = 0, 0.0
    for i in range(len(candidates)):
        left, right = sums[i, 0], total - sums[i, 0]
        if left > 0 and right > _ROUNDING * total:
            gain = sums[i, 1] / left + sums[i, 2] / right - squares / total
            if gain > most:
                best, most = i, gain
    return candidates[best], most
