from dataclasses import replace

import numpy as np
import pytest

from fdt.data.features import Feature, Part
from fdt.export.report_templates import abridged, percent_text
from fdt.model.model import NO_CATEGORY, Planes
from fdt.model.wording import branch_text
from tests.model.random_models import random_model


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (1, "100%"), (0.5, "50.0%"), (0.99996, "99.996%"), (1e-4, "0.01%")],
)
def test_a_percentage_never_hides_a_mistake(share, text):
    assert percent_text(share) == text


def test_a_long_sum_keeps_its_first_terms_and_its_comparison():
    model = random_model(n_splits=1, n_trees=1, splits=("plane",))
    features = [Feature(name, name) for name in "abcdefg"]
    features[1] = Feature("b", "b", Part.CATEGORY, ("1 - 9",))
    categories = np.array([NO_CATEGORY, 0, *[NO_CATEGORY] * 5])
    weights = np.array([2, 3, -1, 5, 6, 7, -8.0])
    planes = Planes(np.zeros(7, int), np.arange(7), categories, weights, np.zeros(7))
    text = branch_text(replace(model, features=tuple(features), planes=planes), 1)

    start, middle, end, n_addends = abridged(text)
    assert (start, n_addends) == ("2 * a + [b: 3 if 1 - 9] - c", 3)
    assert end.startswith(" - 8 * g is ")
    assert start + middle + end == text
