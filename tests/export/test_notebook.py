from dataclasses import replace
from xml.etree import ElementTree

from fdt.export.notebook import model_html
from fdt.model.rules import rule_figures
from tests.model.random_models import random_model


def test_a_notebook_shows_the_widest_rules_with_markup_as_text():
    model = random_model(1, n_splits=30, n_trees=2, n_classes=2)
    features = tuple(replace(f, name="<u>&", column="<u>&") for f in model.features)
    model = replace(model, features=features, classes=("<u>", "</td>"))
    fragment = ElementTree.fromstring(model_html(model).replace("<br>", ""))

    assert fragment.find(".//u") is None
    assert fragment.find(".//strong").text == f"{model.n_rules} rules in 2 trees"
    rows = fragment.findall(".//tbody/tr")
    assert len(rows) == 8
    assert int(rows[0][0].text) == rule_figures(model).support.argmax() + 1
    assert {row[2].text for row in rows} <= set(model.classes)
