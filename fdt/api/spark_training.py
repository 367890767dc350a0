"""Training a version on rows that Spark holds. The set gets the model and its counts, no rows."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from itertools import accumulate
from typing import TYPE_CHECKING, Any
from warnings import warn

import pyarrow as pa

from fdt.api.handle import Handle
from fdt.api.spark_blocks import blocks_of, summary_of
from fdt.api.spark_rows import Summary, labelled_rows, raw_rows
from fdt.api.spark_session import columns_for, open_frame, plain_columns
from fdt.api.training import Request, learn, publish, settle
from fdt.data.attributes import Attribute, Kind, Layout, Role
from fdt.data.features import features_of
from fdt.data.options import Roles
from fdt.data.survey import survey
from fdt.errors import FdtError, FdtWarning
from fdt.learn.disk import sample_rows_within
from fdt.learn.source import Source
from fdt.model.model import Model
from fdt.store import versions
from fdt.store.statistics import Facts
from fdt.store.versions import Version

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# The kinds of a new set's columns are settled on a sample of this size.
_SURVEYED_ROWS, _SURVEYED_CELLS = 100_000, 4_000_000
# A sample passes through the driver's JVM, which has 1 GB unless it is given more.
_COLLECTED_CELLS = 2**24


def train(
    handle: Handle, request: Request, source: Any, master: str | None, roles: Roles
) -> tuple[Version, Model, Layout]:
    with open_frame(source, master) as frame:
        if handle.exists():
            layout, current = _stored_layout(handle, roles)
        else:
            ignored = request.given["ignore"] or ()
            layout, current = _surveyed(handle, frame, replace(roles, ignore=ignored)), None
        settings = settle(handle, request, current, layout)
        handle.progress.step("Reading statistics", 0)
        with _cached(frame, layout, settings.attributes(layout), request.memory) as (facts, rows):
            version, model = learn(handle, request, settings, facts, rows)
    handle.create_without_rows(layout, "Spark")
    return publish(handle, request, version, model, facts), model, layout


def _stored_layout(handle: Handle, roles: Roles) -> tuple[Layout, Version | None]:
    with handle.reading() as tables:
        layout, current = tables.load.layout, versions.current(tables.session)
        has_rows = tables.count("train") or tables.count("test")
    if contradicted := _contradicted(layout, roles):
        raise FdtError(
            f"The set {handle.name!r} exists, and reads {contradicted[0]!r} in another way. "
            "Leave the option out, or train into a new set."
        )
    if has_rows:
        warn(
            "This version learns from Spark's rows alone: not from the set's own, nor from its "
            "rulings. `evaluate` is honest only if the set's test rows are not among Spark's.",
            FdtWarning,
            stacklevel=4,
        )
    return layout, current


def _contradicted(layout: Layout, roles: Roles) -> list[str | int]:
    """The columns of which `roles` says something else than the layout does."""
    single = {Role.TARGET: roles.target, Role.KEY: roles.id, Role.WEIGHT: roles.weight}
    return [
        *(c for role, c in single.items() if c is not None and layout.find(c).role is not role),
        *(c for c in roles.categorical if layout.find(c).kind is not Kind.CATEGORY),
        *(c for c in roles.numeric if layout.find(c).kind is not Kind.NUMBER),
        *(c for c in roles.absolute_dates if not layout.find(c).absolute),
    ]


def _surveyed(handle: Handle, frame: "DataFrame", roles: Roles) -> Layout:
    handle.progress.step("Reading the columns", 0)
    size = min(_SURVEYED_ROWS, _SURVEYED_CELLS // len(frame.columns))
    share = min(size / max(frame.count(), 1), 1.0)
    drawn = frame.select(plain_columns(frame)).sample(fraction=share, seed=0)
    found = survey(raw_rows(drawn.toArrow().combine_chunks()), None, roles)
    for note in found.notes:
        handle.progress.note(note)
    for warning in found.warnings:
        warn(warning, FdtWarning, stacklevel=4)
    return found.layout


@contextmanager
def _cached(
    frame: "DataFrame", layout: Layout, learned: Sequence[Attribute], memory: int
) -> Iterator[tuple[Facts, Source]]:
    """Read the frame once, for its facts and to keep its encoded rows on the cluster."""
    from fdt.api.spark_source import SparkSource, cached, over_partitions

    attributes = [*learned, layout.target, *layout.having(Role.WEIGHT)]
    features = features_of(learned)

    def convert(partition: int, batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
        return blocks_of(labelled_rows(batches, layout, attributes), features, layout, partition)

    with cached(frame.select(columns_for(frame, layout, attributes)), convert) as blocks:
        parts = over_partitions(blocks, lambda _, own: map(summary_of, own), Summary.merged)
        summary = reduce(Summary.merged, parts, Summary())
        facts, n_rows = summary.facts(features), summary.n_weighty
        if not n_rows:
            raise FdtError(f"No row of the Spark source has a label in {layout.target.name!r}.")
        sizes = (summary.sizes[number] for number in range(blocks.getNumPartitions()))
        starts, classes = list(accumulate(sizes, initial=0)), tuple(facts.class_rows)
        affordable = sample_rows_within(memory, len(features), len(classes))
        held = min(affordable, _COLLECTED_CELLS // (len(features) + 3), n_rows)
        yield facts, SparkSource(facts.features, classes, n_rows, held, blocks, starts)
