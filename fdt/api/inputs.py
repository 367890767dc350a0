"""From the `X`, `y` and `sample_weight` of scikit-learn to typed rows, labels and weights."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.utils import check_array, column_or_1d

from fdt.data.attributes import Attribute, Kind
from fdt.data.encoding import ARROW_TYPES
from fdt.errors import FdtError

Column = pa.Array | pa.ChunkedArray

_KINDS = (
    (pa.types.is_floating, Kind.NUMBER),
    (pa.types.is_integer, Kind.NUMBER),
    (pa.types.is_decimal, Kind.NUMBER),
    (pa.types.is_null, Kind.NUMBER),
    (pa.types.is_string, Kind.CATEGORY),
    (pa.types.is_large_string, Kind.CATEGORY),
    (pa.types.is_string_view, Kind.CATEGORY),
    (pa.types.is_dictionary, Kind.CATEGORY),
    (pa.types.is_boolean, Kind.BOOLEAN),
    (pa.types.is_date, Kind.DATE),
    (pa.types.is_time, Kind.TIME),
    (pa.types.is_timestamp, Kind.TIMESTAMP),
)


def names_of(X: Any) -> list[str] | None:
    """The names of a pandas, Polars or Arrow frame's columns, or None for an array."""
    if isinstance(X, pa.Table | pa.RecordBatch):
        names = X.column_names
    elif hasattr(X, "columns"):
        names = [str(name) for name in X.columns]
    else:
        return None
    if len(set(names)) < len(names):
        [(repeated, _)] = Counter(names).most_common(1)
        raise FdtError(f"More than one column is named {repeated!r}. Rename or drop the others.")
    return names


def as_matrix(X: Any) -> np.ndarray:
    """An array or nested list as a two-dimensional array: of objects if it holds text."""
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        return np.asarray(X)  # as `check_array` would, which takes longer than scoring a row
    is_list = isinstance(X, list | tuple)
    matrix = check_array(np.array(X, object) if is_list else X, dtype=None, ensure_all_finite=False)
    if matrix.dtype.kind in "OU" and str in set(map(type, matrix.astype(object).flat)):
        return matrix.astype(object)
    return matrix.astype(np.float64)


def columns_of(X: Any, names: Sequence[str], positions: Sequence[int]) -> list[Column]:
    """The columns at these positions of a matrix or frame, in Arrow's types."""
    if isinstance(X, np.ndarray):
        found = list(np.ascontiguousarray(X.T))
    elif hasattr(X, "iloc"):
        found = [series for _, series in X.items()]
    else:
        found = pa.table(X).columns
    return [_to_arrow(found[at], name) for name, at in zip(names, positions, strict=True)]


def _to_arrow(values: Any, name: str) -> Column:
    if isinstance(values, Column):
        return values
    try:
        return pa.array(values, from_pandas=True)
    except pa.ArrowException as error:
        raise FdtError(
            f"Column {name!r} mixes types ({error}). Convert it to numbers or to text."
        ) from None


def attribute_of(name: str, column: Column) -> Attribute:
    for is_of_kind, kind in _KINDS:
        if is_of_kind(column.type):
            return Attribute(name, kind)
    raise FdtError(f"Column {name!r} holds {column.type}. Convert it to numbers, text or dates.")


def typed_rows(attributes: Sequence[Attribute], columns: Sequence[Column]) -> pa.Table:
    return pa.table({a.name: _typed(c, a) for a, c in zip(attributes, columns, strict=True)})


def _typed(column: Column, attribute: Attribute) -> Column:
    wanted = ARROW_TYPES[attribute.kind]
    if column.null_count == len(column):  # gaps alone say nothing of their type
        return pa.nulls(len(column), wanted)
    if pa.types.is_timestamp(column.type) and column.type.tz:
        column = pc.local_timestamp(column)
    try:
        column = column.cast(wanted, safe=False)
    except pa.ArrowException:
        raise FdtError(
            f"Column {attribute.name!r} was {attribute.kind} in training, but now holds "
            f"{column.type}. Convert it to its earlier type."
        ) from None
    if attribute.kind is Kind.NUMBER and pc.any(gaps := pc.is_nan(column)).as_py():
        return pc.if_else(gaps, None, column)
    return column


def labels_of(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, of the type supplied, and each row's index among them."""
    if y is None:
        raise FdtError("Training requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    encoded = pc.dictionary_encode(_to_arrow(y, "y"))
    if encoded.null_count:
        raise FdtError("Input y contains NaN or None. Drop the rows that have no label.")
    seen = encoded.dictionary.to_numpy(zero_copy_only=False).astype(y.dtype)
    if seen.dtype.kind == "f" and not (np.isfinite(seen) & (seen == seen.round())).all():
        raise FdtError("Unknown label type: y is continuous. Give classes: text or whole numbers.")
    classes, ranks = np.unique(seen, return_inverse=True)
    return classes, ranks.astype(np.int32)[encoded.indices.to_numpy()]


def weights_of(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.array(np.asarray(sample_weight), np.float64)
    if weights.shape != (n_rows,):
        raise FdtError(
            f"sample_weight has shape {weights.shape}. Give {n_rows} weights, one a row."
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise FdtError("sample_weight holds a negative or missing weight. Use 0 to skip a row.")
    if not weights.any():
        raise FdtError("Every sample weight is zero. Give at least one row a positive weight.")
    return weights
