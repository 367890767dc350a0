"""Rules and evaluations, for people."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from fdt.cli.printing import counted, grid, percent, table

if TYPE_CHECKING:
    from fdt.api.evaluating import Bounds
    from fdt.learn.evaluation import Evaluation
    from fdt.model.rules import Rule


def print_rules(rules: "Sequence[Rule]") -> None:
    rows: list[list[Any]] = []
    for each in rules:
        first, *rest = each.clauses
        rows.append([each.rule, f"{each.support:,.1f}", percent(each.confidence), first])
        rows += ([None, None, None, clause] for clause in rest)
    if rows:
        grid(["rule", "support", "confidence", "text"], rows)


def print_figures(figures: "Evaluation | Bounds") -> None:
    from fdt.api.evaluating import Bounds

    if isinstance(figures, Bounds):
        low, high = map(percent, figures.bounds)
        click.echo(
            f"Accuracy on the whole test set lies between {low} and {high}: "
            f"{figures.moved_rows:,} of its {figures.rows + figures.moved_rows:,} rows trained "
            f"version {figures.version}.\n{figures.advice}"
        )
        return
    _print_headline(figures)
    click.echo()
    table(
        [
            {"class": label, "rows": each["rows"]}
            | {name: percent(each[name]) for name in ("precision", "recall")}
            for label, each in figures.per_class.items()
        ]
    )
    click.echo()
    predicted = next(iter(figures.confusion.values()))
    rows = ([actual, *counts.values()] for actual, counts in figures.confusion.items())
    grid(["actual \\ predicted", *predicted], rows)


def _print_headline(figures: "Evaluation") -> None:
    low, high = map(percent, figures.interval)
    folds = len(figures.fold_accuracies)
    rows = f"{figures.rows:,} rows in {folds} folds" if folds else counted(figures.rows, "test row")
    click.echo(f"Accuracy {percent(figures.accuracy)} on {rows} (95% interval {low} to {high}).")
    click.echo(f"Always answering the commonest class gives {percent(figures.baseline)}.")
    others = {"AUC": figures.auc, "Brier score": figures.brier, "cost per row": figures.cost}
    listed = "".join(f", {name} {value:.3f}" for name, value in others.items() if value is not None)
    click.echo(f"Balanced accuracy {percent(figures.balanced_accuracy)}{listed}.")
    if figures.repeats:
        without = percent(figures.accuracy_without_repeats) or "unknown"
        click.echo(
            f"Repeats of a training row: {figures.repeats:,}. Accuracy without them: {without}."
        )
    if left_out := getattr(figures, "left_out", 0):
        click.echo(f"Left out for having trained this version: {counted(left_out, 'row')}.")
