"""Gathering what the HTML report shows."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa

from fdt.api.evaluating import Bounds, evaluate
from fdt.api.handle import Handle
from fdt.data.encoding import arrow_schema, codes_of, encode
from fdt.data.hashing import unit_draws
from fdt.errors import FdtError
from fdt.export.report import Report, report_html
from fdt.model.explanation import explain
from fdt.model.model import Model
from fdt.store import versions
from fdt.store.loads import Tables
from fdt.store.versions import Version

_SAMPLE_ROWS = 50_000


def report(
    handle: Handle, version: Version, model: Model, row_id: int | str | None, row: pa.Table | None
) -> str:
    with handle.reading() as tables:
        load = tables.load
        load.check_serves(model, version.version)
        sample, missing = _sample(tables)
        current = versions.current_version(tables.session)
        history = [
            asdict(each) | {"current": each.version == current}
            for each in versions.all_versions(tables.session)
        ]
        test_rows = tables.count("test")
    labels = codes_of(sample[load.layout.target.name], model.classes)
    evaluation, note = _evaluation(handle, version, model)
    return report_html(
        Report(
            name=handle.name,
            version=version.version,
            description=version.description,
            settings=version.settings | {"ignore": version.ignored or None, "seed": version.seed},
            model=model,
            train_rows=version.train_rows,
            test_rows=test_rows,
            attributes=[
                asdict(a) | {"missing": missing.get(a.name)} for a in load.layout.attributes
            ],
            columns=encode(model.features, sample.filter(labels.is_valid())),
            labels=labels.drop_null().to_numpy(),
            evaluation=evaluation,
            evaluation_note=note,
            history=history,
            row_id=row_id,
            explanation=None if row is None else explain(model, row),
            row=row,
        )
    )


def _sample(tables: Tables) -> tuple[pa.Table, dict[str, int]]:
    """Training rows drawn evenly, and each column's gaps in all of them, if there are any rows."""
    attributes = tables.load.layout.attributes
    chance = _SAMPLE_ROWS / max(tables.count("train"), 1)
    missing = dict.fromkeys((attribute.name for attribute in attributes), 0)
    drawn, done = [], 0
    for rows in tables.read_table("train", attributes, in_order=True):
        for name in missing:
            missing[name] += rows[name].null_count
        drawn.append(rows.filter(unit_draws(np.arange(done, done := done + len(rows)), 0) < chance))
    return pa.Table.from_batches(drawn, arrow_schema(attributes)), missing if done else {}


def _evaluation(
    handle: Handle, version: Version, model: Model
) -> tuple[dict[str, Any] | None, str]:
    try:
        figures = evaluate(handle, version, model)
    except FdtError as error:
        return None, str(error)
    if isinstance(figures, Bounds):
        low, high = figures.bounds
        return None, f"Accuracy lies between {low:.1%} and {high:.1%}. {figures.advice}"
    return asdict(figures), f"Measured on {figures.rows:,} test rows."
