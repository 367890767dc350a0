"""The stored decisions that most need a human."""

import pyarrow as pa

from fdt.api.handle import Handle
from fdt.data.attributes import Role
from fdt.data.encoding import ARROW_TYPES, encode
from fdt.data.hashing import contains
from fdt.errors import FdtError
from fdt.model.inference import probabilities
from fdt.model.model import Model
from fdt.model.reasons import reasons
from fdt.store import decisions, twins, versions
from fdt.store.loads import Load, Tables
from fdt.store.training_records import feature_hashes

_CONFIDENCE = pa.field("fdt_confidence", pa.float64())
_MOST_DOUBTFUL = [("doubt", "descending"), ("decision", "ascending")]


def review(handle: Handle, limit: int) -> pa.Table:
    """Each case's latest decision, under the version that made it, unless it has been ruled on."""
    if limit < 1:
        raise FdtError(f"The limit must be at least 1, not {limit}.")
    with handle.reading() as tables:
        worst = _schema(tables.load).empty_table()
        ruled_values = twins.ruled_values(tables)
        for each, latest in decisions.latest(tables):
            ruled = f"SELECT {tables.key} FROM {tables.name('ruled')}"
            awaiting = f"{latest} AND fdt_source = 'cases' AND d.{each.key} NOT IN ({ruled})"
            deciders = tables.session.run(f"SELECT DISTINCT fdt_version FROM {awaiting}")
            for version in deciders.scalars().all():
                _, model = versions.read(tables.session, version)
                source = f"{awaiting} AND fdt_version = {version}"
                fields = (decisions.PREDICTION, _CONFIDENCE, decisions.VERSION, decisions.DECISION)
                for rows in each.read(source, each.load.columns, *fields):
                    if len(ruled_values):
                        values = feature_hashes(each.load.layout, rows)
                        rows = rows.filter(~contains(ruled_values, values))
                    listed = _listed(tables, each.load, model, rows)
                    worst = pa.concat_tables([worst, listed]).sort_by(_MOST_DOUBTFUL)[:limit]
    return worst


def _schema(load: Load) -> pa.Schema:
    """`label` and `note` are left empty, for the reviewer."""
    fields = {
        "id": ARROW_TYPES[load.key.kind],
        **dict.fromkeys(["label", "note", "prediction"], pa.string()),
        "confidence": pa.float64(),
        "reason": pa.string(),
        "doubt": pa.float64(),
        **dict.fromkeys(["version", "decision"], pa.int64()),
    }
    taken = set(fields)
    for attribute in load.layout.having(Role.FEATURE):
        name = attribute.name + " (input)" * (attribute.name.casefold() in taken)
        fields[name] = ARROW_TYPES[attribute.kind]
    return pa.schema(fields)


def _listed(tables: Tables, load: Load, model: Model, rows: pa.RecordBatch) -> pa.Table:
    *_, prediction, confidence, version, decision = rows.columns
    columns = encode(model.features, rows)
    found = reasons(model, rows, columns, probabilities(model, columns))
    reason, empty = found["flags"].fill_null("least certain of the rest"), pa.nulls(len(rows))
    doubt = found["doubt"]
    inputs = [
        rows[attribute.name] if attribute in load.columns else empty
        for attribute in tables.load.layout.having(Role.FEATURE)
    ]
    schema = _schema(tables.load)
    cells = [rows[0], empty, empty, prediction, confidence, reason, doubt, version, decision]
    return pa.table([*cells, *inputs], names=schema.names).cast(schema)
