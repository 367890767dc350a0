"""From the `X`, `y` and `sample_weight` of scikit-learn to typed rows, labels and weights."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.utils import check_array, column_or_1d

from fdt.data.attributes import Attribute, Kind
from fdt.data.cells import Cells
from fdt.data.encoding import ARROW_TYPES, LARGEST_NUMBER, encode, refuse_huge
from fdt.data.features import Feature, Part
from fdt.errors import FdtError

_KINDS = (
    (pa.types.is_floating, Kind.NUMBER),
    (pa.types.is_integer, Kind.NUMBER),
    (pa.types.is_decimal, Kind.NUMBER),
    (pa.types.is_null, Kind.CATEGORY),  # so that any later value is merely unseen
    (pa.types.is_string, Kind.CATEGORY),
    (pa.types.is_large_string, Kind.CATEGORY),
    (pa.types.is_string_view, Kind.CATEGORY),
    (pa.types.is_dictionary, Kind.CATEGORY),
    (pa.types.is_boolean, Kind.BOOLEAN),
    (pa.types.is_date, Kind.DATE),
    (pa.types.is_time, Kind.TIME),
    (pa.types.is_timestamp, Kind.TIMESTAMP),
)
# Up to here, looking each cell up is quicker than a few calls to Arrow for each column.
_FEW_ROWS = 32


def training_rows(X: Any) -> tuple[list[Attribute], pa.Table]:
    """Each column's kind, from its type, and the rows. An array's columns are x0, x1 and so on."""
    names = names_of(X)
    if names is None:
        X = _as_matrix(X)
        names = [f"x{position}" for position in range(X.shape[1])]
    if not names:
        raise FdtError("X has no columns. Give at least one to learn from.")
    columns = list(map(_to_arrow, _columns_of(X), names))
    attributes = list(map(_attribute_of, names, columns))
    return attributes, _typed_rows(attributes, columns)


class Encoder:
    """Encodes the rows to be scored. Frames match `by_name` if training had one, else in order."""

    def __init__(
        self,
        owner: str,
        attributes: Sequence[Attribute],
        features: Sequence[Feature],
        by_name: bool,
    ) -> None:
        self.owner, self.attributes, self.features = owner, attributes, features
        self.by_name = by_name
        self.names = [attribute.name for attribute in attributes]
        self.has_dates = any(
            f.part not in (Part.NUMBER, Part.CATEGORY, Part.TRUTH) for f in features
        )
        self.codes = {index: _codes(f) for index, f in enumerate(features) if f.is_categorical}

    def encode(self, X: Any) -> np.ndarray:
        names = names_of(X)
        if names is None:
            X = _as_matrix(X)
        positions = self._positions(names, X.shape[1])
        if not (self.has_dates or _is_arrow(X)) and (not self.codes or len(X) <= _FEW_ROWS):
            try:
                return self._encode_cells(X if names is None else X.to_numpy(), positions)
            except (KeyError, TypeError, ValueError):
                pass  # an unusual cell, which the general way converts or names
        found = _columns_of(X)
        columns = list(map(_to_arrow, (found[position] for position in positions), self.names))
        return encode(self.features, _typed_rows(self.attributes, columns))

    def _positions(self, names: list[str] | None, n_columns: int) -> Sequence[int]:
        if self.by_name and names is not None and names != self.names:
            position = {name: index for index, name in enumerate(names)}
            if missing := [name for name in self.names if name not in position]:
                raise FdtError(f"X lacks the column {missing[0]!r}, which training had. Add it.")
            return [position[name] for name in self.names]
        if n_columns != len(self.names):
            raise FdtError(
                f"X has {n_columns} features, but {self.owner} is expecting "
                f"{len(self.names)} features as input."
            )
        return range(n_columns)

    def _encode_cells(self, matrix: np.ndarray, positions: Sequence[int]) -> np.ndarray:
        """The short way, for plain numbers and for a few rows of known categories."""
        cells = matrix.T if isinstance(positions, range) else matrix.T[positions]
        if self.codes:
            cells = cells.astype(object)
            for index, codes in self.codes.items():
                cells[index] = [codes[cell] if cell == cell else None for cell in cells[index]]
        columns = cells.astype(np.float64, copy=False)
        refuse_huge(self.features, columns)
        return columns


def _codes(feature: Feature) -> dict[str | bool | None, int | None]:
    is_truth = feature.part is Part.TRUTH
    values = [name == "true" if is_truth else name for name in feature.categories]
    return {value: code for code, value in enumerate(values)} | {None: None}


def _is_arrow(X: Any) -> bool:
    return isinstance(X, pa.Table | pa.RecordBatch)


def names_of(X: Any) -> list[str] | None:
    """The names of a pandas, Polars or Arrow frame's columns, or None for an array."""
    if _is_arrow(X):
        names = X.column_names
    elif hasattr(X, "columns"):
        names = [str(name) for name in X.columns]
    else:
        return None
    if len(set(names)) < len(names):
        [(repeated, _)] = Counter(names).most_common(1)
        raise FdtError(f"More than one column is named {repeated!r}. Rename or drop the others.")
    return names


