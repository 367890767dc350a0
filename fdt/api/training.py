"""Training a version: read in one snapshot, learn with the database closed, publish at once."""

import time
from typing import Any

from fdt.api.evaluating import accuracy_for_the_record
from fdt.api.handle import Handle
from fdt.api.settings import overridden, threads_for
from fdt.api.training_rows import encoded_batches, facts_of, in_memory
from fdt.data.attributes import Layout
from fdt.learn import training
from fdt.model.model import Model
from fdt.store import rulings, versions
from fdt.store.training_records import recording
from fdt.store.versions import Version


def train(
    handle: Handle, *, defaults: bool, draft: bool, jobs: int | None, **given: Any
) -> tuple[Version, Model, Layout]:
    progress, threads = handle.progress, threads_for(jobs)
    with recording() as recorder:
        with handle.reading() as tables:
            session, load = tables.session, tables.load
            base = None if defaults else versions.current(session)
            settings, note = overridden(base, load.layout, **given)
            if note:
                progress.note(note)
            last_batch = rulings.last_batch(session)
            facts = facts_of(tables, settings.attributes(load.layout), progress)
            batches = encoded_batches(tables, facts, progress, lambda r: recorder.add(load, r))
            source = in_memory(facts, batches)

        started = time.perf_counter()
        model = training.train(
            source, settings.options, training.Run(settings.seed, threads, progress)
        )
        seconds = time.perf_counter() - started
        accuracy = accuracy_for_the_record(handle, load, model)

        progress.step("Storing the model", 0)
        with handle.writing() as tables:
            who, when = tables.session.signature()
            version = Version(
                algorithm=settings.algorithm,
                description=settings.options.describe(),
                settings=settings.stored(),
                ignored=settings.ignored,
                seed=settings.seed,
                trained_by=who,
                trained_at=when,
                seconds=seconds,
                train_rows=sum(facts.class_rows.values()),
                rules=model.n_rules,
                accuracy=accuracy,
                load_number=load.number,
                fingerprint=str(recorder.fingerprint),
                last_batch=last_batch,
            )
            stored = versions.add(
                tables,
                version,
                model,
                make_current=not draft,
                counts=facts.counts,
                recorder=recorder,
            )
    return stored, model, load.layout


def automatic_terms(handle: Handle, **given: Any) -> str:
    from fdt.learn.fuzzy.terms_file import automatic_terms_toml

    with handle.reading() as tables:
        settings, _ = overridden(None, tables.load.layout, classic=True, **given)
        facts = facts_of(tables, settings.attributes(tables.load.layout), handle.progress)
        source = in_memory(facts, encoded_batches(tables, facts, handle.progress, lambda _: None))
    return automatic_terms_toml(source, settings.options)
