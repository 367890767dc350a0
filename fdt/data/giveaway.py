"""Finds columns that alone tell the label, which usually means they were filled in afterwards."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from fdt.data.attributes import Attribute, Kind, Role
from fdt.data.conversion import Converter
from fdt.data.raw import Chunk
from fdt.data.spelling import Spelling
from fdt.errors import FdtError

SAMPLE_ROWS = 2_000
SAMPLE_CELLS = 2**19
MOST_PARTS = 8
FEWEST_ROWS = 20
FEWEST_OUTSIDE_MAJORITY = 5
ROWS_PER_VALUE = 4  # with fewer, a column could match the labels by chance
TOLERANCE = 0.01  # of the mistakes made by always naming the largest class


class Sample:
    """Random rows from chunks that are spread evenly over a stream of any length."""

    def __init__(self, n_columns: int) -> None:
        self._size = min(SAMPLE_ROWS, SAMPLE_CELLS // n_columns)
        self._random = np.random.default_rng(0)
        self._parts: list[Chunk] = []
        self._n_chunks = 0
        self._stride = 1

    def add(self, chunk: Chunk) -> None:
        if self._n_chunks % self._stride == 0:
            size = min(len(chunk), self._size // (len(self._parts) + 1) + 1)
            self._parts.append(chunk.take(self._random.choice(len(chunk), size, replace=False)))
        self._n_chunks += 1
        if len(self._parts) > MOST_PARTS:
            self._parts, self._stride = self._parts[::2], 2 * self._stride

    def column(self, attribute: Attribute, index: int, spelling: Spelling) -> pa.Array:
        convert = Converter(spelling, index, attribute)
        return pa.concat_arrays([convert(part) for part in self._parts])


def giveaways(sample: Sample, spelling: Spelling) -> Iterator[str]:
    layout = spelling.stored
    index_of = {name: index for index, name in enumerate(spelling.raw.columns)}
    if layout.target.name not in index_of:
        return
    labels = sample.column(layout.target, index_of[layout.target.name], spelling)
    classes = _codes(labels.drop_null())
    n_outside = len(classes) - np.bincount(classes, minlength=1).max()
    if len(classes) < FEWEST_ROWS or n_outside < FEWEST_OUTSIDE_MAJORITY:
        return
    for attribute in layout.having(Role.FEATURE):
        if attribute.name not in index_of:
            continue
        try:
            values = sample.column(attribute, index_of[attribute.name], spelling)
        except FdtError:
            continue  # reading the rows in order will name the first faulty cell
        values = values.filter(labels.is_valid())
        if _mistakes(values, classes, attribute.kind is Kind.NUMBER) <= TOLERANCE * n_outside:
            yield (
                f"Column {attribute.name!r} gives the label away: it alone tells the class. If it "
                "is not known at the time of a decision, leave it out with --ignore."
            )


def _codes(values: pa.Array) -> np.ndarray:
    return values.dictionary_encode(null_encoding="encode").indices.to_numpy().astype(np.int64)


def _mistakes(values: pa.Array, classes: np.ndarray, is_ordered: bool) -> float:
    """About how many rows the best rule on this one column gets wrong."""
    if is_ordered:
        codes = np.unique(values.to_numpy(zero_copy_only=False), return_inverse=True)[1]
    else:
        codes = _codes(values)
    n_values, n_classes = codes.max() + 1, classes.max() + 1
    counts = np.bincount(codes * n_classes + classes, minlength=n_values * n_classes)
    counts = counts.reshape(n_values, n_classes)
    mistakes = len(classes) - counts.max(axis=1).sum()
    if n_values * ROWS_PER_VALUE <= len(classes):
        return mistakes
    if not is_ordered or n_classes * ROWS_PER_VALUE > len(classes):
        return np.inf
    # One interval per class; each further pair of changes is a row on the wrong side.
    n_changes = np.count_nonzero(np.diff(counts.argmax(axis=1)))
    return mistakes + max(n_changes - n_classes + 1, 0) / 2
