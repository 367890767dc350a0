"""A file's bytes, text and lines, whether it is plain, compressed or on standard input."""

import codecs
import io
import lzma
import os
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.cells import contains, flags
from fdt.data.limits import LONGEST_LINE
from fdt.data.raw import FEWEST_ROWS, shown
from fdt.errors import FdtError

BLOCK_BYTES = 2 * 2**20
MOST_BLOCKS = 16  # that are joined to give a chunk enough rows
OPENING_CHARACTERS = 2**17
OPENING_LINES = 50

_STREAMED = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh\d1AY", "zstd": rb"\x28\xb5\x2f\xfd"}
_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".zst", ".xz", ".zip")
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}


@dataclass(frozen=True)
class Lines:
    text: pa.Array
    numbers: np.ndarray  # from 1

    def contains(self, character: str) -> bool:
        return contains(self.text, character)

    def replaced(self, pattern: str, replacement: str) -> "Lines":
        return Lines(pc.replace_substring_regex(self.text, pattern, replacement), self.numbers)

    def trimmed(self) -> "Lines":
        """Without padding, and without empty lines."""
        text = pc.ascii_trim_whitespace(self.text)
        return Lines(text, self.numbers).where(pc.not_equal(text, ""))

    def where(self, wanted: pa.Array) -> "Lines":
        return Lines(self.text.filter(wanted), self.numbers[flags(wanted)])


