"""Branches in words: "petal length is below about 2.5".

A condition is one or more branches of a path that read the same input. "About" marks the middle of
a ramp. The detailed form also says where each ramp starts and ends.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fdt.data.features import Feature, Part
from fdt.model.model import NO_CATEGORY, NO_PARENT, PLANE, Model
from fdt.model.ranges import ANYTHING, NEGLIGIBLE, NOTHING, edges_of, flank_text, range_text
from fdt.model.values import MOST_NAMES, name_text, names_text, number_text, share_text, value_text

_PREPOSITIONS = {Part.WEEKDAY: "on ", Part.MONTH: "in "}
_UNITS = {Part.CLOCK: " in seconds since midnight", Part.DAY: " in days since 1970"}


def branch_text(model: Model, node: int, detailed: bool = False) -> str:
    """What leads into this node from its parent. For a root, that is "anything"."""
    if model.nodes.parent[node] == NO_PARENT:
        return ANYTHING
    return condition_text(model, [node], detailed)


def condition_text(
    model: Model, nodes: Sequence[int], detailed: bool = False, value: float | None = None
) -> str:
    """Branches on one input as one condition.

    Given a row's encoded `value`, it keeps the details that account for that row's membership.
    """
    split = model.nodes.parent.item(nodes[0])
    index = model.nodes.feature.item(split)
    feature = _plane_as_feature(model, split) if index == PLANE else model.features[index]
    is_gap = value is not None and math.isnan(value)
    if value is not None and not is_gap:  # what is said must hold for this value too
        feature = replace(feature, low=min(feature.low, value), high=max(feature.high, value))

    subject = feature.column
    if feature.is_categorical:
        degrees = category_degrees(model, nodes)
        claim, remarks = _categories_text(feature, degrees, detailed, None if is_gap else value)
    elif all(node in model.term_names for node in nodes):
        subject, claim = feature.name, " and ".join(name_text(model.term_names[n]) for n in nodes)
        flanks = edges_of(model, nodes) if detailed or value is not None else []
        remarks = [flank_text(feature, edge) for edge in flanks]
    else:
        claim, remarks = range_text(feature, edges_of(model, nodes), detailed, value)
    if index == PLANE:
        remarks += _fills(model, split)

    if feature.has_gaps or is_gap:
        share = float(conjoin(model, model.nodes.gap_share[list(nodes)]))
        margin = 0.0 if detailed or is_gap else NEGLIGIBLE
        takes_gaps = share >= 1 - margin
        if claim == ANYTHING and not takes_gaps:
            claim = "known"
        if claim != ANYTHING and share > margin and (value is None or is_gap):
            gap = "missing or unseen" if feature.is_categorical and is_gap else "missing"
            if claim == NOTHING:
                claim = gap if takes_gaps else f"partly {gap}"
            else:
                remarks.append(f"{'also' if takes_gaps else share_text(share)} if {gap}")
    return f"{subject} is {claim}" + (f" ({'; '.join(remarks)})" if remarks else "")


def conjoin(model: Model, degrees: np.ndarray) -> np.ndarray:
    """The model's AND along the first axis."""
    return degrees.min(axis=0) if model.conjunction == "minimum" else degrees.prod(axis=0)


def category_degrees(model: Model, nodes: Sequence[int]) -> np.ndarray:
    """Each category's membership in all of these branches together."""
    feature = model.features[model.nodes.feature[model.nodes.parent[nodes[0]]]]
    degrees = np.empty((len(nodes), len(feature.categories)))
    for row, node in zip(degrees, nodes, strict=True):
        own = slice(model.member_bounds.item(node), model.member_bounds.item(node + 1))
        row.fill(model.nodes.rest_share.item(node))
        row[model.members.category[own]] = model.members.membership[own]
    return conjoin(model, degrees)


def _categories_text(
    feature: Feature, degrees: np.ndarray, detailed: bool, value: float | None
) -> tuple[str, list[str]]:
    """Name the categories that belong or those that do not, whichever are fewer."""
    highest = degrees.max(initial=0)
    if not highest:
        return NOTHING, []
    margin = 0 if detailed else NEGLIGIBLE
    inside, outside = degrees >= 1 - margin, degrees <= margin * highest
    own = None if value is None else int(value)
    if own is not None:
        inside[own], outside[own] = degrees[own] >= 1, degrees[own] <= 0
    partial = ~(inside | outside)

    def named(chosen: np.ndarray, preposition: str = _PREPOSITIONS.get(feature.part, "")) -> str:
        codes = chosen.nonzero()[0].tolist()
        if len(codes) > MOST_NAMES and own in codes:
            codes.sort(key=lambda code: code != own)
        return preposition + names_text([feature.categories[code] for code in codes])

    n_inside, n_partial, n_outside = (int(np.count_nonzero(a)) for a in (inside, partial, outside))
    if n_inside == len(degrees):
        return ANYTHING, []
    if not n_inside:
        if n_partial <= n_outside:
            return f"partly {named(partial)}", []
        return "partly anything" + (f" but {named(outside, '')}" if n_outside else ""), []
    if n_partial > n_inside + n_outside + 1:
        return named(inside), [
            "partly the rest" + (f", but not {named(outside)}" if n_outside else "")
        ]
    if n_inside <= max(n_outside, 1):
        return named(inside), [f"partly {named(partial)}"] if n_partial else []
    if not n_outside:
        return f"preferably not {named(partial)}", []
    return f"not {named(outside)}", [f"only partly {named(partial)}"] if n_partial else []


def _plane_as_feature(model: Model, split: int) -> Feature:
    """A number without limits, whose name is the sum that the split reads."""
    own = slice(*model.plane_bounds[split : split + 2])
    weights: dict[int, dict[int, float]] = {}
    for index, code, weight in zip(*(a[own].tolist() for a in model.planes[1:4]), strict=True):
        weights.setdefault(index, {})[code] = weight
    text = " ".join(_addend_text(model.features[index], weights[index]) for index in weights)
    text = f"-{text[2:]}" if text.startswith("-") else text[2:]
    return Feature(text, text, low=-math.inf, high=math.inf)


def _addend_text(feature: Feature, weights: Mapping[int, float]) -> str:
    """Such as "- 0.5 * age", or for categories "+ [colour: 2 if red, -1 if blue]"."""
    if feature.is_categorical:
        cases = (f"{number_text(w)} if {value_text(feature, code)}" for code, w in weights.items())
        return f"+ [{feature.column}: {', '.join(cases)}]"
    weight = weights[NO_CATEGORY]
    factor = "" if abs(weight) == 1 else f"{number_text(abs(weight))} * "
    return f"{'-' if weight < 0 else '+'} {factor}{feature.column}{_UNITS.get(feature.part, '')}"


def _fills(model: Model, split: int) -> list[str]:
    """What a plane reads in place of a missing number, where training had such gaps."""
    own = slice(*model.plane_bounds[split : split + 2])
    features = [model.features[index] for index in model.planes.feature[own]]
    return [
        f"a missing {feature.column} counts as {value_text(feature, fill)}"
        for feature, fill in zip(features, model.planes.fill[own].tolist(), strict=True)
        if feature.has_gaps and not feature.is_categorical
    ]
