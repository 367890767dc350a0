"""The statistics views: their SQL, and the exact facts that training takes from them."""

import json
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import pyarrow as pa

from fdt.data.attributes import Attribute, Role
from fdt.data.features import Feature, Part, features_of, in_order
from fdt.errors import FdtError
from fdt.store.loads import Tables

# Beyond this many features, DuckDB takes longer to plan a view than to run it.
MOST_SPELLED_OUT = 80

VIEWS = (
    "class_priors",
    "class_ranges",
    "category_counts",
    "frequencies",
    "dominant_values",
    "attribute_stats",
)

COUNTS = pa.schema(
    {"attribute": pa.string(), "value": pa.string(), "class": pa.string(), "n": pa.float64()}
)


@cache
def _templates() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(
        loader=PackageLoader("fdt.sql", ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def statistics_views(tables: Tables) -> dict[str, str]:
    dialect = tables.session.dialect
    features = features_of(tables.load.layout.having(Role.FEATURE))
    as_lists = dialect.name == "duckdb" and len(features) > MOST_SPELLED_OUT
    numbers: list[dict[str, Any]] = []
    categories: list[dict[str, Any]] = []
    for position, feature in enumerate(sorted(features, key=lambda f: f.is_categorical), 1):
        column = "t." + dialect.identifier(tables.load.stored[feature.column])
        is_bare = as_lists and feature.part in (Part.NUMBER, Part.CATEGORY)
        expression = column if is_bare else dialect.feature(feature, column)
        (categories if feature.is_categorical else numbers).append(
            {"position": position, "name": feature.name, "expression": expression}
        )
    return {
        view: _templates()
        .get_template(f"{view}.sql")
        .render(
            train=tables.name("train"),
            label=f"t.{tables.label}",
            numbers=numbers,
            categories=categories,
            as_lists=as_lists,
            as_number=dialect.number_from("{0}"),
            as_text=dialect.text_sql,
            literal=dialect.text,
            json=json.dumps,
        )
        for view in VIEWS
    }


@dataclass(frozen=True)
class Facts:
    """What the views say of the training rows."""

    class_rows: dict[str, int]  # in the order of the classes
    features: tuple[Feature, ...]
    counts: pa.Table  # per class (with no attribute), and per category and class

    @classmethod
    def of(cls, rows: dict[str, int], features: tuple[Feature, ...], counts: pa.Table) -> "Facts":
        priors = pa.Table.from_pylist([{"class": k, "n": n} for k, n in rows.items()], COUNTS)
        counts = counts.sort_by([(name, "ascending") for name in ("attribute", "value", "class")])
        return cls(rows, features, pa.concat_tables([priors, counts]))

    @property
    def n_rows(self) -> int:
        return sum(self.class_rows.values())


def class_rows(tables: Tables) -> dict[str, int]:
    priors = tables.session.run(
        f"SELECT class AS label, n FROM {tables.session.name('class_priors')}"
    )
    rows = {row.label: row.n for row in priors}
    return {label: rows[label] for label in in_order(rows)}


def read_facts(tables: Tables, features: tuple[Feature, ...]) -> Facts:
    """Means and deviations are left alone: their last digits differ from run to run."""
    session = tables.session
    ranges = session.records(
        "SELECT attribute, SUM(missing) AS missing, MIN(minimum) AS low, MAX(maximum) AS high "
        f"FROM {session.name('class_ranges')} GROUP BY attribute"
    )
    range_of = {row["attribute"]: row for row in ranges}
    counts = session.read_all(COUNTS, session.name("category_counts"))
    distinct = counts.group_by("attribute").aggregate([("value", "list")]).to_pydict()
    values_of = defaultdict(list, zip(distinct["attribute"], distinct["value_list"], strict=True))

    def described(feature: Feature) -> Feature:
        if feature.is_categorical:
            values = set(values_of[feature.name])
            categories = in_order(values - {None}, feature.part)
            return replace(feature, categories=categories, has_gaps=None in values)
        row = range_of.get(feature.name, {"low": None, "high": None, "missing": 0})
        low, high = row["low"] or 0.0, row["high"] or 0.0
        return replace(feature, low=low, high=high, has_gaps=row["missing"] > 0)

    return Facts.of(class_rows(tables), tuple(map(described, features)), counts)


def of_set(tables: Tables) -> dict[str, list[dict[str, Any]]]:
    return {
        "class_priors": _view(tables, "class_priors", "TRUE", "class"),
        "attribute_stats": _view(
            tables, "attribute_stats", "TRUE", "information_gain DESC, attribute"
        ),
    }


def of_column(tables: Tables, attribute: Attribute) -> dict[str, list[dict[str, Any]]]:
    if attribute.role is not Role.FEATURE:
        raise FdtError(
            f"Column {attribute.name!r} is not a feature ({attribute.role}), so it has no "
            "statistics. Name another, or none."
        )
    names = ", ".join(tables.session.dialect.text(f.name) for f in features_of([attribute]))
    orders = {
        "attribute_stats": "attribute",
        "frequencies": "attribute, value IS NULL, value, class",
        "dominant_values": "attribute, class",
        "class_ranges": "attribute, class",
    }
    return {v: _view(tables, v, f"attribute IN ({names})", order) for v, order in orders.items()}


def _view(tables: Tables, view: str, where: str, order: str) -> list[dict[str, Any]]:
    session = tables.session
    return session.records(f"SELECT * FROM {session.name(view)} WHERE {where} ORDER BY {order}")
