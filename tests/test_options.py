from dataclasses import dataclass, fields
from typing import Literal

import numpy as np
import pytest

from fdt.errors import FdtError
from fdt.options import alternatives, check_options, declared_options, option


@dataclass
class Example:
    depth: int | None = option(None, "How deep.", low=1, high=9)
    share: float = option(0.5, "How much.", low=0, high=1)
    shape: Literal["round", "flat"] | dict = option("round", "Which shape.")
    prune: bool = option(True, "Whether to prune.")
    undeclared: str = ""


def test_only_fields_made_by_option_are_options():
    assert [each.name for each in declared_options(Example)] == ["depth", "share", "shape", "prune"]


def test_alternatives_spell_out_unions_and_literals():
    depth, share, shape, *_ = (list(alternatives(each)) for each in fields(Example))
    assert (depth, share, shape) == ([int, type(None)], [float], ["round", "flat", dict])


@pytest.mark.parametrize(
    "values", [{}, {"depth": 1}, {"depth": np.int64(9)}, {"share": 1}, {"shape": {"a": 1}}]
)
def test_bounds_are_inclusive_and_any_kind_of_number_will_do(values):
    assert check_options(Example(**values)) is None


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"depth": 0}, "depth must be at least 1, not 0"),
        ({"depth": 10}, "depth must be at most 9, not 10"),
        ({"depth": 2.5}, "depth must be a whole number or None, not 2.5"),
        ({"share": float("nan")}, "share must be at least 0, not nan"),
        ({"share": None}, "share must be a number, not None"),
        ({"shape": "oval"}, "shape must be 'round' or 'flat' or a mapping, not 'oval'"),
        ({"prune": "no"}, "prune must be True or False, not 'no'"),
    ],
)
def test_a_bad_value_is_quoted_beside_what_is_allowed(values, message):
    with pytest.raises(FdtError, match=message):
        check_options(Example(**values))
