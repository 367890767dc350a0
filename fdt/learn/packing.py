"""Encoded rows in few bytes, without losing a digit: the copy that a disk or a cluster keeps."""

import pickle
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fdt.data.encoding import decimals_of
from fdt.learn.source import Batch, concatenate

_MOST_ROWS, _MOST_CELLS = 2**18, 2**22
_ROWS_FOR_DECIMALS = 100


class _Steps(NamedTuple):
    """Decimals as `(first + steps) / scale`. The largest value of the steps' type is a gap."""

    steps: np.ndarray
    first: float
    scale: float
    has_gaps: bool

    def restore(self, values: np.ndarray) -> np.ndarray:
        np.add(self.steps, self.first, out=values, dtype=np.float64)
        if self.scale != 1:
            values /= self.scale
        if self.has_gaps:
            values[self.steps == np.iinfo(self.steps.dtype).max] = np.nan
        return values


def packed(batches: Iterable[Batch]) -> Iterator[bytes]:
    """The rows in blocks that are large enough for a learner's calls to be cheap."""
    waiting: list[Batch] = []
    n_rows = 0
    for batch in batches:
        waiting.append(batch)
        n_rows += len(batch.labels)
        if n_rows >= _MOST_ROWS or n_rows * len(batch.columns) >= _MOST_CELLS:
            yield _pack(concatenate(waiting))
            waiting, n_rows = [], 0
    if n_rows:
        yield _pack(concatenate(waiting))


def unpack(block: bytes | memoryview) -> Batch:
    n_rows, first_number, parts = pickle.loads(block)
    values = np.empty((len(parts), n_rows))
    for part, column in zip(parts, values, strict=True):
        if isinstance(part, _Steps):
            part.restore(column)
        else:
            column[:] = part
    labels, weights, strides = values[-3:]
    numbers = first_number + np.cumsum(strides.astype(np.int64))
    return Batch(values[:-3], labels.astype(np.int32), weights.copy(), numbers)


def _pack(batch: Batch) -> bytes:
    strides = np.diff(batch.numbers, prepend=batch.numbers[0])
    columns = [*batch.columns, batch.labels * 1.0, batch.weights, strides * 1.0]
    some = slice(None, None, len(strides) // _ROWS_FOR_DECIMALS + 1)
    decimals = decimals_of(np.array([column[some] for column in columns]))
    parts = list(map(_narrowed, columns, decimals))
    return pickle.dumps((len(strides), batch.numbers[0], parts), pickle.HIGHEST_PROTOCOL)


def _narrowed(values: np.ndarray, decimals: int) -> _Steps | np.ndarray:
    scale, gaps = 10.0**decimals, np.isnan(values)
    steps = np.rint(values * scale)
    first, last = np.fmin.reduce(steps), np.fmax.reduce(steps)
    if last - first < np.iinfo(np.uint32).max:
        step_type = np.min_scalar_type(int(last - first) + 1)
        steps -= first
        steps[gaps] = np.iinfo(step_type).max
        narrow = _Steps(steps.astype(step_type), first, scale, gaps.any())
        if ((narrow.restore(steps) == values) | gaps).all():
            return narrow
    with np.errstate(over="ignore"):
        singles = values.astype(np.float32)
    return singles if ((singles == values) | gaps).all() else values
