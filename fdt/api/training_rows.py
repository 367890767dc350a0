"""A set's training rows as a learner takes them: facts from the views, then the rows, encoded."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import pyarrow as pa

from fdt.data.attributes import Attribute, Layout
from fdt.data.encoding import codes_of, encode
from fdt.data.features import features_of
from fdt.errors import FdtError
from fdt.learn.disk import on_disk, rows_within
from fdt.learn.source import Batch, MemorySource, Source, concatenate
from fdt.memory import size_text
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


def training_rows(
    tables: Tables, facts: Facts, progress: Progress, also: Sequence[Attribute] = ()
) -> Iterator[pa.RecordBatch]:
    """The columns that training reads and `also`, in the order of the rows' keys."""
    done = 0
    columns = list(dict.fromkeys([*learned_columns(tables.load), *also]))
    for rows in tables.read_table("train", columns, in_order=True):
        yield rows
        progress.step("Reading rows", done := done + len(rows), facts.n_rows)


def encoded(
    typed: Iterable[pa.RecordBatch], layout: Layout, facts: Facts, first_number: int = 0
) -> Iterator[Batch]:
    """Rows are numbered as they come, and then those that weigh nothing are left out."""
    done = first_number
    for rows in typed:
        check_weights(layout.weight, rows)
        weights = np.ones(len(rows))
        if layout.weight:
            weights[:] = rows[layout.weight.name].fill_null(1).to_numpy()
        labels = codes_of(rows[layout.target.name], list(facts.class_rows)).to_numpy()
        numbers = np.arange(done, done := done + len(rows))
        batch = Batch(encode(facts.features, rows), labels, weights, numbers)
        yield batch if weights.all() else batch.take(np.flatnonzero(weights))


def in_memory(facts: Facts, batches: Iterable[Batch]) -> MemorySource:
    return MemorySource(facts.features, tuple(facts.class_rows), concatenate(batches))


def within_budget(
    facts: Facts, batches: Iterable[Batch], budget: int, progress: Progress
) -> AbstractContextManager[Source]:
    """Takes all the batches: into memory if they fit, or else to disk."""
    if facts.n_rows <= rows_within(budget, len(facts.features), len(facts.class_rows)):
        return nullcontext(in_memory(facts, batches))
    progress.note(
        f"{facts.n_rows:,} rows are more than {size_text(budget)} of memory has room for, "
        "so training works from a temporary copy on disk."
    )
    return on_disk(facts.features, tuple(facts.class_rows), batches, budget)
