"""Class weights and cost tables, from the user's labels to arrays in class order."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from fdt.errors import FdtError
from fdt.learn.source import Source, total


def class_totals(source: Source) -> np.ndarray:
    """The summed row weight of each class."""
    n_classes = len(source.classes)
    return total(source, lambda b: np.bincount(b.labels, b.weights, n_classes), np.add)


def class_weights_of(wanted: str | Mapping | None, source: Source) -> np.ndarray | None:
    if wanted is None:
        return None
    weights = np.ones(len(source.classes))
    if isinstance(wanted, str):
        totals = class_totals(source)
        present = totals > 0
        weights[present] = totals.sum() / (present.sum() * totals[present])
        return weights
    for label, weight in wanted.items():
        if not _is_finite(weight) or weight <= 0:
            raise FdtError(f"The weight of class {label!r} must be above zero, not {weight!r}.")
        weights[_index_of(label, source.classes, "class weights")] = weight
    return weights


def costs_of(wanted: Mapping | None, classes: Sequence[str]) -> np.ndarray | None:
    if wanted is None:
        return None
    costs = 1 - np.eye(len(classes))
    for actual, by_prediction in wanted.items():
        if not isinstance(by_prediction, Mapping) or not all(
            map(_is_finite, by_prediction.values())
        ):
            raise FdtError(
                f"The costs of class {actual!r} must map each predicted class to a number, "
                f"not {by_prediction!r}."
            )
        row = costs[_index_of(actual, classes, "costs")]
        for predicted, cost in by_prediction.items():
            row[_index_of(predicted, classes, "costs")] = cost
    return costs


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _index_of(label: Any, classes: Sequence[str], where: str) -> int:
    if str(label) not in classes:
        known = ", ".join(map(repr, classes[:20]))
        raise FdtError(f"The {where} name {label!r}, which is not a class. Use one of: {known}.")
    return classes.index(str(label))
