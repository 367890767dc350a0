"""What a user may say about a file and its columns. All of it is optional."""

from dataclasses import dataclass
from typing import Literal, get_args

from fdt.errors import FdtError
from fdt.options import option

Format = Literal["csv", "excel", "parquet", "json", "arff", "keel", "c45", "libsvm"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How a file is written, for when the file itself does not show it."""

    format: Format | None = option(None, "The file's format, if its name and content mislead.")
    delimiter: str | None = option(None, "The character between cells, or 'tab' or 'space'.")
    header: bool | None = option(None, "Whether the table's first row names the columns.")
    decimal: Literal[".", ","] | None = option(None, "The decimal mark in a number like 1,234.")
    encoding: str | None = option(None, "The text encoding if not UTF-8, such as cp1252.")
    sheet: str | int | None = option(None, "A workbook's sheet, by name or position from 1.")
    missing: tuple[str, ...] = option((), "A value that marks a gap, in every column.")
    day_first: bool | None = option(None, "Whether 01/02/2024 is the first of February.")

    def __post_init__(self) -> None:
        _gather(self, "missing")
        object.__setattr__(self, "missing", tuple(map(str, self.missing)))
        if self.format not in (None, *get_args(Format)):
            formats = ", ".join(get_args(Format))
            raise FdtError(f"format must be one of {formats}, not {self.format!r}.")
        if self.decimal not in (None, ".", ","):
            raise FdtError(f"decimal must be '.' or ',', not {self.decimal!r}.")


@dataclass(frozen=True, kw_only=True)
class Roles:
    """What columns are for. Each is given by its name or its position from 1."""

    target: str | int | None = option(None, "The column to predict; by default the last.")
    id: str | int | None = option(None, "The column that identifies each row.")
    weight: str | int | None = option(None, "The column that says how much each row counts.")
    ignore: tuple[str, ...] = option((), "A column to keep but not to learn from.")
    categorical: tuple[str, ...] = option((), "A column to read as categories.")
    numeric: tuple[str, ...] = option((), "A column to read as numbers.")
    absolute_dates: tuple[str, ...] = option(
        (), "A date column to learn from as a date, besides its weekday and month."
    )

    def __post_init__(self) -> None:
        _gather(self, "ignore", "categorical", "numeric", "absolute_dates")


def _gather(holder: object, *repeatable: str) -> None:
    """Let a repeatable option be given as one value, or as any sequence of them."""
    for name in repeatable:
        given = getattr(holder, name)
        if isinstance(given, str | int | float):
            given = (given,)
        object.__setattr__(holder, name, () if given is None else tuple(given))
