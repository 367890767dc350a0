"""Commands that learn and measure: train, terms, rules, evaluate and compare."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fdt.cli import flags
from fdt.cli.context import Context
from fdt.cli.printing import counted, percent, plain, show, show_text, table
from fdt.cli.show_figures import print_figures, print_rules
from fdt.data.options import Roles
from fdt.learn.learners import LEARNERS
from fdt.options import declared_options

if TYPE_CHECKING:
    from fdt.api.stored_model import StoredModel

# Their values are mappings, so each has a flag of its own.
_STRUCTURED = ("class_weight", "costs", "terms")
_MOST_RULES_SHOWN = 100

_memory = click.option(
    "--memory",
    metavar="SIZE",
    help="The memory to stay within, such as 2GB. [FDT_MEMORY, or half of all up to 4GB]",
)


def _learner_flags() -> flags.Decorator:
    declared, helps = {}, defaultdict(list)
    for learner, options in LEARNERS.items():
        for field in declared_options(options):
            if field.name not in _STRUCTURED:
                declared[field.name] = field
                default = "" if field.default in (None, False) else f" [{field.default}]"
                helps[field.name].append(f"{learner}: {field.metadata['help']}{default}")
    return flags.stacked(
        flags.flag(field, " ".join(helps[name])) for name, field in declared.items()
    )


def _class_weights(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> Any:
    if given == ("balanced",):
        return "balanced"
    try:
        return {label: float(weight) for label, weight in (g.rsplit("=", 1) for g in given)} or None
    except ValueError:
        raise click.BadParameter("Give 'balanced', or LABEL=WEIGHT for each class.") from None


def _costs(_: click.Context, __: click.Parameter, given: tuple[tuple[str, str, float], ...]) -> Any:
    costs: dict[str, dict[str, float]] = {}
    for actual, predicted, cost in given:
        costs.setdefault(actual, {})[predicted] = cost
    return costs or None


@flags.command()
@flags.set_name
@click.option("--algorithm", type=click.Choice(list(LEARNERS)), help="The learner. [fuzzy]")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Do not learn from this column.")
@click.option(
    "--class-weight",
    multiple=True,
    metavar="balanced|LABEL=WEIGHT",
    callback=_class_weights,
    help="Make all classes count equally, or weigh one. May be repeated.",
)
@click.option(
    "--cost",
    "costs",
    type=(str, str, float),
    multiple=True,
    metavar="ACTUAL PREDICTED COST",
    callback=_costs,
    help="What one kind of mistake costs; the others cost 1. May be repeated.",
)
@click.option("--seed", type=int, help="The seed of every random choice. [0]")
@flags.jobs
@_memory
@click.option("--draft", is_flag=True, help="Add the version without making it current.")
@click.option("--defaults", is_flag=True, help="Do not repeat the current version's settings.")
@click.option("--terms", type=flags.FILE, help="fuzzy: An expert's terms, as TOML.")
@_learner_flags()
@click.option("--spark", metavar="MASTER", help="Train on this Spark master, such as local[4].")
@click.option("--source", metavar="PATH", help="With --spark: Parquet files, or a Spark table.")
@flags.flags_of(
    Roles,
    only=("target", "id", "weight", "categorical", "numeric", "absolute_dates"),
    metavar="COLUMN",
)
@flags.as_json
@click.pass_obj
def train(context: Context, name: str, as_json: bool, **options: Any) -> None:
    """Learn a model from a set's training rows, as its next version.

    Whatever is not given is repeated from the current version. With --spark the rows come from
    --source, and --target and the options after it describe the columns of a new set.

    \b
    Example:
      fdt train loans --max-rules 32
    """
    model = context.db[name].train(**flags.given(options))
    show(trained(model, options["draft"]), as_json, print_trained)


def trained(model: "StoredModel", draft: bool) -> dict[str, Any]:
    return plain(model.info) | {"current": not draft}


def print_trained(info: dict[str, Any]) -> None:
    state = "now current" if info["current"] else "a draft"
    click.echo(
        f"Version {info['version']} ({state}): {info['description']}, "
        f"{counted(info['rules'], 'rule')} from {counted(info['train_rows'], 'row')}."
    )
    if info["accuracy"] is not None:
        click.echo(f"Accuracy on the test rows: {percent(info['accuracy'])}.")


@flags.command()
@flags.set_name
@flags.flags_of(LEARNERS["fuzzy"], only=("shape", "placement", "n_terms"))
@flags.output("Write them to this file.")
@flags.as_json
@click.pass_obj
def terms(context: Context, name: str, output: Path | None, as_json: bool, **options: Any) -> None:
    """Write the automatic terms as TOML, to edit for `train --terms`.

    \b
    Example:
      fdt terms loans -o terms.toml
    """
    show_text(context.db[name].terms(**flags.given(options)), output, as_json)


@flags.command()
@flags.set_name
@flags.version
@click.option("--class", "label", metavar="LABEL", help="Only the rules for this class.")
@click.option("--column", metavar="COLUMN", help="Only the rules that read this column.")
@click.option("--cover", type=float, metavar="SHARE", help="The fewest that cover this share.")
@click.option("--limit", type=int, help=f"At most this many. [{_MOST_RULES_SHOWN}; all as JSON]")
@click.option("--tree", is_flag=True, help="Show the tree instead.")
@click.option("--depth", type=click.IntRange(1), help="Show the tree down to this depth.")
@flags.as_json
@click.pass_obj
def rules(
    context: Context,
    name: str,
    version: int | None,
    tree: bool,
    depth: int | None,
    as_json: bool,
    **choice: Any,
) -> None:
    """Show the rules in words, those with most support first.

    \b
    Example:
      fdt rules loans --cover 0.9
    """
    if (tree or depth) and flags.given(choice):
        raise click.UsageError("--class, --column, --cover and --limit choose rules, not a tree.")
    model = context.db[name].model(version)
    if tree or depth:
        show_text(model.tree(depth), None, as_json)
        return
    is_capped = choice["limit"] is None and choice["cover"] is None and not as_json
    if is_capped:
        choice["limit"] = _MOST_RULES_SHOWN
    chosen = model.rules(**choice)
    if not chosen:
        context.say("No rule matches.")
    show(chosen, as_json, print_rules)
    if is_capped and len(chosen) == _MOST_RULES_SHOWN < model.n_rules:
        context.say(f"The model has {model.n_rules:,} rules. --limit shows more of them.")


@flags.command()
@flags.set_name
@flags.version
@click.option("--folds", type=int, metavar="K", help="Cross-validate the version's settings.")
@flags.group
@flags.jobs
@_memory
@flags.as_json
@click.pass_obj
def evaluate(
    context: Context,
    name: str,
    version: int | None,
    folds: int | None,
    group: str | None,
    jobs: int | None,
    memory: str | None,
    as_json: bool,
) -> None:
    """Measure a model on the test rows, or its settings by folds.

    \b
    Example:
      fdt evaluate loans --folds 5
    """
    dataset = context.db[name]
    if folds is not None:
        figures = dataset.cross_validate(
            folds, version=version, group=group, jobs=jobs, memory=memory
        )
        show(figures, as_json, print_figures)
    elif group:
        raise click.UsageError("--group goes with --folds.")
    else:
        show(dataset.model(version).evaluate(), as_json, print_figures)


@flags.command()
@flags.set_name
@click.option("--folds", type=int, metavar="K", help="The number of folds. [5]")
@flags.group
@click.option("--seed", type=int, help="The seed of the folds and the learners.")
@click.option("--rows", type=int, metavar="N", help="Use a sample of about this many. [100000]")
@flags.jobs
@_memory
@flags.as_json
@click.pass_obj
def compare(context: Context, name: str, as_json: bool, **options: Any) -> None:
    """Cross-validate every learner, to see what readability costs.

    \b
    Example:
      fdt compare loans --folds 3
    """

    def for_people(contenders: list[Any]) -> None:
        table(
            [
                {"learner": each.name, "accuracy": percent(each.accuracy)}
                | {"spread": percent(each.spread), "rules": each.rules}
                | {"seconds": f"{each.seconds:.2f}"}
                for each in contenders
            ]
        )

    show(context.db[name].compare(**flags.given(options)), as_json, for_people)


COMMANDS = (train, terms, rules, evaluate, compare)
