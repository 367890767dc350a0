"""Which rows are held out, and that they stay so."""

from collections import Counter
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pytest

import fdt
from fdt.errors import FdtError
from tests.store.owner import keys_in

KINDS = {"stratified": {}, "time": {"holdout_by": "day"}, "group": {"group": "customer"}}


def orders(keys, unlabelled=()):
    return pa.table(
        {
            "k": list(keys),
            "day": [date(2024, 1, 1) + timedelta(key // 2) for key in keys],
            "customer": [f"c{key % 37}" for key in keys],
            "x": [key % 7 for key in keys],
            "y": [None if k in unlabelled else "rare" if k % 10 == 0 else "usual" for k in keys],
        }
    )


@pytest.fixture
def local(tmp_path):
    return fdt.connect(tmp_path / "local.duckdb")


@pytest.mark.parametrize("kind", KINDS)
def test_every_engine_deals_alike_and_keys_keep_their_side(db, local, name, kind):
    options = {"id": "k", "holdout": 0.3, **KINDS[kind]}
    dataset = db.load(name, orders(range(200)), **options)
    first = keys_in(dataset, "test")
    assert first == keys_in(local.load(name, orders(range(200)), **options), "test")
    assert len(first) == pytest.approx(60, abs=3)

    db.load(name, orders(range(150, 300)), append=True)
    grown = keys_in(dataset, "test")
    assert {key for key in grown if key < 200} == first < grown

    shuffled = np.random.default_rng(0).permutation(np.arange(50, 350)).tolist()
    db.load(name, orders(shuffled), replace=True, **options)
    test, train = keys_in(dataset, "test"), keys_in(dataset, "train")
    assert {key for key in test if key < 300} == {key for key in grown if key >= 50}
    assert sorted([*test, *train]) == sorted(shuffled)
    if kind == "time":
        assert max(train) // 2 < min(test) // 2
    if kind == "group":
        assert {key % 37 for key in test}.isdisjoint(key % 37 for key in train)


def test_each_class_gives_its_share_and_the_seed_picks_the_rows(local):
    tests = [
        local.load(f"s{seed}", orders(range(200)), holdout=0.3, seed=seed).sql("SELECT * FROM test")
        for seed in (0, 1)
    ]
    assert tests[0] != tests[1]
    assert all(Counter(row["y"] for row in test) == {"rare": 6, "usual": 54} for test in tests)


def test_a_class_of_one_row_is_trained_on(local):
    assert local.load("s", orders(range(10)), holdout=0.9).summary.classes["rare"] == 1


def test_rows_appended_one_at_a_time_also_reach_the_test(local):
    dataset = local.load("s", orders(range(1, 5)), id="k", holdout=0.25)
    for key in range(5, 9):
        local.load("s", orders([key]), append=True)
    assert len(keys_in(dataset, "test")) == 2


def test_the_latest_rows_count_only_if_they_have_a_label(local):
    rows = orders(range(100), unlabelled=range(60, 100))
    dataset = local.load("s", rows, id="k", holdout=0.3, holdout_by="day")
    assert keys_in(dataset, "test") == set(range(42, 60))


def test_a_reload_from_another_period_is_cut_anew(local):
    options = {"id": "k", "holdout": 0.3, "holdout_by": "day", "replace": True}
    local.load("s", orders(range(100)), **options)
    dataset = local.load("s", orders(range(200, 300)), **options)
    assert keys_in(dataset, "test") == set(range(270, 300))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"holdout_by": "customer"}, "cannot order rows in time"),
        ({"holdout_by": "day", "group": "customer"}, "not both"),
        ({"holdout_by": "gappy"}, "has gaps"),
        ({"group": "same"}, "has one value"),
        ({"group": "customer", "holdout": None}, "what share"),
    ],
)
def test_a_holdout_that_cannot_be_made_is_refused(local, options, cause):
    rows = (
        orders(range(4)).add_column(0, "gappy", [[1, None, 3, 4]]).add_column(0, "same", [[1] * 4])
    )
    with pytest.raises(FdtError, match=cause):
        local.load("s", rows, **{"holdout": 0.5} | options)
    assert "s" not in local


def test_a_reload_of_only_test_rows_names_the_way_out(local, name):
    options = {"id": "k", "holdout": 0.3}
    held_out = orders(keys_in(local.load(name, orders(range(100)), **options), "test"))
    with pytest.raises(FdtError, match="a key keeps its side"):
        local.load(name, held_out, replace=True, **options)
    assert local.load(name, held_out, replace=True, seed=1, **options).summary.train_rows == 21
