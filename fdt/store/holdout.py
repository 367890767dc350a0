"""Which of a source's rows are kept aside as the test set."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from fdt.data.attributes import Kind, Layout
from fdt.data.hashing import contains, unit_draws, value_hashes
from fdt.errors import FdtError

# Sides are dealt within runs of this many rows, so they do not depend on how a reader batches.
DEALT_ROWS = 65_536

_NO_KEYS = np.empty(0, np.uint64)


@dataclass(frozen=True)
class Holdout:
    """A stratified share of the rows, or else those whose time or group ranks last."""

    share: float
    seed: int = 0
    by_time: str | None = None
    group: str | None = None
    cutoff: float | None = None  # the lowest rank in the test set; appends and reloads keep it

    @property
    def ranked_column(self) -> str | None:
        return self.by_time or self.group

    def checked(self, layout: Layout) -> "Holdout":
        """The same, with its columns under their exact names."""
        if not 0 < self.share < 1:
            raise FdtError(
                f"The holdout is a share between 0 and 1, such as 0.3, not {self.share}."
            )
        if self.by_time and self.group:
            raise FdtError("A holdout goes by time or by group, not both. Leave one out.")
        if self.group:
            return replace(self, group=layout.find(self.group).name)
        if self.by_time:
            column = layout.find(self.by_time)
            if column.kind not in (Kind.DATE, Kind.TIMESTAMP, Kind.NUMBER, Kind.INTEGER):
                raise FdtError(
                    f"Column {column.name!r} is {column.kind}, so it cannot order rows in time. "
                    "Name a date, a timestamp or a number."
                )
            return replace(self, by_time=column.name)
        return self

    def ranks(self, values: pa.Array | pa.ChunkedArray) -> np.ndarray:
        if values.null_count:
            raise FdtError(
                f"Column {self.ranked_column!r} has gaps, so some rows belong on neither side of "
                "the holdout. Fill them in, or leave those rows out."
            )
        if self.group:
            return unit_draws(value_hashes(values), self.seed)
        if pa.types.is_temporal(values.type):
            values = values.cast(pa.timestamp("us")).cast(pa.int64())
        return values.to_numpy(zero_copy_only=False).astype(np.float64)

    def all_ranks(self, batches: Iterable[pa.Array]) -> np.ndarray:
        return np.concatenate([np.empty(0), *map(self.ranks, batches)])

    def splits(self, ranks: np.ndarray) -> bool:
        return self.cutoff is not None and 0 < (ranks >= self.cutoff).sum() < len(ranks)

    def with_cutoff(self, ranks: np.ndarray) -> "Holdout":
        """Cut between two ranks, where the test set comes nearest to its share."""
        distinct, counts = np.unique(ranks, return_counts=True)
        if len(distinct) < 2:
            raise FdtError(
                f"Column {self.ranked_column!r} has one value, so it cannot split the rows. "
                "Name another."
            )
        held_out = 1 - np.cumsum(counts[:-1]) / len(ranks)
        return replace(self, cutoff=float(distinct[1 + np.abs(held_out - self.share).argmin()]))


class Dealer:
    """Deals successive rows to the two sides. Keys that already have a side keep it."""

    def __init__(
        self,
        holdout: Holdout,
        train_keys: np.ndarray = _NO_KEYS,
        test_keys: np.ndarray = _NO_KEYS,
        class_rows: Mapping[str, int] | None = None,
    ) -> None:
        """What was dealt before: each side's keys as sorted hashes, and the rows of each class."""
        self._holdout = holdout
        self._train_keys, self._test_keys = train_keys, test_keys
        self._dealt = Counter(class_rows)  # counting on from these keeps small appends fair

    def goes_to_test(self, keys: np.ndarray, labels: pa.Array, ranked: pa.Array) -> np.ndarray:
        """`keys` are hashes, and `ranked` holds the holdout's time or group if it has one."""
        chosen = contains(self._test_keys, keys)
        new = np.flatnonzero(~chosen & ~contains(self._train_keys, keys))
        if self._holdout.cutoff is not None:
            chosen[new] = self._holdout.ranks(ranked.take(new)) >= self._holdout.cutoff
        else:
            chosen[new] = self._stratified(keys[new], labels.take(new))
        return chosen

    def _stratified(self, keys: np.ndarray, labels: pa.Array) -> np.ndarray:
        classes = labels.dictionary_encode()
        codes = classes.indices.to_numpy()
        sizes = np.bincount(codes, minlength=len(classes.dictionary))
        names, share = classes.dictionary.to_pylist(), self._holdout.share
        before = np.array([self._dealt[name] for name in names], np.int64)
        self._dealt.update(dict(zip(names, sizes.tolist(), strict=True)))
        due = (before + sizes) * share - np.floor(before * share + 0.5)
        # Rounding the running sum keeps each class within a row of its share, and the total too.
        quotas = np.diff(np.floor(np.cumsum(due) + 0.5), prepend=0)
        # A class's first rows never all go to the test, or training would not know the class.
        quotas = np.minimum(quotas, sizes - (before == 0))
        order = np.lexsort((unit_draws(keys, self._holdout.seed), codes))
        place_in_class = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        chosen = np.empty(len(order), bool)
        chosen[order] = place_in_class < np.repeat(quotas, sizes)
        return chosen
