"""Why one row got its decision."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from fdt.data.encoding import encode, values_of
from fdt.data.features import Part
from fdt.model.building import node_totals
from fdt.model.firing import Firings, fire
from fdt.model.importance import credit_features
from fdt.model.inference import deciding, probabilities
from fdt.model.memberships import branch_memberships
from fdt.model.model import NO_CATEGORY, NO_PARENT, PLANE, TIE, Model
from fdt.model.ranges import Edge, edges_of
from fdt.model.reasons import FEW_ROWS, Flag, Grounds, flags_of, grounds_of
from fdt.model.rules import Condition, rules_of
from fdt.model.values import cell_text, decoded, name_text, value_text
from fdt.model.what_if import WhatIf, what_ifs
from fdt.model.wording import condition_text, conjoin

_MOST_INFLUENCES = 5


@dataclass(frozen=True)
class MetCondition:
    attribute: str  # the feature's name, or "" for a plane
    text: str  # with the ends of each ramp that the value lies on
    value: Any  # the row's value, None for a gap, or a plane's sum
    membership: float


@dataclass(frozen=True)
class FiredRule:
    rule: int
    tree: int
    text: str
    label: str
    support: float
    confidence: float
    strength: float
    contribution: dict[str, float]  # by class: tree weight x strength x the rule's score
    conditions: list[MetCondition]


@dataclass(frozen=True)
class Explanation:
    prediction: str
    confidence: float
    runner_up: str | None  # None if there is only one class
    probabilities: dict[str, float]
    scores: dict[str, float]  # the sum of the rules' contributions, before the link
    rules: list[FiredRule]  # the main rule, then the others by falling weight in the blend
    notes: list[str]
    votes: dict[str, int]  # how many trees favour each class, most first; empty for one tree
    # The columns that mattered most, each with its share of all that moved the decision's lead
    # over the runner-up. A negative share spoke for the runner-up.
    influences: dict[str, float]
    what_if: list[WhatIf]


def explain(model: Model, row: pa.Table, fixed: Collection[str] = ()) -> Explanation:
    """Explain one typed row. What-ifs leave the `fixed` columns as they are."""
    columns = encode(model.features, row)
    scored = probabilities(model, columns)
    grounds = grounds_of(model, columns, scored)
    decision, runner_up = grounds.decision[0], grounds.runner_up[0]
    firings = fire(model, columns)
    counted = deciding(model, firings)
    factors = np.zeros(model.n_rules)
    factors[counted.leaf] = counted.strength
    order = np.lexsort(
        (-firings.strength, -factors[firings.leaf], firings.leaf != grounds.main_leaf)
    )
    firings = Firings(*(array[order] for array in firings))
    contributions = factors[firings.leaf, None] * model.scores[firings.leaf]
    return Explanation(
        prediction=model.classes[decision],
        confidence=float(scored[0, decision]),
        runner_up=None if runner_up == decision else model.classes[runner_up],
        probabilities=_by_class(model, scored[0]),
        scores=_by_class(model, contributions.sum(axis=0)),
        rules=_fired_rules(model, row, columns[:, 0], firings, contributions),
        notes=_notes(model, row, columns, grounds),
        votes=_votes(model, firings.leaf, contributions),
        influences=_influences(model, columns[:, 0], factors, grounds),
        what_if=what_ifs(model, row, fixed),
    )


def _by_class(model: Model, amounts: np.ndarray) -> dict[str, float]:
    return dict(zip(model.classes, amounts.tolist(), strict=True))


def _fired_rules(
    model: Model, row: pa.Table, values: np.ndarray, firings: Firings, contributions: np.ndarray
) -> list[FiredRule]:
    memberships = branch_memberships(model, values)
    addends = model.planes.weight * _plane_inputs(model, values)

    @cache
    def met(condition: Condition) -> MetCondition:
        split = model.nodes.parent[condition.nodes[0]]
        index = model.nodes.feature[split]
        if index == PLANE:
            total = float(addends[slice(*model.plane_bounds[split : split + 2])].cumsum()[-1])
            value = shown = _shortened(total, edges_of(model, condition.nodes))
        else:
            feature, value = model.features[index], float(values[index])
            is_text = feature.is_categorical and feature.part is not Part.TRUTH
            shown = values_of(feature, row)[0].as_py() if is_text else decoded(feature, value)
        text = condition_text(model, condition.nodes, value=value)
        membership = float(conjoin(model, memberships[list(condition.nodes)]))
        return MetCondition(condition.attribute, text, shown, membership)

    return [
        FiredRule(
            rule=rule.rule,
            tree=rule.tree,
            text=rule.text,
            label=rule.label,
            support=rule.support,
            confidence=rule.confidence,
            strength=strength,
            contribution=_by_class(model, contribution),
            conditions=list(map(met, rule.conditions)),
        )
        for rule, strength, contribution in zip(
            rules_of(model, firings.leaf), firings.strength.tolist(), contributions, strict=True
        )
    ]


def _shortened(total: float, edges: list[Edge]) -> float:
    """A sum without its rounding errors, unless they decide its side of a cut."""
    short = float(f"{total:.14g}")
    same_side = all(math.isclose(edge.height(short), edge.height(total)) for edge in edges)
    return short if same_side else total


def _plane_inputs(model: Model, values: np.ndarray) -> np.ndarray:
    """What each addend of each plane multiplies by its weight."""
    planes = model.planes
    x = values[planes.feature]
    known = np.where(planes.category == NO_CATEGORY, x, x == planes.category)
    return np.where(np.isnan(x), planes.fill, known)


def _notes(model: Model, row: pa.Table, columns: np.ndarray, grounds: Grounds) -> list[str]:
    flagged = flags_of(model, row, columns, grounds)
    notes = []
    if flagged[Flag.CLOSE]:
        first, second = (name_text(model.classes[k[0]]) for k in grounds[:2])
        notes.append(f"It is a close call between {first} and {second}.")
    for feature, value in zip(model.features, columns[:, 0], strict=True):
        if feature.name in flagged[Flag.UNSEEN]:
            unseen = cell_text(values_of(feature, row)[0].as_py())
            notes.append(f"{feature.name} is {unseen}, unseen in training, and counts as missing.")
        if feature.name in flagged[Flag.OUT_OF_RANGE]:
            shown, low, high = (value_text(feature, x) for x in (value, feature.low, feature.high))
            notes.append(f"{feature.name} is {shown}, out of the training range, {low} to {high}.")
    if flagged[Flag.FEW_ROWS]:
        notes.append(f"Fewer than {FEW_ROWS} training rows stand behind the rules that fired.")
    if gaps := list(flagged[Flag.MISSING]):
        *others, last = gaps
        notes.append(
            f"{', '.join(others)} and {last} are missing." if others else f"{last} is missing."
        )
    return notes


def _votes(model: Model, leaves: np.ndarray, contributions: np.ndarray) -> dict[str, int]:
    if len(model.roots) == 1:
        return {}
    by_tree = np.zeros((len(model.roots), len(model.classes)))
    np.add.at(by_tree, model.tree_of[model.leaves[leaves]], contributions)
    votes = np.bincount(by_tree.argmax(axis=1))
    return {model.classes[k]: int(votes[k]) for k in np.argsort(-votes, kind="stable") if votes[k]}


def _influences(
    model: Model, values: np.ndarray, factors: np.ndarray, grounds: Grounds
) -> dict[str, float]:
    """Each branch taken moves the mean lead of the leaves ahead. Its column gets the credit."""
    lead = model.scores[:, grounds.decision[0]] - model.scores[:, grounds.runner_up[0]]
    support = model.counts.sum(axis=1) + TIE
    rows, leads, flow = (node_totals(model, each) for each in (support, support * lead, factors))
    expected = leads / rows
    taken = np.flatnonzero((flow > 0) & (model.nodes.parent != NO_PARENT))
    splits = model.nodes.parent[taken]
    moved = np.bincount(splits, flow[taken] * (expected[taken] - expected[splits]), model.n_nodes)
    credit = credit_features(model, moved, _plane_inputs(model, values) - model.planes.fill)

    by_column: dict[str, float] = {}
    for index in np.flatnonzero(np.abs(credit) > TIE):
        column = model.features[index].column
        by_column[column] = by_column.get(column, 0.0) + float(credit[index] / np.abs(credit).sum())
    return dict(sorted(by_column.items(), key=lambda item: -abs(item[1]))[:_MOST_INFLUENCES])
