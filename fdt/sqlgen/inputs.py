"""What a model's splits read, in SQL: its features, and the weighted sums of oblique splits."""

from collections.abc import Mapping, Sequence

import numpy as np

from fdt.data.features import MONTHS, WEEKDAYS, Part
from fdt.model.model import NO_CATEGORY, PLANE, Model
from fdt.sqlgen.limits import names_planes
from fdt.sqlgen.names import Names
from fdt.sqlgen.text import BREAK, ONE, ZERO, Steps, among, case, indented

# Multiplied by any weight, a number of this size does not underflow.
SMALLEST_IN_PLANE = 1e-200


def used_features(model: Model) -> list[int]:
    split_on = model.nodes.feature[model.nodes.feature >= 0]
    return np.union1d(split_on, model.planes.feature).tolist()


class Inputs:
    """A query's first steps. A gap, or a category that training never saw, is NULL in them."""

    def __init__(self, model: Model, steps: Steps, names: Names, as_codes: bool = False) -> None:
        """A category is its text, for people to read, or its code in the model's tables."""
        self._model, self._steps, self._names, self._as_codes = model, steps, names, as_codes
        self._dialect = steps.dialect
        self.features: dict[int, str] = {}  # by feature
        self.planes: dict[int, str] = {}  # by node
        self.columns: list[str] = []  # what a step must hand on for the next to use these

    def add_steps(self, sources: Mapping[int, str], passed: Sequence[tuple[str, str]]) -> None:
        """Read each used feature from its source column, and carry each (expression, name)."""
        model, steps = self._model, self._steps
        self.features = {index: self._names.quoted(model.features[index].name) for index in sources}
        self.columns = list(self.features.values())
        values = [(self._value(index, sources[index]), self.features[index]) for index in sources]
        steps.add(
            "inputs",
            "What the model reads. A category that training never saw counts as missing.",
            [f"{sql} AS {name}" for sql, name in [*passed, *values]] or [ONE],
            once=True,
        )
        steps.carried = [name for _, name in passed]

        oblique = np.flatnonzero(model.nodes.feature == PLANE).tolist()
        self.planes = sums = {node: self._sum(node) for node in oblique}
        if oblique and names_planes(model, len(sources) + len(passed)):
            self.planes = {node: self._names.quoted(f"plane {node}") for node in oblique}
            steps.add(
                "planes",
                "The weighted sums that oblique splits read. A missing value has a stand-in.",
                [*self.columns, *(f"{sums[node]} AS {self.planes[node]}" for node in oblique)],
                once=True,
            )
            self.columns += self.planes.values()

    def of_split(self, node: int) -> str:
        feature = self._model.nodes.feature[node]
        return self.planes[node] if feature == PLANE else self.features[feature]

    def _value(self, index: int, column: str) -> str:
        feature, dialect = self._model.features[index], self._dialect
        unseen = {"false", "true", *WEEKDAYS, *MONTHS}.difference(feature.categories)
        if feature.is_of_date:
            column = dialect.date_sql.format(column)
        value = dialect.feature(feature, column, unseen)
        labels = [dialect.text(name) for name in feature.categories]
        if self._as_codes and labels:
            arms = " ".join(f"WHEN {label} THEN {code}" for code, label in enumerate(labels))
            return f"CASE {value} {arms} END"
        if self._as_codes and feature.is_categorical:
            return "NULL + 0"
        if feature.part is Part.CATEGORY:
            return case([(among(value, labels), value)])
        is_multiplied = feature.part is Part.NUMBER and index in self._model.planes.feature
        if is_multiplied and dialect.underflow_is_error:
            smallest = dialect.number(SMALLEST_IN_PLANE)
            return case([(f"ABS({value}) < {smallest}", f"SIGN({value}) * {smallest}")], value)
        return value

    def _sum(self, node: int) -> str:
        """In Python's order, so that a row on a crisp cut falls on the same side."""
        model, dialect, number = self._model, self._dialect, self._dialect.number
        span = slice(*model.plane_bounds[node : node + 2])
        addends = []
        for index, code, weight, fill in zip(*(a[span] for a in model.planes[1:]), strict=True):
            x = self.features[index]
            if code == NO_CATEGORY:
                addends.append(f"{number(weight)} * COALESCE({x}, {number(fill)})")
                continue
            label = code if self._as_codes else dialect.text(model.features[index].categories[code])
            arms = [(f"{x} = {label}", number(weight)), (f"{x} IS NULL", number(weight * fill))]
            addends.append(dialect.double(case(arms, ZERO)))
        return "(" + indented(f"{BREAK}+ ".join(addends) or ZERO).lstrip() + ")"
