"""A model's trees as an outline that folds, cut down to what a page can hold."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fdt.model.building import node_totals
from fdt.model.model import LEAF, NO_PARENT, Model
from fdt.model.rules import rule_figures
from fdt.model.wording import branch_text

MOST_TREES = 3
MOST_BRANCHES = 1200
_OPEN_BRANCHES = 24
# Browsers stop nesting elements at a depth of 512.
_MOST_LEVELS = 100


class Branch(NamedTuple):
    depth: int
    text: str
    attribute: str  # the name of the feature that its parent reads, or ""
    label: str
    support: float
    confidence: float
    counts: np.ndarray
    rule: int | None  # for a leaf
    n_rules: int
    has_children: bool  # on the page
    is_open: bool
    strength: float  # how much of the explained row comes this way


class Outline(NamedTuple):
    tree: int
    branches: list[Branch]  # depth first


def outlines(model: Model, strengths: np.ndarray) -> list[Outline]:
    """The first trees, with their widest branches and those of the leaves with a strength."""
    counts = node_totals(model, model.counts)
    sizes = node_totals(model, np.ones(model.n_rules))
    reached = node_totals(model, strengths)
    every_node_a_rule = replace(model, counts=counts, scores=node_totals(model, model.scores))
    labels, support, confidence = rule_figures(every_node_a_rule)
    roots = model.roots[:MOST_TREES]

    def outline(root: int) -> Iterable[Branch]:
        in_tree = model.tree_of == model.tree_of[root]
        is_split = in_tree & (model.nodes.feature != LEAF)
        splits = np.flatnonzero(is_split & (model.depths < _MOST_LEVELS))
        # A parent has at least its child's rows, so it comes first.
        splits = splits[np.lexsort((-support[splits].round(6), reached[splits] == 0))]
        lines = model.n_children[splits].cumsum()
        shown = {*splits[lines <= MOST_BRANCHES // len(roots)].tolist()}
        if strengths.any():
            opened = reached[splits] >= strengths[in_tree[model.leaves]].max() / 2
        else:
            opened = lines <= _OPEN_BRANCHES // len(roots)
        unfolded = {root, *splits[opened].tolist()}
        pending = [root]
        while pending:
            node = pending.pop()
            is_root = model.nodes.parent[node] == NO_PARENT
            read = LEAF if is_root else model.nodes.feature[model.nodes.parent[node]]
            yield Branch(
                depth=int(model.depths[node]),
                text="All training rows" if is_root else branch_text(model, node),
                attribute=model.features[read].name if read >= 0 else "",
                label=model.classes[labels[node]],
                support=support[node],
                confidence=confidence[node],
                counts=counts[node],
                rule=model.leaf_of[node] + 1 if model.nodes.feature[node] == LEAF else None,
                n_rules=int(sizes[node]),
                has_children=node in shown,
                is_open=node in unfolded,
                strength=reached[node] / (reached[root] or 1),
            )
            if node in shown:
                pending += reversed(model.children(node))

    return [Outline(tree, list(outline(root))) for tree, root in enumerate(roots.tolist(), 1)]
