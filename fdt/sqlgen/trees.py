"""A model's trees as nested CASE expressions.

Each subtree is written once, behind the condition for entering it, so that the text grows with
the number of rules and an engine computes only what a row reaches.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from fdt.model.model import TIE, Model
from fdt.sqlgen.branches import Branch
from fdt.sqlgen.dialects import Dialect
from fdt.sqlgen.text import (
    BREAK,
    NEVER,
    ONE,
    ZERO,
    added,
    bracketed,
    call,
    indented,
    lines,
    tall_case,
)

_PLUS = BREAK + "+ "


class Trees:
    def __init__(
        self, model: Model, splits: Mapping[int, Sequence[Branch]], dialect: Dialect
    ) -> None:
        """`splits` has the branches of every node that is not a leaf, in node order."""
        self._model, self._splits, self._number = model, splits, dialect.number
        self._multiplies = model.conjunction == "product"

    def blend(self, scores: np.ndarray) -> str:
        """The sum over all leaves of strength x score."""

        def leaf(node: int) -> str:
            score = self._number(scores[self._model.leaf_of[node]] + 0.0)
            return score if self._multiplies else _times(self.strength(node), score)

        def split(branches: Sequence[Branch], values: Sequence[str]) -> str:
            terms = []
            for branch, value in zip(branches, values, strict=True):
                if value != ZERO:
                    product = _times(branch.degree, value) if self._multiplies else value
                    terms.append(_guarded(branch, product + self._remark(branch.node), ZERO))
            return bracketed(added(terms, _PLUS)) if len(terms) > 1 else added(terms)

        return added([tree for tree in self._fold(leaf, split) if tree != ZERO], _PLUS)

    def greatest_strength(self) -> str:
        def split(branches: Sequence[Branch], values: Sequence[str]) -> str:
            terms = [
                _guarded(branch, self._conjoined([branch.degree, value]), ZERO)
                for branch, value in zip(branches, values, strict=True)
            ]
            return call("GREATEST", terms)

        return self._fold(lambda node: ONE, split)[0]

    def deciding_rule(self, greatest_strength: str = ONE) -> str:
        """The number of the first rule that is as strong as any."""
        none = str(self._model.n_rules + 1)

        def leaf(node: int) -> str:
            rule, strength = str(self._model.leaf_of[node] + 1), self.strength(node)
            if strength == ONE:
                return rule
            tied = f"{strength} >= {greatest_strength} - {self._number(TIE)}"
            return tall_case([(tied, rule)], none)

        def split(branches: Sequence[Branch], values: Sequence[str]) -> str:
            terms = zip(branches, values, strict=True)
            return call("LEAST", [_guarded(branch, value, none) for branch, value in terms])

        return self._fold(leaf, split)[0]

    def strength(self, node: int) -> str:
        """For a row that reaches the node."""
        return self._conjoined(self._paths[node])

    @cached_property
    def _paths(self) -> dict[int, list[str]]:
        paths: dict[int, list[str]] = {root: [] for root in self._model.roots.tolist()}
        for node, branches in self._splits.items():
            paths |= {branch.node: [*paths[node], branch.degree] for branch in branches}
        return paths

    def _remark(self, node: int) -> str:
        return "" if node in self._splits else f" /* rule {self._model.leaf_of[node] + 1} */"

    def _conjoined(self, degrees: Sequence[str]) -> str:
        partial = [degree for degree in degrees if degree != ONE] or [ONE]
        return " * ".join(partial) if self._multiplies else call("LEAST", partial)

    def _fold(
        self, leaf: Callable[[int], str], split: Callable[[Sequence[Branch], Sequence[str]], str]
    ) -> list[str]:
        """Each tree's expression, from the leaves up. A crisp split is always a plain CASE."""
        written = {node: leaf(node) for node in self._model.leaves.tolist()}
        for node, branches in reversed(list(self._splits.items())):
            values = [written.pop(branch.node) for branch in branches]
            written[node] = (_chosen if is_crisp(branches) else split)(branches, values)
        return [written[root] for root in self._model.roots.tolist()]


def is_crisp(branches: Sequence[Branch]) -> bool:
    return all(branch.degree == ONE for branch in branches)


def _chosen(branches: Sequence[Branch], values: Sequence[str]) -> str:
    if len(set(values)) == 1:
        return values[0]
    last = next((i for i, branch in enumerate(branches) if branch.takes_gaps), len(branches) - 1)
    arms = [(branch.inside, value) for branch, value in zip(branches, values, strict=True)]
    return tall_case(arms[:last] + arms[last + 1 :], values[last])


def _guarded(branch: Branch, value: str, otherwise: str) -> str:
    """A gap meets no condition, so it falls to the ELSE without a test of its own."""
    if branch.takes_gaps and branch.outside == NEVER:
        return value
    if branch.takes_gaps:
        return lines(f"CASE WHEN {branch.outside} THEN {otherwise} ELSE", indented(value), "END")
    return lines(f"CASE WHEN {branch.inside} THEN", indented(value), f"ELSE {otherwise} END")


def _times(factor: str, value: str) -> str:
    if factor == ONE or value == ZERO:
        return value
    return factor if value == ONE else f"{factor} * {value}"
