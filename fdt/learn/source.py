"""Where a learner gets its rows: memory, a file on disk or a cluster, all asked the same way."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from fdt.data.features import Feature
from fdt.data.hashing import unit_draws

Result = TypeVar("Result")
Merge: TypeAlias = Callable[[Result, Result], Result]


class Batch(NamedTuple):
    """Encoded training rows."""

    columns: np.ndarray  # float64 (features, rows); see fdt.data.encoding
    labels: np.ndarray  # int32 class indices
    weights: np.ndarray  # float64, above zero
    numbers: np.ndarray  # int64, unique in the source: what random draws are keyed by

    def take(self, rows: np.ndarray) -> "Batch":
        """The rows with these indices."""
        return Batch(self.columns.take(rows, axis=1), *(array[rows] for array in self[1:]))


def concatenate(batches: Iterable[Batch]) -> Batch:
    return Batch(*(np.concatenate(arrays, axis=-1) for arrays in zip(*batches, strict=True)))


class Source(Protocol):
    """Training rows that can be visited any number of times, a batch at a time."""

    @property
    def features(self) -> Sequence[Feature]: ...

    @property
    def classes(self) -> Sequence[str]: ...

    @property
    def n_rows(self) -> int: ...

    @property
    def rows_in_memory(self) -> int:
        """The most rows that a learner may hold at once; `n_rows` if they all fit."""

    def map(
        self, function: Callable[[Batch], Result], merge: Merge[Result] | None = None
    ) -> Iterable[Result]:
        """One pass. `function` may run in another process, and should return little.

        Given `merge`, a source may join neighbouring results before it hands them over.
        """


@dataclass(frozen=True)
class MemorySource:
    features: Sequence[Feature]
    classes: Sequence[str]
    batch: Batch

    @property
    def n_rows(self) -> int:
        return len(self.batch.labels)

    @property
    def rows_in_memory(self) -> int:
        return self.n_rows

    def map(
        self, function: Callable[[Batch], Result], merge: Merge[Result] | None = None
    ) -> Iterable[Result]:
        return [function(self.batch)]


def total(source: Source, function: Callable[[Batch], Result], add: Merge[Result]) -> Result:
    """One pass that adds up what `function` gives for each batch."""
    return reduce(add, source.map(function, add))


def sample(source: Source, size: int, seed: int) -> Batch:
    """About `size` rows drawn evenly from the whole source, or all rows if there are no more."""
    chance = size / source.n_rows

    def draw(batch: Batch) -> Batch:
        if chance >= 1:
            return batch
        return batch.take(np.flatnonzero(unit_draws(batch.numbers, seed) < chance))

    batches = list(source.map(draw))
    return batches[0] if len(batches) == 1 else concatenate(batches)
