"""What the trees say of rows that they did not count, and how to sharpen their average.

Most random splits are beside the point, so the average of the trees leans towards the common
classes. It ranks rows well, and one slope with an offset per class puts its scale right.
"""

from typing import NamedTuple

import numpy as np

from fdt.kernels import kernel

_FEWEST_ROWS = 100
# Trees that know nothing get a slope near zero or below, which would turn their rules around.
_LEAST_SLOPE = 0.5
_NEWTON_STEPS = 25
_SETTLED = 0.01
# A weak pull towards zero keeps the fit finite when the classes are separable, or one is absent.
_SLOPE_RIDGE, _OFFSET_RIDGE = 0.05, 1.0
# Fitting alone lowers the Brier score a little, so it must fall by as much as this many rows have.
_MARGIN_ROWS = 3


class Calibration(NamedTuple):
    """Probabilities are `softmax(slope * average + offsets)`."""

    slope: float
    offsets: np.ndarray


@kernel
def left_out_shares(
    parents: np.ndarray,
    counts: np.ndarray,
    nodes: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Per row, the class shares without it in its node, or in the first above that has others."""
    n_classes = counts.shape[1]
    shares = np.empty((len(nodes), n_classes))
    for row in range(len(nodes)):
        node, others = nodes[row], 0.0
        while True:
            others = -weights[row]
            for k in range(n_classes):
                others += counts[node, k]
            is_alone = others <= 1e-9 * weights[row]
            if node == 0 or not is_alone:
                break
            node = parents[node]
        for k in range(n_classes):
            count = counts[node, k] - weights[row] * (k == labels[row])
            shares[row, k] = 1 / n_classes if is_alone else count / others
    return shares


def calibrate(
    average: np.ndarray, labels: np.ndarray, weights: np.ndarray, with_offsets: bool = True
) -> Calibration | None:
    """The calibration of least log loss, or None if the plain average is about as good.

    The weights have a mean of one.
    """
    n_rows, n_classes = average.shape
    if n_rows < _FEWEST_ROWS:
        return None
    truth = np.arange(n_classes)[:, None] == labels
    shares = np.ascontiguousarray(average.T)  # numpy sums quickly over a short first axis
    stop = None if with_offsets else 1
    parameters, fitted = _fit(shares, truth, weights, np.log(n_classes) + 3, slice(0, stop))
    if parameters[0] < _LEAST_SLOPE:
        parameters, fitted = _fit(shares, truth, weights, _LEAST_SLOPE, slice(1, stop))
    before, after = (((each - truth) ** 2).sum(axis=0) @ weights for each in (shares, fitted))
    is_better = after < before * (1 - _MARGIN_ROWS / n_rows)
    return Calibration(parameters[0], parameters[1:]) if is_better else None


def _fit(
    shares: np.ndarray, truth: np.ndarray, weights: np.ndarray, slope: float, free: slice
) -> tuple[np.ndarray, np.ndarray]:
    """The slope followed by the offsets, and the probabilities. Newton's method moves `free`."""
    ridge = np.append(_SLOPE_RIDGE, np.full(len(shares), _OFFSET_RIDGE))

    def outcome(parameters: np.ndarray) -> tuple[np.ndarray, float]:
        scores = parameters[0] * shares + parameters[1:, None]
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        totals = odds.sum(axis=0)
        losses = np.log(totals) - (scores * truth).sum(axis=0)
        return odds / totals, weights @ losses + ridge @ parameters**2 / 2

    parameters = np.append(slope, np.zeros(len(shares)))
    fitted, loss = outcome(parameters)
    for _ in range(_NEWTON_STEPS):
        errors, weighted = (fitted - truth) * weights, fitted * weights
        centred = shares - (fitted * shares).sum(axis=0)
        gradient = np.append(np.vdot(errors, shares), errors.sum(axis=1)) + ridge * parameters
        hessian = np.diag(ridge + np.append(np.vdot(weighted, centred**2), weighted.sum(axis=1)))
        hessian[0, 1:] = hessian[1:, 0] = (weighted * centred).sum(axis=1)
        hessian[1:, 1:] -= weighted @ fitted.T
        step = np.zeros(len(parameters))
        step[free] = np.linalg.solve(hessian[free, free], gradient[free])
        if gradient @ step < _SETTLED:
            break
        while (trial := outcome(parameters - step))[1] > loss:
            step /= 2
        parameters, (fitted, loss) = parameters - step, trial
    return parameters, fitted
