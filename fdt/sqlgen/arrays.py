"""Fuzzy trees as arrays that Spark walks a level at a time.

Spark's parser and analyser take minutes and gigabytes over the nested expression of a few hundred
fuzzy rules. Here only the distinct memberships are expressions, side by side; the rest is data.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np

from fdt.model.model import LEAF, TIE, Model
from fdt.sqlgen.branches import Branch
from fdt.sqlgen.names import Names
from fdt.sqlgen.text import BREAK, ONE, ZERO, Steps, call, case, indented, lines


def add_scores(
    model: Model,
    steps: Steps,
    names: Names,
    splits: Mapping[int, Sequence[Branch]],
    blends: Sequence[str],
) -> None:
    """Add the steps that lead to the columns `blends`."""
    fired, number = names.quoted("fired"), steps.dialect.number
    comment = "The leaves that the row reaches, and how strongly."
    steps.add("firings", comment, [f"{_walk(model, splits)} AS {fired}"], once=True)
    if model.inference == "strongest":
        greatest = f"ARRAY_MAX({fired}.strength) - {number(TIE)}"
        first = f"ARRAY_MIN(FILTER({fired}, g -> g.strength >= {greatest}).node)"
        kept = f"FILTER({fired}, f -> f.node = {first}) AS {fired}"
        steps.add("rules", "The first rule that fires as strongly as any.", [kept], once=True)

    scores = np.zeros((model.n_nodes, len(model.classes)))
    scores[model.leaves] = model.scores * model.tree_weights[model.tree_of[model.leaves], None]
    columns = [
        f"AGGREGATE({fired}, {ZERO}, (total, f) -> total + f.strength * "
        f"{_constants(column.tolist(), 'DOUBLE')}[f.node]) AS {name}"
        for column, name in zip(scores.T, blends, strict=True)
    ]
    comment = "For each class, the sum over the rules of strength x score."
    steps.add("scores", comment, columns, once=True)


def _walk(model: Model, splits: Mapping[int, Sequence[Branch]]) -> str:
    places = {ONE: 0}  # of each distinct membership
    place_of = [0] * model.n_nodes
    for branch in chain.from_iterable(splits.values()):
        place_of[branch.node] = places.setdefault(_membership(branch), len(places))

    degree = f"degrees[{_constants(place_of)}[child]]"
    strength = f"f.strength * {degree}"
    if model.conjunction == "minimum":
        strength = f"LEAST(f.strength, {degree})"
    is_leaf = model.nodes.feature == LEAF
    first = _constants(np.where(is_leaf, 0, model.first_child).tolist())
    last = _constants(np.where(is_leaf, 0, model.first_child + model.n_children - 1).tolist())
    children = f"SEQUENCE({first}[f.node], {last}[f.node])"
    branches = lines(f"TRANSFORM({children},", indented(f"child -> {_at('child', strength)})"))
    onwards = call("IF", [f"{first}[f.node] = 0", "ARRAY(f)", branches])
    descent = call(
        "AGGREGATE",
        [
            f"SEQUENCE(1, {model.depths.max()})",
            f"TRANSFORM({_constants(model.roots.tolist())}, root -> {_at('root', ONE)})",
            f"(reached, level) -> FILTER(FLATTEN(TRANSFORM(reached, f -> {onwards})), "
            "f -> f.strength > 0)",
        ],
    )
    # As a lambda's argument the memberships are computed once. As a column they would be inlined.
    memberships = lines("ARRAY(ARRAY(", indented(f",{BREAK}".join(places)), "))")
    return call("TRANSFORM", [memberships, f"degrees -> {descent}"]) + "[0]"


def _membership(branch: Branch) -> str:
    """A gap meets no condition, so it falls to the ELSE."""
    if branch.takes_gaps:
        return case([(branch.outside, ZERO)], branch.degree)
    return case([(branch.inside, branch.degree)], ZERO)


def _at(node: str, strength: str) -> str:
    return f"NAMED_STRUCT('node', {node}, 'strength', {strength})"


def _constants(values: Iterable[float], sql_type: str = "INT") -> str:
    """One literal, which Spark turns into an array while it plans."""
    return f"CAST(SPLIT('{','.join(map(repr, values))}', ',') AS ARRAY<{sql_type}>)"
