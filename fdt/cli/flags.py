"""Flags that several commands share, and flags made from declared options."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import Field
from functools import partial
from pathlib import Path
from types import NoneType
from typing import Any, get_origin

import click

from fdt.options import alternatives, declared_options

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class Command(click.Command):
    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        """The set comes first and the options last, as in every example."""
        options, *arguments = super().collect_usage_pieces(ctx)
        return [*arguments, options]


command = partial(click.command, cls=Command)

# Whether it can be read is for the reader to say, in its own words.
FILE = click.Path(readable=False)
FILE.name = "file"

set_name = click.argument("name", metavar="SET")
source_file = click.argument("source", metavar="[FILE]", required=False, type=FILE)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
version = click.option(
    "--version", type=int, metavar="N", help="The version to use, if not the current one."
)
jobs = click.option("--jobs", type=int, help="Threads to use; by default one per core.")
group = click.option(
    "--group", metavar="COLUMN", help="Keep the rows that share this column's value together."
)


def output(help: str, required: bool = False) -> Decorator:
    file = click.Path(dir_okay=False, path_type=Path)
    return click.option("-o", "--output", type=file, required=required, help=help)


def user_rows(command: Callable[..., Any]) -> Callable[..., Any]:
    query = click.option("--query", metavar="SELECT", help="Take the rows from this query.")
    table = click.option("--from-table", metavar="TABLE", help="Take the rows from this table.")
    return table(query(command))


def flags_of(
    holder: type, only: Collection[str] | None = None, metavar: str | None = None
) -> Decorator:
    """A flag for each option that a dataclass declares."""
    chosen = [each for each in declared_options(holder) if only is None or each.name in only]
    return stacked(flag(each, each.metadata["help"], metavar) for each in chosen)


def flag(declared: Field, help: str, metavar: str | None = None) -> Decorator:
    """Left out, it gives None or (), so that `given` can tell."""
    name = declared.name.replace("_", "-")
    accepted = [each for each in alternatives(declared) if each is not NoneType]
    if get_origin(declared.type) is tuple:
        return click.option(
            f"--{name}", multiple=True, metavar=metavar, help=f"{help} May be repeated."
        )
    if accepted == [bool]:
        return click.option(f"--{name}/--no-{name}", default=None, help=help)
    if all(isinstance(each, str) for each in accepted):
        return click.option(f"--{name}", type=click.Choice(accepted), help=help)
    kind = str if str in accepted else accepted[0]
    return click.option(f"--{name}", type=kind, metavar=metavar, help=help)


def stacked(decorators: Iterable[Decorator]) -> Decorator:
    listed = list(decorators)

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(listed):
            command = decorator(command)
        return command

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Those that the user typed."""
    return {name: value for name, value in options.items() if value is not None and value != ()}
