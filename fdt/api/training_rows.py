"""A set's training rows as a learner takes them: facts from the views, then the rows, encoded."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from fdt.data.attributes import Attribute
from fdt.data.encoding import codes_of, encode
from fdt.data.features import features_of
from fdt.errors import FdtError
from fdt.learn.source import Batch, MemorySource, concatenate
from fdt.progress import Progress
from fdt.store.filling import check_weights
from fdt.store.loads import Tables
from fdt.store.statistics import Facts, read_facts
from fdt.store.training_records import learned_columns


def facts_of(tables: Tables, attributes: Sequence[Attribute], progress: Progress) -> Facts:
    progress.step("Reading statistics", 0)
    facts = read_facts(tables, features_of(attributes))
    if not facts.class_rows:
        raise FdtError("There are no rows to train on. Load or insert labelled rows first.")
    return facts


def encoded_batches(
    tables: Tables,
    facts: Facts,
    progress: Progress,
    observe: Callable[[pa.RecordBatch], None],
    also: Sequence[Attribute] = (),
) -> Iterator[Batch]:
    """The rows in the order of their keys. `observe` sees each batch typed, with `also` added."""
    layout, done, total = tables.load.layout, 0, sum(facts.class_rows.values())
    columns = list(dict.fromkeys([*learned_columns(tables.load), *also]))
    for rows in tables.read(tables.in_order("train"), columns):
        observe(rows)
        check_weights(layout.weight, rows)
        weights = np.ones(len(rows))
        if layout.weight:
            weights[:] = rows[layout.weight.name].fill_null(1).to_numpy()
        labels = codes_of(rows[layout.target.name], list(facts.class_rows)).to_numpy()
        numbers = np.arange(done, done := done + len(rows))
        batch = Batch(encode(facts.features, rows), labels, weights, numbers)
        yield batch if weights.all() else batch.take(np.flatnonzero(weights))
        progress.step("Reading rows", done, total)


def in_memory(facts: Facts, batches: Iterator[Batch]) -> MemorySource:
    return MemorySource(facts.features, tuple(facts.class_rows), concatenate(batches))
