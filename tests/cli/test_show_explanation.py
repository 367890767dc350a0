import re

import pyarrow as pa
import pytest

from fdt.cli.show_explanation import explanation_lines
from fdt.model.explanation import explain
from tests.model.random_models import random_model, random_rows
from tests.model.sketches import AGE, COLOUR, NO, among, ramp, sketch

ROW = pa.table({"age": [36.0], "income": [120.0], "colour": ["pink"]})


def test_one_tree():
    model = sketch(ramp(AGE, 20, 40, NO, among(COLOUR, {"red": 1})))
    assert explanation_lines(explain(model, ROW)) == [
        "Decision: yes (74%)",
        "Runner-up: no (26%)",
        "",
        "Rule 3 fired with strength 0.8, for yes (90% of 20 rows)",
        "  value   fit  condition",
        "  36      80%  age is above about 30 (0% at 20, 100% at 40)",
        "  pink   100%  colour is not red",
        "",
        "Rule 1 fired with strength 0.2, for no (90% of 10 rows)",
        "  value  fit  condition",
        "  36     20%  age is below about 30 (100% at 20, 0% at 40)",
        "",
        "Score for yes against no: rule 3 +0.64, rule 1 -0.16; in all +0.48.",
        "",
        "Note: income is 120, out of the training range, 0 to 100.",
        "",
        "What would change the decision:",
        "  age = 30 gives no (50%)",
        "  colour = red gives no (90%)",
    ]


def test_the_rules_that_are_not_shown_still_count_in_the_score():
    halves = ramp(AGE, 20, 40, NO, among(COLOUR, {"pink": 0.5}))
    explanation = explain(sketch(ramp(AGE, 30, 50, halves, halves)), ROW)
    (line,) = (line for line in explanation_lines(explanation) if line.startswith("Score"))
    *parts, total = map(float, re.findall(r"[+-]\d\.\d\d", line))
    lead = explanation.scores[explanation.prediction] - explanation.scores[explanation.runner_up]
    assert (len(explanation.rules), len(parts), total) == (6, 4, round(lead, 2))
    assert sum(parts) == pytest.approx(total, abs=0.02)


def test_it_says_so_when_nothing_would_change_the_decision():
    assert explanation_lines(explain(sketch(NO), ROW))[-1].startswith("No change")


def test_an_ensemble_stays_short():
    lines = explanation_lines(explain(random_model(0, n_trees=60), random_rows(0, 1, gaps=0)))
    assert lines[2].startswith("Votes of 60 trees: ")
    assert lines[3].startswith("Columns that mattered most: ")
    assert len(lines) < 30
