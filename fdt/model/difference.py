"""What changed from one model to another: rules that came and went, and breakpoints that moved.

Features, categories and classes are matched by name, so the two may come from different data.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

import numpy as np

from fdt.model.fingerprints import branch_fingerprints, rule_fingerprints
from fdt.model.model import LEAF, PLANE, Model
from fdt.model.rules import Condition, Rule, rule_figures, rules_of
from fdt.model.wording import branch_text, category_degrees

MOST_LISTED = 50
# Of the rules that are not identical, this many of the largest are examined for moved breakpoints.
_MOST_EXAMINED = 2000

Branches = tuple[int, ...]


@dataclass(frozen=True)
class Move:
    """One condition, before and after."""

    attribute: str  # the feature's name, or "" for a plane
    before: str
    after: str


@dataclass(frozen=True)
class ModelDifference:
    """Each list holds its first `MOST_LISTED` entries, rules by falling support.

    The old model's rules are unchanged, adjusted or removed; the new one's unchanged, adjusted or
    added. A rule is unchanged if its conditions and its class are, whatever its support.
    """

    added: list[Rule]  # numbered as in the new model
    removed: list[Rule]  # numbered as in the old one
    moved: list[Move]
    unchanged: int
    adjusted: int  # rules that are the same but for breakpoints that moved
    n_added: int
    n_removed: int
    n_moved: int


def compare_models(old: Model, new: Model) -> ModelDifference:
    moves = _Moves(old, new)
    old_prints = rule_fingerprints(old, moves.old_prints)
    new_prints = rule_fingerprints(new, moves.new_prints)
    is_kept = np.isin(old_prints, new_prints, assume_unique=True)
    is_known = np.isin(new_prints, old_prints, assume_unique=True)
    gone, come = _largest(old, ~is_kept), _largest(new, ~is_known)
    twins = list(_twins(old, gone, new, come))

    for branches in _matching_branches(old, new):
        moves.note(*branches)
    adjusted = sum(moves.note_rules(before, after) for before, after in twins)
    matched = int(is_kept.sum()) + len(twins)
    old_twins, new_twins = ({pair[side].rule for pair in twins} for side in (0, 1))
    return ModelDifference(
        added=[rule for rule in come if rule.rule not in new_twins][:MOST_LISTED],
        removed=[rule for rule in gone if rule.rule not in old_twins][:MOST_LISTED],
        moved=list(moves.found)[:MOST_LISTED],
        unchanged=matched - adjusted,
        adjusted=adjusted,
        n_added=new.n_rules - matched,
        n_removed=old.n_rules - matched,
        n_moved=len(moves.found),
    )


def _largest(model: Model, marked: np.ndarray) -> list[Rule]:
    leaves = np.flatnonzero(marked)
    order = np.argsort(-rule_figures(model, leaves).support, kind="stable")
    return rules_of(model, leaves[order[:_MOST_EXAMINED]])


def _twins(
    old: Model, gone: list[Rule], new: Model, come: list[Rule]
) -> Iterator[tuple[Rule, Rule]]:
    """Rules of one class and one outline, each of which is the other's nearest."""
    groups: dict[Hashable, tuple[list[Rule], list[Rule]]] = defaultdict(lambda: ([], []))
    for side, (model, rules) in enumerate([(old, gone), (new, come)]):
        outline = cache(partial(_outline, model))
        for rule in rules:
            groups[rule.label, *sorted(map(outline, rule.conditions))][side].append(rule)
    spans = {feature.name: feature.high - feature.low for feature in old.features}

    def place(rule: Rule) -> list[float]:
        return [
            bound / (spans.get(condition.attribute) or 1)
            for condition in _in_order(rule)
            for bound in (condition.low, condition.high)
            if bound is not None
        ]

    for before, after in groups.values():
        if before and after:
            places = np.array(list(map(place, after)))
            gaps = np.array([np.abs(places - place(rule)).sum(axis=1) for rule in before])
            nearest_before = gaps.argmin(axis=0)
            for i, j in enumerate(gaps.argmin(axis=1)):
                if nearest_before[j] == i:
                    yield before[i], after[j]


