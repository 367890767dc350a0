"""The tables that do not depend on a set's columns. docs/tables.md describes each."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "r0001"
down_revision = None

INTEGER, BIGINT, DOUBLE, FLAG = sa.Integer(), sa.BigInteger(), sa.Double[float](), sa.Boolean()
WORD, LABEL = sa.String(64), sa.String(255)
TEXT = sa.Text().with_variant(mysql.MEDIUMTEXT(), "mysql")
TIME = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql")

Columns = dict[str, sa.types.TypeEngine]


def upgrade() -> None:
    _create_load_tables()
    _create_version_tables()
    _create_model_tables()
    _create_rule_tables()
    _create(
        "rulings",
        key={"batch": INTEGER, "id": LABEL},
        required={
            "label": LABEL,
            "was_in": WORD,
            "values_from": WORD,
            "ruled_by": LABEL,
            "ruled_at": TIME,
        },
        optional={
            "earlier_label": LABEL,
            "prediction": LABEL,
            "version": INTEGER,
            "note": TEXT,
            "undone_by": LABEL,
            "undone_at": TIME,
        },
    )


def _create_load_tables() -> None:
    _create(
        "loads",
        key={"load_number": INTEGER},
        required={"source": TEXT, "spellings": TEXT, "loaded_by": LABEL, "loaded_at": TIME},
        optional={"holdout": TEXT, "carried_cases": BIGINT},
    )
    _create(
        "load_attributes",
        key={"load_number": INTEGER, "position": INTEGER},
        required={"name": TEXT, "stored_name": WORD, "kind": WORD, "role": WORD, "absolute": FLAG},
    )


def _create_version_tables() -> None:
    _create(
        "models",
        key={"version": INTEGER},
        required={
            "algorithm": WORD,
            "description": TEXT,
            "settings": TEXT,
            "ignored": TEXT,
            "seed": BIGINT,
            "trained_by": LABEL,
            "trained_at": TIME,
            "seconds": DOUBLE,
            "train_rows": BIGINT,
            "rules": INTEGER,
            "last_batch": INTEGER,
            "link": WORD,
            "conjunction": WORD,
            "inference": WORD,
            "checksum": WORD,
        },
        optional={"accuracy": DOUBLE, "load_number": INTEGER, "fingerprint": WORD},
    )
    _create(
        "version_log",
        key={"entry": INTEGER},
        required={"version": INTEGER, "action": WORD, "changed_by": LABEL, "changed_at": TIME},
    )
    _create(
        "model_counts",
        key={"version": INTEGER, "entry": INTEGER},
        required={"class": LABEL, "n": DOUBLE},
        optional={"attribute": TEXT, "value": LABEL},
    )
    _create(
        "training_records",
        key={"fingerprint": WORD, "piece": INTEGER},
        required={"parquet": TEXT},
    )


def _create_model_tables() -> None:
    _create(
        "classes",
        key={"version": INTEGER, "class_index": INTEGER},
        required={"class": LABEL},
        optional={"weight": DOUBLE},
    )
    _create(
        "costs",
        key={"version": INTEGER, "actual": INTEGER, "predicted": INTEGER},
        required={"cost": DOUBLE},
    )
    _create(
        "features",
        key={"version": INTEGER, "feature": INTEGER},
        required={
            "name": TEXT,
            "attribute": TEXT,
            "part": WORD,
            "low": DOUBLE,
            "high": DOUBLE,
            "decimals": INTEGER,
            "has_gaps": FLAG,
        },
    )
    _create(
        "categories",
        key={"version": INTEGER, "feature": INTEGER, "category": INTEGER},
        required={"value": LABEL},
    )
    _create(
        "trees",
        key={"version": INTEGER, "tree": INTEGER},
        required={"root": INTEGER, "weight": DOUBLE},
    )
    _create(
        "nodes",
        key={"version": INTEGER, "parent": INTEGER, "node": INTEGER},
        required={
            "feature": INTEGER,
            "shape": INTEGER,
            "split_score": DOUBLE,
            "gap_share": DOUBLE,
            "rest_share": DOUBLE,
        },
        optional={
            "a": DOUBLE,
            "b": DOUBLE,
            "c": DOUBLE,
            "d": DOUBLE,
            "term": LABEL,
            "rule": INTEGER,
        },
    )
    _create(
        "members",
        key={"version": INTEGER, "node": INTEGER, "category": INTEGER},
        required={"membership": DOUBLE},
    )
    _create(
        "planes",
        key={"version": INTEGER, "node": INTEGER, "position": INTEGER},
        required={"feature": INTEGER, "category": INTEGER, "weight": DOUBLE, "fill": DOUBLE},
    )
    _create(
        "leaves",
        key={"version": INTEGER, "rule": INTEGER, "class_index": INTEGER},
        required={"score": DOUBLE, "n": DOUBLE},
    )


def _create_rule_tables() -> None:
    _create(
        "rules",
        key={"version": INTEGER, "rule": INTEGER},
        required={
            "tree": INTEGER,
            "text": TEXT,
            "class": LABEL,
            "support": DOUBLE,
            "confidence": DOUBLE,
        },
    )
    _create(
        "conditions",
        key={"version": INTEGER, "rule": INTEGER, "position": INTEGER},
        required={"attribute": TEXT, "text": TEXT},
        optional={"low": DOUBLE, "high": DOUBLE},
    )
    _create(
        "terms",
        key={"version": INTEGER, "node": INTEGER},
        required={"text": TEXT},
        optional={
            "attribute": TEXT,
            "term": LABEL,
            "a": DOUBLE,
            "b": DOUBLE,
            "c": DOUBLE,
            "d": DOUBLE,
        },
    )


def _create(name: str, key: Columns, required: Columns, optional: Columns | None = None) -> None:
    op.create_table(
        name,
        *(sa.Column(n, kind, primary_key=True, autoincrement=False) for n, kind in key.items()),
        *(sa.Column(n, kind, nullable=False) for n, kind in required.items()),
        *(sa.Column(n, kind) for n, kind in (optional or {}).items()),
        **op.get_context().opts["table_options"],
    )
