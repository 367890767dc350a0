"""Opens a file or a frame, and picks the reader for it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from fdt.data.options import ReadOptions
from fdt.data.raw import RawRows, shown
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
_COMMENTS = r"(?:\s*+[%#].*+)*+\s*+"
_PAIR = r"(?:qid|\d++):[-+.\w]++"
_TIME = re.compile(r"(?i)\d+(?::[0-5]\d){1,2}(?:\.\d+)?(?:[ap]m)?")
_ONLY_A_TIME = re.compile(r"(?i)(?:^|:)0\d|:.*:|m")
_ARFF = re.compile(rf"(?i){_COMMENTS}@relation\b")
_JSON = re.compile(r'\s*+\[?\s*+\{\s*+["}]')
# Lines with only a label may come first, and a line may have no label.
_LIBSVM = re.compile(
    rf"(?m){_COMMENTS}(?:[-+.\d]++[ \t]*+$\s*+)*+(?:[^\s:;]++[ \t]++)?(?:{_PAIR}[ \t]*+)++(?:#|$)"
)


@contextmanager
def open_rows(source: Any, options: ReadOptions | None = None) -> Iterator[RawRows]:
    """Rows that can be read more than once.

    `source` is a path, "-" for standard input, or a pandas, Polars or Arrow frame.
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
    if _ARFF.match(file.start):
        return "arff"
    if _JSON.match(file.start):
        return "json"
    if _LIBSVM.match(file.opening) and _has_entries(file):
        return "libsvm"
    if file.suffix in (".names", ".data", ".test"):
        from fdt.data.readers.c45 import is_c45

        return "c45" if is_c45(file) else "csv"
    return "csv"


def _has_entries(file: File) -> bool:
    """Whether words such as 9:30 are LIBSVM's index and value, and not times."""
    if file.suffix in (".csv", ".svm", ".libsvm", ".svmlight"):
        return file.suffix != ".csv"
    pairs = [word for word in re.sub("#.*", "", file.opening).split() if ":" in word]
    if not all(map(_TIME.fullmatch, pairs)):
        return True
    if any(map(_ONLY_A_TIME.search, pairs)):
        return False
    raise FdtError(
        f"{file.origin}: {shown(pairs[0])} could be a time, or a LIBSVM index and value. "
        "Pass --format csv or --format libsvm."
    )
