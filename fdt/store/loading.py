"""Creating a set, or replacing its rows, so that readers see the old rows or the new ones."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from fdt.data.attributes import Attribute, Layout
from fdt.errors import FdtError
from fdt.progress import Progress
from fdt.store import decisions, rulings, sets, versions
from fdt.store.filling import Filler, Numberer, Tally, shared_features, side_keys
from fdt.store.holdout import Dealer, Holdout
from fdt.store.loads import (
    MOST_ROWS,
    ROW_NUMBER,
    SIDES,
    Tables,
    discard_unpublished,
    load_tables,
    new_load,
)
from fdt.store.session import Session
from fdt.store.statistics import statistics_views

# Streams these columns of a source, typed, each time that it is called.
Reading = Callable[[Sequence[Attribute]], Iterable[pa.RecordBatch]]


@dataclass(frozen=True)
class Incoming:
    """The rows to be loaded."""

    layout: Layout
    source: str  # in words, for the record
    train: Reading | None  # None makes a set without rows, for an imported model
    test: Reading | None = None
    holdout: Holdout | None = None

    def fill(self, filler: Filler) -> None:
        for side, reading in (("train", self.train), ("test", self.test)):
            if reading:
                filler.fill(reading(self.layout.attributes), side)
        filler.check_sides_apart()


def load(session: Session, name: str, incoming: Incoming, progress: Progress) -> Tally:
    """Build the next load beside the current one, if there is one, and publish it."""
    session.column_types([*incoming.layout.attributes, ROW_NUMBER])
    old = load_tables(session) if sets.is_loaded(session) else None
    if old:
        rulings.check_can_be_replayed(old, incoming.layout)
    holdout = _settled_holdout(incoming, old)
    with session.changing_schema():
        if old:
            discard_unpublished(session)
        else:
            sets.create(session, name)
        try:
            new = new_load(session, incoming.layout, holdout, incoming.source, old)
            with session.transaction():
                filler = Filler(new, progress, _dealer(new, old), _numberer(new, old))
                incoming.fill(filler)
                if incoming.train and not filler.tally.rows["train"]:
                    raise FdtError(
                        f"No row has a label in {incoming.layout.target.name!r} to train on. "
                        "Name the column of labels with --target."
                    )
                n_carried = _carry_history(old, new) if old else None
            _publish(new, old)
        except BaseException:
            _clear_after_failure(session)
            raise
        if old:
            _retire(old, n_carried)
    return filler.tally


def _settled_holdout(incoming: Incoming, old: Tables | None) -> Holdout | None:
    holdout = incoming.holdout and incoming.holdout.checked(incoming.layout)
    if not (holdout and holdout.ranked_column and incoming.train):
        return holdout
    if old and old.load.holdout and replace(old.load.holdout, cutoff=None) == holdout:
        return old.load.holdout
    column = incoming.layout.find(holdout.ranked_column)
    return holdout.with_cutoff(batch[0] for batch in incoming.train([column]))


def _dealer(new: Tables, old: Tables | None) -> Dealer | None:
    holdout = new.load.holdout
    if holdout is None:
        return None
    if old and old.load.holdout == holdout and old.load.key == new.load.key != ROW_NUMBER:
        return dealer_after(old, holdout)
    return Dealer(holdout, *np.empty((2, 0), np.uint64))


def dealer_after(tables: Tables, holdout: Holdout) -> Dealer:
    """A dealer that leaves these tables' keys on the sides that they were dealt to."""
    moved = rulings.moved_from_test(tables, [tables.load.key])
    return Dealer(holdout, side_keys(tables, "train"), side_keys(tables, "test", moved[0]))


def _numberer(new: Tables, old: Tables | None) -> Numberer | None:
    if new.load.key != ROW_NUMBER:
        return None
    if not old or old.load.key != ROW_NUMBER:
        return Numberer(1)
    # Numbers start again only if nothing refers to the old ones.
    if not (new.session.count("predictions") or new.session.count("rulings")):
        return Numberer(1)
    ruled = old.read_all(rulings.standing(old), [ROW_NUMBER, *shared_features(new, old)])
    return Numberer(old.next_number(), ruled)


def _carry_history(old: Tables, new: Tables) -> int | None:
    """Apply the rulings again and copy the cases. Returns how many, if they came over whole."""
    rulings.replay(old, new)
    if not (key := new.carried(new.load.key, old, "c.")):
        return None
    wanted = f"{key} NOT IN (SELECT {new.key} FROM {new.name('cases')})"
    if new.load.key == ROW_NUMBER:
        # The rest came from the source that is being replaced, as its rows without a label.
        wanted += f" AND ({key} > {MOST_ROWS} OR {decisions.has_decision(old, key)})"
    n_cases = old.count("cases")
    new.session.run(
        f"INSERT INTO {new.name('cases')} ({new.columns()}) "
        f"SELECT {new.carried_columns(old, 'c.')} FROM {old.name('cases')} AS c WHERE {wanted}"
    )
    kept = {attribute.name for attribute in new.load.columns if new.carried(attribute, old)}
    return n_cases if kept >= {attribute.name for attribute in old.load.columns} else None


def _publish(new: Tables, old: Tables | None) -> None:
    session, number = new.session, new.load.number
    views = {}
    if session.ddl_is_transactional:
        # DuckDB's views cannot be written to, so there the tables themselves change names.
        published = Tables(session, replace(new.load, published=True))
        for side in SIDES:
            if old:
                retired = replace(old.load, published=False).table(side)
                session.run(f"ALTER TABLE {old.name(side)} RENAME TO {retired}")
            session.run(f"ALTER TABLE {new.name(side)} RENAME TO {side}")
        new = published
    else:
        views = {side: f"SELECT * FROM {new.name(side)}" for side in SIDES}
    views["attributes"] = (
        f"SELECT position, name, stored_name, kind, role FROM {session.name('load_attributes')} "
        f"WHERE load_number = {number}"
    )
    views[sets.LOAD_POINTER] = f"SELECT {number} AS load_number"
    views |= statistics_views(new) | decisions.views(new) | versions.views_for_new_load(new)
    session.replace_views(views)


def _retire(old: Tables, n_carried: int | None) -> None:
    """Drop the replaced rows. Its cases stay if any of them, or any column, did not come over."""
    retired = Tables(old.session, replace(old.load, published=False))
    discard_unpublished(old.session)
    if retired.count("cases") in (0, n_carried):
        old.session.drop([retired.load.table("cases")])


def _clear_after_failure(session: Session) -> None:
    if session.ddl_is_transactional:
        return
    # If this fails too, the next load does it.
    with suppress(sa.exc.SQLAlchemyError):
        if sets.is_loaded(session):
            discard_unpublished(session)
        else:
            sets.remove(session)
