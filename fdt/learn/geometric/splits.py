"""A tree while it grows: spans of rows, and what divides each."""

from typing import NamedTuple

import numpy as np

from fdt.learn.geometric.gini import NO_GAIN
from fdt.model.model import LEAF


class Splits(NamedTuple):
    """One entry per node. Cuts and sets of categories are read off the divided rows later."""

    start: np.ndarray  # the node's span in `Rows.order`
    stop: np.ndarray
    totals: np.ndarray  # (nodes, classes): weight per class
    feature: np.ndarray  # or PLANE, or LEAF
    merit: np.ndarray  # the Gini gain, less what so many parameters would win by chance
    n_parameters: np.ndarray


def unsplit(start: np.ndarray, stop: np.ndarray, totals: np.ndarray) -> Splits:
    count = len(start)
    feature, merit = np.full(count, LEAF), np.full(count, NO_GAIN)
    return Splits(start, stop, totals, feature, merit, np.zeros(count))
