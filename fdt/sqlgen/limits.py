"""What an engine cannot run is refused here, before any time is spent on writing it."""

from math import ceil, log

import numpy as np

from fdt.errors import FdtError
from fdt.model.model import Model
from fdt.sqlgen.dialects import Dialect
from fdt.sqlgen.text import LONGEST_SUM

# Parsing and planning more than this takes an engine minutes and gigabytes.
MOST_TERMS = 120_000
# MariaDB's default max_allowed_packet is the lowest among the engines.
MOST_BYTES = 16_000_000
# A step may hold three columns per class, and InnoDB stores no more than 1,017.
MOST_CLASSES = 300
MOST_COLUMNS = 900
# A CASE, a product and a sum.
OPERATORS_PER_LEVEL = 3
_REMEDY = "Train a smaller model, or score this one with `fdt predict`."


def names_planes(model: Model, n_inputs: int) -> bool:
    """Whether there is room for each plane as a column. If not, each use spells it out."""
    return len(np.unique(model.planes.node)) + n_inputs <= MOST_COLUMNS


def refuse_too_wide(model: Model, n_inputs: int) -> None:
    at_most(len(model.classes), MOST_CLASSES, "classes", "one query")
    at_most(n_inputs, MOST_COLUMNS, "input columns", "one query")


def refuse_too_large(model: Model, dialect: Dialect, n_inputs: int, is_one_case: bool) -> None:
    """For the self-contained query."""
    refuse_too_wide(model, n_inputs)
    at_most(_nesting(model), dialect.deepest_expression, "nested operators", dialect.title)

    addends = np.diff(model.plane_bounds)
    sizes = 1 + addends[model.nodes.parent] * (0 if names_planes(model, n_inputs) else 2)
    per_tree_copy = sizes.sum() + len(model.members.node) // 8
    if not is_one_case and _spells_out_paths(model):
        per_tree_copy += model.depths[model.leaves].sum() * sizes.mean()
    if is_one_case or model.inference == "strongest":
        terms = 2 * per_tree_copy + model.scores.size / 2
    else:
        terms = per_tree_copy * len(model.classes)
    at_most(int(terms + addends.sum()), MOST_TERMS, "terms", "one statement")


def _spells_out_paths(model: Model) -> bool:
    """Whether each leaf repeats the memberships on its path, which engines are slow to plan."""
    return model.conjunction == "minimum" or model.inference == "strongest"


def _nesting(model: Model) -> int:
    """An upper bound on how deep the expressions are."""
    deepest = np.zeros(model.depths.max() + 1, np.int64)
    np.maximum.at(deepest, model.depths, model.n_children)
    levels = sum(OPERATORS_PER_LEVEL - 1 + _sum_depth(n) for n in deepest[:-1].tolist())
    if _spells_out_paths(model):
        levels *= 2
    return _sum_depth(len(model.roots)) + levels + int(np.diff(model.plane_bounds).max())


def _sum_depth(n_terms: int) -> int:
    return min(n_terms - 1, (LONGEST_SUM - 1) * ceil(log(n_terms, LONGEST_SUM)))


def at_most(count: int, limit: int, what: str, holder: str) -> None:
    if count > limit:
        raise FdtError(
            f"As SQL this model needs {count:,} {what}, "
            f"and the limit for {holder} is {limit:,}. {_REMEDY}"
        )
