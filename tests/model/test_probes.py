from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from fdt.data.encoding import encode
from fdt.data.features import Feature, Part
from fdt.model import probes
from fdt.model.building import blank_nodes, set_ramps
from fdt.model.firing import fire
from fdt.model.model import LEAF, NO_PARENT, Model
from fdt.model.probes import probe_rows
from tests.model.random_models import FEATURES, random_model, random_rows


def corner_tree():
    """x <= 1 is a leaf; beyond it, y <= 2 is one; beyond both, x has a ramp from 5 to 7."""
    nodes = blank_nodes([NO_PARENT, 0, 0, 2, 2, 4, 4], [0, LEAF, 1, LEAF, 0, LEAF, LEAF])
    set_ramps(nodes, np.array([1, 3, 5]), np.array([1, 2, 5]), np.array([1, 2, 7]))
    nodes.gap_share[1::2] = 1
    features = (Feature("x", "x", high=1.0), Feature("y", "y", high=1.0))
    return Model(features, ("a", "b"), nodes, np.ones((4, 2)), np.ones((4, 2)))


def test_probes_are_steered_to_a_split_that_no_given_row_reaches():
    found = probe_rows(corner_tree(), pa.table({"x": [0.0], "y": [0.0], "note": ["kept out"]}))
    deep = {row["x"] for row in found.to_pylist() if (row["y"] or 0) > 2}
    assert deep >= {np.nextafter(p, p + side) for p in (5.0, 7.0) for side in (-1, 0, 1)} | {None}
    assert {1.0, np.nextafter(1, 0), np.nextafter(1, 2)} <= set(found["x"].to_pylist())
    assert found["note"].null_count == len(found)


@pytest.mark.parametrize("seed", range(12))
def test_every_breakpoint_and_category_is_probed(seed):
    model, rows = random_model(seed, n_splits=12), random_rows(seed, seed % 2 * 20)
    found = probe_rows(model, rows)
    assert found.schema == rows.schema
    columns = encode(FEATURES, found)
    for node in np.flatnonzero(model.nodes.feature >= 0):
        index = model.nodes.feature[node]
        feature, corners = FEATURES[index], model.nodes.corners[model.children(node)]
        if feature.is_categorical:
            wanted = np.arange(len(feature.categories))
        elif feature.part is Part.NUMBER:
            wanted = corners[np.isfinite(corners)]
        else:
            wanted = np.floor(corners[(corners >= feature.low) & (corners <= feature.high)])
        assert np.isin(wanted, columns[index]).all()
        assert np.isnan(columns[index]).any()


@pytest.mark.parametrize(("split", "most_missed"), [("categories", 0.05), ("plane", 0.1)])
def test_probes_alone_reach_most_rules_that_many_rows_reach(split, most_missed):
    reached = missed = 0
    many = encode(FEATURES, random_rows(0, 3000, gaps=0))
    for seed in range(10):
        model = random_model(seed, n_splits=20, n_trees=1, splits=("cut", split), crisp=True)
        probed = fire(model, encode(FEATURES, probe_rows(model, random_rows(0, 0)))).leaf
        possible = np.unique(fire(model, many).leaf)
        reached, missed = reached + len(possible), missed + len(np.setdiff1d(possible, probed))
    assert missed < most_missed * reached


def test_a_plane_is_probed_on_both_sides_of_its_cut_within_rounding():
    model = random_model(2, n_splits=1, n_trees=1, splits=("plane",), crisp=True)
    model = replace(model, planes=model.planes._replace(feature=model.planes.feature * 0))
    model = replace(model, planes=type(model.planes)(*(a[:1] for a in model.planes)))
    model.planes.category[:] = -1
    found = probe_rows(model, random_rows())
    ages = found["age"].drop_null().to_numpy()
    near = ages[np.isclose(ages * model.planes.weight[0], model.nodes.corners[1, 3], 1e-12, 0)]
    assert set(fire(model, np.tile(near, (len(FEATURES), 1))).leaf) == {0, 1}


def test_an_unseen_category_and_a_lookalike_are_probed():
    feature = Feature("select", "select", Part.CATEGORY, ("red", "blue"))
    nodes = blank_nodes([NO_PARENT, 0], [0, LEAF])
    nodes.rest_share[1] = nodes.gap_share[1] = 1
    model = Model((feature,), ("a",), nodes, np.ones((1, 1)), np.ones((1, 1)))
    found = set(probe_rows(model, random_rows())["select"].to_pylist())
    assert found >= {"red", "blue", "RED", "unseen", None}


def test_the_number_of_probes_is_bounded(monkeypatch):
    monkeypatch.setattr(probes, "MOST_PROBES", 50)
    assert len(probe_rows(random_model(0, n_splits=100), random_rows())) == 50
