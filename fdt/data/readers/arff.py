"""Weka's ARFF, dense and sparse, and KEEL's dialect of it.

Arrow splits the rows where no quoted value hides a comma, and liac-arff reads the others. The
header is read here: liac-arff refuses dates, KEEL's ranges and a comment after a list of values,
and the time that it takes to refuse a list doubles with each value.
"""

import re
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

import arff
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.attributes import Kind
from fdt.data.cells import matching, without
from fdt.data.limits import check_width
from fdt.data.options import ReadOptions
from fdt.data.raw import Chunk, RawRows, Replay, read_ahead, rows_per_chunk, shown, unique_names
from fdt.data.readers.files import File, Lines
from fdt.errors import FdtError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|[a-z]+)")
_VALUE = re.compile(rf"\s*({_QUOTED}|[^,]+?)\s*(?:,|$)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {"numeric": Kind.NUMBER, "real": Kind.NUMBER, "integer": Kind.NUMBER}
_INFERRED = ("string", "date")
_PLAIN_VALUE = r"""\s*(?:'[^,'"\\]*'|"[^,'"\\]*"|[^,'"{}%]*)\s*"""
_COMMENT = rf"""^((?:{_QUOTED}|[^'"%])*[\s'"}}])%.*|^\s*%.*"""


@dataclass
class _Header:
    names: list[str] = field(default_factory=list)
    kinds: list[Kind | None] = field(default_factory=list)
    # What a sparse row means by leaving a value out: zero, or the first declared category.
    defaults: list[str | None] = field(default_factory=list)
    output: str | None = None
    n_lines: int = 0


def read(file: File, options: ReadOptions) -> RawRows:
    header = _read_header(file)
    columns = unique_names(header.names)
    return RawRows(
        origin=file.origin,
        columns=columns,
        chunks=Replay(lambda: _chunks(file, header)),
        options=options,
        locate="line {}".format,
        declared={name: kind for name, kind in zip(columns, header.kinds, strict=True) if kind},
        target=header.output,
        delimiter=",",
        marks_gaps=True,
    )


def _read_header(file: File) -> _Header:
    header = _Header()
    with file.text() as text:
        for header.n_lines, line in enumerate(map(str.strip, text), 1):
            keyword, *rest = line.split(maxsplit=1) or [""]
            if keyword.lower() == "@data" and header.names:
                return header
            if keyword.lower() in ("@output", "@outputs") and rest:
                header.output = _unquoted(rest[0])
            elif keyword.lower() == "@attribute":
                _declare(header, line, file)
    raise FdtError(f"{file.origin} lacks its @attribute or @data lines. Check that it is whole.")


def _declare(header: _Header, line: str, file: File) -> None:
    match = _ATTRIBUTE.match(line)
    kind: Kind | None
    if match and match[2].startswith("{"):
        first = _VALUE.match(match[2][1:-1])
        kind, default = Kind.CATEGORY, _unquoted(first[1]) if first else None
    elif match and match[2].lower() in (*_KINDS, *_INFERRED):
        kind = _KINDS.get(match[2].lower())
        default = "0" if kind else None
    else:
        raise FdtError(
            f"{file.origin}, line {header.n_lines}: {shown(line)} must give a name and then "
            "numeric, string, date or a list of values in braces."
        )
    header.names.append(_unquoted(match[1]))
    header.kinds.append(kind)
    header.defaults.append(default)
    check_width(file.origin, len(header.names))


def _unquoted(word: str) -> str:
    if not re.fullmatch(_QUOTED, word):
        return word
    return re.sub(r"\\(.)", lambda escape: _ESCAPED.get(escape[1], escape[1]), word[1:-1])


def _chunks(file: File, header: _Header) -> Generator[Chunk, None, None]:
    for chunks in read_ahead(partial(_parse, file, header), file.lines(header.n_lines)):
        yield from chunks


def _parse(file: File, header: _Header, lines: Lines) -> Iterable[Chunk]:
    if lines.contains("%"):
        lines = lines.replaced(_COMMENT, r"\1")
    lines = lines.trimmed()
    is_quoted = any(map(lines.contains, "'\"{"))
    if is_quoted and matching(lines.text, f"{_PLAIN_VALUE}(?:,{_PLAIN_VALUE})*").false_count:
        return _by_library(file, header, lines)  # lazily, as sparse lines may fill many chunks
    columns = [
        without(pc.ascii_trim_whitespace(cells), ["?", "<null>"])
        for cells in file.split(lines, ",", len(header.names))
    ]
    if is_quoted:
        columns = [pc.ascii_trim(cells, "'\"") for cells in columns]
    return [Chunk.of(columns, lines.numbers, verbatim=True).prepared()]


def _by_library(file: File, header: _Header, lines: Lines) -> Iterator[Chunk]:
    width, step = len(header.names), rows_per_chunk(len(header.names))
    preamble = ["@relation r", *(f"@attribute a{index} string" for index in range(width)), "@data"]
    texts = lines.text.to_pylist()
    runs = groupby(range(len(texts)), lambda row: (texts[row].startswith("{"), row // step))
    for (is_sparse, _), run in runs:
        rows = list(run)
        decoded = arff.load(
            iter([*preamble, *(texts[row] for row in rows)]),
            return_type=arff.LOD_GEN if is_sparse else arff.DENSE_GEN,
        )
        cells, n_read = np.tile(np.array(header.defaults, object), (len(rows), 1)), 0
        try:
            for values in decoded["data"]:
                if is_sparse:
                    cells[n_read, list(values)] = list(values.values())
                else:
                    cells[n_read] = values
                n_read += 1
        except (arff.ArffException, ValueError, IndexError) as error:
            row = rows[n_read]
            raise FdtError(
                f"{file.origin}, line {lines.numbers[row]}: {shown(texts[row])} is not a row of "
                f"{width} values. Check its commas and quotes."
            ) from error
        columns = [pa.array(column, pa.string()) for column in cells.T]
        yield Chunk.of(columns, lines.numbers[rows], verbatim=True)
