"""Training rows that do not fit in memory."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from fdt.data.features import Feature
from fdt.errors import FdtError
from fdt.learn.packing import packed, unpack
from fdt.learn.source import Batch, Merge, Result
from fdt.memory import OVERHEAD, spill_folder

# A learner's own arrays, with the rows themselves, take up to this many times the rows' size.
_WORKING_COPIES = 4
# Samples stay this large under any budget: they are small beside OVERHEAD, and accuracy needs them.
_FEWEST_ROWS, _FEWEST_CELLS = 2**17, 2**22


def rows_within(budget: int, n_features: int, n_classes: int) -> int:
    """How many encoded rows can be learned from in memory."""
    row_bytes = 8 * (n_features + n_classes + 3)
    return max(budget - OVERHEAD, budget // 4) // (_WORKING_COPIES * row_bytes)


def sample_rows_within(budget: int, n_features: int, n_classes: int) -> int:
    """How many rows a learner may draw from a source that does not fit."""
    fewest = min(_FEWEST_ROWS, _FEWEST_CELLS // n_features)
    return max(rows_within(budget, n_features, n_classes), fewest)


@dataclass(frozen=True)
class DiskSource:
    features: Sequence[Feature]
    classes: Sequence[str]
    n_rows: int
    rows_in_memory: int
    file: IO[bytes]
    blocks: list[tuple[int, int]]  # where each starts, and its bytes

    def map(
        self, function: Callable[[Batch], Result], merge: Merge[Result] | None = None
    ) -> Iterable[Result]:
        for start, size in self.blocks:
            self.file.seek(start)
            yield function(unpack(self.file.read(size)))


@contextmanager
def on_disk(
    features: Sequence[Feature], classes: Sequence[str], batches: Iterable[Batch], budget: int
) -> Iterator[DiskSource]:
    """Copy the rows to a file that has no name, so that it ends with this process at the latest."""
    sizes, blocks = [], []

    def counted() -> Iterator[Batch]:
        for batch in batches:
            sizes.append(len(batch.labels))
            yield batch

    with tempfile.TemporaryFile(dir=spill_folder()) as file:
        for block in packed(counted()):
            try:
                blocks.append((file.tell(), file.write(block)))
            except OSError as error:
                raise FdtError(
                    f"Cannot keep the rows on disk: {error.strerror}. "
                    "Name a folder with more room in TMPDIR, or raise --memory."
                ) from None
        held = min(sample_rows_within(budget, len(features), len(classes)), sum(sizes))
        yield DiskSource(features, classes, sum(sizes), held, file, blocks)
