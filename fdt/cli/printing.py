"""Results on standard output, as JSON or for people."""

import json
import math
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import click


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
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    listed = list(rows)
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(headings):
        is_figures = all(_is_figure(row[index]) for row in listed)
        drawn.add_column(Text(heading), justify="right" if is_figures else "left", overflow="fold")
    for row in listed:
        # As Text, so that users' brackets are not taken for rich's markup.
        drawn.add_row(*(Text(cell(value)) for value in row))
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 100_000
    console = Console(width=width)
    with console.capture() as captured:
        console.print(drawn)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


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


def _is_figure(value: Any) -> bool:
    return cell(value).lstrip("-")[:1].isdigit() or value is None
