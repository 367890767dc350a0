"""C4.5: a .names file that declares the columns of the .data and .test files beside it."""

import re
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow.compute as pc

from fdt.data.attributes import Kind
from fdt.data.options import ReadOptions
from fdt.data.raw import Chunk, RawRows, Replay, unique_names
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

    def chunks() -> Generator[Chunk, None, None]:
        for lines in _cases(file):
            cells = file.split(lines, ",", len(columns))
            if lines.contains(" "):
                cells = [pc.ascii_trim_whitespace(column) for column in cells]
            if lines.contains(_ESCAPED_COMMA):
                cells = [pc.replace_substring(column, _ESCAPED_COMMA, ",") for column in cells]
            yield Chunk.of(cells, lines.numbers, verbatim=False)

    return RawRows(
        origin=file.origin,
        columns=columns,
        chunks=Replay(chunks),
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


def _cases(file: File) -> Iterator[Lines]:
    """The lines without comments, closing full stops and escapes."""
    for lines in file.lines():
        if lines.contains("|"):
            lines = lines.replaced(r"(^|[^\\])\|.*", r"\1")
        if lines.contains("\\"):
            lines = lines.replaced(r"\\,", _ESCAPED_COMMA).replaced(r"\\(.)", r"\1")
        yield Lines(pc.ascii_rtrim(lines.text, ". \t"), lines.numbers).trimmed()


def _width(file: File) -> int:
    first = next((lines.text[0] for lines in _cases(file) if len(lines.text)), "")
    return str(first).count(",") + 1
