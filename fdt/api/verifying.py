"""Scoring the same rows in Python and in the server, and comparing the answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fdt.api.deciding import Decider
from fdt.api.handle import Handle
from fdt.data.encoding import ARROW_TYPES, arrow_schema
from fdt.data.options import ReadOptions
from fdt.data.readers.frames import read_batches
from fdt.data.typed import typed_rows
from fdt.errors import FdtError
from fdt.model.model import Model
from fdt.model.probes import probe_rows
from fdt.sqlgen.query import probability_columns
from fdt.store import in_database
from fdt.store.in_database import ServerRows
from fdt.store.load_records import scratch_tables
from fdt.store.loads import Tables
from fdt.store.user_tables import UserRows

TOLERANCE = 1e-9
_MOST_EXAMPLES = 5


@dataclass(frozen=True)
class Verification:
    version: int
    rows: int
    probes: int  # those of the rows that were made up, on and beside the model's breakpoints
    mismatches: int  # rows with another label, or a probability off by more than TOLERANCE
    max_difference: float
    examples: list[dict[str, Any]]  # the first mismatches: inputs, python, sql


def verify(
    handle: Handle, version: int, model: Model, source: UserRows | None, limit: int
) -> Verification:
    if limit < 0:
        raise FdtError(f"The limit must be at least 0, not {limit}.")
    with handle.writing() as tables, scratch_tables(tables.session):
        tables.load.check_serves(model, version)
        handle.progress.step("Scoring in Python and in SQL", 0)
        tables.session.expect_any_query()
        if source:
            rows = in_database.user_rows(tables, source, model)
            pairs = [_scored_in_sql(tables, model, version, rows, limit)]
            staged = probes = probe_rows(model, pairs[0][0])
        else:
            # One query takes them all, since planning a large model's costs more than running it.
            pairs, own = [], _own_rows(tables, model, limit)
            probes = probe_rows(model, own)
            staged = pa.concat_tables([own, probes])
        pairs.append(_scored_in_sql(tables, model, version, _stored(tables, staged), len(staged)))
    inputs, in_sql = (pa.concat_tables(parts) for parts in zip(*pairs, strict=True))
    return _compare(Decider(model, version), inputs, in_sql, len(probes))


def _own_rows(tables: Tables, model: Model, limit: int) -> pa.Table:
    attributes, parts = tables.load.read_by(model) or [tables.load.layout.target], []
    for side in ("test", "cases", "train"):
        parts.append(tables.read_all(f"{tables.name(side)} LIMIT {int(limit)}", attributes))
        limit -= len(parts[-1])
    return pa.concat_tables(parts)


def _stored(tables: Tables, rows: pa.Table) -> ServerRows:
    key = tables.load.key
    tables.create("new_probes")
    numbers = pa.array(np.arange(len(rows))).cast(ARROW_TYPES[key.kind])
    tables.write("new_probes", rows.append_column(key.name, numbers))
    return in_database.own_rows(tables, "new_probes")


def _scored_in_sql(
    tables: Tables, model: Model, version: int, rows: ServerRows, limit: int
) -> tuple[pa.Table, pa.Table]:
    """The rows as Python reads them, and the server's prediction and probabilities for each."""
    session, attributes = tables.session, tables.load.read_by(model)
    plain = rows.plain
    types = [
        plain.schema.field(rows.columns[a.name]).type if plain else ARROW_TYPES[a.kind]
        for a in attributes
    ]
    carry = {attribute.name: f"fdt_input_{index}" for index, attribute in enumerate(attributes)}
    select = in_database.scored_sql(tables, model, version, rows.first(limit), carry)
    answers = ["prediction", *probability_columns(model.classes, session.dialect)]
    fields = [(name, pa.string() if name == "prediction" else pa.float64()) for name in answers]
    fields += zip(carry.values(), types, strict=True)
    scored = session.read_all(pa.schema(fields), f"({select}\n) AS fdt_scored")
    inputs = scored.drop_columns(answers).rename_columns([a.name for a in attributes])
    if not inputs:
        inputs = arrow_schema(attributes).empty_table()
    elif plain:
        raw = read_batches(plain.origin, inputs.schema, inputs.to_batches, ReadOptions())
        inputs = pa.Table.from_batches(typed_rows(raw, tables.load.layout, attributes))
    return inputs, scored.select(answers)


def _compare(decider: Decider, inputs: pa.Table, in_sql: pa.Table, n_probes: int) -> Verification:
    in_python = pa.table(decider.decide(inputs, pa.array(np.arange(len(inputs)))))
    in_python = in_python.select(["prediction", *(f"p_{k}" for k in decider.model.classes)])
    (labels, *scores), (sql_labels, *sql_scores) = (
        [column.to_numpy() for column in answers.columns] for answers in (in_python, in_sql)
    )
    differences = np.nan_to_num(np.abs(np.subtract(scores, sql_scores)), nan=1).max(axis=0)
    wrong = np.flatnonzero((labels != sql_labels) | (differences > TOLERANCE))
    shown = (t.take(wrong[:_MOST_EXAMPLES]).to_pylist() for t in (inputs, in_python, in_sql))
    examples = [
        {"inputs": row, "python": python, "sql": sql}
        for row, python, sql in zip(*shown, strict=True)
    ]
    return Verification(
        decider.version, len(inputs), n_probes, len(wrong), float(differences.max()), examples
    )
