from dataclasses import replace

import numpy as np
import pytest

from fdt.errors import FdtError
from fdt.model.validation import validate
from tests.model.random_models import random_model


def whole():
    return random_model(5, n_splits=20, n_trees=2, link="normalise")


def changed(group, name, position, value):
    model = whole()
    getattr(getattr(model, group), name)[position] = value
    return replace(model)  # without what it had cached


@pytest.mark.parametrize("seed", range(25))
def test_sound_models_pass_and_fail_without_their_last_leaf(seed):
    model = random_model(seed, crisp=seed % 4 == 0, n_splits=seed % 9)
    validate(model)
    with pytest.raises(FdtError, match="scores has the wrong size"):
        validate(replace(model, scores=model.scores[:-1]))


@pytest.mark.parametrize(
    ("group", "name", "position", "value", "message"),
    [
        ("nodes", "parent", 0, 0, "parents must come first"),
        ("nodes", "parent", 3, -2, "parents must come first"),
        ("nodes", "parent", -1, 0, "nodes must be adjacent"),
        ("nodes", "parent", 20, 0, "siblings must be adjacent"),
        ("nodes", "feature", 0, 99, "no known feature"),
        ("nodes", "feature", 0, -1, "only a leaf"),
        ("nodes", "feature", -1, 0, "only a leaf"),
        ("nodes", "shape", 0, 3, "shape is unknown"),
        ("nodes", "gap_share", 1, np.nan, "finite"),
        ("nodes", "gap_share", slice(None), 0, "shares of a gap"),
        ("nodes", "corners", 1, np.nan, "ascend"),
        ("nodes", "corners", slice(None), [-np.inf, 0, 1, 2], "open shoulder"),
        ("nodes", "corners", slice(None), [0, 0, 1, 2], "open at both ends"),
        ("nodes", "corners", slice(None), [-np.inf, -np.inf, np.inf, np.inf], "must meet"),
        ("members", "node", -1, 10**6, "no node"),
        ("members", "node", 0, 0, "category is unknown"),
        ("members", "category", -1, 18, "category is unknown"),
        ("members", "category", 0, -1, "category is unknown"),
        ("members", "membership", 0, 0.123, "add up to 1"),
        ("members", "membership", 0, 2, "between 0 and 1"),
        ("planes", "node", 0, -1, "no node"),
        ("planes", "feature", 0, 99, "no known feature"),
        ("planes", "category", 0, 99, "category is unknown"),
    ],
)
def test_a_bad_entry_is_named(group, name, position, value, message):
    with pytest.raises(FdtError, match=message):
        validate(changed(group, name, position, value))


@pytest.mark.parametrize(
    "changes",
    [
        {"classes": ()},
        {"classes": ("a",)},
        {"link": "probit"},
        {"inference": "strongest"},
        {"term_names": {10**6: "low"}},
        {"tree_weights": np.ones(1)},
        {"tree_weights": np.zeros(2)},
        {"costs": np.ones((1, 7))},
        {"scores": None},
        {"features": ()},
    ],
    ids=str,
)
def test_parts_that_do_not_fit_together_are_refused(changes):
    with pytest.raises(FdtError, match="damaged"):
        validate(replace(whole(), **changes))
