"""A model's leaves as rules that stand alone, and its trees as indented text."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from fdt.errors import FdtError
from fdt.model.building import node_totals
from fdt.model.model import LEAF, NO_PARENT, PLANE, TIE, Model
from fdt.model.ranges import ANYTHING, edges_of, tightest
from fdt.model.values import evidence_text, name_text, names_text
from fdt.model.wording import branch_text, condition_text


@dataclass(frozen=True)
class Condition:
    """All that one rule asks of one feature, or of one plane."""

    attribute: str  # the feature's name, or "" for a plane
    text: str
    low: float | None  # the cut, or the middle of the ramp, in encoded units
    high: float | None
    nodes: tuple[int, ...]  # the branches that it merges


@dataclass(frozen=True)
class Rule:
    """One leaf. Rules and trees count from 1."""

    rule: int
    tree: int
    text: str  # leaves out a condition that all training rows meet almost fully
    label: str
    support: float  # the training rows that it covers, each by its weight and strength
    confidence: float  # the share of those that have its class
    conditions: tuple[Condition, ...]

    @property
    def clauses(self) -> list[str]:
        """The text in pieces, each starting with IF, AND or THEN."""
        return _clauses(self.conditions, self.label)


class Figures(NamedTuple):
    label: np.ndarray  # class indices
    support: np.ndarray
    confidence: np.ndarray


def rule_figures(model: Model, leaves: np.ndarray | slice = slice(None)) -> Figures:
    """The class, support and confidence of these leaves, or of all."""
    return _figures(model, model.counts[leaves], model.scores[leaves])


def rules_of(model: Model, leaves: Sequence[int] | np.ndarray | None = None) -> list[Rule]:
    """These leaves in words and in this order, or all of them."""
    chosen = np.arange(model.n_rules) if leaves is None else np.asarray(leaves, np.int64)
    nodes = model.leaves[chosen]
    describe = cache(partial(_condition, model))
    fields = (chosen, nodes, model.tree_of[nodes], *rule_figures(model, chosen))
    rules = []
    for leaf, node, tree, index, support, confidence in zip(
        *(array.tolist() for array in fields), strict=True
    ):
        conditions = tuple(map(describe, branches_by_input(model, node)))
        label = model.classes[index]
        text = " ".join(_clauses(conditions, label))
        rules.append(Rule(leaf + 1, tree + 1, text, label, support, confidence, conditions))
    return rules


def _clauses(conditions: Sequence[Condition], label: str) -> list[str]:
    asked = [c.text for c in conditions if not c.text.endswith(f" is {ANYTHING}")]
    first, *rest = asked or [ANYTHING]
    return [f"IF {first}", *(f"AND {text}" for text in rest), f"THEN {name_text(label)}"]


def select_rules(
    model: Model,
    label: str | None = None,
    column: str | None = None,
    cover: float | None = None,
    limit: int | None = None,
) -> list[Rule]:
    """Rules by falling support: those for one class, or that read one column, or all.

    `cover` keeps the fewest that together have that share of those rules' support.
    """
    if cover is not None and not 0 < cover <= 1:
        raise FdtError(f"cover must be a share above 0 and at most 1, such as 0.9, not {cover}.")
    if limit is not None and limit < 0:
        raise FdtError(f"limit must be at least 0, not {limit}.")
    labels, support, _ = rule_figures(model)
    wanted = np.ones(model.n_rules, bool)
    if label is not None:
        if label not in model.classes:
            raise FdtError(f"There is no class {label!r}. Use {names_text(model.classes)}.")
        wanted &= labels == model.classes.index(label)
    if column is not None:
        wanted &= _reading(model, features_of_columns(model, [column]))
    leaves = np.flatnonzero(wanted)
    leaves = leaves[np.argsort(-support[leaves], kind="stable")]
    if cover is not None and len(leaves):
        covered = np.cumsum(support[leaves])
        leaves = leaves[: np.searchsorted(covered, cover * covered[-1] * (1 - TIE)) + 1]
    return rules_of(model, leaves[:limit])


def tree_text(model: Model, max_depth: int | None = None) -> str:
    """A line per branch. Below `max_depth`, one line sums up a whole subtree."""
    sizes = node_totals(model, np.ones(model.n_rules))
    totals = _figures(model, node_totals(model, model.counts), node_totals(model, model.scores))

    def outcome(node: int) -> str:
        is_leaf = model.nodes.feature[node] == LEAF
        rules = f"rule {model.leaf_of[node] + 1}" if is_leaf else f"{sizes[node]:,.0f} rules"
        label, support, confidence = (figure[node] for figure in totals)
        return f"{name_text(model.classes[label])} ({rules}, {evidence_text(support, confidence)})"

    lines = []
    pending = [(int(root), 0) for root in model.roots[::-1]]
    while pending:
        node, depth = pending.pop()
        is_end = model.nodes.feature[node] == LEAF or depth == max_depth
        if depth == 0 and len(model.roots) > 1:
            tree = model.tree_of[node]
            lines.append(f"Tree {tree + 1}, weight {model.tree_weights[tree]:.3g}")
        if is_end or depth > 0:
            line = "|   " * (depth - 1) + branch_text(model, node)
            lines.append(f"{line}: {outcome(node)}" if is_end else line)
        if not is_end:
            pending += [(child, depth + 1) for child in reversed(model.children(node))]
    return "\n".join(lines)


def branches_by_input(model: Model, node: int) -> list[tuple[int, ...]]:
    """The path to a node, grouped by the feature that is read. Each plane is a group of its own."""
    path = [node]
    while (parent := model.nodes.parent.item(path[-1])) != NO_PARENT:
        path.append(parent)
    groups: dict[int, list[int]] = {}
    for split, branch in zip(path[:0:-1], path[-2::-1], strict=True):
        feature = model.nodes.feature.item(split)
        groups.setdefault(~split if feature == PLANE else feature, []).append(branch)
    return [tuple(group) for group in groups.values()]


def path_sums(model: Model, per_branch: np.ndarray) -> np.ndarray:
    """Per leaf, the sum over the branches of its path."""
    is_root = model.nodes.parent == NO_PARENT
    sums = per_branch * ~is_root
    ancestor = np.where(is_root, np.arange(model.n_nodes), model.nodes.parent)
    for _ in range(int(model.depths.max()).bit_length()):
        sums, ancestor = sums + sums[ancestor], ancestor[ancestor]
    return sums[model.leaves]


def features_of_columns(model: Model, columns: Collection[str]) -> np.ndarray:
    """Per feature, whether it comes from one of these columns."""
    known = list(dict.fromkeys(feature.column for feature in model.features))
    for column in columns:
        if column not in known:
            raise FdtError(f"The model has no column {column!r}. Use {names_text(known)}.")
    return np.array([feature.column in columns for feature in model.features], bool)


def _figures(model: Model, counts: np.ndarray, scores: np.ndarray) -> Figures:
    support = counts.sum(axis=1)
    weighted = counts if model.class_weights is None else counts * model.class_weights
    label = weighted.argmax(axis=1)
    empty = support == 0
    label[empty] = scores[empty].argmax(axis=1)
    return Figures(label, support, counts[np.arange(len(label)), label] / (support + empty))


def _condition(model: Model, nodes: tuple[int, ...]) -> Condition:
    index = model.nodes.feature[model.nodes.parent[nodes[0]]]
    name = "" if index == PLANE else model.features[index].name
    is_number = index == PLANE or not model.features[index].is_categorical
    bounds = tightest(edges_of(model, nodes) if is_number else [])
    low, high = (edge.middle if edge else None for edge in bounds)
    return Condition(name, condition_text(model, nodes), low, high, nodes)


def _reading(model: Model, features: np.ndarray) -> np.ndarray:
    """Per leaf, whether a split on its path reads one of the marked features."""
    reads = np.isin(model.nodes.feature, np.flatnonzero(features))
    reads[model.planes.node[features[model.planes.feature]]] = True
    return path_sums(model, reads.astype(np.int64)[model.nodes.parent]) > 0
