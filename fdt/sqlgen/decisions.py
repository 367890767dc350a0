"""From blended scores to probabilities and a decision: the twin of `fdt.model.inference`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fdt.model.model import TIE, Model
from fdt.sqlgen.dialects import Dialect
from fdt.sqlgen.names import Names, probability_columns
from fdt.sqlgen.text import ONE, ZERO, Steps, added, call, lookup, tall_case

# Its exponential is as good as zero, but does not underflow.
LOWEST_EXPONENT = -300.0
# With more classes than this, storing their total is quicker than adding it up for each use.
FEW_CLASSES = 8


class Outcome(NamedTuple):
    """Expressions over the last step."""

    prediction: str
    confidence: str
    probabilities: list[str]
    choices: Sequence[str] = ()  # per class but the last: it is chosen if no earlier one is

    def of_chosen(self, values: Sequence[str]) -> str:
        """Of one value per class, that of the predicted one."""
        return _first(self.choices, values)

    def columns(self, model: Model, dialect: Dialect) -> list[str]:
        names = ["confidence", *probability_columns(model.classes, dialect)]
        numbers = zip([self.confidence, *self.probabilities], names, strict=True)
        return [
            f"{dialect.text_sql.format(self.prediction)} AS prediction",
            *(f"{dialect.double(sql)} AS {dialect.identifier(name)}" for sql, name in numbers),
        ]


def decide_by_blends(
    model: Model, steps: Steps, names: Names, blends: Sequence[str], sum_to_one: bool = False
) -> Outcome:
    """Add the steps that follow one with the columns `blends`."""
    dialect = steps.dialect
    weights = _exponentials(model, steps, names, blends) if model.link == "softmax" else blends
    merits = weights if model.costs is None else _savings(model, steps, names, weights)

    total, best = names.quoted("total"), names.quoted("best")
    summed = ONE if sum_to_one else f"({added(weights)})"
    margin = dialect.number(TIE) + ("" if sum_to_one else f" * {summed}")
    steps.add(
        "totals",
        "The first class that reaches best is chosen, so that rounding cannot break a tie.",
        [
            *dict.fromkeys([*weights, *merits]),
            f"{call('GREATEST', merits)} - {margin} AS {best}",
            *([] if sum_to_one else [f"{summed} AS {total}"]),
        ],
        once=len(weights) > FEW_CLASSES,
    )

    choices = [f"{merit} >= {best}" for merit in merits[:-1]]
    share = "" if sum_to_one else f" / {total}"
    chosen = call("GREATEST", weights) if model.costs is None else _first(choices, weights)
    prediction = _first(choices, [dialect.text(label) for label in model.classes])
    return Outcome(prediction, chosen + share, [weight + share for weight in weights], choices)


def decide_by_rule(model: Model, rule: str, dialect: Dialect) -> Outcome:
    """For a crisp tree, in which all follows from the number of the one rule that a row meets."""
    from fdt.model.inference import decide

    weights = model.scores * model.tree_weights[0]
    if model.link == "softmax":
        weights = np.exp(weights - weights.max(axis=1, keepdims=True))
    shares = weights / weights.sum(axis=1, keepdims=True)
    chosen = decide(model, shares)
    labels = [dialect.text(label) for label in model.classes]
    return Outcome(
        lookup(rule, {number: labels[index] for number, index in enumerate(chosen, 1)}),
        by_rule(rule, shares[np.arange(model.n_rules), chosen], dialect),
        [by_rule(rule, column, dialect) for column in shares.T],
    )


def by_rule(rule: str, values: np.ndarray, dialect: Dialect) -> str:
    return lookup(rule, dict(enumerate(map(dialect.number, values), 1)))


def _first(choices: Sequence[str], values: Sequence[str]) -> str:
    return tall_case(list(zip(choices, values[:-1], strict=True)), values[-1])


def _exponentials(model: Model, steps: Steps, names: Names, blends: Sequence[str]) -> list[str]:
    peak, lowest = names.quoted("peak"), steps.dialect.number(LOWEST_EXPONENT)
    steps.add(
        "peaks",
        "Scores are measured from the highest, so that no exponential overflows.",
        [*blends, f"{call('GREATEST', blends)} AS {peak}"],
        once=len(blends) > FEW_CLASSES,
    )
    weights = [names.quoted(f"odds {label}") for label in model.classes]
    columns = [
        f"EXP(GREATEST({blend} - {peak}, {lowest})) AS {weight}"
        for blend, weight in zip(blends, weights, strict=True)
    ]
    steps.add("odds", "The softmax, before it is divided by its total.", columns, once=True)
    return weights


def _savings(model: Model, steps: Steps, names: Names, weights: Sequence[str]) -> list[str]:
    assert model.costs is not None
    merits = [names.quoted(f"merit {label}") for label in model.classes]
    columns = []
    for merit, costs in zip(merits, model.costs.T, strict=True):
        terms = zip(costs, weights, strict=True)
        expected = added([f"{steps.dialect.number(c)} * {weight}" for c, weight in terms if c])
        columns.append(f"{ZERO} - ({expected}) AS {merit}")
    comment = "The merit of choosing a class is its expected cost, negated."
    steps.add("merits", comment, [*weights, *columns], once=len(weights) > FEW_CLASSES)
    return merits
