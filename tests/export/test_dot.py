import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from fdt.errors import FdtError
from fdt.export import dot
from fdt.model.wording import branch_text
from tests.model.random_models import FEATURES, random_model


def drawn(model):
    """The boxes' texts without spaces, and the arrows, as real Graphviz draws them."""
    run = subprocess.run(["dot", "-Tsvg"], input=dot.to_dot(model).encode(), capture_output=True)
    assert run.returncode == 0, run.stderr
    groups = ElementTree.fromstring(run.stdout).findall(".//{*}g[@class]")
    texts = {
        group.findtext("{*}title"): "".join(text.text for text in group.findall("{*}text"))
        for group in groups
    }
    return {title: "".join(text.split()) for title, text in texts.items()}


@pytest.mark.parametrize("seed", range(4))
def test_every_branch_is_drawn_in_its_own_words(seed):
    model = random_model(seed, n_splits=8)
    boxes = drawn(model)
    for node, parent in enumerate(model.nodes.parent):
        if parent >= 0:
            assert f"n{parent}->n{node}" in boxes
            assert boxes[f"n{node}"].startswith("".join(branch_text(model, node).split()))
    for rule, node in enumerate(model.leaves, 1):
        assert f"rule{rule}:" in boxes[f"n{node}"]


@pytest.mark.parametrize(
    "name", ['"]; evil [label="', "\\N\\l\\", "&amp;<b>{a|b}", "x" * 20_000], ids=len
)
def test_a_name_stays_text(name):
    features = tuple(replace(f, column=name + "\x01") for f in FEATURES)
    model = replace(random_model(0, n_splits=1, n_trees=1, splits=["cut"]), features=features)
    boxes = drawn(model)
    assert boxes.keys() == {"model", "n0", "n1", "n2", "n0->n1", "n0->n2"}
    assert boxes["n1"].startswith(name.replace(" ", ""))


def test_a_model_too_large_to_draw_is_refused(monkeypatch):
    monkeypatch.setattr(dot, "MOST_NODES", 10)
    with pytest.raises(FdtError, match="at most 10"):
        dot.to_dot(random_model(0, n_splits=10))
