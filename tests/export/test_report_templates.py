from dataclasses import replace

import numpy as np
import pytest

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
    zeros = np.zeros(10, np.int32)
    planes = Planes(zeros, zeros, zeros + NO_CATEGORY, np.arange(1.0, 11), np.zeros(10))
    model = replace(random_model(n_splits=1, n_trees=1, splits=("plane",)), planes=planes)
    text = branch_text(model, 1)
    start, middle, end, n_addends = abridged(text)
    assert (start, n_addends) == ("1 * age + 2 * age + 3 * age", 6)
    assert end.startswith(" + 10 * age is ")
    assert start + middle + end == text
