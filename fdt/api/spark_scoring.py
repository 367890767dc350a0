"""Scoring a Spark DataFrame where its rows are."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from fdt.api.deciding import Decider
from fdt.api.spark_rows import raw_rows
from fdt.api.spark_session import column_of, columns_for
from fdt.data.attributes import Layout
from fdt.data.options import ReadOptions
from fdt.data.typed import typed_rows
from fdt.sqlgen.dialects import DIALECTS
from fdt.sqlgen.names import probability_columns


def scored(frame: DataFrame, layout: Layout, decider: Decider, options: ReadOptions) -> DataFrame:
    """The frame's columns and then the results, which replace any columns of the same names."""
    wanted = {feature.column for feature in decider.model.features}
    read = [attribute for attribute in layout.attributes if attribute.name in wanted]
    inputs = columns_for(frame, layout, read)

    # Spark cannot tell p_Yes from p_yes, so these are named as in the exported SQL.
    shares = iter(probability_columns(decider.model.classes, DIALECTS["spark"]))
    results = pa.schema(
        field.with_name(next(shares)) if field.name.startswith("p_") else field
        for field in decider.schema(pa.null()).remove(0)
    )
    replaced = {name.lower() for name in results.names}
    kept = [name for name in frame.columns if name.lower() not in replaced]

    def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            given = pa.table(batch.columns[len(kept) :], [attribute.name for attribute in read])
            done = 0
            for rows in typed_rows(raw_rows(given, options), layout, read):
                decided = decider.decide(rows, pa.nulls(len(rows))).columns[1:]
                carried = batch.slice(done, len(rows)).columns[: len(kept)]
                done += len(rows)
                yield pa.record_batch([*carried, *decided], names=[*kept, *results.names])

    own = [column_of(frame, name) for name in kept]
    schema = StructType([*frame.select(own).schema, *from_arrow_schema(results)])
    aliased = [column.alias(f"fdt_input{number}") for number, column in enumerate(inputs)]
    return frame.select(*own, *aliased).mapInArrow(score, schema)
