"""How a model shows itself in a notebook."""

import numpy as np

from fdt.export.report_templates import render
from fdt.model.importance import importances
from fdt.model.model import Model
from fdt.model.rules import select_rules

_RULES_SHOWN = 8
_FEATURES_SHOWN = 5


def model_html(model: Model) -> str:
    """A fragment without scripts or style sheets, so that it takes the notebook's theme."""
    shares = importances(model)
    ranked = np.argsort(-shares, kind="stable")[:_FEATURES_SHOWN]
    return render(
        "notebook.html",
        model=model,
        leading=[(model.features[index].name, shares[index]) for index in ranked if shares[index]],
        rules=select_rules(model, limit=_RULES_SHOWN),
    )
