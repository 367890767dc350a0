"""Results on standard output, as JSON or for people."""

import json
import math
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from textwrap import TextWrapper
from typing import Any

import click

_GUTTER = "   "
_LONGEST_PIPED_UNDERLINE = 100
_MOST_INDENTED = 1000  # records of JSON; indenting is several times slower
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def show(result: Any, as_json: bool, for_people: Callable[[Any], None]) -> None:
    click.get_current_context().obj.end_progress()
    if as_json:
        is_long = isinstance(result, list) and len(result) > _MOST_INDENTED
        click.echo(json.dumps(plain(result), indent=None if is_long else 2, ensure_ascii=False))
    else:
        for_people(result)


def show_text(text: str, output: Path | None, as_json: bool, **about: Any) -> None:
    """A document, to a file or to standard output."""
    from fdt.data.writing import replacing

    if output:
        with replacing(output) as file:
            file.write(text.encode())
        show({"output": output, **about}, as_json, lambda _: click.echo(f"Wrote {output}."))
    else:
        show({"text": text, **about}, as_json, lambda _: click.echo(text.rstrip("\n")))


def plain(value: Any) -> Any:
    """JSON data. A dataclass's `label` becomes "class", which Python cannot use as a name."""
    if value is None or isinstance(value, str | int):
        return value
    if is_dataclass(value):
        names = (field.name for field in fields(value))
        return {"class" if n == "label" else n: plain(getattr(value, n)) for n in names}
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return str(value)


def table(records: Sequence[Mapping[str, Any]], exact: bool = False) -> None:
    """Records that share their keys. Columns that are empty throughout are left out."""
    if records:
        names = [n for n in records[0] if exact or any(each.get(n) is not None for each in records)]
        rows = [[each.get(name) for name in names] for each in records]
        grid(names, [["NULL" if v is None else str(v) for v in r] for r in rows] if exact else rows)


def first_of(records: Sequence[Mapping[str, Any]], most: int) -> None:
    """The start of a table that grows with the data's columns or categories."""
    table(records[:most])
    if len(records) > most:
        click.echo(f"... and {len(records) - most:,} more. --json lists them all.")


def grid(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Laid out here because rich's tables are too slow for a long ledger.

    A pipe gets a line for each row. A terminal gets lines that fit it.
    """
    columns = [_padded(column) for column in zip(headings, *rows, strict=True)]
    room, blocks = _LONGEST_PIPED_UNDERLINE, [_lines(columns)]
    if sys.stdout.isatty():
        room = shutil.get_terminal_size().columns
        blocks = list(_fitted(columns, room))
    ruled = ([top, "─" * min(room, max(map(_width, [top, *rest]))), *rest] for top, *rest in blocks)
    click.echo("\n\n".join(map("\n".join, ruled)))


def _fitted(columns: list[list[str]], room: int) -> Iterator[list[str]]:
    """Blocks of columns, each led by the first. Text with half the room to itself wraps."""
    first, *others = columns
    block, indent = [first], 0
    for column in others:
        start = indent + _width(block[-1][0] + _GUTTER)
        if start + _width(column[0]) > room and start > room / 2 and len(block) > 1:
            yield _wrapped(block, indent, room)
            block, start = [first], _width(first[0] + _GUTTER)
        block, indent = [*block, column], start
    yield _wrapped(block, indent, room)


def _wrapped(columns: list[list[str]], indent: int, room: int) -> list[str]:
    wrapper = TextWrapper(room, subsequent_indent=" " * (indent + 2 if indent <= room / 2 else 4))
    return [part for line in _lines(columns) for part in wrapper.wrap(line) or [""]]


def _lines(columns: list[list[str]]) -> list[str]:
    return [_GUTTER.join(cells).rstrip() for cells in zip(*columns, strict=True)]


def _padded(column: Sequence[Any]) -> list[str]:
    """A heading and its values, in one width. Figures go to the right."""
    texts = [_CONTROL.sub(lambda found: ascii(found[0])[1:-1], cell(value)) for value in column]
    widths = list(map(_width, texts))
    widest = max(widths)
    is_figures = all(not text or text.lstrip("-")[:1].isdigit() for text in texts[1:])
    pad = str.rjust if is_figures else str.ljust
    return [pad(text, len(text) + widest - n) for text, n in zip(texts, widths, strict=True)]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    return str(value)


def percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)
