"""The report, as a reader's browser shows it."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from playwright.sync_api import sync_playwright

from fdt.data.encoding import encode
from fdt.export.report import report_html
from fdt.model.rules import rules_of
from tests.export.reports import report_of
from tests.model.random_models import random_model, random_rows

MARKUP = """<u id="x">&amp; "a" 'b' $c_d$ {{ 7*7 }}</u></script><!--"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which(os.environ.get("FDT_TEST_CHROMIUM", "chromium"))
    if not program:
        pytest.skip("no browser: install chromium, or name one in FDT_TEST_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program,
            args=["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND"],
        )


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. The test fails if the page complains, or asks for anything but itself."""
    path, complaints, requests = tmp_path / "report.html", [], set()
    page = browser.new_page(offline=True)
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: requests.add(request.url))

    def open_report(report, width=1200):
        path.write_text(report_html(report), encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert complaints == []
    assert requests == {path.as_uri()}


def example(seed=0, explained=None, **choices):
    model = random_model(seed, **choices)
    labels = np.random.default_rng(seed).integers(len(model.classes), size=200)
    return report_of(model, random_rows(seed, 200), labels, explained)


def visible_rules(page):
    return {int(text) for text in page.locator(".rules td:first-child:visible").all_inner_texts()}


@pytest.mark.parametrize("seed", range(4))
def test_any_model_fits_a_phone(show, seed):
    page = show(example(seed, explained=seed), width=360)
    sections = page.locator("section").evaluate_all("all => all.map(section => section.id)")
    assert sections == ["decision", "accuracy", "tree", "columns", "rules", "data", "history"]
    assert page.locator("figure svg").count() > 1
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_confusion_matrix_has_actual_classes_down_the_side(show):
    report = example(1, n_classes=3, n_splits=12)
    expected = [list(row.values()) for row in report.evaluation["confusion"].values()]
    assert expected != np.transpose(expected).tolist()
    page = show(report)
    rows = page.locator(".confusion tbody tr").all()
    assert [list(map(int, row.locator("td").all_inner_texts())) for row in rows] == expected
    assert page.locator(".confusion tbody th").all_inner_texts() == list(report.model.classes)


def test_markup_is_shown_as_text(show):
    model, rows = random_model(2, n_splits=25, n_classes=2), random_rows(2, 200)
    features = [replace(f, name=f.name + MARKUP, column=f.column + MARKUP) for f in model.features]
    features[3] = replace(features[3], categories=(MARKUP, *features[3].categories[1:]))
    rows = rows.set_column(3, "select", pa.array([MARKUP] * 200))
    rows = rows.rename_columns([name + MARKUP for name in rows.column_names])
    model = replace(model, features=tuple(features), classes=(MARKUP, "plain"))
    texts = dict.fromkeys(("name", "description", "evaluation_note"), MARKUP)
    report = report_of(model, rows, np.arange(200) % 2, 0, settings={MARKUP: MARKUP}, **texts)

    page = show(replace(report, row_id=MARKUP))
    assert page.locator("u").count() == 0
    assert page.title().startswith(MARKUP)
    for part in page.locator("header, section").all():
        assert MARKUP in part.inner_text()
    page.select_option("#class", MARKUP)
    assert set(page.locator(".rules .chip:visible").all_inner_texts()) == {MARKUP}


def test_search_finds_the_rules_with_every_word(show):
    report = example(3, n_splits=40, n_trees=1, splits=("ramp",))
    rules = rules_of(report.model)
    page = show(report)
    assert len(visible_rules(page)) < len(rules)
    page.click("#more")
    assert len(visible_rules(page)) == len(rules)

    page.fill("#search", "INCOME  alarm")
    wanted = {rule.rule for rule in rules if "income" in rule.text and "alarm" in rule.text}
    assert 0 < len(wanted) < len(rules)
    assert page.inner_text("#found") == f"{len(wanted)} of {len(rules)}"
    assert set() < visible_rules(page) <= wanted

    page.fill("#search", "no such words")
    assert visible_rules(page) == set()
    page.get_by_text("Unfold all").click()
    page.click("a[href='#rule-7']")
    page.locator("#rule-7").wait_for()
    assert 7 in visible_rules(page)


def test_the_tree_nests_every_rule_under_its_path_and_marks_those_that_fired(show):
    report = example(4, explained=1, n_splits=200, n_trees=1, splits=("ramp", "categories"))
    model, page = report.model, show(report)
    leaves = page.locator(".leaf").evaluate_all(
        """lines => lines.map(line => {
            let depth = 0;
            for (let at = line.parentElement; at.matches("details"); at = at.parentElement) depth++;
            return [Number(line.querySelector("a").hash.slice(6)), depth, "fired" in line.dataset];
        })"""
    )
    fired = {rule.rule for rule in report.explanation.rules}
    depths = enumerate(model.depths[model.leaves].tolist(), 1)
    assert sorted(leaves) == [[rule, depth, rule in fired] for rule, depth in depths]
    assert 0 < page.locator(".leaf[data-fired]:visible").count() <= len(fired)
    assert page.locator(".line:visible").count() < model.n_nodes / 4


def test_a_model_without_splits_or_test_rows_has_a_report(show):
    report = replace(example(n_splits=0, n_trees=1), evaluation=None, evaluation_note="Untested.")
    page = show(report)
    assert "with 1 rule." in page.inner_text(".lede")
    assert page.inner_text("#accuracy .note") == "Untested."
    assert page.inner_text("#rule-1 td:nth-child(2)") == "anything"


def test_a_large_ensemble_stays_small_and_says_what_it_leaves_out():
    report = example(5, explained=0, n_splits=600, n_trees=5, splits=("cut", "plane"), crisp=True)
    html = report_html(report)
    assert len(html.encode()) < 3_000_000
    assert "of the 3,005 rules" in html
    assert "5 trees, of which these are the first 3" in html


def test_columns_without_values_are_not_drawn():
    report = example(6)
    gaps = encode(report.model.features, random_rows(6, 200, gaps=1))
    assert "<h4>" in report_html(report)
    assert "<h4>" not in report_html(replace(report, columns=gaps))
