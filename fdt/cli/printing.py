"""Results on standard output, as JSON or for people."""

import json
import math
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from textwrap import TextWrapper
from typing import Any

import click

_GUTTER = "   "
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def show(result: Any, as_json: bool, for_people: Callable[[Any], None]) -> None:
    click.get_current_context().obj.end_progress()
    if as_json:
        click.echo(json.dumps(plain(result), indent=2, ensure_ascii=False))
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
    return value if value is None or isinstance(value, str | int) else str(value)


def table(records: Sequence[Mapping[str, Any]], exact: bool = False) -> None:
    """Records that share their keys. Columns that are empty throughout are left out."""
    if records:
        names = [n for n in records[0] if exact or any(each.get(n) is not None for each in records)]
        rows = [[each.get(name) for name in names] for each in records]
        grid(names, [["NULL" if v is None else str(v) for v in r] for r in rows] if exact else rows)


def grid(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Laid out here because rich's tables are too slow for a long ledger."""
    columns = [_padded(column) for column in zip(headings, *rows, strict=True)]
    lines = [_GUTTER.join(cells).rstrip() for cells in zip(*columns, strict=True)]
    width = max(map(_width, lines))
    if sys.stdout.isatty() and width > (room := shutil.get_terminal_size().columns):
        indent = sum(_width(column[0] + _GUTTER) for column in columns[:-1])
        wrapper = TextWrapper(room, subsequent_indent=" " * (indent if indent < room / 2 else 4))
        lines, width = list(map(wrapper.fill, lines)), room
    click.echo("\n".join([lines[0], "─" * width, *lines[1:]]))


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
