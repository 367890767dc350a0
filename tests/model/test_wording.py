from dataclasses import replace

import numpy as np
import pytest

from fdt.data.features import WEEKDAYS, Feature, Part
from fdt.model.model import NO_CATEGORY, PLANE, Planes
from fdt.model.rules import rules_of
from fdt.model.values import name_text, names_text, share_text
from fdt.model.wording import branch_text, condition_text
from tests.model.sketches import AGE, COLOUR, INCOME, among, cut, ramp, sketch

CLOCK = Feature("departure (time of day)", "departure", Part.CLOCK, low=0, high=86340)
DAY = Feature("departure (date)", "departure", Part.DAY, low=19000, high=20000)
WEEKDAY = Feature("departure (weekday)", "departure", Part.WEEKDAY, WEEKDAYS)
OWNER = Feature("owner", "owner", Part.TRUTH, ("false", "true"))
TINY = Feature("dose", "dose", low=0, high=1e-18, decimals=12)
FEATURES = (AGE, INCOME, COLOUR, CLOCK, DAY, WEEKDAY, OWNER, TINY)


@pytest.mark.parametrize(
    ("split", "left", "right"),
    [
        (cut(AGE, 30.5), "age is at most 30.5", "age is above 30.5"),
        (ramp(AGE, 20.1, 20.7), "age is below about 20.4", "age is above about 20.4"),
        (ramp(TINY, 1e-19, 5e-19), "dose is below about 3e-19", "dose is above about 3e-19"),
        (
            ramp(AGE, -2, 30),
            "age is partly below 30 (38% at 18)",
            "age is preferably above 30 (62% at 18)",
        ),
        (
            ramp(AGE, 80, 120),
            "age is preferably below 80 (75% at 90)",
            "age is partly above 80 (25% at 90)",
        ),
        (
            ramp(AGE, -90, 110),
            "age is partly low (46% at 18, 10% at 90)",
            "age is preferably high (54% at 18, 90% at 90)",
        ),
        (among(COLOUR, {"red": 0.5}), "colour is partly red", "colour is preferably not red"),
        (
            cut(INCOME, 0.1 + 0.2),
            "income is at most 0.30000000000000004 (also if missing)",
            "income is above 0.30000000000000004",
        ),
        (
            cut(INCOME, 5, gap_left=0.4),
            "income is at most 5 (40% if missing)",
            "income is above 5 (60% if missing)",
        ),
        (cut(INCOME, 100, gap_left=0), "income is known", "income is missing"),
        (
            ramp(CLOCK, 57590, 61190),
            "departure is before about 16:30",
            "departure is after about 16:30",
        ),
        (cut(CLOCK, 59415.5), "departure is at or before 16:30:15", "departure is after 16:30:15"),
        (
            cut(DAY, 19783.5),
            "departure is on or before 2024-03-01",
            "departure is after 2024-03-01",
        ),
        (
            among(WEEKDAY, {"Saturday": 1, "Sunday": 1}),
            "departure is on Saturday or Sunday",
            "departure is not on Saturday or Sunday",
        ),
        (among(OWNER, {"true": 1}), "owner is true", "owner is false"),
        (
            among(COLOUR, {"red": 1, "pink": 0.5}),
            "colour is red (partly pink)",
            "colour is not red (only partly pink)",
        ),
        (
            among(COLOUR, {"red": 1, "pink": 0.02}),
            "colour is red",
            "colour is not red",
        ),
    ],
)
def test_both_sides_of_a_split(split, left, right):
    model = sketch(split, FEATURES)
    assert [branch_text(model, node) for node in range(3)] == ["anything", left, right]


@pytest.mark.parametrize(
    ("inner", "side", "text"),
    [
        (ramp(AGE, 55, 65), 0, "age is between about 30 and 60"),
        (ramp(AGE, 55, 65), 1, "age is above about 60"),
        (cut(AGE, 60), 0, "age is above about 30 and at most 60"),
        (ramp(AGE, 20, 36), 0, "age is around 28 to 30"),
        (ramp(AGE, 20, 40), 0, "age is around 30"),
    ],
)
def test_conditions_on_one_column_merge(inner, side, text):
    rule = rules_of(sketch(ramp(AGE, 25, 35, right=inner)))[1 + side]
    assert [condition.text for condition in rule.conditions] == [text]


def test_categories_merge_into_their_intersection():
    inner = among(COLOUR, {"red": 1, "blue": 1})
    model = sketch(among(COLOUR, {"red": 1, "pink": 1}, left=inner))
    assert [rule.conditions[0].text for rule in rules_of(model, [1, 2])] == [
        "colour is red",
        "colour is pink",
    ]


def test_a_rule_leaves_out_a_condition_that_asks_almost_nothing():
    (rule,) = rules_of(sketch(ramp(AGE, 88, 128, left=cut(INCOME, 5))), [2])
    assert (rule.text, len(rule.conditions)) == ("IF income is above 5 THEN yes", 2)


def test_details_stay_within_the_data_unless_the_value_does_not():
    model = sketch(ramp(AGE, 10, 50))
    assert branch_text(model, 1, detailed=True) == "age is below about 30 (80% at 18, 0% at 50)"
    assert condition_text(model, [1], value=14) == "age is below about 30 (90% at 14, 0% at 50)"
    assert condition_text(model, [1], value=5) == "age is below about 30"


def test_a_named_term_goes_by_its_name():
    model = sketch(ramp(AGE, 25, 35), term_names={1: "young", 2: "old"})
    assert branch_text(model, 1) == "age is young"
    assert branch_text(model, 2, detailed=True) == "age is old (rising from 25 to 35)"


def test_a_plane_shows_its_weights_and_what_fills_a_gap():
    model = sketch(cut(AGE, 3))
    model.nodes.feature[0] = PLANE
    addends = [[0, 0, 0], [0, 1, 2], [NO_CATEGORY, NO_CATEGORY, 4]]
    planes = Planes(*np.array(addends, np.int32), np.array([-0.5, 1, -7]), np.array([40, 12.5, 0]))
    assert branch_text(replace(model, planes=planes), 2) == (
        "-0.5 * age + income + [colour: -7 if red] is above 3 (a missing income counts as 12.5)"
    )


def test_a_long_list_is_cut_short_but_keeps_the_rows_own_category():
    towns = Feature("town", "town", Part.CATEGORY, tuple(f"t{number:02}" for number in range(90)))
    model = sketch(among(towns, dict.fromkeys(towns.categories[:40], 1)), [towns])
    assert branch_text(model, 1).endswith("t18 or 21 others")
    assert condition_text(model, [1], value=39).startswith("town is t39, t00, ")


def test_names_are_quoted_only_where_they_would_be_misread():
    assert names_text(["<=50K", "it's", "00420"]) == "<=50K, it's or 00420"
    for name in ["", "a ", "x,y", "this or that", "missing", "not known"]:
        assert name_text(name) == f'"{name}"'
    assert name_text("two\nlines") == '"two\\nlines"'


def test_a_part_is_never_rounded_to_nothing_or_the_whole():
    shares = [0, 0.001, 0.5, 0.999, 1]
    assert list(map(share_text, shares)) == ["0%", "under 1%", "50%", "over 99%", "100%"]
