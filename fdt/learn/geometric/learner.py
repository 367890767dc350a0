"""The geometric learner: one oblique tree, or several boosted."""

from dataclasses import replace

import numpy as np

from fdt.learn.geometric.boosting import boost
from fdt.learn.geometric.finishing import model_of, rows_under
from fdt.learn.geometric.growing import grow, prune
from fdt.learn.geometric.options import GeometricOptions
from fdt.learn.geometric.rows import Rows, rows_of
from fdt.learn.source import Source, sample
from fdt.learn.training import Run
from fdt.model.building import combine
from fdt.model.inference import leaf_counts
from fdt.model.model import Model

# Deep enough for any data that we have seen, and shallow enough for every SQL engine.
AUTOMATIC_DEPTH = 40


def learn(source: Source, options: GeometricOptions, run: Run) -> Model:
    batch = sample(source, source.rows_in_memory, run.seed)
    if source.n_rows > source.rows_in_memory:
        run.progress.note(
            f"The geometric learner holds its rows in memory, so it learns from a random "
            f"{len(batch.labels):,} of the {source.n_rows:,} rows. Counts cover all of them."
        )

    def fit(rows: Rows) -> tuple[Model, np.ndarray]:
        depth = options.max_depth or AUTOMATIC_DEPTH
        tree = prune(grow(rows, depth, options.max_plane_columns), rows.tune)
        model = model_of(tree, rows, source.features, source.classes)
        indices, leaf = rows_under(tree, model.leaves)
        predicted = np.empty_like(rows.labels)
        predicted[indices] = model.scores.argmax(axis=1)[leaf]
        return model, predicted

    rows = rows_of(batch, source.features, len(source.classes), run.seed + 1)
    trees, votes, _ = boost(rows, fit, options.rounds)
    model = combine(trees, np.array(votes)) if len(trees) > 1 else trees[0]
    counts = source.map(lambda each: leaf_counts(model, each.columns, each.labels, each.weights))
    return replace(model, counts=sum(counts, np.zeros(model.scores.shape)))
