"""Exact class weights per leaf, feature and term or bin: what classic and crisp trees split by."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fdt.kernels import kernel
from fdt.learn.fuzzy.binning import Bins, binned
from fdt.learn.fuzzy.terms import Terms
from fdt.learn.source import Batch
from fdt.model.firing import Firings, fire
from fdt.model.inference import BLOCK_ROWS
from fdt.model.model import Model

# The cell that every row is in.
TOTAL = 0


class _Entries(NamedTuple):
    """The cells that some rows are in, with shape (rows, entries)."""

    cells: np.ndarray
    degrees: np.ndarray


class Cells:
    """Each feature has a cell for gaps, and after it one per term or else one per bin."""

    def __init__(self, bins: Bins, terms: Mapping[int, Terms]) -> None:
        self.bins, self.terms = bins, terms
        sizes = bins.counts.copy()
        sizes[list(terms)] = [1 + len(each.names) for each in terms.values()]
        self.bounds = np.cumsum([TOTAL + 1, *sizes])

    def of(self, feature: int) -> slice:
        return slice(self.bounds[feature], self.bounds[feature + 1])

    def tally(self, model: Model, leaves: np.ndarray, floor: float, rows: Batch) -> np.ndarray:
        """Sums with shape (leaves, cells, classes), leaving out strengths below `floor`."""
        sums = np.zeros((len(leaves), self.bounds[-1], len(model.classes)))
        slots = np.full(model.n_rules, -1)
        slots[model.leaf_of[leaves]] = np.arange(len(leaves))
        for start in range(0, len(rows.labels), BLOCK_ROWS):
            columns = np.ascontiguousarray(rows.columns[:, start : start + BLOCK_ROWS])
            firings = fire(model, columns)
            slot = slots[firings.leaf]
            wanted = (slot >= 0) & (firings.strength >= floor)
            _add(
                sums,
                Firings(firings.row[wanted], slot[wanted], firings.strength[wanted]),
                self._entries(columns),
                rows.labels[start:],
                rows.weights[start:],
                floor,
                model.conjunction == "minimum",
            )
        return sums

    def _entries(self, columns: np.ndarray) -> _Entries:
        in_bins = np.delete(binned(self.bins, columns) + self.bounds[:-1], list(self.terms), axis=1)
        cells = [np.full((len(in_bins), 1), TOTAL), in_bins]
        degrees = [np.ones((len(in_bins), 1 + in_bins.shape[1]))]
        for feature, terms in self.terms.items():
            is_gap, first = np.isnan(columns[feature, :, None]), self.bounds[feature]
            cells.append(np.where(is_gap, first, np.arange(first + 1, self.bounds[feature + 1])))
            # All of a gap's entries name the cell for gaps, so only the first of them counts.
            only_first = np.arange(len(terms.names)) == 0
            degrees.append(np.where(is_gap, only_first, terms.degrees(columns[feature])))
        return _Entries(np.hstack(cells), np.hstack(degrees))


@kernel
def _add(
    sums: np.ndarray,
    firings: Firings,
    entries: _Entries,
    labels: np.ndarray,
    weights: np.ndarray,
    floor: float,
    takes_minimum: bool,
) -> None:
    for i in range(len(firings.row)):
        row, slot, before = firings.row[i], firings.leaf[i], firings.strength[i]
        label, weight = labels[row], weights[row]
        for j in range(entries.cells.shape[1]):
            degree = entries.degrees[row, j]
            strength = min(before, degree) if takes_minimum else before * degree
            sums[slot, entries.cells[row, j], label] += weight * strength * (strength >= floor)
