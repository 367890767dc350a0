"""Short numbers, so that what a rule prints is what the model computes with."""

import numpy as np

from fdt.data.features import Part

# Steps that people count in, from the coarsest down to the unit that a time is printed in.
_STEPS = {Part.CLOCK: (3600.0, 1800.0, 900.0, 300.0, 60.0), Part.DAY: (1.0,)}
_RAMP_TOLERANCE = 0.02
_MOST_DIGITS = 300


def roundest(values: np.ndarray, tolerance: np.ndarray, part: Part = Part.NUMBER) -> np.ndarray:
    """For each value, a number with few digits that lies less than `tolerance` from it."""
    finest = np.ceil(-np.log10(np.clip(tolerance, 10.0**-_MOST_DIGITS, 10.0**_MOST_DIGITS)))
    candidates = [_to_digits(values, finest - coarser) for coarser in (0, 1, 2)]
    candidates += [np.floor(values / step + 0.5) * step for step in reversed(_STEPS.get(part, ()))]
    result = values
    for candidate in candidates:
        result = np.where(np.abs(candidate - values) < tolerance, candidate, result)
    return result + 0.0  # no negative zero


def round_breakpoints(values: np.ndarray, widths: np.ndarray, part: Part) -> np.ndarray:
    """Move the ends of ramps by a small share of their widths, or to a whole minute or day."""
    tolerance = _RAMP_TOLERANCE * widths
    if part in _STEPS:
        unit = _STEPS[part][-1]
        tolerance = np.maximum(tolerance, 0.51 * unit * (widths > 0.999 * unit))
    return roundest(values, tolerance, part)


def round_cut(middles: np.ndarray, clearances: np.ndarray, part: Part) -> np.ndarray:
    """Move sharp cuts within the empty room around them. A value equal to a cut is below it."""
    rounded = roundest(middles, clearances / 2, part)
    if part in _STEPS:
        whole = rounded // _STEPS[part][-1] * _STEPS[part][-1]
        return np.where(whole >= middles - clearances, whole, rounded)
    return rounded


def _to_digits(values: np.ndarray, digits: np.ndarray) -> np.ndarray:
    # Only powers of ten above one are exact, so each side of the point has its own formula.
    up, down = 10.0 ** np.maximum(digits, 0), 10.0 ** np.maximum(-digits, 0)
    with np.errstate(over="ignore"):
        return np.round(values * up / down) * down / up
