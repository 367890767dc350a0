"""The way of a row through the stored trees, as SQL: one join to `nodes` for each level.

The text depends on a model's depth and inputs, not on its number of rules. Unlike a recursive
query, it lets the engine take a condition on the key to the rows before it walks them.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from fdt.model.model import LEAF, NO_PARENT, PLANE, TIE, Model, Shape
from fdt.sqlgen.branches import bell
from fdt.sqlgen.inputs import Inputs
from fdt.sqlgen.text import ONE, ZERO, Steps, among, call, case, lines, lookup, tall_case
from fdt.store.session import Session

# Stands in for the missing corner of an open shoulder.
_FAR = 1e308
# DuckDB pays for every arm of a CASE, so it looks up more inputs than this in a list.
MOST_UNLISTED = 4
_LIST = "inputs"
MOST_ARMS = 12  # of a CASE that picks an input on other engines
# These name columns of the steps, so no input may.
COLUMNS = (_LIST, "node", "feature", "shape", "rule", "strength", "weight", "share", "strongest")


class Splits:
    """Some splits, of which the table `parent` holds one and `child` one of its branches."""

    def __init__(
        self, walk: "Walk", nodes: np.ndarray, parent: str, child: str, member: str
    ) -> None:
        model = walk.model
        self._walk, self._nodes = walk, nodes
        self._parent, self._child, self._member = parent, child, member
        read = np.unique(model.nodes.feature[nodes]).tolist()
        self._categorical = [i for i in read if i != PLANE and model.features[i].is_categorical]
        self._numeric = [i for i in read if i != PLANE and i not in self._categorical]
        self._planes = nodes[model.nodes.feature[nodes] == PLANE]

    def joins(self, kind: str) -> list[str]:
        walk, child, member = self._walk, self._child, self._member
        joins = [walk.join(kind, "nodes", child, f"{child}.parent = {self._parent}.node")]
        if self._categorical:
            listed = f"{member}.node = {child}.node AND {member}.category = {self._code}"
            joins.append(walk.join("LEFT JOIN", "members", member, listed))
        return joins

    def enters(self) -> str:
        """True wherever the membership is above zero, and cheaper to compute."""
        within = self._within(self._child, self._number(self._planes))
        by_number = f"COALESCE({within}, {self._child}.gap_share > 0)"
        return case([(test, f"{degree} > 0") for test, degree in self._by_category()], by_number)

    def degree(self) -> str:
        """The membership of a row that enters."""
        model, parent, child = self._walk.model, self._parent, self._child
        corners = model.nodes.corners
        sloping = model.nodes.parent[(corners[:, ::2] < corners[:, 1::2]).any(axis=1)]
        shaped = self._nodes[model.nodes.shape[self._nodes] != Shape.PARTITION]
        # A plane has no gaps, so a crisp one need not be added up again.
        x = self._number(np.intersect1d(self._planes, np.union1d(sloping, shaped)))
        arms = self._by_category()
        if self._numeric:
            arms.append((f"{parent}.feature >= 0 AND {x} IS NULL", f"{child}.gap_share"))
        for shape in map(Shape, np.unique(model.nodes.shape[shaped])):
            total = (
                f"SELECT SUM({self._height('sibling', x, shape)}) "
                f"FROM {self._walk.table('nodes')} AS sibling "
                f"WHERE sibling.version = {self._walk.version} AND sibling.parent = {parent}.node "
                f"AND {self._within('sibling', x)}"
            )
            share = f"{self._height(child, x, shape)} / ({total})"
            arms.append((f"{parent}.shape = {shape.value}", share))
        is_soft = np.isin(self._nodes, sloping).any()
        return tall_case(arms, self._height(child, x, Shape.PARTITION) if is_soft else ONE)

    def _by_category(self) -> list[tuple[str, str]]:
        if not self._categorical:
            return []
        known = f"COALESCE({self._member}.membership, {self._child}.rest_share)"
        degree = case([(f"{self._code} IS NULL", f"{self._child}.gap_share")], known)
        return [(among(f"{self._parent}.feature", list(map(str, self._categorical))), degree)]

    @property
    def _code(self) -> str:
        return self._read(self._categorical, [])

    def _number(self, planes: np.ndarray) -> str:
        sums = {node: self._walk.inputs.planes[node] for node in planes.tolist()}
        oblique = [f"WHEN {PLANE} THEN {lookup(f'{self._parent}.node', sums)}"] if sums else []
        return self._read(self._numeric, oblique)

    def _read(self, features: Sequence[int], more_arms: Sequence[str]) -> str:
        feature = f"{self._parent}.feature"
        if features and self._walk.has_list:
            # Lists count from 1, and have nothing at 0, where leaves and planes end up.
            otherwise = f"{_LIST}[GREATEST({feature} + 1, 0)]"
        elif features:
            otherwise = self._by_halves(features)
        else:
            otherwise = f"(NULL + {ZERO})"
        if not more_arms:
            return otherwise
        return f"CASE {feature} {' '.join(more_arms)} ELSE {otherwise} END"

    def _by_halves(self, features: Sequence[int]) -> str:
        """A CASE tries its arms one by one, so many are first narrowed down."""
        feature, half = f"{self._parent}.feature", len(features) // 2
        if len(features) > MOST_ARMS:
            lower, upper = self._by_halves(features[:half]), self._by_halves(features[half:])
            return case([(f"{feature} < {features[half]}", lower)], upper)
        arms = (f"WHEN {index} THEN {self._walk.inputs.features[index]}" for index in features)
        return f"CASE {feature} {' '.join(arms)} END"

    def _within(self, node: str, x: str) -> str:
        return f"{x} > COALESCE({node}.a, {-_FAR}) AND {x} <= COALESCE({node}.d, {_FAR})"

    def _height(self, node: str, x: str, shape: Shape) -> str:
        """For a number within the outer corners. A missing corner fails its comparison."""
        a, b, c, d = (f"{node}.{corner}" for corner in "abcd")
        rising, falling = f"({x} - {a}) / ({b} - {a})", f"({d} - {x}) / ({d} - {c})"
        if shape is Shape.GAUSSIAN:
            rising, falling = bell(rising), case([(f"{x} < {d}", bell(falling))], ZERO)
        return case([(f"{x} < {b}", rising), (f"{x} > {c}", falling)], ONE)


class Walk:
    def __init__(self, session: Session, model: Model, version: int, inputs: Inputs) -> None:
        self.table, self.model, self.version, self.inputs = session.name, model, version, inputs
        self.has_list = False
        self._columns: list[str] = []  # what a step must hand on for the next to read the inputs

    def read_inputs(
        self, steps: Steps, sources: Mapping[int, str], passed: Sequence[tuple[str, str]]
    ) -> None:
        """Begin as `Inputs.add_steps` does."""
        inputs = self.inputs
        inputs.add_steps(sources, passed)
        self._columns = inputs.columns
        self.has_list = steps.dialect.has_lists and len(sources) > MOST_UNLISTED
        if self.has_list:
            items = ", ".join(inputs.features.get(i, "NULL") for i in range(max(sources) + 1))
            planes = inputs.columns if inputs.planes else []
            comment = "The inputs by their number in `features`."
            steps.add("listed", comment, [f"[{items}] AS {_LIST}", *planes], once=True)
            self._columns = [_LIST, *planes]

    def join(self, kind: str, table: str, alias: str, condition: str) -> str:
        own = f"{alias}.version = {self.version}"
        return f"{kind} {self.table(table)} AS {alias} ON {own} AND {condition}"

    def add_steps(self, steps: Steps) -> None:
        """End with a row for each `rule` that fires, its `strength` and its `share` in a blend."""
        depth, stride = int(self.model.depths.max()), steps.dialect.levels_per_step
        for first in range(0, max(depth, 1), stride):
            last = min(first + stride, depth)
            self._descend(steps, first, last, goes_on=last < depth)

        share = "weight * strength"
        if self.model.inference == "strongest":
            row = f"OVER (PARTITION BY {', '.join(steps.carried)})"
            columns = ["rule", "strength", "weight", f"MAX(strength) {row} AS strongest"]
            steps.add("strengths", "How strongly the strongest rule fires.", columns, once=False)
            tied = case([(f"strength >= strongest - {steps.dialect.number(TIE)}", "rule")])
            share = case([(f"rule = MIN({tied}) {row}", share)], ZERO)
        steps.add(
            "firings",
            "Each rule that fires, and the factor of its scores.",
            ["rule", "strength", f"{share} AS share"],
            once=False,
            clauses="WHERE strength > 0",
        )

    def _descend(self, steps: Steps, first: int, last: int, goes_on: bool) -> None:
        """A row that has reached a leaf passes through the remaining joins unmatched."""
        model = self.model
        if first == 0:
            path, weight, degrees = ["n0"], "t.weight", []
            root = f"n0.parent = {NO_PARENT} AND n0.node = t.root"
            clauses = [
                self.join("JOIN", "trees", "t", "TRUE"),
                self.join("JOIN", "nodes", "n0", root),
            ]
        else:
            above = steps.source
            path, weight, degrees, clauses = [above], f"{above}.weight", [f"{above}.strength"], []
        conditions = []
        for depth in range(first + 1, last + 1):
            nodes = np.flatnonzero((model.depths == depth - 1) & (model.nodes.feature != LEAF))
            splits = Splits(self, nodes, path[-1], f"n{depth}", f"m{depth}")
            path.append(f"n{depth}")
            clauses += splits.joins("LEFT JOIN")
            conditions.append(f"({path[-1]}.node IS NULL OR {splits.enters()})")
            degrees.append(splits.degree())
        clauses += [f"{'  AND' if i else 'WHERE'} {test}" for i, test in enumerate(conditions)]

        degrees = degrees or [ONE]
        strength = " * ".join(degrees) if model.conjunction == "product" else call("LEAST", degrees)
        columns = [
            f"{call('COALESCE', [f'{node}.rule' for node in path])} AS rule",
            f"{strength} AS strength",
            f"{weight} AS weight",
        ]
        if goes_on:
            columns += [f"{path[-1]}.{name} AS {name}" for name in ("node", "feature", "shape")]
            columns += self._columns
        comment = f"The way down to level {last}."
        steps.add(f"level{last}", comment, columns, once=True, clauses=lines(*clauses))
