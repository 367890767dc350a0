"""The one way from any source to typed rows. Kinds come from the layout and are never guessed."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from fdt.data.attributes import Attribute, Kind, Layout, Role
from fdt.data.conversion import Converter
from fdt.data.encoding import ARROW_TYPES, arrow_schema
from fdt.data.matching import match_columns
from fdt.data.raw import Chunk, RawRows
from fdt.data.spelling import Spelling


def typed_rows(
    raw: RawRows, layout: Layout, required: Sequence[Attribute], optional: Sequence[Attribute] = ()
) -> Iterator[pa.RecordBatch]:
    """The source's rows in order, with the required columns and then the optional ones.

    A missing column is refused at once, and a cell that does not fit when its batch is reached.
    """
    raw, found = match_columns(raw, layout, required)
    spelling = Spelling(raw, layout)
    attributes = [*required, *optional]
    converters = [
        Converter(spelling, found[each.name], each)
        if each.name in found
        else _filler(each, raw.is_sparse)
        for each in attributes
    ]
    # Where rows have neither label nor key, an empty one is a case with every value missing.
    keep_empty = not any(a.name in found for a in layout.attributes if a.role is not Role.FEATURE)
    schema = arrow_schema(attributes)
    return (
        pa.RecordBatch.from_arrays([convert(chunk) for convert in converters], schema=schema)
        for chunk in raw.rows(keep_empty)
    )


def _filler(attribute: Attribute, is_sparse: bool) -> Callable[[Chunk], pa.Array]:
    """What stands in for a column that the source does not have."""
    wanted = ARROW_TYPES[attribute.kind]
    is_zero = attribute.kind is Kind.NUMBER or attribute.role is Role.FEATURE
    if is_sparse and is_zero and not pa.types.is_temporal(wanted):
        return lambda chunk: pa.array(np.zeros(len(chunk))).cast(wanted)
    return lambda chunk: pa.nulls(len(chunk), wanted)
