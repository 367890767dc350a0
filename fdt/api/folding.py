"""Cross-validation on a set's training rows, for one learner or for all."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fdt.api.handle import Handle
from fdt.api.settings import Settings, threads_for
from fdt.api.training_rows import encoded_batches, facts_of, in_memory
from fdt.data.hashing import value_hashes
from fdt.learn import comparison, folds
from fdt.learn.evaluation import Evaluation
from fdt.learn.source import MemorySource
from fdt.learn.training import Run
from fdt.store import rulings


class _Rows(NamedTuple):
    source: MemorySource
    groups: np.ndarray | None
    scored: np.ndarray


def cross_validate(
    handle: Handle, settings: Settings, n_folds: int, group: str | None, jobs: int | None
) -> Evaluation:
    source, groups, scored = _read(handle, settings, group)
    run = Run(settings.seed, threads_for(jobs), handle.progress)
    return folds.cross_validate(source, settings.options, run, n_folds, groups, scored)


def compare(
    handle: Handle, settings: Settings, n_folds: int, group: str | None, jobs: int | None
) -> list[comparison.Contender]:
    source, groups, scored = _read(handle, settings, group)
    run = Run(settings.seed, threads_for(jobs), handle.progress)
    return comparison.compare(source, run, n_folds, groups, scored)


def _read(handle: Handle, settings: Settings, group: str | None) -> _Rows:
    """Rows that are in training only because somebody picked them train every fold, unscored."""
    keys, groups = [], []
    with handle.reading() as tables:
        load = tables.load
        group = group or (load.holdout and load.holdout.group)
        grouping = [load.layout.find(group)] if group else []

        def observe(rows: pa.RecordBatch) -> None:
            keys.append(value_hashes(rows[load.key.name]))
            groups.extend(value_hashes(rows[column.name]) for column in grouping)

        picked = value_hashes(rulings.picked(tables))
        attributes = [a for a in settings.attributes(load.layout) if a not in grouping]
        facts = facts_of(tables, attributes, handle.progress)
        source = in_memory(
            facts, encoded_batches(tables, facts, handle.progress, observe, grouping)
        )
    kept = source.batch.numbers
    scored = ~np.isin(np.concatenate(keys)[kept], picked)
    if not scored.all():
        handle.progress.note(
            f"{np.sum(~scored):,} rows picked by rulings train but are not scored."
        )
    return _Rows(source, np.concatenate(groups)[kept] if groups else None, scored)
