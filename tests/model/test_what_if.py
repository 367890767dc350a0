from dataclasses import replace
from datetime import date, datetime, time
from itertools import product

import numpy as np
import pyarrow as pa
import pytest

from fdt.data.encoding import encode
from fdt.data.features import MONTHS, WEEKDAYS, Feature, Part
from fdt.errors import FdtError
from fdt.model.inference import decide, probabilities
from fdt.model.what_if import what_ifs
from tests.model.random_models import random_model, random_rows
from tests.model.sketches import AGE, COLOUR, INCOME, NO, YES, among, cut, ramp, sketch

ROW = pa.table({"age": [25.0], "income": [50.0], "colour": ["blue"], "id": [7]})


def changes(model, row=ROW, fixed=()):
    return [what_if.changes for what_if in what_ifs(model, row, fixed)]


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (cut(AGE, 30), [{"age": 31}]),
        (cut(INCOME, 30.25), [{"income": 30.2}]),
        (cut(INCOME, 30.2), [{"income": 30.2}]),
        (ramp(INCOME, 60, 80), [{"income": 70.1}]),
        (among(COLOUR, {"red": 1}), [{"colour": "red"}]),
        (cut(INCOME, 61.3, NO, cut(INCOME, 61.4, YES, NO)), [{"income": 61.4}]),
        (cut(AGE, 80, cut(INCOME, 55), YES), [{"income": 55.1}, {"age": 81}]),
        (cut(AGE, 40, NO, among(COLOUR, {"red": 1}, YES, NO)), [{"age": 41, "colour": "red"}]),
        (cut(AGE, 40, NO, cut(INCOME, 70, NO, among(COLOUR, {"red": 1}, YES, NO))), []),
        (cut(AGE, 95), []),  # beyond all training rows
        (NO, []),
    ],
)
def test_the_smallest_change(tree, expected):
    assert changes(sketch(tree)) == expected


def test_fixed_columns_stay():
    model = sketch(cut(AGE, 80, cut(INCOME, 55), YES))
    assert changes(model, fixed=["income", "id"]) == [{"age": 81}]
    assert changes(model, fixed=["income", "age"]) == []
    with pytest.raises(FdtError, match="no column 'agee'"):
        what_ifs(model, ROW, ["agee"])


def test_a_gap_can_be_filled():
    row = ROW.set_column(1, "income", pa.nulls(1, pa.float64()))
    assert changes(sketch(cut(INCOME, 70)), row) == [{"income": 70.1}]


def test_a_continuous_column_moves_by_about_a_millionth_of_its_range():
    dose = Feature("dose", "dose", low=0, high=2e-18, decimals=12)
    (change,) = changes(sketch(cut(dose, 1.23456789e-18), [dose]), pa.table({"dose": [1e-18]}))
    assert change["dose"] == pytest.approx(1.234568e-18, rel=1e-12, abs=0)


WEEKDAY = Feature("at (weekday)", "at", Part.WEEKDAY, WEEKDAYS)
MONTH = Feature("at (month)", "at", Part.MONTH, MONTHS)
CLOCK = Feature("at (time of day)", "at", Part.CLOCK, high=86340)
OWNER = Feature("at", "at", Part.TRUTH, ("false", "true"))
WEEKEND = {"Saturday": 1, "Sunday": 1}
TUESDAY = datetime(2024, 3, 5, 9, 15)


@pytest.mark.parametrize(
    ("tree", "features", "before", "after"),
    [
        (among(OWNER, {"true": 1}), [OWNER], False, True),
        (cut(CLOCK, 59400), [CLOCK], time(9), time(16, 31)),
        (among(WEEKDAY, WEEKEND), [WEEKDAY, MONTH], TUESDAY.date(), date(2024, 3, 3)),
        (among(MONTH, {"June": 1}), [WEEKDAY, MONTH], TUESDAY.date(), date(2024, 6, 1)),
        (cut(CLOCK, 59400), [WEEKDAY, MONTH, CLOCK], TUESDAY, datetime(2024, 3, 5, 16, 31)),
        (
            among(WEEKDAY, WEEKEND, cut(CLOCK, 59400), NO),
            [WEEKDAY, MONTH, CLOCK],
            TUESDAY,
            datetime(2024, 3, 3, 16, 31),
        ),
    ],
)
def test_changes_have_their_columns_type(tree, features, before, after):
    (change,) = changes(sketch(tree, features), pa.table({"at": [before]}))
    assert (change["at"], type(change["at"])) == (after, type(after))


@pytest.mark.parametrize("seed", range(30))
def test_every_what_if_changes_the_decision(seed):
    model, rows = random_model(seed), random_rows(seed, 4)
    for index, row in enumerate(rows.to_pylist()):
        found = what_ifs(model, rows.slice(index, 1), ["age"])
        changed = pa.Table.from_pylist([row, *(row | each.changes for each in found)], rows.schema)
        scored = probabilities(model, encode(model.features, changed))
        before, *after = decide(model, scored)
        assert before not in after
        for what_if, decision, chances in zip(found, after, scored[1:], strict=True):
            assert what_if.prediction == model.classes[decision]
            assert what_if.confidence == chances[decision]
            assert "age" not in what_if.changes


@pytest.mark.parametrize("seed", range(40))
def test_the_search_agrees_with_trying_every_row(seed):
    rng = np.random.default_rng(seed)
    features = [replace(AGE, name=name, column=name, low=0, high=12) for name in "abcd"]

    def grow(depth):
        if depth == 0:
            return YES if rng.random() < 0.15 else NO
        start = rng.uniform(0, 12)
        end = start + rng.choice([0, 3])
        return ramp(features[rng.integers(4)], start, end, grow(depth - 1), grow(depth - 1))

    model = sketch(grow(5), features)
    every_row = np.array(list(product(range(13), repeat=4)), np.float64)
    decisions = decide(model, probabilities(model, every_row.T))
    chosen = rng.integers(len(every_row))
    moves = np.abs(every_row - every_row[chosen])[decisions != decisions[chosen]]
    fewest = np.count_nonzero(moves, axis=1).min(initial=3)
    row = dict(zip("abcd", every_row[chosen], strict=True))

    found = changes(model, pa.Table.from_pylist([row]))
    if fewest > 2:
        assert found == []
    else:
        least = moves[np.count_nonzero(moves, axis=1) == fewest].sum(axis=1).min()
        size = sum(abs(value - row[name]) for name, value in found[0].items())
        assert (len(found[0]), size) == (fewest, least)
