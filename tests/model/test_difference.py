from dataclasses import replace

import numpy as np
import pytest

from fdt.model import difference
from fdt.model.building import combine
from fdt.model.difference import MOST_LISTED, Move, compare_models
from tests.model.random_models import random_model
from tests.model.sketches import AGE, COLOUR, INCOME, NO, YES, among, cut, ramp, sketch

RED = among(COLOUR, {"red": 1})
OLD = sketch(ramp(AGE, 25, 35, NO, RED))


def texts(rules):
    return [rule.text for rule in rules]


@pytest.mark.parametrize("seed", range(10))
def test_a_model_equals_itself(seed):
    model = random_model(seed)
    found = compare_models(model, random_model(seed))
    assert (found.added, found.removed, found.moved) == ([], [], [])
    assert found.unchanged == model.n_rules


def test_features_categories_and_classes_match_by_name():
    colour = replace(COLOUR, categories=("amber", "red"))
    tree = ramp(AGE, 25, 35, [0, 9, 1], among(colour, {"red": 1}, [0, 7, 1], [0, 1, 5]))
    found = compare_models(OLD, sketch(tree, (colour, AGE), ("maybe", "no", "yes")))
    assert (found.unchanged, found.added, found.removed, found.moved) == (3, [], [], [])


@pytest.mark.parametrize(
    ("root", "before", "after"),
    [
        ((30, 40), "age is below about 30", "age is below about 35"),
        (
            (20, 40),
            "age is below about 30 (100% at 25, 0% at 35)",
            "age is below about 30 (100% at 20, 0% at 40)",
        ),
    ],
)
def test_a_moved_breakpoint_is_told_once(root, before, after):
    found = compare_models(OLD, sketch(ramp(AGE, *root, NO, RED)))
    assert found.moved == [Move("age", before, after)]
    assert (found.added, found.removed, found.unchanged, found.adjusted) == ([], [], 0, 3)


def test_a_split_can_move_while_the_rules_below_it_come_and_go():
    found = compare_models(OLD, sketch(ramp(AGE, 30, 40, NO, YES)))
    assert [move.after for move in found.moved] == ["age is below about 35"]
    assert texts(found.added) == ["IF age is above about 35 THEN yes"]
    assert texts(found.removed) == [
        "IF age is above about 30 AND colour is not red THEN yes",
        "IF age is above about 30 AND colour is red THEN no",
    ]


def test_a_rule_that_changes_its_class_is_another_rule():
    found = compare_models(OLD, sketch(ramp(AGE, 25, 35, YES, RED)))
    assert texts(found.removed) == ["IF age is below about 30 THEN no"]
    assert texts(found.added) == ["IF age is below about 30 THEN yes"]
    assert found.unchanged == 2


def test_a_rule_is_found_again_with_its_conditions_in_another_order():
    old = sketch(cut(AGE, 30, NO, cut(INCOME, 50)))
    found = compare_models(old, sketch(cut(INCOME, 55, NO, cut(AGE, 30))))
    assert found.moved == [Move("income", "income is above 50", "income is above 55")]
    assert (found.adjusted, found.n_added, found.n_removed) == (1, 2, 2)


def test_a_repeated_tree_counts_as_added():
    found = compare_models(OLD, combine([OLD, OLD], np.ones(2)))
    assert (found.unchanged, [rule.tree for rule in found.added]) == (3, [2, 2, 2])


def test_large_models_give_short_lists_and_whole_counts(monkeypatch):
    monkeypatch.setattr(difference, "_MOST_EXAMINED", 100)
    old, new = (random_model(seed, n_trees=4, n_splits=60) for seed in (1, 2))
    found = compare_models(old, new)
    assert len(found.added) == len(found.removed) == MOST_LISTED
    assert found.unchanged + found.adjusted + found.n_removed == old.n_rules
    assert found.unchanged + found.adjusted + found.n_added == new.n_rules
