"""A trained model with the layout of its columns: all that scoring and reading it take."""

import os
from collections.abc import Collection, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from fdt.data.attributes import Layout
from fdt.data.conversion import respelled
from fdt.errors import FdtError
from fdt.model import rules
from fdt.model.model import Model
from fdt.sqlgen.dialects import DIALECTS, Dialect
from fdt.store.versions import Version

if TYPE_CHECKING:
    from fdt.model.explanation import Explanation


class PortableModel:
    """A model that needs no database. `fdt.load_model` reads one from a file."""

    def __init__(self, info: Version, model: Model, layout: Layout) -> None:
        self.info = info
        self.model = model
        self.layout = layout

    @property
    def version(self) -> int:
        return self.info.version

    @property
    def n_rules(self) -> int:
        return self.model.n_rules

    @property
    def feature_importances_(self) -> np.ndarray:
        """A share for each of `model.features`."""
        from fdt.model.importance import importances

        return importances(self.model)

    def rules(
        self,
        label: Any = None,
        column: str | None = None,
        cover: float | None = None,
        limit: int | None = None,
    ) -> list[rules.Rule]:
        """By falling support. `cover` keeps the fewest that cover that share of the rows."""
        column = column and self.layout.find(column).name
        spelled = respelled(pa.array([str(label)]), list(self.model.classes))[0].as_py()
        label = None if label is None else spelled
        return rules.select_rules(self.model, label, column, cover, limit)

    def tree(self, max_depth: int | None = None) -> str:
        return rules.tree_text(self.model, max_depth)

    def predict(self, source: Any, *, reasons: bool = False, **reading: Any) -> pa.Table:
        """Score a file or a frame. `reading` takes the fields of `ReadOptions`.

        A Spark DataFrame comes back as one, with the results as further columns.
        """
        from fdt.api.deciding import Decider, ids_of, rows_to_score
        from fdt.api.sources import is_spark_frame, read_options
        from fdt.data.reading import open_rows

        decider, done = Decider(self.model, self.version, reasons), 0
        if is_spark_frame(source):
            from fdt.api.spark_scoring import scored

            return scored(source, self.layout, decider, read_options(reading))
        batches = []
        with open_rows(source, read_options(reading)) as raw:
            for rows, names in rows_to_score(raw, self.layout, self.model):
                batches.append(decider.decide(rows, ids_of(rows, self.layout, done + 1), names))
                done += len(rows)
        return pa.Table.from_batches(batches, None if batches else decider.schema(pa.int64()))

    def explain(self, values: Mapping[str, Any], *, fixed: Collection[str] = ()) -> "Explanation":
        """Why a row with these values is decided as it is. A column that is left out is a gap."""
        from fdt.api.explaining import explain_row, typed_row

        return explain_row(self, typed_row(self.layout, values), fixed)

    def to_sql(self, dialect: str, table: str, *, view: str | None = None) -> str:
        """One SELECT that scores `table`, or with `view` the statement that deploys it."""
        target = dialect_named(dialect)
        return self._sql(target, target.table(table), view, self.layout.key_name)

    def to_json(self) -> str:
        from fdt.export.json_file import dumps

        info = asdict(self.info) | {"trained_at": self.info.trained_at.isoformat()}
        return dumps(self.model, {"version": info, "layout": asdict(self.layout)})

    def to_dot(self) -> str:
        from fdt.export.dot import to_dot

        return to_dot(self.model)

    def _sql(
        self,
        dialect: Dialect,
        table: str,
        view: str | None,
        key: str | None,
        columns: Mapping[str, str] | None = None,
    ) -> str:
        from fdt.sqlgen.query import create_view_sql, select_sql

        select = select_sql(
            self.model, dialect, table, version=self.version, key=key, columns=columns
        )
        return create_view_sql(select, dialect, dialect.table(view)) if view else select

    def __repr__(self) -> str:
        return f"<version {self.version}: {self.info.description}, {self.n_rules:,} rules>"

    def _repr_html_(self) -> str:
        from fdt.export.notebook import model_html

        return model_html(self.model)


def dialect_named(name: str) -> Dialect:
    if name.lower() not in DIALECTS:
        raise FdtError(f"There is no dialect {name!r}. Use one of: {', '.join(DIALECTS)}.")
    return DIALECTS[name.lower()]


def load_model(path: str | os.PathLike) -> PortableModel:
    """Read a file that `to_json` or `fdt export --format json` wrote."""
    from fdt.export.json_file import loads

    try:
        model, about = loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise FdtError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise FdtError(f"{path} is not a model file. Export it again with --format json.") from None
    try:
        info = Version.from_json(about["version"])
        return PortableModel(info, model, Layout.from_json(about["layout"]))
    except (KeyError, TypeError, ValueError):
        raise FdtError(f"{path} does not say how its model was made. Export it again.") from None
