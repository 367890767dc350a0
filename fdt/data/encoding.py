"""From typed rows to the one array that learners and models read.

That array is always called `columns`. It is C-contiguous float64 with shape (features, rows).
A category is its code; a gap, or a category that training never saw, is NaN.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.attributes import Attribute, Kind
from fdt.data.features import MONTHS, WEEKDAYS, Feature, Part, in_order
from fdt.errors import FdtError

Rows: TypeAlias = pa.Table | pa.RecordBatch

# Squares and sums of numbers up to this size stay finite, in Python and in every engine.
LARGEST_NUMBER = 1e150
MOST_DECIMALS = 12

ARROW_TYPES = {
    Kind.NUMBER: pa.float64(),
    Kind.CATEGORY: pa.string(),
    Kind.BOOLEAN: pa.bool_(),
    Kind.DATE: pa.date32(),
    Kind.TIME: pa.time64("us"),
    Kind.TIMESTAMP: pa.timestamp("us"),
    Kind.INTEGER: pa.int64(),
    Kind.IDENTIFIER: pa.string(),
    Kind.TEXT: pa.string(),
}


def arrow_schema(attributes: Sequence[Attribute]) -> pa.Schema:
    """The schema of typed rows: the user's names, and one Arrow type per kind."""
    return pa.schema([(attribute.name, ARROW_TYPES[attribute.kind]) for attribute in attributes])


def values_of(feature: Feature, rows: Rows) -> pa.Array:
    """A feature's values as text or numbers, with nulls for gaps."""
    column = rows[feature.column]
    match feature.part:
        case Part.TRUTH:
            return pc.if_else(column, "true", "false")
        case Part.WEEKDAY:
            return pc.take(pa.array(WEEKDAYS), pc.day_of_week(column))
        case Part.MONTH:
            return pc.take(pa.array(MONTHS), pc.subtract(pc.month(column), 1))
        case Part.CLOCK:
            minutes = pc.add(pc.multiply(pc.hour(column), 60), pc.minute(column))
            return pc.add(pc.multiply(minutes, 60), pc.second(column))
        case Part.DAY:
            return column.cast(pa.date32()).cast(pa.int32())
    return column


def codes_of(values: pa.Array, categories: Sequence[str]) -> pa.Array:
    """Each value's index among the categories, or null."""
    return pc.index_in(values, pa.array(categories, pa.string()))


def encode(features: Sequence[Feature], rows: Rows) -> np.ndarray:
    columns = np.empty((len(features), rows.num_rows))
    for column, feature in zip(columns, features, strict=True):
        values = values_of(feature, rows)
        if feature.is_categorical:
            values = codes_of(values, feature.categories)
        column[:] = values.to_numpy(zero_copy_only=False)
    refuse_huge(features, columns)
    return columns


def refuse_huge(features: Sequence[Feature], columns: np.ndarray) -> None:
    lowest, highest = (each.reduce(columns, None, initial=0) for each in (np.fmin, np.fmax))
    if max(-lowest, highest) > LARGEST_NUMBER:
        index, row = np.argwhere(np.abs(columns) > LARGEST_NUMBER)[0]
        raise FdtError(
            f"Column {features[index].column!r} holds {columns[index, row]}. Infinity and numbers "
            f"beyond {LARGEST_NUMBER:g} cannot be used: rescale the column or leave the cell empty."
        )


def observed(feature: Feature, rows: Rows) -> Feature:
    """The feature with the categories, range and gaps that these rows show."""
    values = values_of(feature, rows)
    feature = replace(feature, has_gaps=values.null_count > 0)
    if feature.is_categorical:
        seen = pc.unique(values).drop_null().to_pylist()
        return replace(feature, categories=in_order(seen, feature.part))
    extremes = pc.min_max(values).as_py()
    return replace(feature, low=float(extremes["min"] or 0), high=float(extremes["max"] or 0))


def decimals_of(columns: np.ndarray) -> np.ndarray:
    """Per feature, the fewest digits after the point that spell its values."""
    decimals = np.zeros(len(columns), np.int64)
    undecided = np.arange(len(columns))
    for digits in range(MOST_DECIMALS):
        values = columns[undecided]
        # The tolerance forgives a decimal that has passed through float32.
        inexact = np.abs(values.round(digits) - values) > np.minimum(np.abs(values) * 1e-7, 1e-4)
        undecided = undecided[inexact.any(axis=1)]
        decimals[undecided] += 1
    return decimals