def _as_matrix(X: Any) -> np.ndarray:
    """An array or nested list as a two-dimensional array: of objects if it holds text."""
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        return np.asarray(X)  # as `check_array` would, which takes longer than scoring a row
    is_list = isinstance(X, list | tuple)
    matrix = check_array(np.array(X, object) if is_list else X, dtype=None, ensure_all_finite=False)
    if matrix.dtype.kind in "OU" and str in set(map(type, matrix.astype(object).flat)):
        return matrix.astype(object)
    return matrix.astype(np.float64)


def _columns_of(X: Any) -> list[Any]:
    if isinstance(X, np.ndarray):
        return list(np.ascontiguousarray(X.T))
    if hasattr(X, "iloc"):  # pandas would convert the index too, and the columns that go unused
        return [series for _, series in X.items()]
    return pa.table(X).columns


def _to_arrow(values: Any, name: str) -> pa.Array:
    if hasattr(values, "to_arrow"):
        values = values.to_arrow()
    elif not isinstance(values, pa.Array | pa.ChunkedArray):
        try:
            values = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError) as error:
            raise FdtError(
                f"Column {name!r} is not of one plain type ({error}). Make it numbers or text."
            ) from None
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _attribute_of(name: str, column: pa.Array) -> Attribute:
    for is_of_kind, kind in _KINDS:
        if is_of_kind(column.type):
            return Attribute(name, kind)
    raise FdtError(f"Column {name!r} holds {column.type}. Convert it to numbers, text or dates.")


def _typed_rows(attributes: Sequence[Attribute], columns: Sequence[pa.Array]) -> pa.Table:
    return pa.table({a.name: _typed(c, a) for a, c in zip(attributes, columns, strict=True)})


def _typed(column: pa.Array, attribute: Attribute) -> pa.Array:
    wanted = ARROW_TYPES[attribute.kind]
    if column.null_count == len(column):  # gaps alone say nothing of their type
        return pa.nulls(len(column), wanted)
    cells = Cells(column, verbatim=True)
    if attribute.kind is Kind.CATEGORY:
        return cells.text
    try:
        return cells.values.cast(wanted, safe=False)
    except pa.ArrowException:
        raise FdtError(
            f"Column {attribute.name!r} was {attribute.kind} in training, but now holds "
            f"{column.type}. Convert it to its earlier type."
        ) from None


def labels_of(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, of the type supplied, and each row's index among them."""
    if y is None:
        raise FdtError("Training requires y to be passed, but the target y is None.")
    is_series = hasattr(y, "to_numpy") and len(getattr(y, "shape", [None])) == 1
    # A series of text goes to Arrow without a Python object for each row.
    values = y if is_series else column_or_1d(y, warn=True)
    # NumPy turns a NaN or a number in a list of text into text.
    is_text_list = isinstance(y, list | tuple) and values.dtype.kind == "U"
    column = _to_arrow(np.array(y, object).ravel() if is_text_list else values, "y")
    if pa.types.is_dictionary(column.type):
        column = Cells(column, verbatim=True).values
    if pc.any(pc.is_null(column, nan_is_null=True)).as_py():
        raise FdtError("Input y contains NaN or None. Drop the rows that have no label.")
    distinct = pc.unique(column)
    seen = distinct.to_numpy(zero_copy_only=False)
    if seen.dtype.kind == "f" and not (np.isfinite(seen) & (seen == seen.round())).all():
        raise FdtError("Unknown label type: y is continuous. Give classes: text or whole numbers.")
    classes, ranks = np.unique(
        seen if is_series else seen.astype(values.dtype), return_inverse=True
    )
    return classes, ranks.astype(np.int32).take(pc.index_in(column, distinct).to_numpy())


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
    if weights.max() > LARGEST_NUMBER:
        raise FdtError(f"sample_weight goes beyond {LARGEST_NUMBER:g}. Scale the weights down.")
    return weights