@dataclass(frozen=True)
class File:
    path: Path
    origin: str  # as the user named it
    encoding: str

    @property
    def suffix(self) -> str:
        """The suffix that tells the format, from under any that tells of compression."""
        name = Path(self.origin.lower())
        return (Path(name.stem) if name.suffix in _COMPRESSED_SUFFIXES else name).suffix

    @cached_property
    def signature(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(10)

    def stream(self) -> pa.NativeFile:
        codec = next(
            (name for name, magic in _STREAMED.items() if re.match(magic, self.signature)), None
        )
        return pa.input_stream(pa.OSFile(os.fsencode(self.path)), compression=codec)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with self.reading(), io.TextIOWrapper(self.stream(), encoding) as text:
            yield text

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turns what may go wrong while the file is read into a refusal."""
        try:
            yield
        except UnicodeError as error:
            raise self.wrong_encoding() from error
        except (OSError, pa.ArrowInvalid) as error:
            raise _unreadable(self.origin, error) from error

    def wrong_encoding(self) -> FdtError:
        return FdtError(
            f"{self.origin} is not {self.encoding.upper()} text, a workbook or Parquet. If it is "
            "text, name its encoding, such as --encoding cp1252 or --encoding utf-16."
        )

    @cached_property
    def start(self) -> str:
        with self.text() as text:
            start = text.read(OPENING_CHARACTERS)
        if 4 * start.count("\0") > len(start):
            raise self.wrong_encoding()
        return start

    @cached_property
    def opening(self) -> str:
        """The first whole lines: enough of them to tell how the file is written."""
        with self.text() as text:
            return self._lines(text, OPENING_CHARACTERS, OPENING_LINES)

    def lines(self, skip: int = 0) -> Iterator[Lines]:
        first = 1
        with self.text() as text:
            while block := self._lines(text, BLOCK_BYTES, FEWEST_ROWS):
                lines = pc.split_pattern(pa.array([block.removesuffix("\n")]), "\n").flatten()
                skipped = max(skip + 1 - first, 0)
                yield Lines(lines[skipped:], np.arange(first, first + len(lines))[skipped:])
                first += len(lines)

    def _lines(self, text: IO[str], size: int, fewest: int) -> str:
        """Whole lines of about this size together, or of a few times that if they are long."""
        parts: list[str] = []
        n_lines = 0
        while n_lines < fewest and len(parts) < MOST_BLOCKS and (block := text.read(size)):
            rest = text.readline(LONGEST_LINE)
            if len(rest) == LONGEST_LINE:
                raise self.long_line()
            parts.append(block + rest)
            n_lines += len(block.split("\n", fewest))
        return "".join(parts)

    def long_line(self) -> FdtError:
        return FdtError(
            f"{self.origin} has a row over the limit of {LONGEST_LINE:,} bytes. Check that it has "
            "one row per line and that every quote is closed."
        )

    def ragged(self, line: int, n_cells: int, width: int, text: str) -> FdtError:
        cells = "1 cell" if n_cells == 1 else f"{n_cells} cells"
        if width == 1:
            return FdtError(
                f"{self.origin}, line {line}: {shown(text)} has {cells} under a header of one. "
                "Pass --delimiter to say what parts the cells."
            )
        return FdtError(
            f"{self.origin}, line {line}: {shown(text)} has {cells} where the table has {width} "
            "columns. Correct or remove the line."
        )

    def split(self, lines: Lines, separator: str | None, width: int) -> list[pa.Array]:
        """The columns of lines that have no quoting. No separator stands for runs of spaces."""
        if separator:
            rows = pc.split_pattern(lines.text, separator)
        else:
            rows = pc.ascii_split_whitespace(lines.text)
        n_cells = pc.list_value_length(rows).to_numpy()
        for row in np.flatnonzero(n_cells != width)[:1]:
            raise self.ragged(lines.numbers[row], n_cells[row], width, lines.text[row])
        cells = rows.flatten()
        return [cells.take(np.arange(column, len(cells), width)) for column in range(width)]


@contextmanager
def open_file(source: str | os.PathLike, encoding: str | None) -> Iterator[File]:
    """What cannot be read twice as it is, such as a pipe, is first copied to a temporary file."""
    origin = "standard input" if source == "-" else os.fspath(source)
    with ExitStack() as stack:

        def copied(content: IO[bytes]) -> Path:
            path = Path(stack.enter_context(TemporaryDirectory(prefix="fdt-")), "rows")
            with path.open("wb") as copy:
                shutil.copyfileobj(content, copy)
            return path

        try:
            path = copied(sys.stdin.buffer) if source == "-" else Path(source).expanduser()
            if not path.is_file():
                path = copied(stack.enter_context(path.open("rb")))
            file = File(path, origin, _codec(encoding))
            if packed := _unpacked(file, stack):
                file = File(copied(packed), origin, file.encoding)
        except FileNotFoundError as error:
            raise FdtError(f"There is no file {origin}. Check the name and folder.") from error
        except (
            OSError,
            EOFError,
            RuntimeError,
            zipfile.BadZipFile,
            lzma.LZMAError,
            zlib.error,
        ) as error:
            raise _unreadable(origin, error) from error
        yield file


def _codec(encoding: str | None) -> str:
    try:
        "".encode(encoding or "utf-8")
        return codecs.lookup(encoding or "utf-8").name
    except LookupError as error:
        raise FdtError(f"There is no encoding {encoding!r}. Try cp1252 or utf-16.") from error


def _unpacked(file: File, stack: ExitStack) -> IO[bytes] | None:
    """The content of the kinds of archive that Arrow cannot stream."""
    if file.signature.startswith(b"\xfd7zXZ"):
        return stack.enter_context(lzma.open(file.path))
    if not file.signature.startswith(b"PK\x03\x04"):
        return None
    archive = stack.enter_context(zipfile.ZipFile(file.path))
    members = [name for name in archive.namelist() if not name.endswith("/")]
    if _WORKBOOK_MEMBERS.intersection(members):
        return None
    members = [name for name in members if not name.startswith("__MACOSX/")]
    if len(members) != 1:
        raise FdtError(f"{file.origin} holds {len(members)} files. Unpack it and name one of them.")
    return stack.enter_context(archive.open(members[0]))


def _unreadable(origin: str, error: Exception) -> FdtError:
    reason = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
    return FdtError(f"Cannot read {origin}: {reason}. Check that it is a whole, readable file.")
