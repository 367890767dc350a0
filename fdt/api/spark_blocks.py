"""The cluster's compact copy of the rows, made in the one read that also finds their facts.

No block can know the categories of the whole source yet, so each has codes of its own.
"""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fdt.api.spark_rows import Summary
from fdt.api.training_rows import encoded
from fdt.data.attributes import Layout
from fdt.data.encoding import codes_of
from fdt.data.features import Feature
from fdt.errors import FdtError
from fdt.learn.packing import packed, unpack
from fdt.learn.source import Batch

_CHANGED = "The Spark source gave other rows when it was read again. Save it as Parquet first."


class _Block(NamedTuple):
    summary: bytes  # pickled by itself, since only the first pass reads it
    n_rows: int
    classes: tuple[str, ...]
    categories: list[tuple[str, ...]]  # per feature
    rows: list[bytes]  # packed, and numbered from the start of the partition


def blocks_of(
    typed: Iterable[pa.RecordBatch], features: Sequence[Feature], layout: Layout, partition: int
) -> Iterator[bytes]:
    done = 0
    for rows in filter(len, typed):
        summary = Summary.of(rows, features, layout, partition)
        own = summary.facts(features)
        block = _Block(
            pickle.dumps(summary),
            len(rows),
            tuple(own.class_rows),
            [feature.categories for feature in own.features],
            list(packed(encoded([rows], layout, own, done))),
        )
        done += len(rows)
        yield pickle.dumps(block)


def summary_of(block: bytes) -> Summary:
    summary: Summary = pickle.loads(pickle.loads(block).summary)
    return summary


def batches_of(
    blocks: Iterable[bytes], features: Sequence[Feature], classes: Sequence[str], numbers: range
) -> Iterator[Batch]:
    """A partition's rows, in the codes and with the `numbers` of the whole source.

    Spark computes a lost partition again, which is refused if it plainly has other rows.
    """
    n_rows = 0
    for block in map(pickle.loads, blocks):
        n_rows += block.n_rows
        for batch in map(unpack, block.rows):
            for column, own, feature in zip(batch.columns, block.categories, features, strict=True):
                if own != feature.categories:
                    codes = np.append(_codes(own, feature.categories), np.nan)
                    column[:] = codes[np.fmin(column, len(own)).astype(np.intp)]
            labels = _codes(block.classes, classes)[batch.labels]
            yield batch._replace(labels=labels, numbers=batch.numbers + numbers.start)
    if n_rows != len(numbers):
        raise FdtError(_CHANGED)


def _codes(some: Sequence[str], every: Sequence[str]) -> np.ndarray:
    codes = codes_of(pa.array(some, pa.string()), every)
    if codes.null_count:
        raise FdtError(_CHANGED)
    return np.asarray(codes)
