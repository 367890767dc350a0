"""Opens a file, a frame or a stream of batches, and picks the reader for it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from fdt.data.options import ReadOptions
from fdt.data.raw import RawRows
from fdt.data.readers.files import File, open_file
from fdt.data.readers.frames import read_frame
from fdt.errors import FdtError

_READERS = {
    "csv": "delimited",
    "excel": "excel",
    "parquet": "parquet",
    "json": "json_lines",
    "arff": "arff",
    "keel": "arff",
    "c45": "c45",
    "libsvm": "libsvm",
}
_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel"}
_COMMENTS = r"(?:[ \t]*(?:[%#].*)?\n)*[ \t]*"
_OPENINGS = {
    "arff": re.compile(rf"(?i){_COMMENTS}@relation\b"),
    "json": re.compile(r'\s*(?:\[\s*)?\{\s*["}]'),
    # Lines with only a label may come first. A time, as in "1 16:30 yes", is not a pair.
    "libsvm": re.compile(
        rf"{_COMMENTS}(?:[-+.\d]+[ \t]*(?:#.*)?\n)*[^\s:;]*(?:[ \t]*\bqid:\d+)?"
        r"(?:(?:^|[ \t]+)\d+:[-+.\w]+)+[ \t]*(?:#.*)?$",
        re.MULTILINE,
    ),
}


@contextmanager
def open_rows(source: Any, options: ReadOptions | None = None) -> Iterator[RawRows]:
    """Rows that can be read more than once.

    `source` is a path, "-" for standard input, a pandas, Polars or Arrow frame, or a function
    that returns a fresh `pyarrow.RecordBatchReader` on each call.
    """
    options = options or ReadOptions()
    if not isinstance(source, str | os.PathLike):
        yield read_frame(source, options)
        return
    with open_file(source, options.encoding) as file:
        reader = _READERS[options.format or _format_of(file, options)]
        yield import_module(f"fdt.data.readers.{reader}").read(file, options)


def _format_of(file: File, options: ReadOptions) -> str:
    if binary := _SIGNATURES.get(file.signature[:4]):
        return binary
    if not file.start.strip():
        raise FdtError(f"{file.origin} is empty. Check that it was saved whole.")
    if options.delimiter:
        return "csv"
    for format, opening in _OPENINGS.items():
        if opening.match(file.start) and (format != "libsvm" or file.suffix != ".csv"):
            return format
    if file.suffix in (".names", ".data", ".test"):
        from fdt.data.readers.c45 import is_c45

        return "c45" if is_c45(file) else "csv"
    return "csv"
