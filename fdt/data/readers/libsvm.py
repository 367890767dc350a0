"""LIBSVM and SVMlight: `label qid:3 1:0.5 7:2 # name`, where what is left out is zero.

Arrow's text kernels do the parsing. scikit-learn's reader is slower, refuses a line with no label,
drops each line's name, and cannot tell on which line a fault lies.
"""

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.attributes import Kind
from fdt.data.cells import cast_or_none, flags, matching, nulled, without
from fdt.data.conversion import canonical
from fdt.data.limits import MOST_COLUMNS
from fdt.data.options import ReadOptions
from fdt.data.raw import Chunk, RawRows, Replay, read_ahead, rows_per_chunk, shown
from fdt.data.readers.files import File, Lines
from fdt.errors import FdtError

LABEL = "label"
QUERY = "qid"
_PAIR = r"\d{1,18}:[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|(?i:nan|inf|infinity))"


@dataclass(frozen=True)
class _Block:
    """Some lines of the file, with their entries in the order of their rows."""

    lines: np.ndarray
    labels: pa.Array
    queries: pa.Array
    names: pa.Array
    rows: np.ndarray
    indices: np.ndarray
    values: np.ndarray

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in vars(self).values())


def read(file: File, options: ReadOptions) -> RawRows:
    blocks = Replay(lambda: read_ahead(partial(_parse, file), file.lines()))
    lowest, highest, has_queries, names = 1, 0, False, []
    for block in blocks:
        lowest, highest = block.indices.min(initial=lowest), block.indices.max(initial=highest)
        has_queries |= block.queries.null_count < len(block.queries)
        names.append(block.names)
    features = [f"f{index}" for index in range(lowest, highest + 1)]
    row_names = pa.chunked_array(names, pa.string())

    def chunks() -> Generator[Chunk, None, None]:
        for block in blocks:
            yield from _dense(block, lowest, len(features), has_queries)

    return RawRows(
        origin=file.origin,
        columns=_columns(features, has_queries),
        chunks=Replay(chunks),
        options=options,
        locate="line {}".format,
        declared={**dict.fromkeys(features, Kind.NUMBER), QUERY: Kind.IDENTIFIER},
        target=LABEL,
        is_sparse=True,
        names=row_names if row_names.null_count < len(row_names) else None,
    )


def joined_columns(train: RawRows, test: RawRows) -> list[str]:
    """The columns of two files together."""
    features = {*train.columns, *test.columns} - {QUERY, LABEL}
    return _columns(sorted(features, key=lambda name: int(name[1:])), QUERY in train.columns)


def _columns(features: Iterable[str], has_queries: bool) -> list[str]:
    return [*features, *[QUERY] * has_queries, LABEL]


def _parse(file: File, lines: Lines) -> _Block:
    lines = lines.trimmed()
    lines = lines.where(pc.invert(pc.starts_with(lines.text, "#")))
    content, names = _cut(lines.text, "#")
    words = pc.ascii_split_whitespace(pc.ascii_rtrim_whitespace(content))
    rows, tokens = pc.list_parent_indices(words).to_numpy(), words.flatten()
    is_query = flags(pc.starts_with(tokens, "qid:"))
    is_label = ~flags(pc.match_substring(tokens, ":"))
    is_label &= np.diff(rows, prepend=-1) > 0

    def per_row(wanted: np.ndarray) -> pa.Array:
        token = np.full(len(lines.numbers), -1)
        token[rows[wanted]] = np.flatnonzero(wanted)
        return tokens.take(pa.array(token, mask=token < 0))

    labels, queries = per_row(is_label), pc.utf8_slice_codeunits(per_row(is_query), 4)
    if (several := pc.match_substring(labels, ",")).true_count:
        line = lines.numbers[pc.index(several, True).as_py()]
        raise FdtError(f"{file.origin}, line {line} has several labels. Keep one for each row.")
    is_pair = ~(is_label | is_query)
    rows = rows[is_pair]
    indices, values = _pairs(file, tokens.filter(is_pair), lines.numbers[rows])
    names = without(pc.ascii_trim_whitespace(names), [""])
    classes = labels.dictionary_encode()
    labels = canonical(classes.dictionary).take(classes.indices)
    return _Block(lines.numbers, labels, queries, names, rows, indices, values)


def _cut(text: pa.Array, sign: str) -> tuple[pa.Array, pa.Array]:
    """What comes before the first sign, and what comes after it if there is one."""
    parts = pc.split_pattern(text, sign, max_splits=1)
    bounds = parts.offsets.to_numpy()
    after = nulled(parts.values.take(bounds[1:] - 1), pa.array(np.diff(bounds) < 2))
    return parts.values.take(bounds[:-1]), after


def _pairs(file: File, pairs: pa.Array, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    def refusal(at: int, complaint: str) -> FdtError:
        return FdtError(f"{file.origin}, line {lines[at]}: {shown(pairs[at])} {complaint}.")

    before, after = _cut(pairs, ":")
    indices, values = cast_or_none(before, pa.uint64()), cast_or_none(after, pa.float64())
    if indices is None or values is None or values.null_count:
        at = pc.index(matching(pairs, _PAIR), False).as_py()
        raise refusal(at, "is not an index and a number, such as 7:0.5. Correct it")
    indices = indices.to_numpy()
    for at in np.flatnonzero(indices >= MOST_COLUMNS)[:1]:
        raise refusal(at, f"is past the limit of {MOST_COLUMNS:,} columns. Use fewer features")
    indices = indices.astype(np.int32)
    cells = lines * MOST_COLUMNS + indices
    if (np.diff(cells) <= 0).any():
        order = np.argsort(cells, kind="stable")
        for at in order[1:][np.diff(cells[order]) == 0][:1]:
            raise refusal(at, "repeats an index. Keep one value for each")
    return indices, values.to_numpy()


def _dense(block: _Block, lowest: int, width: int, has_queries: bool) -> Iterable[Chunk]:
    step = rows_per_chunk(width)
    for start in range(0, len(block.lines), step):
        rows = slice(start, start + step)
        entries = slice(*np.searchsorted(block.rows, [rows.start, rows.stop]))
        columns = np.zeros((width, len(block.lines[rows])))
        columns[block.indices[entries] - lowest, block.rows[entries] - start] = block.values[
            entries
        ]
        others = [*[block.queries[rows]] * has_queries, block.labels[rows]]
        yield Chunk.of([*map(pa.array, columns), *others], block.lines[rows], verbatim=True)