def _in_order(rule: Rule) -> list[Condition]:
    return sorted(rule.conditions, key=lambda condition: condition.attribute)


def _outline(model: Model, condition: Condition) -> tuple:
    """A condition without its numbers."""
    return (
        condition.attribute,
        condition.low is None,
        condition.high is None,
        _names(model, condition.nodes),
    )


def _names(model: Model, branches: Branches) -> tuple[str, ...]:
    """The inputs of a plane, the categories that mostly belong, or the terms."""
    split = model.nodes.parent[branches[0]]
    if model.nodes.feature[split] == PLANE:
        inputs = model.planes.feature[slice(*model.plane_bounds[split : split + 2])]
        return tuple(sorted({model.features[index].name for index in inputs}))
    feature = model.features[model.nodes.feature[split]]
    if feature.is_categorical:
        degrees = category_degrees(model, branches)
        return tuple(feature.categories[c] for c in np.flatnonzero(degrees > degrees.max() / 2))
    return tuple(model.term_names[node] for node in branches if node in model.term_names)


def _matching_branches(old: Model, new: Model) -> Iterator[tuple[int, int]]:
    """Walk both models' trees from the top, for as long as their splits read the same features."""
    pending = list(zip(old.roots.tolist(), new.roots.tolist(), strict=False))
    for before, after in islice(pending, _MOST_EXAMINED):  # it grows on the way
        if (
            LEAF not in (old.nodes.feature[before], new.nodes.feature[after])
            and _attribute(old, before) == _attribute(new, after)
            and old.n_children[before] == new.n_children[after]
        ):
            for pair in zip(old.children(before), new.children(after), strict=True):
                if _names(old, pair[:1]) == _names(new, pair[1:]):
                    pending.append(pair)
                    yield pair


def _attribute(model: Model, split: int) -> str:
    index = model.nodes.feature[split]
    return "" if index == PLANE else model.features[index].name


class _Moves:
    """Collects each move once, in the order met. A two-way split is told by one of its sides."""

    def __init__(self, old: Model, new: Model) -> None:
        self.old, self.new = old, new
        self.old_prints, self.new_prints = branch_fingerprints(old), branch_fingerprints(new)
        self.found: dict[Move, None] = {}
        self._has_moved: dict[tuple[int, int], bool] = {}

    def note_rules(self, before: Rule, after: Rule) -> bool:
        """Whether anything moved between two rules of one outline."""
        moved = False
        for was, now in zip(_in_order(before), _in_order(after), strict=True):
            for pair in zip(_bounds(self.old, was), _bounds(self.new, now), strict=True):
                moved |= self.note(*pair)
        return moved

    def note(self, before: int, after: int) -> bool:
        splits = int(self.old.nodes.parent[before]), int(self.new.nodes.parent[after])
        key = splits if self.old.n_children[splits[0]] == 2 else (~before, ~after)
        if key not in self._has_moved:
            texts = self._differing_texts(before, after)
            if texts:
                self.found[Move(_attribute(self.new, splits[1]), *texts)] = None
            self._has_moved[key] = texts is not None
        return self._has_moved[key]

    def _differing_texts(self, before: int, after: int) -> tuple[str, str] | None:
        """The shortest wording that shows the change, if there is one."""
        if self.old_prints[before] == self.new_prints[after]:
            return None
        for detailed in False, True:
            was, now = (
                branch_text(self.old, before, detailed),
                branch_text(self.new, after, detailed),
            )
            if was != now:
                return was, now
        return None


def _bounds(model: Model, condition: Condition) -> list[int]:
    """The branches that set a range's lower and upper bound, or else the condition's last."""
    nodes = np.array(condition.nodes)
    a, b, c, d = model.nodes.corners[nodes].T
    bounds = [(condition.low, (a + b).argmax()), (condition.high, (c + d).argmin())]
    return [int(nodes[i]) for bound, i in bounds if bound is not None] or [condition.nodes[-1]]
