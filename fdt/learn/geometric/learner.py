"""The geometric learner: one oblique tree, or several boosted."""

from dataclasses import replace
from operator import add

from fdt.learn.geometric.boosting import boosted_model
from fdt.learn.geometric.options import GeometricOptions
from fdt.learn.geometric.tree import TreeFitter
from fdt.learn.source import Source, sample, total
from fdt.learn.training import Run
from fdt.model.inference import leaf_counts
from fdt.model.model import Model


def learn(source: Source, options: GeometricOptions, run: Run) -> Model:
    batch = sample(source, source.rows_in_memory, run.seed)
    if source.n_rows > source.rows_in_memory:
        run.progress.note(
            f"The geometric learner holds its rows in memory, so it learns from a random "
            f"{len(batch.labels):,} of the {source.n_rows:,} rows. Counts cover all of them."
        )
    fitter = TreeFitter(tuple(source.features), tuple(source.classes), options, run.seed)
    if options.rounds == 1:
        model, _ = fitter.fit(fitter.prepare(batch))
    else:
        model = boosted_model(fitter, batch, run.progress)
    counts = total(source, lambda b: leaf_counts(model, b.columns, b.labels, b.weights), add)
    return replace(model, counts=counts)
