import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from fdt.errors import FdtError
from fdt.model.model import PLANE
from fdt.model.rules import Condition, Rule, rule_figures, rules_of, select_rules, tree_text
from tests.model.random_models import random_model
from tests.model.sketches import AGE, COLOUR, among, cut, ramp, sketch

MODEL = sketch(
    ramp(AGE, 25, 35, [45, 5], among(COLOUR, {"red": 1}, [3, 12], cut(AGE, 60, [24, 6], [1, 4])))
)


def test_a_rule_stands_alone():
    conditions = (
        Condition("age", "age is above about 30 and at most 60", 30, 60, (2, 5)),
        Condition("colour", "colour is not red", None, None, (4,)),
    )
    text = "IF age is above about 30 and at most 60 AND colour is not red THEN no"
    assert rules_of(MODEL, [2]) == [Rule(3, 1, text, "no", 30, 0.8, conditions)]


def test_a_constant_model_has_one_rule():
    model = sketch([3, 1])
    assert [rule.text for rule in select_rules(model, cover=1)] == ["IF anything THEN no"]
    assert tree_text(model) == "anything: no (rule 1, 75% of 4 rows)"


def test_class_weights_choose_the_class_but_confidence_counts_rows():
    label, support, confidence = rule_figures(sketch([3, 1], class_weights=np.array([1, 4.0])))
    assert (label[0], support[0], confidence[0]) == (1, 4, 0.25)


def test_a_rule_that_covers_nothing_goes_by_its_scores():
    (rule,) = rules_of(replace(sketch([1, 3]), counts=np.zeros((1, 2))))
    assert (rule.label, rule.support, rule.confidence) == ("yes", 0, 0)


@pytest.mark.parametrize(
    ("wanted", "rules"),
    [
        ({}, [1, 3, 2, 4]),
        ({"limit": 1}, [1]),
        ({"label": "yes"}, [2, 4]),
        ({"column": "colour"}, [3, 2, 4]),
        ({"column": "income", "cover": 0.5}, []),
        ({"cover": 0.8}, [1, 3]),
        ({"cover": 0.81}, [1, 3, 2]),
        ({"label": "yes", "cover": 0.7}, [2]),
    ],
)
def test_selection(wanted, rules):
    assert [rule.rule for rule in select_rules(MODEL, **wanted)] == rules


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({"label": "maybe"}, "no class 'maybe'. Use no or yes"),
        ({"column": "height"}, "no column 'height'. Use age, income or colour"),
        ({"cover": 90}, "at most 1"),
        ({"limit": -1}, "at least 0"),
    ],
)
def test_a_bad_selection_is_refused(wanted, message):
    with pytest.raises(FdtError, match=message):
        select_rules(MODEL, **wanted)


@pytest.mark.parametrize("seed", range(10))
def test_selection_by_column_agrees_with_walking_each_path(seed):
    model = random_model(seed, n_splits=20)

    def reads_born(node):
        split = model.nodes.parent[node]
        feature = model.nodes.feature[split]
        read = model.planes.feature[model.planes.node == split] if feature == PLANE else [feature]
        return any(model.features[index].column == "born" for index in read)

    expected = {
        rule.rule
        for rule in rules_of(model)
        if any(reads_born(condition.nodes[0]) for condition in rule.conditions)
    }
    assert {rule.rule for rule in select_rules(model, column="born")} == expected


def test_the_tree_sums_up_what_lies_below_its_depth():
    assert tree_text(MODEL, max_depth=2).splitlines() == [
        "age is below about 30: no (rule 1, 90% of 50 rows)",
        "age is above about 30",
        "|   colour is red: yes (rule 2, 80% of 15 rows)",
        "|   colour is not red: no (2 rules, 71% of 35 rows)",
    ]


def test_an_ensemble_has_a_line_per_branch_and_per_tree():
    model = random_model(1, n_trees=3)
    lines = tree_text(model).splitlines()
    assert len(lines) == model.n_nodes
    assert [line[:6] for line in lines if line.startswith("Tree")] == ["Tree 1", "Tree 2", "Tree 3"]


def test_rules_need_no_compiler():
    modules = "fdt.model.rules, fdt.model.importance, fdt.model.difference"
    subprocess.run(
        [sys.executable, "-c", f"import sys, {modules}; assert 'numba' not in sys.modules"],
        check=True,
    )
