"""Reports made without a database."""

from dataclasses import asdict

import numpy as np
import pyarrow as pa

from fdt.data.encoding import encode
from fdt.export.report import Report
from fdt.learn.evaluation import Scorecard
from fdt.model.explanation import explain
from fdt.model.inference import probabilities


def report_of(model, rows, labels, explained=None, **fields):
    """These typed rows and their class indices serve for both the histograms and the evaluation."""
    columns = encode(model.features, rows)
    scorecard = Scorecard(model)
    scorecard.add(pa.array(model.classes).take(labels), probabilities(model, columns))
    attributes = [
        {"name": name, "kind": "numeric", "role": "feature", "missing": rows[name].null_count}
        for name in rows.column_names
    ]
    attributes.append({"name": "outcome", "kind": "categorical", "role": "target", "missing": 0})
    entry = {"algorithm": "fuzzy", "rules": model.n_rules, "trained_at": "2025-03-01T09:30:00"}
    defaults = {
        "name": "example",
        "version": 2,
        "description": "one fuzzy tree",
        "settings": {"seed": 0, "classic": False, "max_rules": None},
        "train_rows": len(rows),
        "test_rows": len(rows),
        "attributes": attributes,
        "evaluation": asdict(scorecard.result()),
        "evaluation_note": "Measured on the test rows.",
        "history": [
            entry | {"version": 1, "accuracy": None, "current": False},
            entry | {"version": 2, "accuracy": 0.8125, "current": True},
        ],
    }
    if explained is not None:
        row = rows.slice(explained, 1)
        defaults |= {"row_id": explained, "row": row, "explanation": explain(model, row)}
    return Report(model=model, columns=columns, labels=np.asarray(labels), **defaults | fields)
