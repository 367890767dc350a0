"""docs/commands.md is made from the help. `python -m tests.cli.test_reference` rewrites it."""

import shlex
from pathlib import Path

import click
import pytest
from click.shell_completion import BashComplete

from fdt.cli.main import main

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
OPENING = """# Commands

This page is generated from `fdt COMMAND --help`.

Results go to standard output; progress and warnings go to standard error. The exit status is 0 when
a command is done, 1 when it is refused or fails, and 2 for wrong usage. A column is given by its
name or by its position from 1. Times are in UTC.

For shell completion, add `eval "$(_FDT_COMPLETE=bash_source fdt)"` to `~/.bashrc`, or the same with
`zsh_source` to `~/.zshrc`.
"""


def contexts(command=main, name="fdt", parent=None):
    context = click.Context(command, parent, name, terminal_width=100, **main.context_settings)
    yield context
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from contexts(subcommand, name, context)


def reference():
    sections = (f"\n## {c.command_path}\n\n```text\n{c.get_help()}\n```\n" for c in contexts())
    return OPENING + "".join(sections)


def test_the_page_is_up_to_date():
    assert PAGE.read_text() == reference()


@pytest.mark.parametrize("context", list(contexts()), ids=lambda context: context.command_path)
def test_each_command_has_an_example_that_parses_and_takes_json(context):
    command = context.command
    words = shlex.split(command.help.split("Example:")[1])
    assert " ".join(words).startswith(context.command_path)
    if not isinstance(command, click.Group):
        arguments = words[len(context.command_path.split()) :]
        assert command.make_context(None, [*arguments, "--json"]).params["as_json"]
    assert all(each.help for each in command.params if isinstance(each, click.Option))


def test_commands_are_completed_in_a_shell():
    offered = BashComplete(main, {}, "fdt", "_FDT_COMPLETE").get_completions([], "ru")
    assert [each.value for each in offered] == ["rules", "rulings"]


if __name__ == "__main__":
    PAGE.write_text(reference())
