"""C4.5: a .names file that declares the columns of the .data and .test files beside it."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.attributes import Kind
from fdt.data.options import ReadOptions
from fdt.data.raw import Chunk, RawRows, Replay, read_ahead, unique_names
from fdt.data.readers.files import File, Lines
from fdt.errors import FdtError

LABEL = "class"
_KINDS = {"continuous": Kind.NUMBER, "ignore": Kind.TEXT, "label": Kind.IDENTIFIER}
_DECLARATION = re.compile(r"((?:[^:\\]|\\.)+):(.+)", re.DOTALL)
# A full stop ends an entry only before a space, so 0.5 is one value. A new `name:` does too.
_END_OF_ENTRY = re.compile(r"(?<!\\)\.(?=\s|$)|\n(?=[^\n:,]+:)")
_ESCAPED_COMMA = "\x1f"


def is_c45(file: File) -> bool:
    """Many .names files are only prose, and their .data files are then plain CSV."""
    if file.suffix == ".names":
        return True
    declared = _declarations(file)
    return bool(declared) and _width(file) in (len(declared), len(declared) - 1)


def read(file: File, options: ReadOptions) -> RawRows:
    declared = _declarations(file)
    if not declared:
        raise FdtError(
            f"{_beside(file, '.names').origin} does not declare columns as C4.5 does. "
            "Give the file of rows itself, with --format csv."
        )
    if file.suffix == ".names":
        file = _beside(file, ".data")
    if _width(file) == len(declared) - 1:
        declared.pop()  # cases to score come without their class
    columns = unique_names([name for name, _ in declared])

    def parse(lines: Lines) -> Chunk:
        lines = _cases(lines)
        cells = file.split(lines, ",", len(columns))
        if lines.contains(" "):
            cells = [pc.ascii_trim_whitespace(column) for column in cells]
        if lines.contains(_ESCAPED_COMMA):
            cells = [pc.replace_substring(column, _ESCAPED_COMMA, ",") for column in cells]
        return Chunk.of(cells, lines.numbers, verbatim=False).prepared()

    return RawRows(
        origin=file.origin,
        columns=columns,
        chunks=Replay(lambda: read_ahead(parse, file.lines())),
        options=options,
        locate="line {}".format,
        declared={name: kind for name, (_, kind) in zip(columns, declared, strict=True)},
        delimiter=",",
    )


def _beside(file: File, suffix: str) -> File:
    name = Path(file.origin).name
    stem = name[: name.lower().rfind(file.suffix)] if file.suffix else name
    path = Path(file.origin).with_name(stem + suffix)
    return replace(file, path=path.expanduser(), origin=str(path))


def _declarations(file: File) -> list[tuple[str, Kind]]:
    """Each column's name and kind, with the class last. Empty without a C4.5 names file."""
    names = _beside(file, ".names")
    if not names.path.is_file():
        return []
    # Its comments are often in an older encoding than the rows.
    content = re.sub(r"(?<!\\)\|.*", "", names.path.read_text(file.encoding, errors="replace"))
    entries = [entry.strip() for entry in _END_OF_ENTRY.split(content) if entry.strip()]
    declared = []
    for entry in entries[1:]:  # the first lists the classes
        if not (match := _DECLARATION.fullmatch(entry)):
            return []
        name = re.sub(r"\\(.)", r"\1", " ".join(match[1].split()))
        declared.append((name, _KINDS.get(match[2].strip(), Kind.CATEGORY)))
    return [*declared, (LABEL, Kind.CATEGORY)] if declared else []


def _cases(lines: Lines) -> Lines:
    """Without comments, closing full stops and escapes."""
    if lines.contains("|"):
        lines = lines.replaced(r"(^|[^\\])\|.*", r"\1")
    if lines.contains("\\"):
        lines = lines.replaced(r"\\,", _ESCAPED_COMMA).replaced(r"\\(.)", r"\1")
    return Lines(pc.ascii_rtrim(lines.text, ". \t"), lines.numbers).trimmed()


def _width(file: File) -> int:
    opening = pa.array(file.opening.split("\n"))
    cases = _cases(Lines(opening, np.arange(len(opening)))).text
    return str(next(iter(cases), "")).count(",") + 1
