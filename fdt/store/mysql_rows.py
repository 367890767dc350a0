"""Rows to and from MySQL as text that Arrow builds and parses, never a value at a time."""

import io
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fdt.data.encoding import Rows
from fdt.errors import FdtError
from fdt.sqlgen.dialects import Dialect

# The server parses a statement whole, and spends a quarter more on rows that come in larger ones.
_STATEMENT_BYTES = 100_000


def literals(values: pa.Array, backslash_escapes: bool) -> pa.Array:
    text = values.cast(pa.string())
    if pa.types.is_string(values.type):
        if backslash_escapes:
            text = pc.replace_substring(text, "\\", "\\\\")
        text = pc.replace_substring(text, "'", "''")
    # A bare fraction would be made a DECIMAL first, and only then a double.
    if not (pa.types.is_integer(values.type) or pa.types.is_boolean(values.type)):
        text = pc.binary_join_element_wise("'", text, "'", "")
    return text.fill_null("NULL")


def tuples(rows: Rows, backslash_escapes: bool) -> pa.Array:
    """Each row as `(1,'a',NULL)`."""
    cells = [literals(column, backslash_escapes) for column in rows.columns]
    return pc.binary_join_element_wise("(", pc.binary_join_element_wise(*cells, ","), ")", "")


def lists_within(items: pa.Array, packet_bytes: int) -> Iterator[str]:
    """The items joined by commas, in pieces that the server will accept."""
    if isinstance(items, pa.ChunkedArray):
        items = items.combine_chunks()
    ends = np.cumsum(pc.binary_length(items).to_numpy() + 1)
    start = 0
    while start < len(items):
        used = ends[start - 1] if start else 0
        if ends[start] - used > packet_bytes:
            raise FdtError(
                f"One row takes {ends[start] - used:,} bytes, more than the server's "
                "max_allowed_packet leaves room for. Raise that setting or shorten the row."
            )
        fitting = np.searchsorted(ends, used + min(packet_bytes, _STATEMENT_BYTES), "right")
        stop = max(int(fitting), start + 1)
        yield pc.binary_join(pa.ListArray.from_arrays([start, stop], items), ",")[0].as_py()
        start = stop


def line_sql(schema: pa.Schema, dialect: Dialect) -> str:
    """An expression that spells a row as one line of CSV: PyMySQL's cost is per value."""
    cells = []
    for field in schema:
        text = cell = dialect.identifier(field.name)
        if pa.types.is_string(field.type):
            text = f"""'"', REPLACE({dialect.text_sql.format(cell)}, '"', '""'), '"'"""
        elif pa.types.is_floating(field.type):
            text = dialect.double_sql.format(cell)  # FLOAT would print only six digits
            if dialect.name == "mysql":
                text = f"CAST({text} AS JSON)"  # CONCAT would round it to fit 22 characters
        elif pa.types.is_boolean(field.type):
            text = f"{cell} <> 0"
        # Text that outgrows a packet comes out as NULL, and must not pass for a gap.
        cells.append(f"IF({cell} IS NULL, '', CONCAT({text}))")
    return f"CAST(CONCAT_WS(',', {', '.join(cells)}) AS BINARY)"


def parse_lines(lines: list[tuple[bytes | None]], schema: pa.Schema) -> pa.Table:
    try:
        return _parse(b"\n".join([line for (line,) in lines]) + b"\n", schema)  # type: ignore[misc]
    except (TypeError, pa.ArrowInvalid) as error:
        if isinstance(error, TypeError) or "Expected" in str(error):
            raise FdtError(
                "A row is larger than the server's max_allowed_packet. "
                "Raise that setting, or leave the longest column out."
            ) from None
        place = re.search(r"column #(\d+).*?('.*')", str(error))
        if not place:
            raise
        raise FdtError(
            f"Column {schema.names[int(place[1])]!r} holds {place[2]}, which is no real date or "
            "time of day. Correct it, or set it to NULL."
        ) from None


def _parse(text: bytes, schema: pa.Schema) -> pa.Table:
    return pyarrow.csv.read_csv(
        io.BytesIO(text),
        pyarrow.csv.ReadOptions(column_names=schema.names, block_size=len(text) + 1),
        pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=schema,
            # MySQL's zero date stands for a date that is not known.
            null_values=["", "0000-00-00", "0000-00-00 00:00:00.000000"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
