"""A model as table rows, and back again bit for bit."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from fdt.data.features import Feature, Part
from fdt.model.model import LEAF, NO_PARENT, Members, Model, Nodes, Planes
from fdt.model.rules import rules_of
from fdt.model.wording import branch_text
from fdt.store.session import Session

# Past this, rules are put into words on demand: the text would outweigh the model many times.
MOST_WRITTEN_RULES = 10_000

_INT, _DOUBLE, _TEXT = pa.int32(), pa.float64(), pa.string()
_CORNERS = "abcd"
# SQL has no infinity, so the corners of an open shoulder are NULL.
_OPEN = np.array([-np.inf, -np.inf, np.inf, np.inf])

# Each table that defines a model: the order of its rows, and its columns.
_DEFINING: dict[str, tuple[str, dict[str, pa.DataType]]] = {
    "classes": ("class_index", {"class": _TEXT, "weight": _DOUBLE}),
    "costs": ("actual, predicted", {"cost": _DOUBLE}),
    "features": (
        "feature",
        {"name": _TEXT, "attribute": _TEXT, "part": _TEXT, "low": _DOUBLE, "high": _DOUBLE}
        | {"decimals": _INT, "has_gaps": pa.bool_()},
    ),
    "categories": ("feature, category", {"feature": _INT, "category": _INT, "value": _TEXT}),
    "trees": ("tree", {"weight": _DOUBLE}),
    "nodes": (
        "node",
        {"node": _INT, "parent": _INT, "feature": _INT, "shape": pa.int8()}
        | dict.fromkeys(["split_score", *_CORNERS, "gap_share", "rest_share"], _DOUBLE)
        | {"term": _TEXT, "rule": _INT},
    ),
    "members": ("node, category", {"node": _INT, "category": _INT, "membership": _DOUBLE}),
    "planes": (
        "node, position",
        {"node": _INT, "feature": _INT, "category": _INT, "weight": _DOUBLE, "fill": _DOUBLE},
    ),
    "leaves": (
        "rule, class_index",
        {"rule": _INT, "class_index": _INT, "score": _DOUBLE, "n": _DOUBLE},
    ),
}
TABLES = (*_DEFINING, "rules", "conditions", "terms")


def model_rows(model: Model) -> dict[str, pa.Table]:
    """The rows of each table, without their version."""
    tables = {name: pa.table(columns) for name, columns in _defining_columns(model).items()}
    if model.n_rules <= MOST_WRITTEN_RULES:
        tables |= {name: pa.Table.from_pylist(rows) for name, rows in _in_words(model).items()}
    return tables


def write_rows(session: Session, version: int, tables: Mapping[str, pa.Table]) -> None:
    for table, rows in tables.items():
        if len(rows):
            session.write(table, rows.append_column("version", pa.repeat(version, len(rows))))


def _defining_columns(model: Model) -> dict[str, dict[str, Any]]:
    nodes, features, n_classes = model.nodes, model.features, len(model.classes)
    costs = np.empty((0, 0)) if model.costs is None else model.costs
    actual, predicted = np.indices(costs.shape).reshape(2, -1)
    sizes = [len(feature.categories) for feature in features]
    leaf, class_index = np.nonzero((model.scores != 0) | (model.counts != 0))
    terms = np.full(model.n_nodes, None)
    terms[list(model.term_names)] = list(model.term_names.values())
    return {
        "classes": {
            "class_index": range(n_classes),
            "class": model.classes,
            "weight": pa.nulls(n_classes) if model.class_weights is None else model.class_weights,
        },
        "costs": {"actual": actual, "predicted": predicted, "cost": costs.ravel()},
        "features": {
            "feature": range(len(features)),
            "attribute": [feature.column for feature in features],
            **{
                field: [getattr(feature, field) for feature in features]
                for field in ("name", "part", "low", "high", "decimals", "has_gaps")
            },
        },
        "categories": {
            "feature": np.repeat(np.arange(len(features)), sizes),
            "category": [code for size in sizes for code in range(size)],
            "value": [value for feature in features for value in feature.categories],
        },
        "trees": {
            "tree": range(1, len(model.roots) + 1),
            "root": model.roots,
            "weight": model.tree_weights,
        },
        "nodes": {
            "node": np.arange(model.n_nodes),
            **{name: array for name, array in nodes._asdict().items() if name != "corners"},
            **{
                name: pa.array(corner, mask=np.isinf(corner))
                for name, corner in zip(_CORNERS, nodes.corners.T, strict=True)
            },
            "term": pa.array(terms, _TEXT),
            "rule": pa.array(model.leaf_of + 1, mask=nodes.feature != LEAF),
        },
        "members": model.members._asdict(),
        "planes": model.planes._asdict()
        | {"position": np.arange(len(model.planes.node)) - model.plane_bounds[model.planes.node]},
        "leaves": {
            "rule": leaf + 1,
            "class_index": class_index,
            "score": model.scores[leaf, class_index],
            "n": model.counts[leaf, class_index],
        },
    }


def _in_words(model: Model) -> dict[str, list[dict[str, Any]]]:
    rules = rules_of(model)
    return {
        "rules": [
            {"rule": r.rule, "tree": r.tree, "text": r.text, "class": r.label}
            | {"support": r.support, "confidence": r.confidence}
            for r in rules
        ],
        "conditions": [
            {"rule": rule.rule, "position": position, "attribute": c.attribute, "text": c.text}
            | {"low": c.low, "high": c.high}
            for rule in rules
            for position, c in enumerate(rule.conditions, 1)
        ],
        "terms": _terms(model),
    }


def _terms(model: Model) -> list[dict[str, Any]]:
    """A row per branch, but one for all the branches that share a named term."""
    terms: dict[Any, dict[str, Any]] = {}
    branches = np.flatnonzero(model.nodes.parent != NO_PARENT)
    inputs = model.nodes.feature[model.nodes.parent[branches]]
    fields = (branches, inputs, model.nodes.corners[branches])
    for node, index, own in zip(*(array.tolist() for array in fields), strict=True):
        feature, name = model.features[index] if index >= 0 else None, model.term_names.get(node)
        has_corners = not (feature and feature.is_categorical)
        corners = [x if has_corners and math.isfinite(x) else None for x in own]
        if (identity := (index, name, *corners) if name and has_corners else node) not in terms:
            terms[identity] = {
                "node": node,
                "attribute": feature and feature.name,
                "term": name,
                "text": branch_text(model, node),
            } | dict(zip(_CORNERS, corners, strict=True))
    return list(terms.values())


def read_model(session: Session, record: Mapping[str, Any]) -> Model:
    """Rebuild the model that a row of `models` describes. The caller checks its checksum."""
    tables = {
        name: session.read_all(
            pa.schema(columns),
            f"{session.name(name)} WHERE version = {record['version']} ORDER BY {order}",
        )
        for name, (order, columns) in _DEFINING.items()
    }

    def column(table: str, name: str) -> np.ndarray:
        return np.array(tables[table][name].to_numpy())

    categories = defaultdict(list)
    for row in tables["categories"].to_pylist():
        categories[row["feature"]].append(row["value"])
    features = tuple(
        Feature(
            column=row.pop("attribute"),
            part=Part(row.pop("part")),
            categories=tuple(categories[index]),
            **row,
        )
        for index, row in enumerate(tables["features"].to_pylist())
    )
    corners = np.column_stack([column("nodes", name) for name in _CORNERS])
    nodes = Nodes(
        corners=np.where(np.isnan(corners), _OPEN, corners),
        **{name: column("nodes", name) for name in Nodes._fields if name != "corners"},
    )
    classes = tuple(tables["classes"]["class"].to_pylist())
    scores, counts = np.zeros((2, np.count_nonzero(nodes.feature == LEAF), len(classes)))
    cells = column("leaves", "rule") - 1, column("leaves", "class_index")
    scores[cells], counts[cells] = column("leaves", "score"), column("leaves", "n")
    named = tables["nodes"].select(["node", "term"]).drop_null().to_pydict()
    costs, weights = column("costs", "cost"), tables["classes"]["weight"]
    return Model(
        features,
        classes,
        nodes,
        scores,
        counts,
        Members(*(column("members", name) for name in Members._fields)),
        Planes(*(column("planes", name) for name in Planes._fields)),
        tree_weights=column("trees", "weight"),
        term_names=dict(zip(named["node"], named["term"], strict=True)),
        link=record["link"],
        conjunction=record["conjunction"],
        inference=record["inference"],
        class_weights=None if weights.null_count else column("classes", "weight"),
        costs=costs.reshape(len(classes), -1) if len(costs) else None,
    )
