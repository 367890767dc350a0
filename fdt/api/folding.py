"""Cross-validation on a set's training rows, for one learner or for all."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fdt.api.handle import Handle
from fdt.api.settings import Settings, threads_for
from fdt.api.training_rows import encoded, facts_of, in_memory, training_rows
from fdt.data.hashing import unit_draws, value_hashes
from fdt.errors import FdtError
from fdt.learn import comparison, folds
from fdt.learn.disk import sample_rows_within
from fdt.learn.evaluation import Evaluation
from fdt.learn.source import MemorySource
from fdt.learn.training import Run
from fdt.memory import size_text
from fdt.progress import Progress
from fdt.store import rulings
from fdt.store.statistics import Facts


class _Rows(NamedTuple):
    source: MemorySource
    groups: np.ndarray | None
    scored: np.ndarray


def cross_validate(
    handle: Handle,
    settings: Settings,
    n_folds: int,
    group: str | None,
    jobs: int | None,
    memory: int,
) -> Evaluation:
    source, groups, scored = _read(handle, settings, group, memory)
    run = Run(settings.seed, threads_for(jobs), handle.progress)
    return folds.cross_validate(source, settings.options, run, n_folds, groups, scored)


def compare(
    handle: Handle,
    settings: Settings,
    n_folds: int,
    group: str | None,
    jobs: int | None,
    memory: int,
    most_rows: int,
) -> list[comparison.Contender]:
    if most_rows < 1:
        raise FdtError(f"The number of rows must be at least 1, not {most_rows}.")
    source, groups, scored = _read(handle, settings, group, memory, most_rows)
    run = Run(settings.seed, threads_for(jobs), handle.progress)
    return comparison.compare(source, run, n_folds, groups, scored)


def _read(
    handle: Handle, settings: Settings, group: str | None, memory: int, most_rows: float = math.inf
) -> _Rows:
    """Rows that are in training only because somebody picked them train every fold, unscored."""
    keys: list[np.ndarray] = []
    groups: list[np.ndarray] = []
    with handle.reading() as tables:
        load = tables.load
        group = group or (load.holdout.group if load.holdout else None)
        grouping = [load.layout.find(group)] if group else []

        picked = value_hashes(rulings.picked(tables))
        attributes = [a for a in settings.attributes(load.layout) if a not in grouping]
        facts = facts_of(tables, attributes, handle.progress)
        chance = _share_drawn(facts, memory, most_rows, handle.progress)

        def drawn() -> Iterator[pa.RecordBatch]:
            for rows in training_rows(tables, facts, handle.progress, grouping):
                if chance < 1:
                    # Under the holdout's own seed, the draws would favour the rows that it left.
                    draws = unit_draws(value_hashes(rows[load.key.name]), settings.seed + 2**32)
                    rows = rows.filter(draws < chance)
                keys.append(value_hashes(rows[load.key.name]))
                groups.extend(value_hashes(rows[column.name]) for column in grouping)
                yield rows

        source = in_memory(facts, encoded(drawn(), load.layout, facts))
    kept = source.batch.numbers
    scored = ~np.isin(np.concatenate(keys)[kept], picked)
    if not scored.all():
        handle.progress.note(
            f"Rows picked by rulings, which train every fold unscored: {np.sum(~scored):,}."
        )
    return _Rows(source, np.concatenate(groups)[kept] if groups else None, scored)


def _share_drawn(facts: Facts, memory: int, most_rows: float, progress: Progress) -> float:
    # A fold's rows are a second copy.
    room = sample_rows_within(memory, len(facts.features), len(facts.class_rows)) // 2
    drawn = min(room, most_rows)
    if drawn < facts.n_rows:
        why = f"stay within {size_text(memory)}" if drawn == room else "save time (see --rows)"
        progress.note(
            f"Cross-validating on about {drawn:,} of the {facts.n_rows:,} rows, drawn at random, "
            f"to {why}. A model of all rows may do a little better."
        )
    return drawn / facts.n_rows
