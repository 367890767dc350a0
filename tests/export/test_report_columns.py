import numpy as np
import pytest

from fdt.export.report_columns import bin_edges, memberships
from fdt.model.memberships import branch_memberships
from tests.model.random_models import random_model


@pytest.mark.parametrize("kind", ["ramp", "cut", "partition", "overlapping", "gaussian"])
def test_the_curves_drawn_are_those_that_the_model_scores_with(kind):
    model = random_model(1, n_splits=1, n_trees=1, splits=(kind,))
    feature = model.features[model.nodes.feature[0]]
    corners = model.nodes.corners[np.isfinite(model.nodes.corners)]
    points = np.array([*np.linspace(feature.low, feature.high, 20), *corners])
    scored = np.array([branch_memberships(model, np.full(len(model.features), x)) for x in points])
    for branch in model.children(0):
        assert memberships(model, branch, points) == pytest.approx(scored[:, branch])


@pytest.mark.parametrize(
    ("values", "decimals"),
    [(np.arange(16), 0), (np.arange(43, 80) / 10, 1), (np.arange(-500, 9000), 0), ([7], 0)],
)
def test_bins_hold_equally_many_possible_values(values, decimals):
    counts = np.histogram(values, bin_edges(min(values), max(values), decimals))[0]
    assert counts.sum() == len(values)
    assert len(set(counts[:-1])) <= 1


@pytest.mark.parametrize(("low", "high"), [(1e150, 1e150), (-1e150, 1e150), (1e-20, 3e-20)])
def test_bins_exist_at_any_scale(low, high):
    edges = bin_edges(low, high, 12)
    assert (np.diff(edges) > 0).all()
    assert edges[0] <= low <= high <= edges[-1]
