"""Terms: one numeric feature's partition into named fuzzy sets, such as low, medium and high."""

from typing import NamedTuple

import numpy as np

from fdt.kernels import kernel
from fdt.model.firing import membership
from fdt.model.model import Shape


class Terms(NamedTuple):
    names: tuple[str, ...]
    corners: np.ndarray  # (terms, 4); see `Shape`
    shape: Shape
    gap_shares: np.ndarray  # the membership of a missing value in each term

    def degrees(self, values: np.ndarray) -> np.ndarray:
        """Memberships with shape (values, terms). Each row sums to one."""
        values = np.ascontiguousarray(values)
        return _degrees(values, self.corners, int(self.shape), self.gap_shares)


def make_terms(
    names: tuple[str, ...], corners: np.ndarray, is_gaussian: bool, values: np.ndarray
) -> Terms:
    """Terms that share out a gap as they share out `values`."""
    falls, rises = corners[:-1, 2:], corners[1:, :2]
    is_open = corners[0, 1] == -np.inf and corners[-1, 2] == np.inf
    shape = Shape.PARTITION if is_open and (falls == rises).all() else Shape.OVERLAPPING
    even = np.full(len(names), 1 / len(names))
    terms = Terms(names, corners, Shape.GAUSSIAN if is_gaussian else shape, even)
    known = values[~np.isnan(values)]
    return terms._replace(gap_shares=terms.degrees(known).mean(axis=0)) if len(known) else terms


@kernel
def _degrees(
    values: np.ndarray, corners: np.ndarray, shape: int, gap_shares: np.ndarray
) -> np.ndarray:
    degrees = np.empty((len(values), len(corners)))
    for row, x in enumerate(values):
        total = 0.0
        for term in range(len(corners)):
            a, b, c, d = corners[term, 0], corners[term, 1], corners[term, 2], corners[term, 3]
            degree = gap_shares[term] if np.isnan(x) else membership(x, a, b, c, d, shape)
            degrees[row, term] = degree
            total += degree
        for term in range(len(corners)):
            degrees[row, term] /= total
    return degrees
