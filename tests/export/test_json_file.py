import json
from dataclasses import replace

import numpy as np
import pytest

from fdt.data.encoding import encode
from fdt.errors import FdtError
from fdt.export.json_file import dumps, loads
from fdt.model.inference import probabilities
from tests.model.learned_models import LEARNED, learned_model
from tests.model.random_models import random_model, random_rows

ABOUT = {"algorithm": "fuzzy", "settings": {"max_rules": 32}, "note": "😀"}


def arrays(model):
    listed = [*model.nodes, *model.members, *model.planes, model.scores, model.counts]
    listed += [model.tree_weights, model.class_weights, model.costs]
    return [None if a is None else (a.dtype, a.shape, a.tobytes()) for a in listed]


@pytest.mark.parametrize("seed", range(15))
def test_a_model_comes_back_bit_for_bit(seed):
    model = random_model(seed, n_splits=seed % 8)
    text = dumps(model, ABOUT)
    json.loads(text, parse_constant=pytest.fail)
    copy, about = loads(text)
    assert about == ABOUT
    assert arrays(copy) == arrays(model)
    for name in ("features", "classes", "term_names", "link", "conjunction", "inference"):
        assert getattr(copy, name) == getattr(model, name)
    columns = encode(model.features, random_rows(seed))
    assert np.array_equal(probabilities(copy, columns), probabilities(model, columns))


@pytest.mark.parametrize("learner", LEARNED)
def test_every_learner_makes_a_model_that_a_file_can_hold(learner):
    assert arrays(loads(dumps(learned_model(learner), {}))[0]) == arrays(learned_model(learner))


def test_a_formatter_does_no_damage():
    text = dumps(random_model(1), ABOUT)
    tidy = json.dumps(json.loads(text), indent=4, sort_keys=True, ensure_ascii=False)
    assert arrays(loads(tidy.replace("\n", "\r\n"))[0]) == arrays(random_model(1))


def test_any_changed_character_is_refused_or_changes_nothing():
    model = random_model(3, n_splits=4, n_trees=2)
    text, rng, refused = dumps(model, ABOUT), np.random.default_rng(0), 0
    for position in rng.integers(0, len(text), 600):
        try:
            copy, about = loads(
                text[:position] + rng.choice([*'179-e."[{,x']) + text[position + 1 :]
            )
        except FdtError:
            refused += 1
        else:
            assert about == ABOUT
            assert np.array_equal(copy.scores, model.scores)
            assert np.array_equal(copy.nodes.corners, model.nodes.corners)
    assert refused > 550


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "not JSON"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: "[1]", "not an fdt model"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "Upgrade"),
        (lambda text: text.replace('"scores"', '"marks"'), "'scores' is missing"),
        (lambda text: text.replace('"parent":[-1', '"parent":[[-1]'), "malformed"),
        (lambda text: text.replace('"maybe"', '"never"'), "checksum"),
        (lambda text: text.replace('"max_rules":32', '"max_rules":33'), "checksum"),
    ],
)
def test_the_cause_is_named(damage, message):
    with pytest.raises(FdtError, match=message):
        loads(damage(dumps(random_model(0, n_classes=5), ABOUT)))


def test_a_right_checksum_does_not_excuse_a_wrong_model():
    model = random_model(0)
    with pytest.raises(FdtError, match="no known feature"):
        loads(dumps(replace(model, features=()), {}))
