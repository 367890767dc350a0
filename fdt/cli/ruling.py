"""Commands for the human in the loop: review and rulings."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from fdt.cli import flags
from fdt.cli.context import Context
from fdt.cli.learning import print_trained, trained
from fdt.cli.printing import counted, percent, show, table
from fdt.data.options import ReadOptions


@flags.command()
@flags.set_name
@click.option("--limit", type=int, default=50, show_default=True, help="How many to list.")
@flags.output("Write them with their inputs, as a file to fill in for `rulings add`.")
@flags.as_json
@click.pass_obj
def review(context: Context, name: str, limit: int, output: Path | None, as_json: bool) -> None:
    """List the stored decisions on cases that most need a human.

    \b
    Example:
      fdt review loans -o review.csv
    """
    from fdt.data.writing import write_rows

    listed = context.db[name].review(limit)
    if not listed:
        context.say("No decision awaits review. `fdt predict SET FILE` makes some.")
    if output:
        write_rows(listed.to_reader(), output)
        line = f"Wrote {counted(len(listed), 'decision')} to {output}. Fill in the column `label`."
        show({"rows": len(listed), "output": output}, as_json, lambda _: click.echo(line))
    elif as_json or sys.stdout.isatty():
        show(listed.to_pylist(), as_json, _print_review)
    else:
        write_rows(listed.to_reader(), None)


def _print_review(listed: list[dict[str, Any]]) -> None:
    shown = ("id", "prediction", "confidence", "reason")
    table([{n: percent(row[n]) if n == "confidence" else row[n] for n in shown} for row in listed])


@click.group()
def rulings() -> None:
    """Add, list and undo human verdicts, which join the training rows.

    \b
    Example:
      fdt rulings add loans review.csv
    """


@rulings.command(cls=flags.Command)
@flags.set_name
@flags.source_file
@click.option("--row", metavar="ID", help="The one row to rule on.")
@click.option("--label", metavar="LABEL", help="That row's true class.")
@click.option("--correct", is_flag=True, help="Confirm every labelled row that is predicted right.")
@flags.version
@click.option("--note", help="Kept in the ledger with each ruling that has no note of its own.")
@click.option("--new-class", is_flag=True, help="Allow a label that is not yet a class.")
@click.option("--yes", is_flag=True, help="Go ahead even though test rows are used up.")
@click.option("--retrain", is_flag=True, help="Train at once.")
@click.option("--draft", is_flag=True, help="Train at once, without making the version current.")
@flags.flags_of(ReadOptions, only=("format", "delimiter", "header", "encoding", "sheet"))
@flags.as_json
@click.pass_obj
def add(
    context: Context, name: str, retrain: bool, draft: bool, as_json: bool, **options: Any
) -> None:
    """Rule on one row, a file of id,label or all correct predictions.

    \b
    Example:
      fdt rulings add loans --row 17 --label no --note "defaulted in May" --yes
    """
    source, row, label = (options.pop(option) for option in ("source", "row", "label"))
    correct, version = options.pop("correct"), options.pop("version")
    if (source is not None) + (row is not None) + correct != 1 or (row is None) != (label is None):
        raise click.UsageError("Give one of: a FILE, --row with --label, or --correct.")
    if version is not None and not correct:
        raise click.UsageError("--version goes with --correct.")
    dataset = context.db[name]
    if correct:
        batch = dataset.rulings.add_correct(
            version=version, note=options["note"], yes=options["yes"]
        )
    else:
        batch = dataset.rulings.add(source or {row: label}, **flags.given(options))
    result = asdict(batch)
    if retrain or draft:
        context.say(_summary(result))
        result["model"] = trained(dataset.train(draft=draft), draft)
        result["version"] = result["model"]["version"]
        show(result, as_json, lambda _: print_trained(result["model"]))
    else:
        show(result, as_json, lambda _: click.echo(_summary(result)))


def _summary(result: dict[str, Any]) -> str:
    added = f"Batch {result['batch']} added {counted(result['added'], 'ruling')}."
    sentences = [added if result["added"] else "Nothing was added."]
    if result["unchanged"]:
        sentences.append(f"{result['unchanged']:,} stood already.")
    if result["recognised"]:
        cases = counted(result["recognised"], "case")
        sentences.append(f"{cases} counted as the earlier row with the same values.")
    if result["test_rows_used"]:
        sentences.append(f"The test set is down to {counted(result['test_rows_left'], 'row')}.")
    return " ".join(sentences)


@rulings.command("list", cls=flags.Command)
@flags.set_name
@click.option("--batch", type=int, metavar="N", help="Only this batch.")
@flags.as_json
@click.pass_obj
def list_rulings(context: Context, name: str, batch: int | None, as_json: bool) -> None:
    """Show the ledger. Times are in UTC.

    \b
    Example:
      fdt rulings list loans
    """
    ledger = context.db[name].rulings.list(batch)
    if not ledger:
        context.say("There are no rulings yet. `fdt review SET` lists decisions to rule on.")
    show(ledger, as_json, table)


@rulings.command(cls=flags.Command)
@flags.set_name
@click.argument("batch", type=int)
@flags.as_json
@click.pass_obj
def undo(context: Context, name: str, batch: int, as_json: bool) -> None:
    """Put the training and test rows back as they were before a batch.

    \b
    Example:
      fdt rulings undo loans 1
    """
    undone = context.db[name].rulings.undo(batch)
    line = f"Undid {counted(undone, 'ruling')}. Train again for the model to forget them."
    show({"batch": batch, "undone": undone}, as_json, lambda _: click.echo(line))


COMMANDS = (review, rulings)
