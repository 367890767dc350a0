import re
from datetime import date, time
from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from fdt.data.encoding import encode
from fdt.model.building import combine
from fdt.model.explanation import MetCondition, explain
from fdt.model.inference import decide, probabilities
from fdt.model.reasons import reasons
from tests.model.random_models import ATTRIBUTES, random_model, random_rows
from tests.model.sketches import AGE, COLOUR, INCOME, among, cut, ramp, sketch

ALL_COLUMNS = [attribute.name for attribute in ATTRIBUTES]


def row_of(age=30.0, income=50.0, colour="red"):
    age, income = (pa.array([number], pa.float64()) for number in (age, income))
    return pa.table({"age": age, "income": income, "colour": [colour]})


@cache
def explained(seed, **settings):
    model, rows = random_model(seed, **settings), random_rows(seed, 8)
    return model, rows, [explain(model, rows.slice(i, 1), ALL_COLUMNS) for i in range(8)]


def test_worked_example():
    explanation = explain(sketch(ramp(AGE, 20, 40, [9, 1], [2, 8])), row_of(age=35.0))
    assert (explanation.prediction, explanation.runner_up) == ("yes", "no")
    assert explanation.confidence == pytest.approx(0.625)
    main, other = explanation.rules
    assert (main.rule, main.strength, other.rule, other.strength) == (2, 0.75, 1, 0.25)
    assert main.contribution == pytest.approx({"no": 0.15, "yes": 0.6})
    text = "age is above about 30 (0% at 20, 100% at 40)"
    assert main.conditions == [MetCondition("age", text, 35, 0.75)]
    assert (explanation.notes, explanation.votes) == ([], {})


def test_gaps_share_one_note():
    model = sketch(cut(INCOME, 50, ramp(AGE, 20, 40, [9, 1], [2, 8])))
    assert "age and income are missing." in explain(model, row_of(None, None, "red")).notes


def test_notes_name_what_is_unusual():
    model = sketch(cut(INCOME, 50, among(COLOUR, {"red": 1}, gap_left=0.4)))
    explanation = explain(model, row_of(120.0, None, "teal"))
    assert explanation.notes == [
        "It is a close call between yes and no.",
        "age is 120, out of the training range, 18 to 90.",
        "colour is teal, unseen in training, and counts as missing.",
        "income is missing.",
    ]
    assert [(c.text, c.value) for c in explanation.rules[0].conditions] == [
        ("income is at most 50 (also if missing)", None),
        ("colour is not red (60% if missing or unseen)", "teal"),
    ]


def test_an_ensemble_gives_votes_and_the_columns_that_mattered():
    splits = [cut(AGE, 20), cut(AGE, 25), cut(INCOME, 60)]
    explanation = explain(combine(list(map(sketch, splits)), np.ones(3)), row_of())
    assert explanation.votes == {"yes": 2, "no": 1}
    # From a mean lead of 4/15, each cut on age adds 8/15 and the one on income takes 16/15.
    assert explanation.influences == pytest.approx({"age": 0.5, "income": -0.5})


def test_one_class_has_no_runner_up():
    explanation = explain(sketch([10], classes=("only",)), row_of())
    assert (explanation.prediction, explanation.runner_up) == ("only", None)
    assert explanation.what_if == []


@pytest.mark.parametrize("seed", range(30))
def test_the_parts_add_up_to_the_models_own_answer(seed):
    model, rows, explanations = explained(seed)
    columns = encode(model.features, rows)
    scored = probabilities(model, columns)
    main_rules = reasons(model, rows, columns, scored)["rule"].to_pylist()
    conjunction = np.min if model.conjunction == "minimum" else np.prod
    for index, explanation in enumerate(explanations):
        blend = np.sum([list(rule.contribution.values()) for rule in explanation.rules], axis=0)
        assert list(explanation.scores.values()) == pytest.approx(blend, abs=1e-9)
        linked = np.exp(blend) if model.link == "softmax" else blend
        assert linked / linked.sum() == pytest.approx(scored[index], abs=1e-9)
        assert explanation.prediction == model.classes[decide(model, scored)[index]]
        assert explanation.rules[0].rule == main_rules[index]
        for rule in explanation.rules:
            memberships = [condition.membership for condition in rule.conditions]
            assert conjunction(memberships) == pytest.approx(rule.strength, abs=1e-12)


def as_number(value):
    """A printed or typed number, time or date."""
    if isinstance(value, str):
        kind = time if ":" in value else date if re.match(r"\d{4}-", value) else None
        value = kind.fromisoformat(value) if kind else float(value)
    if isinstance(value, time):
        return 3600 * value.hour + 60 * value.minute + value.second
    return value.toordinal() if isinstance(value, date) else value


def membership_by_the_text(text, x):
    """What a reader can work out from a condition on a number, under the product."""
    number = r"(-?\d[\d.:e+-]*)"
    membership = 1.0
    for bound in re.findall(rf"(?<!ly )(?:above|after) {number}", text):
        membership *= x > as_number(bound)
    for bound in re.findall(rf"(?:at most|or before) {number}", text):
        membership *= x <= as_number(bound)
    for ramp_text in re.findall(rf"(\d+)% at {number}, (?:over |under )?(\d+)% at {number}", text):
        first, start, last, end = map(as_number, ramp_text)
        membership *= np.interp(x, [start, end], [first / 100, last / 100])
    return membership


@pytest.mark.parametrize("seed", range(20))
def test_each_condition_holds_by_its_printed_numbers(seed):
    settings = {"splits": ("cut", "ramp", "plane"), "conjunction": "product", "n_splits": 25}
    conditions = {
        condition
        for explanation in explained(seed, **settings)[2]
        for rule in explanation.rules
        for condition in rule.conditions
        if condition.value is not None
    }
    assert conditions
    for condition in conditions:
        reckoned = membership_by_the_text(condition.text, as_number(condition.value))
        assert reckoned == pytest.approx(condition.membership, abs=0.02), condition


def test_a_value_beside_a_cut_is_printed_on_its_own_side():
    narrow = float(np.float32(1.9))
    (condition,) = explain(sketch(cut(INCOME, narrow)), row_of(income=1.9)).rules[0].conditions
    assert (condition.text, condition.value) == ("income is above 1.899999976158142", 1.9)
