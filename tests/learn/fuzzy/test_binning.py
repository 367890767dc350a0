from statistics import median_high

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fdt.data.features import Feature, Part
from fdt.learn.fuzzy.binning import GAP_BIN, binned, bins_of
from fdt.learn.fuzzy.rounding import roundest


def binning(values, feature=None):
    columns = np.array([values], float)
    bins = bins_of([feature or Feature("x", "x")], columns, most_categories=3)
    return bins, binned(bins, columns)[:, 0]


@given(st.lists(st.floats(-1e150, 1e150) | st.integers(0, 5), min_size=1, max_size=400))
def test_bins_are_ordered_occupied_and_know_their_medians(values):
    values = np.array(values, float)
    bins, found = binning(values)
    assert found.tolist() == (1 + np.searchsorted(bins.tops[0, 1:], values)).tolist()
    medians = [median_high(values[found == b]) for b in range(1, bins.counts[0])]
    assert bins.medians[0, 1 : bins.counts[0]].tolist() == medians


def test_a_frequent_value_has_a_bin_to_itself_and_leaves_the_others_to_the_rest():
    bins, found = binning([0.5] * 9000 + list(range(-500, 500)) + [np.nan])
    assert (found == found[0]).sum() == 9000
    assert bins.counts[0] > 50
    assert found[-1] == GAP_BIN


def test_the_rarest_categories_share_a_bin():
    feature = Feature("x", "x", Part.CATEGORY, tuple("abcd"))
    _, found = binning([3, 3, 3, 1, 1, 0, 2, np.nan], feature)
    assert found.tolist() == [1, 1, 1, 2, 2, 3, 3, GAP_BIN]


@pytest.mark.parametrize(
    ("value", "tolerance", "part", "expected"),
    [
        (2.4671, 0.04, Part.NUMBER, 2.5),
        (2.4671, 0.01, Part.NUMBER, 2.47),
        (49_712.0, 400.0, Part.NUMBER, 50_000),
        (-1.234e-20, 1e-22, Part.NUMBER, -1.23e-20),
        (1e150, 0.0, Part.NUMBER, 1e150),
        (33_410.0, 200.0, Part.CLOCK, 9 * 3600 + 15 * 60),
    ],
)
def test_roundest(value, tolerance, part, expected):
    assert roundest(np.array(value), np.array(tolerance), part) == expected
