"""One self-contained HTML page about one version of a model."""

from base64 import b64encode
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from markupsafe import Markup, escape

from fdt.data.encoding import encode
from fdt.data.features import Feature, Part
from fdt.export.charts import DASHES, calibration_chart
from fdt.export.report_colours import Colours
from fdt.export.report_columns import panels
from fdt.export.report_templates import counted, render
from fdt.export.report_tree import outlines
from fdt.model.explanation import Explanation
from fdt.model.importance import importances
from fdt.model.model import Model
from fdt.model.rules import Rule, rule_figures, rules_of
from fdt.model.values import names_text, value_text

# What keeps the page small, whatever the size of the model. The page says what it leaves out.
MOST_FEATURES = 24
MOST_CLASSES = 40
MOST_FIRED_RULES = 5
MOST_ENSEMBLE_RULES = 500
RULE_TABLE_BYTES = 1_300_000
_MARKUP_BYTES_PER_RULE, _MARKUP_BYTES_PER_CONDITION = 150, 7


@dataclass(frozen=True, kw_only=True)
class Report:
    """All that the page shows."""

    name: str
    version: int
    description: str  # the kind of model, in a few words
    settings: Mapping[str, Any]
    model: Model
    train_rows: int
    test_rows: int
    attributes: Sequence[Mapping[str, Any]]  # name, kind, role, missing (a count)
    columns: np.ndarray  # a sample of encoded training rows, for the histograms
    labels: np.ndarray  # their class indices
    evaluation: Mapping[str, Any] | None  # the fields of an Evaluation
    evaluation_note: str  # a sentence: which rows it was measured on, or why there is none
    # Of every version: version, algorithm, rules, accuracy (or None), trained_at, current.
    history: Sequence[Mapping[str, Any]]
    row_id: int | str | None = None
    explanation: Explanation | None = None
    row: pa.Table | None = None  # the explained row, to mark its values on the histograms


def report_html(report: Report) -> str:
    model, evaluation = report.model, report.evaluation
    fired = {r.rule: r.strength for r in report.explanation.rules} if report.explanation else {}
    strengths = np.zeros(model.n_rules)
    strengths[[rule - 1 for rule in fired]] = list(fired.values())
    marked = np.full(len(model.features), np.nan)
    if report.row is not None:
        marked = encode(model.features, report.row)[:, 0]

    shares = importances(model)
    ranked = np.argsort(-shares, kind="stable").tolist()
    rules = _listed_rules(model, fired)
    script = render("report.js")
    return render(
        "report.html",
        report=report,
        target=next(each["name"] for each in report.attributes if each["role"] == "target"),
        colours=Colours(model),
        confusion=evaluation and _commonest_classes(model, evaluation),
        calibration=evaluation and calibration_chart(evaluation["calibration"]),
        outlines=outlines(model, strengths),
        importance=[(model.features[i].name, shares[i]) for i in ranked if shares[i]],
        panels=panels(model, ranked[:MOST_FEATURES], report.columns, report.labels, marked),
        summed={model.features[index] for index in np.unique(model.planes.feature)},
        dashes=DASHES,
        rules=rules,
        fired=fired,
        extents=_extents(model.features),
        priors=model.counts.sum(axis=0) / model.counts.sum(),
        most_features=MOST_FEATURES,
        most_fired=MOST_FIRED_RULES,
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _listed_rules(model: Model, fired: Collection[int]) -> dict[int, Rule]:
    """By number: the rules that fired most, then the rest by support while there is room."""
    by_support = np.argsort(-rule_figures(model).support, kind="stable")
    if len(model.roots) > 1:
        by_support = by_support[:MOST_ENSEMBLE_RULES]
    first = np.array(list(fired)[:MOST_FIRED_RULES], np.int64) - 1
    blocks = [first, *np.split(by_support, range(200, len(by_support), 200))]
    listed, room = {}, RULE_TABLE_BYTES
    for rule in chain.from_iterable(rules_of(model, block) for block in blocks):
        listed[rule.rule] = rule
        room -= len(escape(rule.text).encode()) + _MARKUP_BYTES_PER_RULE
        room -= len(rule.conditions) * _MARKUP_BYTES_PER_CONDITION
        if room < 0:
            break
    return listed


def _commonest_classes(model: Model, evaluation: Mapping[str, Any]) -> dict[str, list[str]]:
    """The rows and columns of the confusion matrix. Test rows may hold a class that is unknown."""
    per_class = evaluation["per_class"]
    kept = sorted(per_class, key=lambda label: -per_class[label]["rows"])[:MOST_CLASSES]
    return {
        "actual": [label for label in per_class if label in kept],
        "predicted": [label for label in model.classes if label in kept],
    }


def _extents(features: Sequence[Feature]) -> dict[str, str]:
    """Per column, the values that training saw."""
    extents = {}
    for feature in features:
        if feature.part in (Part.CATEGORY, Part.TRUTH):
            n_values = len(feature.categories)
            few = 0 < n_values <= 4
            text = names_text(feature.categories) if few else counted(n_values, "value")
            extents[feature.column] = text
        elif not feature.is_categorical:
            low, high = (value_text(feature, end) for end in (feature.low, feature.high))
            extents[feature.column] = f"{low} to {high}"
    return extents
