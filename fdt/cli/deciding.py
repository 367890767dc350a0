"""Commands on decisions: predict, explain and report."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import click

from fdt.cli import flags
from fdt.cli.context import Context
from fdt.cli.printing import counted, show, show_text
from fdt.data.options import ReadOptions

_IN_DATABASE = ("from_table", "query", "pending", "store", "labelled", "into")


@flags.command()
@flags.set_name
@flags.source_file
@flags.user_rows
@click.option("--pending", is_flag=True, help="Score the rows in `cases` that have no decision.")
@flags.version
@flags.output("Write a .csv, .parquet or .json file instead of printing.")
@click.option("--store/--no-store", default=True, help="Keep the rows and decisions. [store]")
@click.option("--labelled", is_flag=True, help="The source's labels are true: keep them as well.")
@click.option("--reasons", is_flag=True, default=None, help="Add each row's main rule and flags.")
@click.option("--in-database", is_flag=True, help="Score inside the server; no row leaves it.")
@click.option("--into", metavar="TABLE", help="With --in-database: a new table for the decisions.")
@flags.flags_of(ReadOptions)
@flags.as_json
@click.pass_obj
def predict(
    context: Context,
    name: str,
    version: int | None,
    output: Path | None,
    in_database: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Score a file, table or query, or else the test rows, as CSV.

    \b
    Example:
      fdt predict loans applications.csv -o decisions.csv
    """
    options = flags.given(options)
    if in_database and (output or options.keys() - _IN_DATABASE):
        raise click.UsageError(
            "--in-database takes no FILE, file options, -o or --reasons: no row leaves the server."
        )
    if "into" in options and not in_database:
        raise click.UsageError("--into goes with --in-database.")
    model = context.db[name].model(version)
    if in_database:
        rows, place = model.predict_in_database(**options), options.get("into", "predictions")
    elif output:
        rows, place = model.predict_to(output, **options), output
    else:
        # Printed after the commit, so that a pager holds no lock and nothing shown is unrecorded.
        with tempfile.TemporaryDirectory() as folder:
            spooled = Path(folder, "decisions.json" if as_json else "decisions.csv")
            model.predict_to(spooled, **options)
            context.end_progress()
            with spooled.open("rb") as decisions, click.open_file("-", "wb") as stdout:
                shutil.copyfileobj(decisions, stdout)
                stdout.flush()
        return
    where = f"the table {place}" if in_database else place
    line = f"Version {model.version} decided {counted(rows, 'row')}; see {where}."
    show(
        {"rows": rows, "version": model.version, "output": place},
        as_json,
        lambda _: click.echo(line),
    )


@flags.command()
@flags.set_name
@click.argument("values", metavar="[COLUMN=VALUE]...", nargs=-1)
@click.option("--row", metavar="ID", help="A stored row; its latest decision if it has one.")
@click.option("--decision", type=int, metavar="N", help="An earlier decision, from `predictions`.")
@click.option("--version", type=int, metavar="N", help="A version other than the one that decided.")
@click.option("--fixed", multiple=True, metavar="COLUMN", help="A column that cannot change.")
@flags.as_json
@click.pass_obj
def explain(
    context: Context, name: str, values: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Show why a row is decided as it is, and what would change that.

    \b
    Example:
      fdt explain loans --row 17 --fixed age
    """
    from fdt.cli.show_explanation import explanation_lines

    dataset, heading = context.db[name], []
    if not values:
        explanation: Any = dataset.explain(**options)
        made = f", decision {explanation.decision} of {explanation.decided_at} UTC"
        made = made if explanation.decision else ""
        heading = [f"Row {explanation.id}, version {explanation.version}{made}."]
    elif options["row"] or options["decision"] or not all("=" in value for value in values):
        raise click.UsageError("Give either --row ID, or values as COLUMN=VALUE.")
    else:
        typed = dict(value.split("=", 1) for value in values)
        explanation = dataset.model(options["version"]).explain(typed, fixed=options["fixed"])
    show(explanation, as_json, lambda e: click.echo("\n".join(heading + explanation_lines(e))))


@flags.command()
@flags.set_name
@flags.output("The HTML file to write.", required=True)
@flags.version
@click.option(
    "--row", metavar="ID", help="Highlight this row's paths, under the version that decided it."
)
@flags.as_json
@click.pass_obj
def report(
    context: Context, name: str, output: Path, version: int | None, row: str | None, as_json: bool
) -> None:
    """Write one HTML page on a model, for people who do not use fdt.

    \b
    Example:
      fdt report loans -o loans.html
    """
    model = context.db[name].model(version, row=row)
    show_text(model.report(row), output, as_json, version=model.version)


COMMANDS = (predict, explain, report)
