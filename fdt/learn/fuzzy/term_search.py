"""Splits by an expert's terms, scored as ramps are, so that the default tree can use both."""

from typing import NamedTuple

import numpy as np

from fdt.learn.fuzzy.ramp_search import RIDGE
from fdt.learn.fuzzy.survey import Survey


class TermOffers(NamedTuple):
    """One feature's split of each surveyed leaf."""

    gain: np.ndarray
    steps: np.ndarray  # (leaves, terms, classes): each child's scores less the leaf's


def offer_terms(survey: Survey, degrees: np.ndarray, n_classes: int) -> TermOffers:
    """`degrees` has shape (rows of the sample, terms)."""
    from scipy.sparse import csr_array  # slow to import, and only experts' terms need it

    n_blocks, n_leaves = len(survey.bounds), survey.bounds.shape[1] - 1
    leaves = np.repeat(np.tile(np.arange(n_leaves), n_blocks), np.diff(survey.bounds).ravel())
    visits = csr_array((survey.strengths, (leaves, survey.rows)), (n_leaves, len(degrees)))
    gradients = survey.gradients[:, : n_classes + 1].astype(np.float64)
    sums = np.stack([visits @ (gradients * term[:, None]) for term in degrees.T], axis=1)
    slopes, curvatures = sums[..., :-1], sums[..., -1:]
    totals = curvatures.sum(axis=1, keepdims=True) + RIDGE
    slopes = slopes - curvatures * slopes.sum(axis=1, keepdims=True) / totals
    shares = (visits @ np.abs(gradients[:, :-1]))[:, None] / (2 * totals)
    steps = -0.5 * slopes / (shares * curvatures + RIDGE)
    return TermOffers(-(slopes * steps).sum(axis=(1, 2)), steps)
