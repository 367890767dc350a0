"""What a model's splits read, in SQL: its features, and the weighted sums of oblique splits."""

from collections.abc import Mapping

import numpy as np

from fdt.data.features import MONTHS, WEEKDAYS, Part
from fdt.model.model import NO_CATEGORY, Model
from fdt.sqlgen.dialects import Dialect
from fdt.sqlgen.text import BREAK, ZERO, among, case, indented

# Multiplied by any weight, a number of this size does not underflow.
SMALLEST_IN_PLANE = 1e-200


def used_features(model: Model) -> list[int]:
    split_on = model.nodes.feature[model.nodes.feature >= 0]
    return np.union1d(split_on, model.planes.feature).tolist()


def input_sql(model: Model, index: int, column: str, dialect: Dialect) -> str:
    """A feature's value, which is NULL for a gap and for a category that training never saw."""
    feature = model.features[index]
    unseen = {"false", "true", *WEEKDAYS, *MONTHS}.difference(feature.categories)
    value = dialect.feature(feature, column, unseen)
    if feature.part is Part.CATEGORY:
        return case([(among(value, [dialect.text(name) for name in feature.categories]), value)])
    if dialect.underflow_is_error and feature.part is Part.NUMBER and index in model.planes.feature:
        smallest = dialect.number(SMALLEST_IN_PLANE)
        return case([(f"ABS({value}) < {smallest}", f"SIGN({value}) * {smallest}")], value)
    return value


def plane_sql(model: Model, node: int, inputs: Mapping[int, str], dialect: Dialect) -> str:
    """The sum in Python's order, so that a row on a crisp cut falls on the same side."""
    addends = []
    span = slice(*model.plane_bounds[node : node + 2])
    for index, category, weight, fill in zip(*(a[span] for a in model.planes[1:]), strict=True):
        x, number = inputs[index], dialect.number
        if category == NO_CATEGORY:
            addends.append(f"{number(weight)} * COALESCE({x}, {number(fill)})")
        else:
            label = dialect.text(model.features[index].categories[category])
            arms = [(f"{x} = {label}", number(weight)), (f"{x} IS NULL", number(weight * fill))]
            addends.append(dialect.double(case(arms, ZERO)))
    return "(" + indented(f"{BREAK}+ ".join(addends) or ZERO).lstrip() + ")"
