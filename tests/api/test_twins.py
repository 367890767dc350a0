"""A set without a key, and files that are scored although the set has seen their rows."""

import pytest

import fdt
from tests.api.examples import customers, snapshot

ROWS = customers(150).drop_columns("customer")
TRAIN, TEST, NEW = ROWS[:100], ROWS[100:130], ROWS[130:]


def truth(model, rows):
    return dict(zip(model.predict(rows)["id"].to_pylist(), rows["risk"].to_pylist(), strict=True))


def sizes(dataset):
    return [len(rows) for rows in snapshot(dataset).values()]


def test_a_ruling_on_a_scored_test_row_moves_that_row(db, name):
    dataset = db.load(name, TRAIN, test=TEST)
    before, verdicts = snapshot(dataset), truth(dataset.train(), TEST[:10])
    with pytest.raises(fdt.FdtError, match="10 of the 30 test rows"):
        dataset.rulings.add(verdicts)
    assert dataset.rulings.add(verdicts, yes=True).recognised == 10
    assert all(each["prediction"] for each in dataset.rulings.list())
    assert dataset.rulings.add(verdicts).unchanged == 10
    assert (sizes(dataset), len(dataset.review())) == ([110, 20], 0)
    assert dataset.train().evaluate().moved_rows == 10
    dataset.rulings.undo(1)
    assert (snapshot(dataset), len(dataset.review())) == (before, 10)


def test_a_file_that_is_scored_and_ruled_twice_trains_once(local):
    dataset = local.load("a", TRAIN)
    model = dataset.train()
    assert dataset.rulings.add(truth(model, NEW) | truth(model, NEW)).added == 20
    assert dataset.rulings.add(truth(model, NEW)).added == 0
    assert sizes(dataset) == [120, 0]


def test_confirming_a_scored_copy_of_the_set_duplicates_nothing(local):
    dataset = local.load("a", ROWS, holdout=0.3)
    dataset.train().predict(ROWS, labelled=True)
    dataset.rulings.add_correct(yes=True)
    assert sum(sizes(dataset)) == 150


@pytest.mark.parametrize("loaded_rows", [100, 3])
def test_where_rows_agree_by_chance_each_case_is_a_new_row(local, loaded_rows):
    rows = ROWS.select(["region", "risk"])
    dataset = local.load("a", rows[:loaded_rows])
    assert dataset.rulings.add(truth(dataset.train(), rows[130:]), new_class=True).added == 20
    assert sizes(dataset) == [loaded_rows + 20, 0]
