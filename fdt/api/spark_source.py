"""Rows that stay on a cluster. Each pass is one Spark job, and only its results come back."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame

from fdt.data.features import Feature
from fdt.learn.packing import unpack
from fdt.learn.source import Batch, Merge, Result

# The most sums that one task, or the driver, adds up.
FAN_IN = 8

_RESULTS = "place long, result binary"


@dataclass(frozen=True)
class SparkSource:
    features: Sequence[Feature]
    classes: Sequence[str]
    n_rows: int
    rows_in_memory: int
    blocks: DataFrame  # one packed block in each row
    n_partitions: int

    def map(
        self, function: Callable[[Batch], Result], merge: Merge[Result] | None = None
    ) -> list[Result]:
        def visit(batches: Iterable[pa.RecordBatch]) -> Iterator[Result]:
            for batch in batches:
                for block in batch[0]:
                    yield function(unpack(memoryview(block.as_buffer())))

        return over_partitions(self.blocks, self.n_partitions, visit, merge)


def over_partitions(
    frame: DataFrame,
    n_partitions: int,
    visit: Callable[[Iterable[pa.RecordBatch]], Iterable[Result]],
    merge: Merge[Result] | None = None,
) -> list[Result]:
    """What `visit` yields for each partition, in order.

    Results are merged in that order too, so neither timing nor a retried task changes a sum.
    """

    def record(place: int, results: Iterable[Result]) -> pa.RecordBatch:
        listed = list(results) if merge is None else _folded(merge, results)
        return pa.record_batch({"place": [place], "result": [pickle.dumps(listed)]})

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield record(partition_number(), visit(batches))

    def combine(group: pa.Table) -> pa.Table:
        return pa.table(record(group["place"][0].as_py(), _unpickled(group)))

    results, span = frame.mapInArrow(run, _RESULTS), 1
    while merge and n_partitions > span * FAN_IN:
        span *= FAN_IN
        grouped = results.selectExpr("*", f"place DIV {span} AS together").groupBy("together")
        results = grouped.applyInArrow(combine, _RESULTS)
    return list(_unpickled(results.toArrow()))


def partition_number() -> int:
    context = TaskContext.get()
    assert context is not None
    return context.partitionId()


def _folded(merge: Merge[Result], results: Iterable[Result]) -> list[Result]:
    rest = iter(results)
    return [reduce(merge, rest, first) for first in rest]


def _unpickled(records: pa.Table) -> Iterator[Any]:
    for result in records.sort_by("place")["result"]:
        yield from pickle.loads(result.as_buffer())
