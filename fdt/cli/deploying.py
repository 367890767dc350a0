"""Commands that take a model elsewhere: export, verify and import."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fdt.cli import flags
from fdt.cli.context import Context
from fdt.cli.learning import print_trained, trained
from fdt.cli.printing import counted, show, show_text
from fdt.errors import FdtError
from fdt.sqlgen.dialects import DIALECTS

if TYPE_CHECKING:
    from fdt.api.verifying import Verification

_FORMATS = ("sql", "json", "dot")


@flags.command()
@flags.set_name
@click.option("--format", type=click.Choice(_FORMATS), help="By default the suffix of -o, or sql.")
@flags.version
@click.option("--dialect", type=click.Choice(list(DIALECTS)), help="By default this database's.")
@click.option(
    "--table", metavar="TABLE", help="The table that the SQL scores; by default the set's `cases`."
)
@click.option("--view", metavar="NAME", help="Write the SQL as a CREATE VIEW of this name.")
@flags.output("Write to this file.")
@flags.as_json
@click.pass_obj
def export(
    context: Context,
    name: str,
    format: str | None,
    version: int | None,
    output: Path | None,
    as_json: bool,
    **for_sql: Any,
) -> None:
    """Write a model as one SELECT, a model file or a Graphviz picture.

    \b
    Example:
      fdt export loans --format sql --dialect mysql --table applications
    """
    suffix = output.suffix[1:].lower() if output else None
    format = format or (suffix if suffix in _FORMATS else "sql")
    if format != "sql" and flags.given(for_sql):
        raise click.UsageError("--dialect, --table and --view go with --format sql.")
    model = context.db[name].model(version)
    if format == "sql":
        text = model.to_sql(**for_sql)
    else:
        text = model.to_json() if format == "json" else model.to_dot()
    is_json_already = format == "json" and not output
    show_text(text, output, as_json and not is_json_already, format=format, version=model.version)


@flags.command()
@flags.set_name
@flags.version
@flags.user_rows
@click.option("--limit", type=click.IntRange(1), help="The most real rows to check. [10000]")
@flags.as_json
@click.pass_obj
def verify(context: Context, name: str, version: int | None, as_json: bool, **options: Any) -> None:
    """Check that SQL agrees with Python, on rows and at breakpoints.

    \b
    Example:
      fdt verify loans
    """
    found = context.db[name].model(version).verify(**flags.given(options))
    show(found, as_json, _print_verification)
    if found.mismatches:
        raise FdtError("SQL and Python disagree. Do not deploy this export on these rows.")


def _print_verification(found: "Verification") -> None:
    click.echo(
        f"Version {found.version}: {counted(found.rows, 'row')}, {found.probes:,} of them at "
        f"breakpoints. Mismatches: {found.mismatches:,}. "
        f"Largest difference in a probability: {found.max_difference:.1e}."
    )
    for example in found.examples:
        click.echo("".join(f"\n{part}: {values}" for part, values in example.items()))


@flags.command("import")
@flags.set_name
@click.argument("file", type=flags.FILE)
@click.option("--draft", is_flag=True, help="Add the version without making it current.")
@click.option(
    "--schema", metavar="NAME", help="Keep a new set in this empty schema instead of fdt_SET."
)
@flags.as_json
@click.pass_obj
def import_model(context: Context, name: str, file: str, as_json: bool, **options: Any) -> None:
    """Add a model file to a set, which is created if need be.

    \b
    Example:
      fdt import loans_live model.json
    """
    model = context.db.import_model(name, file, **options)
    show(trained(model, options["draft"]), as_json, print_trained)


COMMANDS = (export, verify, import_model)
