"""Rows that stay on a cluster. Each pass is one Spark job, and only its results come back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from operator import itemgetter
from typing import Any

import pyarrow as pa
from pyspark import RDD, StorageLevel, TaskContext
from pyspark.serializers import NoOpSerializer
from pyspark.sql import DataFrame

from fdt.api.spark_blocks import batches_of
from fdt.data.features import Feature
from fdt.learn.source import Batch, Merge, Result

# The most sums that one task, or the driver, adds up.
FAN_IN = 8

# Under any lower limit, Spark measures every column of a batch after each row that it adds.
# Batches are bounded by their rows all the same.
_BATCH_BYTES, _NO_LIMIT = "spark.sql.execution.arrow.maxBytesPerBatch", 2**31 - 1


@dataclass(frozen=True)
class SparkSource:
    features: Sequence[Feature]
    classes: Sequence[str]
    n_rows: int
    rows_in_memory: int
    blocks: "RDD[bytes]"
    starts: Sequence[int]  # the number of each partition's first row, and then of all rows

    def map(
        self, function: Callable[[Batch], Result], merge: Merge[Result] | None = None
    ) -> list[Result]:
        features, classes, starts = self.features, self.classes, self.starts  # `self` cannot travel

        def visit(partition: int, blocks: Iterable[bytes]) -> Iterator[Result]:
            numbers = range(starts[partition], starts[partition + 1])
            return map(function, batches_of(blocks, features, classes, numbers))

        return over_partitions(self.blocks, visit, merge)


@contextmanager
def cached(
    frame: DataFrame, convert: Callable[[int, Iterable[pa.RecordBatch]], Iterable[bytes]]
) -> Iterator["RDD[bytes]"]:
    """What `convert` makes of each partition, given its number, computed once when first read.

    The JVM keeps plain byte arrays and hands them to Python as they are. From a cached DataFrame
    it would copy each several times in every pass.
    """

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        context = TaskContext.get()
        assert context is not None
        for block in convert(context.partitionId(), batches):
            yield pa.record_batch({"block": [block]})

    spark: Any = frame.sparkSession
    as_bytes = spark._jvm.org.apache.spark.sql.Encoders.BINARY()
    limit = spark.conf.get(_BATCH_BYTES)
    spark.conf.set(_BATCH_BYTES, _NO_LIMIT)
    try:  # an RDD keeps the settings under which it was made
        arrays = getattr(frame.mapInArrow(run, "block binary")._jdf, "as")(as_bytes).toJavaRDD()
    finally:
        spark.conf.set(_BATCH_BYTES, limit)
    blocks: RDD[bytes] = RDD(arrays, spark.sparkContext, NoOpSerializer())
    try:
        yield blocks.persist(StorageLevel.MEMORY_AND_DISK_DESER)
    finally:
        blocks.unpersist()


def over_partitions(
    items: "RDD[Any]",
    visit: Callable[[int, Iterable[Any]], Iterable[Result]],
    merge: Merge[Result] | None = None,
) -> list[Result]:
    """What `visit` yields for each partition, given its number, in order.

    Results are merged in that order too, so neither timing nor a retried task changes a sum.
    """
    fan_in = FAN_IN

    def run(partition: int, own: Iterable[Any]) -> Iterator[tuple[int, list[Result]]]:
        yield partition, _folded(visit(partition, own), merge)

    def combine(group: int, parts: Iterable[Any]) -> Iterator[tuple[int, list[Result]]]:
        yield group, _folded(_in_order(parts), merge)

    results = items.mapPartitionsWithIndex(run)
    while merge and (count := results.getNumPartitions()) > fan_in:
        grouped = results.partitionBy(-(-count // fan_in), lambda place: place // fan_in)
        results = grouped.mapPartitionsWithIndex(combine)
    return list(_in_order(results.collect()))


def _folded(results: Iterable[Result], merge: Merge[Result] | None) -> list[Result]:
    rest = iter(results)
    return [reduce(merge, rest, first) for first in rest] if merge else list(rest)


def _in_order(parts: Iterable[tuple[int, list[Result]]]) -> Iterator[Result]:
    return chain.from_iterable(results for _, results in sorted(parts, key=itemgetter(0)))
