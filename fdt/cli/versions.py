"""Commands on versions: models, use, diff and remove."""

from typing import TYPE_CHECKING, Any

import click

from fdt.cli import flags
from fdt.cli.context import Context
from fdt.cli.printing import counted, percent, show, table

if TYPE_CHECKING:
    from fdt.api.differences import Difference
    from fdt.model.difference import ModelDifference

_MOST_SHOWN = 10
_DATA = {True: "changed since", False: "the same", None: "not recorded"}


@flags.command()
@flags.set_name
@click.option("--log", is_flag=True, help="Show who made which version current, and when.")
@flags.as_json
@click.pass_obj
def models(context: Context, name: str, log: bool, as_json: bool) -> None:
    """List a set's versions, with size and accuracy when trained.

    \b
    Example:
      fdt models loans
    """
    listed = context.db[name].log() if log else context.db[name].models()
    if not listed:
        context.say("There are no versions yet. `fdt train SET` makes one.")
    show(listed, as_json, table if log else _print_models)


def _print_models(listed: list[dict[str, Any]]) -> None:
    table(
        [
            {
                "version": each["version"],
                "current": "*" if each["current"] else None,
                "model": each["description"],
                "rules": each["rules"],
                "rows": each["train_rows"],
                "accuracy": percent(each["accuracy"]),
                "trained (UTC)": each["trained_at"],
                "data": _DATA[each["data_changed"]],
            }
            for each in listed
        ]
    )


@flags.command()
@flags.set_name
@click.argument("version", type=int)
@flags.as_json
@click.pass_obj
def use(context: Context, name: str, version: int, as_json: bool) -> None:
    """Make a version current, for commands and for the scoring views.

    \b
    Example:
      fdt use loans 1
    """
    context.db[name].use(version)
    show({"version": version}, as_json, lambda _: click.echo(f"Version {version} is current."))


@flags.command()
@flags.set_name
@click.argument("old", type=int)
@click.argument("new", type=int)
@flags.as_json
@click.pass_obj
def diff(context: Context, name: str, old: int, new: int, as_json: bool) -> None:
    """Compare two versions: rules, rows, accuracy, flipped decisions.

    \b
    Example:
      fdt diff loans 1 2
    """
    show(context.db[name].diff(old, new), as_json, _print_difference)


def _print_difference(found: "Difference") -> None:
    click.echo(f"From version {found.old} to version {found.new}")
    for setting, (before, after) in found.settings.items():
        click.echo(f"Setting {setting}: {before} -> {after}")
    if found.rows:
        click.echo("Training rows: " + ", ".join(f"{n:,} {how}" for how, n in found.rows.items()))
    if found.accuracy:
        before, after = map(percent, found.accuracy)
        rows = counted(found.unseen_rows, "test row")
        click.echo(f"Accuracy on the {rows} that trained neither: {before} -> {after}")
        if found.is_biased:
            click.echo("  Rulings took chosen rows out of the test set, so do not choose by these.")
    else:
        click.echo("Accuracy: there are no test rows that are known to have trained neither.")
    click.echo(f"Stored decisions that would flip: {found.flipped:,} of {found.decisions:,}")
    for flip in found.flips[:_MOST_SHOWN]:
        click.echo(f"  {flip['rows']:,} from {flip['from']} to {flip['to']}")
    if found.flipped:
        more = ", ..." * (found.flipped > len(found.flipped_ids))
        click.echo(f"  ids: {', '.join(map(str, found.flipped_ids))}{more}")
    _print_rule_changes(found.rules)


def _print_rule_changes(rules: "ModelDifference") -> None:
    click.echo(
        f"Rules: {rules.unchanged:,} unchanged, {rules.adjusted:,} adjusted, "
        f"{rules.n_added:,} new, {rules.n_removed:,} gone"
    )
    sections = [
        (
            "Breakpoints that moved",
            rules.n_moved,
            [f"{m.before} -> {m.after}" for m in rules.moved],
        ),
        ("New rules", rules.n_added, [f"{rule.rule}: {rule.text}" for rule in rules.added]),
        (
            "Rules that went",
            rules.n_removed,
            [f"{rule.rule}: {rule.text}" for rule in rules.removed],
        ),
    ]
    for heading, total, lines in sections:
        if lines:
            more = [f"and {total - _MOST_SHOWN:,} more"] if total > _MOST_SHOWN else []
            click.echo("\n  ".join([f"\n{heading}:", *lines[:_MOST_SHOWN], *more]))


@flags.command()
@flags.set_name
@click.argument("version", type=int)
@click.option("--with-decisions", is_flag=True, help="Remove the decisions that it made, too.")
@flags.as_json
@click.pass_obj
def remove(context: Context, name: str, version: int, with_decisions: bool, as_json: bool) -> None:
    """Remove a version that is not current. Its number is never used again.

    \b
    Example:
      fdt remove loans 2
    """
    decisions = context.db[name].remove(version, with_decisions=with_decisions)
    line = f"Removed version {version} and {counted(decisions, 'decision')}."
    show({"version": version, "decisions": decisions}, as_json, lambda _: click.echo(line))


COMMANDS = (models, use, diff, remove)
