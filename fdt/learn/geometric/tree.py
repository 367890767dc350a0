"""One geometric tree, from rows to model."""

from dataclasses import dataclass

import numpy as np

from fdt.data.features import Feature
from fdt.learn.geometric.finishing import model_of, rows_under
from fdt.learn.geometric.growing import grow
from fdt.learn.geometric.options import GeometricOptions
from fdt.learn.geometric.pruning import prune, prune_by_errors
from fdt.learn.geometric.rows import Rows, rows_of
from fdt.learn.source import Batch
from fdt.model.model import Model

# Shallow enough for every SQL engine to score.
AUTOMATIC_DEPTH = 40
# A few very heavy rows, such as a tiny class once balanced, must not silence all the others.
_MOST_DISCOUNT = 10.0


@dataclass(frozen=True)
class TreeFitter:
    features: tuple[Feature, ...]
    classes: tuple[str, ...]
    options: GeometricOptions
    seed: int

    def prepare(self, batch: Batch) -> Rows:
        """Sort the rows, once for any number of trees."""
        # Draws under the run's own seed have already chosen which rows are here.
        rows = rows_of(batch, self.features, len(self.classes), self.seed + 1)
        # A heavy row is no more evidence than a light one, so scale to Kish's effective size.
        discount = min(np.mean(rows.weights**2), _MOST_DISCOUNT)
        return rows._replace(weights=rows.weights / discount)

    def fit(self, rows: Rows, severity: float | None = None) -> tuple[Model, np.ndarray]:
        """The pruned tree, and the class that it gives each row.

        Without a `severity`, pruning adapts to the noise in the rows.
        """
        depth = int(self.options.max_depth or AUTOMATIC_DEPTH)
        tree = grow(rows, depth, self.options.max_plane_columns)
        if severity is None:
            tree = prune(tree, len(self.features), has_costs=self.options.costs is not None)
        else:
            tree = prune_by_errors(tree, severity)
        model = model_of(tree, rows, self.features, self.classes)
        indices, leaf = rows_under(tree, model.leaves)
        predicted = np.empty_like(rows.labels)
        predicted[indices] = model.scores.argmax(axis=1)[leaf]
        return model, predicted
