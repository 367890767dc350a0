"""How good a split is, from `counts[..., branch, class]`: the class weights in its branches."""

import numpy as np

# Scores are compared to this many digits, so that the order of a sum cannot break a tie.
DIGITS = 10


def entropy(weights: np.ndarray) -> np.ndarray:
    """In bits, along the last axis."""
    shares = shares_of(weights)
    return -(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=-1)


def gain(counts: np.ndarray) -> np.ndarray:
    return entropy(counts.sum(axis=-2)) - _mean_over_branches(entropy(counts), counts)


def gain_ratio(counts: np.ndarray) -> np.ndarray:
    return _divide(gain(counts), entropy(counts.sum(axis=-1)))


def gini_decrease(counts: np.ndarray) -> np.ndarray:
    agreement = (shares_of(counts) ** 2).sum(axis=-1)
    return _mean_over_branches(agreement, counts) - (shares_of(counts.sum(axis=-2)) ** 2).sum(-1)


def ambiguity(counts: np.ndarray) -> np.ndarray:
    """The classification ambiguity of Yuan and Shaw (1995). Here the lowest is the best."""
    possibilities = -np.sort(-_divide(counts, counts.max(axis=-1, keepdims=True)))
    drops = -np.diff(possibilities, append=0)
    return _mean_over_branches(drops @ np.log(np.arange(1, counts.shape[-1] + 1)), counts)


def judge(measure: str, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each split's information gain, and its rank by the measure: the highest is the best.

    A split that gains nothing ranks below all others.
    """
    gains = gain(counts)
    match measure:
        case "gain":
            ranks = gains
        case "gain_ratio":
            ranks = gain_ratio(counts)
        case "gini":
            ranks = gini_decrease(counts)
        case "ambiguity":
            ranks = -ambiguity(counts)
    return gains, np.where(gains.round(DIGITS) > 0, ranks.round(DIGITS), -np.inf)


def shares_of(weights: np.ndarray) -> np.ndarray:
    """Weights scaled to sum to one along the last axis, or zeros where there is no weight."""
    return _divide(weights, weights.sum(axis=-1, keepdims=True))


def _mean_over_branches(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return (values * shares_of(counts.sum(axis=-1))).sum(axis=-1)


def _divide(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, np.inf)
