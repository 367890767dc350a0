"""Commands on a set's rows: demo, load, stats, list, sql and drop."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from fdt.cli import flags
from fdt.cli.context import Context
from fdt.cli.printing import counted, first_of, show, table
from fdt.cli.show_figures import print_figures, print_rules
from fdt.data.options import ReadOptions, Roles
from fdt.errors import FdtError

if TYPE_CHECKING:
    from fdt.api.loading import LoadSummary

_DEMO_SET = "demo"
_MOST_LOADED_SHOWN = 30
_MOST_STATISTICS_SHOWN = 60


@flags.command()
@flags.as_json
@click.pass_obj
def demo(context: Context, as_json: bool) -> None:
    """Learn a tree from Fisher's irises, and show what it found.

    The rows are stored as the set `demo`, unless that exists already.

    \b
    Example:
      fdt demo
    """
    from fdt.datasets import IRIS

    if _DEMO_SET not in context.db:
        context.db.load(_DEMO_SET, IRIS, target="species", holdout=0.3)
    irises = context.db[_DEMO_SET]
    if not irises.sql("SELECT name FROM attributes WHERE name = 'petal_width'"):
        raise FdtError(f"The set {_DEMO_SET!r} holds your own data. Give the demo another --db.")
    model = irises.model() if any(each["current"] for each in irises.models()) else irises.train()

    def for_people(result: dict[str, Any]) -> None:
        click.echo(
            f"A {model.info.description}, from {model.info.train_rows} of Fisher's irises:\n"
        )
        print_rules(result["rules"])
        click.echo()
        print_figures(result["evaluation"])
        click.echo(
            "\nTry next:\n"
            "  fdt explain demo petal_length=4.9 petal_width=1.6\n"
            "  fdt sql demo 'SELECT * FROM attribute_stats'\n"
            "  fdt report demo -o demo.html\n"
            "  fdt load mine my-data.csv --holdout 0.3 && fdt train mine"
        )

    result = {"set": _DEMO_SET, "rules": model.rules(), "evaluation": model.evaluate()}
    show(result, as_json, for_people)


@flags.command()
@flags.set_name
@flags.source_file
@flags.user_rows
@click.option("--test", type=flags.FILE, help="A file of test rows.")
@click.option("--holdout", type=float, metavar="SHARE", help="Keep this share as test rows.")
@click.option("--holdout-by", metavar="COLUMN", help="Hold out the rows that are latest in this.")
@flags.group
@click.option("--seed", type=int, help="The seed of the holdout.")
@flags.flags_of(Roles, metavar="COLUMN")
@click.option("--append", is_flag=True, help="Add new keys and update changed rows.")
@click.option("--replace", is_flag=True, help="Replace the rows; keep models, decisions, rulings.")
@click.option(
    "--schema", metavar="NAME", help="Keep the set in this empty schema instead of fdt_SET."
)
@flags.flags_of(ReadOptions)
@flags.as_json
@click.pass_obj
def load(context: Context, name: str, as_json: bool, **options: Any) -> None:
    """Store a file, table or query as a set.

    FILE may be CSV, TSV, Excel, Parquet, JSON Lines, ARFF, KEEL, C4.5 or LIBSVM, compressed or
    not, or - for standard input.

    \b
    Example:
      fdt load loans loans.csv --target repaid --id loan_id --holdout 0.3
    """
    summary = context.db.load(name, **flags.given(options)).summary
    assert summary is not None
    for note in summary.notes:
        context.say(note)
    show(summary, as_json, _print_summary)


def _print_summary(summary: "LoadSummary") -> None:
    stored = f"{summary.train_rows:,} training and {summary.test_rows:,} test rows"
    click.echo(f"Read {counted(summary.rows_read, 'row')}. The set {summary.set} has {stored}.")
    if changes := summary.changes:
        click.echo(
            ", ".join(f"{n:,} {what.replace('_', ' ')}" for what, n in changes.items()) + "."
        )
    if summary.unlabelled_rows:
        click.echo(f"{counted(summary.unlabelled_rows, 'row')} without a label went to `cases`.")
    if summary.rulings:
        click.echo(f"Rulings stand on {counted(summary.rulings, 'training row')}.")
    key = f"by {summary.key}" if summary.key else "by a number, `id`"
    columns = [*summary.columns, *(c | {"kind": f"{c['kind']}, ignored"} for c in summary.ignored)]
    kinds = ", ".join(f"{n:,} {k}" for k, n in Counter(c["kind"] for c in summary.columns).items())
    click.echo(f"Rows are identified {key}. Columns to learn from: {kinds}.\n")
    first_of(columns, _MOST_LOADED_SHOWN)
    click.echo()
    heading = f"class ({summary.target})"
    classes = [{heading: label, "training rows": n} for label, n in summary.classes.items()]
    first_of(classes, _MOST_LOADED_SHOWN)


@flags.command()
@flags.set_name
@click.argument("column", required=False)
@flags.as_json
@click.pass_obj
def stats(context: Context, name: str, column: str | None, as_json: bool) -> None:
    """Show the statistics views, for a set or for one column.

    \b
    Example:
      fdt stats loans income
    """

    def for_people(views: dict[str, list[dict[str, Any]]]) -> None:
        for view, records in views.items():
            if records:
                click.echo(f"{view}:")
                first_of(list(map(_with_gaps_named, records)), _MOST_STATISTICS_SHOWN)
                click.echo()

    show(context.db[name].stats(column), as_json, for_people)


def _with_gaps_named(record: dict[str, Any]) -> dict[str, Any]:
    gaps = (name for name in ("value", "dominant_value") if record.get(name, "") is None)
    return record | dict.fromkeys(gaps, "(missing)")


@flags.command("list")
@flags.as_json
@click.pass_obj
def list_sets(context: Context, as_json: bool) -> None:
    """List the sets.

    \b
    Example:
      fdt list
    """
    listed = context.db.sets()
    if not listed:
        context.say("There are no sets yet. Make one with `fdt load` or `fdt demo`.")
    show(listed, as_json, table)


@flags.command()
@flags.set_name
@click.argument("query")
@flags.as_json
@click.pass_obj
def sql(context: Context, name: str, query: str, as_json: bool) -> None:
    """Run SQL in a set's schema, edits included.

    \b
    Example:
      fdt sql loans "SELECT * FROM attribute_stats ORDER BY information_gain DESC"
    """
    show(context.db[name].sql(query), as_json, lambda records: table(records, exact=True))


@flags.command()
@flags.set_name
@click.option("--yes", is_flag=True, help="Confirm it.")
@flags.as_json
@click.pass_obj
def drop(context: Context, name: str, yes: bool, as_json: bool) -> None:
    """Remove a set, with its models, decisions and rulings.

    \b
    Example:
      fdt drop loans --yes
    """
    if not yes:
        raise FdtError(f"Dropping {name!r} cannot be undone. Pass --yes to go ahead.")
    context.db.drop(name)
    show({"dropped": name}, as_json, lambda _: click.echo(f"Dropped {name}."))


COMMANDS = (demo, load, stats, list_sets, sql, drop)
