"""Terms in TOML: reading an expert's file, and writing the automatic terms as a start for one."""

import tomllib
from os import PathLike
from pathlib import Path

import tomli_w

from fdt.errors import FdtError
from fdt.learn.fuzzy.options import FuzzyOptions
from fdt.learn.source import Source
from fdt.options import DEFAULT_SEED

_HEADER = """\
# A table per column, and a line per term. Membership goes from 0 to 1 over `rises`, and back
# to 0 over `falls`; a side that is left out stays at 1. Every number must belong to some term.
# A time of day is in seconds since midnight, and a date in days since 1970-01-01.
"""


def read_terms(path: str | PathLike) -> dict:
    """The file as plain data for the option `terms`. Training checks it against the columns."""
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise FdtError(f"Cannot read the terms in {path}: {error.strerror}.") from None
    except ValueError as error:
        raise FdtError(f"{path} is not TOML in UTF-8: {error}. Correct it and retry.") from None


def automatic_terms_toml(source: Source, options: FuzzyOptions) -> str:
    """The terms that a classic tree with these options would use."""
    # These need numba, which reading a file should not wait for.
    from fdt.learn.fuzzy.binning import preview
    from fdt.learn.fuzzy.placement import written_terms

    written = written_terms(source.features, preview(source, DEFAULT_SEED), options)
    lines = [_HEADER.rstrip()]
    for index in sorted(written):
        lines += ["", f"[{_key(source.features[index].name)}]"]
        for name, term in written[index].items():
            sides = ", ".join(f"{side} = {numbers}" for side, numbers in term.items())
            lines.append(f"{_key(name)} = {{ {sides} }}")
    return "\n".join(lines) + "\n"


def _key(name: str) -> str:
    """tomli-w would spread each term over many lines, so it only quotes the names."""
    return tomli_w.dumps({name: 0}).removesuffix(" = 0\n")
