"""Training on Spark against MLlib's decision tree, in one application, and what 1 TB would take.

Both start from the same Parquet file of synthetic modem rows and end with a model.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import psutil
from pyspark.ml import Pipeline
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.sql import DataFrame, SparkSession

import fdt
from benchmarks.harness import Target, print_table, print_targets
from benchmarks.scale import TEST_ROWS, modem_file
from fdt.api import spark_source, spark_training

TARGET = "quality"
TERABYTE, CORES = 10**12, 100


class Timed(NamedTuple):
    result: Any
    cpu: float  # of the driver, the JVM and Python's workers together
    wall: float


class Contender(NamedTuple):
    name: str
    cpu: float
    wall: float
    leaves: int
    accuracy: float


# By process. Spark ends a worker that has been idle, whose time must not leave the total with it.
_seconds_seen: dict[psutil.Process, float] = {}


def cpu_seconds() -> float:
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            _seconds_seen[process] = sum(process.cpu_times()[:2])
    return sum(_seconds_seen.values())


def timed(work: Callable[[], Any]) -> Timed:
    cpu, wall = cpu_seconds(), time.perf_counter()
    result = work()
    return Timed(result, cpu_seconds() - cpu, time.perf_counter() - wall)


def mllib(train: DataFrame, test: DataFrame, depth: int) -> Contender:
    stages = [
        StringIndexer(inputCol=TARGET, outputCol="label"),
        VectorAssembler(inputCols=train.drop(TARGET).columns, outputCol="features"),
        DecisionTreeClassifier(maxDepth=depth),
    ]
    model, cpu, wall = timed(lambda: Pipeline(stages=stages).fit(train))
    accuracy = model.transform(test).where("label = prediction").count() / test.count()
    leaves = (model.stages[-1].numNodes + 1) // 2
    return Contender(f"MLlib, depth {depth}", cpu, wall, leaves, accuracy)


def ours(dataset: Any, train: DataFrame, test: DataFrame) -> tuple[Contender, list[float], int]:
    """Also the CPU seconds of each pass over the rows, and the bytes of the cached copy."""
    jobs, sizes = [], []

    def timing(module: Any, name: str) -> Any:
        job = getattr(module, name)

        def timed_job(*arguments: Any) -> Any:
            jobs.append(timed(partial(job, *arguments)))
            cached = train.sparkSession.sparkContext._jsc.sc().getRDDStorageInfo()
            sizes.append(sum(each.memSize() + each.diskSize() for each in cached))
            return jobs[-1].result

        return patch.object(module, name, timed_job)

    with timing(spark_training, "_surveyed"), timing(spark_source, "over_partitions"):
        model, cpu, wall = timed(lambda: dataset.train(source=train, target=TARGET))
    right = model.predict(test, store=False).where(f"prediction = {TARGET}").count()
    contender = Contender("fdt", cpu, wall, model.n_rules, right / test.count())
    return contender, [job.cpu for job in jobs], max(sizes)


def print_estimate(jobs: list[float], cached_bytes: int, n_rows: int, file_bytes: int) -> None:
    scale = TERABYTE / file_bytes
    parts = [
        ("sampling the source, for a new set", 1, jobs[0], file_bytes),
        ("reading the source", 1, jobs[1], file_bytes),
        ("over the cached copy", len(jobs) - 2, sum(jobs[2:]), cached_bytes),
    ]
    print_table(
        f"An estimate, in proportion, for 1 TB of such Parquet ({n_rows * scale / 1e9:.0f} billion "
        f"rows) on {CORES} cores",
        ("", "passes", "measured rows per CPU second", "TB per pass", "minutes for all passes"),
        [
            (
                name,
                passes,
                f"{round(passes * n_rows / seconds, -4):,.0f}",
                f"{n_bytes * scale / TERABYTE:.2f}",
                f"{seconds * scale / CORES / 60:.0f}",
            )
            for name, passes, seconds, n_bytes in parts
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_100_000)
    parser.add_argument("--depths", type=int, nargs="+", default=(12, 14, 16), help="MLlib's")
    rows, depths = vars(parser.parse_args()).values()
    os.environ.update(
        PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost"
    )
    settings = {"spark.driver.memory": "4g", "spark.ui.enabled": "false"}
    builder = SparkSession.builder.master("local[*]").config(map=settings)
    with tempfile.TemporaryDirectory() as name, builder.getOrCreate() as spark:
        file = modem_file(Path(name, "train.parquet"), rows, 0)
        train = spark.read.parquet(str(file))
        test = spark.read.parquet(str(modem_file(Path(name, "test.parquet"), TEST_ROWS, 1)))
        db = fdt.connect(Path(name, "models.duckdb"))
        mllib(test, test, 5)
        ours(db["warm-up"], test, test)

        tree, jobs, cached_bytes = ours(db["modem"], train, test)
        print_estimate(jobs, cached_bytes, rows, file.stat().st_size)
        peers = [mllib(train, test, depth) for depth in depths]
    print_table(
        f"Training on {rows:,} modem rows in one Spark application, on {os.cpu_count()} cores",
        ("", "CPU seconds", "seconds on the clock", "rules", "accuracy"),
        [
            (c.name, f"{c.cpu:.1f}", f"{c.wall:.1f}", f"{c.leaves:,}", f"{c.accuracy:.2%}")
            for c in (tree, *peers)
        ],
    )
    peer = min(peers, key=lambda each: abs(each.accuracy - tree.accuracy))
    print_targets(
        f"Targets, against {peer.name}",
        [
            Target("times faster, in CPU time", peer.cpu / tree.cpu, 2, "{:.1f}x"),
            Target("accuracy, points above", 100 * (tree.accuracy - peer.accuracy), 0, "{:+.2f}"),
        ],
    )


if __name__ == "__main__":
    main()
