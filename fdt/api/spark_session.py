"""Reaching Spark: a session, the frame that a user names, and errors in one line."""

import os
import re
import shutil
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fdt.api.sources import is_spark_frame
from fdt.api.spark_rows import raw_rows
from fdt.data.attributes import Attribute, Layout
from fdt.data.matching import match_columns
from fdt.errors import FdtError
from fdt.sqlgen.dialects import DIALECTS

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession

_TABLE_NAME = re.compile(r"(\w+|`[^`]+`)(\.(\w+|`[^`]+`)){0,2}")
_REFUSAL = re.compile(r"^fdt\.errors\.FdtError: (.*)$", re.MULTILINE)


@contextmanager
def open_frame(source: Any, master: str | None) -> Iterator["DataFrame"]:
    """`source` itself, or the Parquet path or the table that it names."""
    is_name = isinstance(source, str | os.PathLike)
    if not (is_spark_frame(source) or (is_name and master)):
        raise FdtError(
            "To train on Spark, give both --spark MASTER and --source PATH, or from Python a Spark "
            "DataFrame as `source`. Any other source goes through `load`."
        )
    _check_installed(needs_java=is_name)
    if _is_remote(source, master):
        raise FdtError(
            "fdt cannot train through Spark Connect, which has no RDDs. Run it on the cluster, "
            "with a master such as spark://HOST:7077 or yarn."
        )
    with _short_errors(), warnings.catch_warnings():
        # PySpark imports pandas, but no row passes through it here.
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        if not is_name:
            yield source
            return
        with _session(str(master)) as spark:
            name = os.fspath(source)
            is_file = name.endswith(".parquet") or os.path.exists(name)
            is_table = not is_file and _TABLE_NAME.fullmatch(name)
            yield spark.table(name) if is_table else spark.read.parquet(name)


def plain_columns(frame: "DataFrame") -> "list[Column]":
    """The columns as `load` would see them. Times are on the session's clock, as in its SQL."""
    from pyspark.sql import types

    def plain(field: types.StructField) -> "Column":
        column = column_of(frame, field.name)
        if isinstance(field.dataType, types.TimestampType):
            return column.cast("timestamp_ntz")
        return column if isinstance(field.dataType, types.AtomicType) else column.cast("string")

    return [plain(field).alias(field.name) for field in frame.schema]


def columns_for(
    frame: "DataFrame", layout: Layout, attributes: Sequence[Attribute]
) -> "list[Column]":
    """The `plain_columns` that hold these attributes, under the set's names."""
    columns = plain_columns(frame)
    headings = pa.table([pa.nulls(0)] * len(columns), frame.columns)
    _, found = match_columns(raw_rows(headings), layout, attributes)
    return [columns[found[attribute.name]].alias(attribute.name) for attribute in attributes]


def column_of(frame: "DataFrame", name: str) -> "Column":
    return frame[DIALECTS["spark"].identifier(name)]


def _check_installed(needs_java: bool) -> None:
    if not find_spec("pyspark"):
        raise FdtError(
            "Spark needs the extra `spark` and Java 17 or newer. "
            "In fdt's folder, run: pip install '.[spark]'"
        )
    home = os.environ.get("JAVA_HOME")
    if needs_java and not shutil.which(os.path.join(home, "bin", "java") if home else "java"):
        raise FdtError(
            "Spark needs Java 17 or newer. Install it, as with `apt install default-jre-headless`, "
            "or name its folder in JAVA_HOME."
        )


def _is_remote(source: Any, master: str | None) -> bool:
    from pyspark.sql import is_remote

    if is_spark_frame(source):
        return "_jdf" not in vars(source)
    return str(master).startswith("sc://") or "SPARK_REMOTE" in os.environ or is_remote()


@contextmanager
def _session(master: str) -> Iterator["SparkSession"]:
    """The program's own session if it has one, or else one that ends with the work."""
    from pyspark.sql import SparkSession

    if running := SparkSession.getActiveSession():
        yield running
        return
    builder = SparkSession.builder.master(master).appName("fdt")
    settings = {"spark.log.level": "OFF", "spark.ui.showConsoleProgress": "false"}
    if master.startswith("local"):
        # Otherwise executors miss a virtual environment, and ports open to the whole network.
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ.setdefault("SPARK_LOCAL_HOSTNAME", "localhost")
        settings["spark.ui.enabled"] = "false"
    # Parquet's instants are in UTC, and `load` reads them so whatever the machine's time zone.
    settings["spark.sql.session.timeZone"] = "UTC"
    with builder.config(map=dict(settings)).getOrCreate() as spark:
        yield spark


@contextmanager
def _short_errors() -> Iterator[None]:
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        told = str(error)
        if refusal := _REFUSAL.search(told):
            raise FdtError(refusal[1]) from None
        if "No module named 'fdt" in told:
            raise FdtError(
                "Spark's executors cannot import fdt. Install it where they run, "
                "and name that Python in PYSPARK_PYTHON."
            ) from None
        if "Traceback (most recent call last)" in told:  # an executor's Python failed
            raise
        cause = error.java_exception.getMessage() if isinstance(error, Py4JJavaError) else told
        raise FdtError(f"Spark says: {str(cause).strip().splitlines()[0]}") from error
