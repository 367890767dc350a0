"""Training a version: read in one snapshot, learn with the database closed, publish at once."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import pyarrow as pa

from fdt.api.evaluating import accuracy_for_the_record
from fdt.api.handle import Handle
from fdt.api.settings import Settings, overridden
from fdt.api.training_rows import encoded, facts_of, training_rows, within_budget
from fdt.data.attributes import Layout
from fdt.learn import training
from fdt.learn.fuzzy.options import FuzzyOptions
from fdt.learn.source import Source
from fdt.memory import budget
from fdt.model.model import Model
from fdt.store import rulings, versions
from fdt.store.statistics import Facts
from fdt.store.training_records import Recorder, recording
from fdt.store.versions import Version


@dataclass(frozen=True)
class Request:
    given: dict[str, Any]  # the settings that the user named
    defaults: bool
    draft: bool
    threads: int
    memory: int


def train(handle: Handle, request: Request) -> tuple[Version, Model, Layout]:
    progress = handle.progress
    with recording() as recorder:
        with ExitStack() as holding:
            with handle.reading() as tables:
                load = tables.load
                current = None if request.defaults else versions.current(tables.session)
                settings = settle(handle, request, current, load.layout)
                last_batch = rulings.last_batch(tables.session)
                facts = facts_of(tables, settings.attributes(load.layout), progress)

                def recorded() -> Iterator[pa.RecordBatch]:
                    for rows in training_rows(tables, facts, progress):
                        recorder.add(load, rows)
                        yield rows

                batches = encoded(recorded(), load.layout, facts)
                source = holding.enter_context(
                    within_budget(facts, batches, request.memory, progress)
                )
            version, model = learn(handle, request, settings, facts, source)
        version = replace(
            version,
            accuracy=accuracy_for_the_record(handle, load, model),
            load_number=load.number,
            fingerprint=str(recorder.fingerprint),
            last_batch=last_batch,
        )
        return publish(handle, request, version, model, facts, recorder), model, load.layout


def settle(handle: Handle, request: Request, current: Version | None, layout: Layout) -> Settings:
    settings, note = overridden(None if request.defaults else current, layout, **request.given)
    if note:
        handle.progress.note(note)
    return settings


def learn(
    handle: Handle, request: Request, settings: Settings, facts: Facts, source: Source
) -> tuple[Version, Model]:
    """The version is signed and numbered by `publish`."""
    run = training.Run(settings.seed, request.threads, handle.progress)
    started = time.perf_counter()
    model = training.train(source, settings.options, run)
    version = Version(
        algorithm=settings.algorithm,
        description=settings.options.describe(),
        settings=settings.stored(),
        ignored=settings.ignored,
        seed=settings.seed,
        trained_by="",
        trained_at=datetime.min,
        seconds=time.perf_counter() - started,
        train_rows=facts.n_rows,
        rules=model.n_rules,
    )
    return version, model


def publish(
    handle: Handle,
    request: Request,
    version: Version,
    model: Model,
    facts: Facts,
    recorder: Recorder | None = None,
) -> Version:
    handle.progress.step("Storing the model", 0)
    with handle.writing() as tables:
        who, when = tables.session.signature()
        return versions.add(
            tables,
            replace(version, trained_by=who, trained_at=when),
            model,
            make_current=not request.draft,
            counts=facts.counts,
            recorder=recorder,
        )


def automatic_terms(handle: Handle, **given: Any) -> str:
    from fdt.learn.fuzzy.terms_file import automatic_terms_toml

    with ExitStack() as holding:
        with handle.reading() as tables:
            layout, progress = tables.load.layout, handle.progress
            settings, _ = overridden(None, layout, classic=True, **given)
            facts = facts_of(tables, settings.attributes(layout), progress)
            batches = encoded(training_rows(tables, facts, progress), layout, facts)
            source = holding.enter_context(within_budget(facts, batches, budget(), progress))
        assert isinstance(settings.options, FuzzyOptions)
        return automatic_terms_toml(source, settings.options)
