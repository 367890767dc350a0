"""Linear algebra on the small matrices of one node, where calling LAPACK costs more than sums."""

import numpy as np

from fdt.kernels import allocating_subroutine, fast_kernel, subroutine

_SQUARINGS = 10
_POWER_STEPS = 8


@allocating_subroutine
def inverse_of_sum(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Gauss-Jordan elimination. The sum is positive definite, so it needs no pivoting."""
    size = len(first)
    inverse = np.empty((size, size))
    for i in range(size):
        for j in range(size):
            inverse[i, j] = first[i, j] + second[i, j]
    for k in range(size):
        pivot = 1.0 / inverse[k, k]
        inverse[k, k] = 1.0
        for j in range(size):
            inverse[k, j] *= pivot
        for i in range(size):
            if i != k:
                factor = inverse[i, k]
                inverse[i, k] = 0.0
                for j in range(size):
                    inverse[i, j] -= factor * inverse[k, j]
    return inverse


@subroutine
def multiply(left: np.ndarray, right: np.ndarray, product: np.ndarray) -> None:
    for i in range(len(left)):
        for j in range(right.shape[1]):
            product[i, j] = 0.0
        for k in range(len(right)):
            factor = left[i, k]
            for j in range(right.shape[1]):
                product[i, j] += factor * right[k, j]


@allocating_subroutine
def leading_eigenvector(inverse: np.ndarray, matrix: np.ndarray, vector: np.ndarray) -> None:
    """Of `inverse @ matrix`, both positive definite: every column of a high power tends to it."""
    size = len(matrix)
    power, square = np.empty((size, size)), np.empty((size, size))
    multiply(inverse, matrix, square)
    for _ in range(_SQUARINGS):
        trace = 0.0
        for i in range(size):
            trace += square[i, i]
        for i in range(size):
            for j in range(size):
                power[i, j] = square[i, j] / trace
        multiply(power, power, square)
    longest = 0
    for i in range(size):
        if square[i, i] > square[longest, longest]:
            longest = i
    for i in range(size):
        vector[i] = square[i, longest]


@fast_kernel
def principal_scores(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Where the centred points `sums[i] / weights[i]` lie along their axis of greatest scatter."""
    n_points, size = sums.shape
    scores = np.zeros(n_points)
    farthest, reach = 0, 0.0
    for i in range(n_points):
        squares = 0.0
        for j in range(size):
            squares += sums[i, j] ** 2
        if squares > reach * weights[i] * (1 + 1e-6):
            farthest, reach = i, squares / weights[i]
    scores[farthest] = 1.0
    axis = np.empty(size)
    for _ in range(_POWER_STEPS if min(n_points, size) > 2 else 1):
        squares = 1e-300
        for j in range(size):
            axis[j] = 0.0
            for i in range(n_points):
                axis[j] += scores[i] * sums[i, j]
            squares += axis[j] ** 2
        for i in range(n_points):
            along = 0.0
            for j in range(size):
                along += axis[j] * sums[i, j]
            scores[i] = along / np.sqrt(squares) / weights[i]
    return scores
