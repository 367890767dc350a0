"""Creating a set, or replacing its rows, so that readers see the old rows or the new ones."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from fdt.data.attributes import Attribute, Layout
from fdt.errors import FdtError
from fdt.progress import Progress
from fdt.store import decisions, rulings, sets, versions
from fdt.store.filling import (
    Filler,
    Numberer,
    Tally,
    repeated_key,
    shared_features,
    side_keys,
)
from fdt.store.holdout import Dealer, Holdout
from fdt.store.load_records import discard_unpublished, load_tables, new_load
from fdt.store.loads import MOST_ROWS, ROW_NUMBER, SIDES, Tables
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
    # If `train` is on the same server, gives a query that reads the same rows, or else None.
    as_query: Callable[[Tables], str | None] | None = None

    def fill(self, filler: Filler) -> None:
        """Write the rows to tables that nobody reads yet. This is not one transaction."""
        try:
            with filler.tables.session.writing_in_bulk():
                if select := self._query_for(filler):
                    filler.copy(select)
                elif self.train:
                    filler.fill(self.train(self.layout.attributes), "train")
                if self.test:
                    filler.fill(self.test(self.layout.attributes), "test")
        except sa.exc.DBAPIError as error:
            # Two connections that each meet the other's key get a deadlock for an answer.
            if isinstance(error, sa.exc.IntegrityError) or "Deadlock" in str(error.orig):
                self._refuse_repeated_key()
            raise
        filler.check_sides_apart()

    def _query_for(self, filler: Filler) -> str | None:
        needs_values = filler.numberer and filler.numberer.needs_values
        return self.as_query(filler.tables) if self.as_query and not needs_values else None

    def _refuse_repeated_key(self) -> None:
        if key := self.layout.key:
            readings = filter(None, [self.train, self.test])
            keys = pa.chunked_array(batch[0] for reading in readings for batch in reading([key]))
            values, counts = keys.value_counts().flatten()
            if repeated := values.filter(pc.greater(counts, 1)):
                raise repeated_key(key, repeated[0].as_py()) from None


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
            filler = Filler(new, progress, _dealer(new, old), _numberer(new, old))
            incoming.fill(filler)
            if incoming.train and not filler.tally.rows["train"]:
                raise _nothing_to_train_on(incoming, filler.tally)
            if old:
                with session.transaction():
                    _carry_history(old, new)
            _publish(new, old)
        except BaseException:
            _clear_after_failure(session)
            raise
        if old or incoming.as_query:
            discard_unpublished(session)
    return filler.tally


def _nothing_to_train_on(incoming: Incoming, tally: Tally) -> FdtError:
    if incoming.holdout and tally.rows["test"]:
        return FdtError(
            "Every labelled row is one of the set's test rows, and a key keeps its side. "
            "Pass another --seed to deal them anew."
        )
    return FdtError(
        f"No row has a label in {incoming.layout.target.name!r} to train on. "
        "Name the column of labels with --target."
    )


def _settled_holdout(incoming: Incoming, old: Tables | None) -> Holdout | None:
    holdout = incoming.holdout and incoming.holdout.checked(incoming.layout)
    if not (holdout and holdout.ranked_column and incoming.train):
        return holdout
    columns = [incoming.layout.find(holdout.ranked_column), incoming.layout.target]
    ranks = holdout.all_ranks(
        rows[0].filter(rows[1].is_valid()) for rows in incoming.train(columns)
    )
    earlier = old and old.load.holdout
    if earlier and replace(earlier, cutoff=None) == holdout and earlier.splits(ranks):
        return earlier
    return holdout.with_cutoff(ranks)


def _dealer(new: Tables, old: Tables | None) -> Dealer | None:
    holdout = new.load.holdout
    if holdout is None:
        return None
    if old and old.load.holdout == holdout and old.load.key == new.load.key != ROW_NUMBER:
        return dealer_after(old, holdout)
    return Dealer(holdout)


def dealer_after(tables: Tables, holdout: Holdout) -> Dealer:
    """A dealer that leaves these tables' keys on the sides that they were dealt to."""
    moved = rulings.moved_from_test(tables, [tables.load.key])
    sides = " UNION ALL ".join(f"SELECT {tables.label} FROM {tables.name(s)}" for s in SIDES[:2])
    sizes = tables.session.run(
        f"SELECT {tables.label}, COUNT(*) FROM ({sides}) AS dealt GROUP BY 1"
    )
    train, test = side_keys(tables, "train"), side_keys(tables, "test", moved[0])
    return Dealer(holdout, train, test, dict(sizes.all()))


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


def _carry_history(old: Tables, new: Tables) -> None:
    """Apply the rulings again, and copy the cases."""
    rulings.replay(old, new)
    if not (key := new.carried(new.load.key, old, "c.")):
        return
    wanted = f"{key} NOT IN (SELECT {new.key} FROM {new.name('cases')})"
    if new.load.key == ROW_NUMBER:
        # The rest came from the source that is being replaced, as its rows without a label.
        wanted += f" AND ({key} > {MOST_ROWS} OR {decisions.has_decision(old, key)})"
    else:
        wanted += f" AND NOT {is_settled(new, old, key)}"
    n_cases = old.count("cases")
    new.session.run(
        f"INSERT INTO {new.name('cases')} ({new.columns()}) "
        f"SELECT {new.carried_columns(old, 'c.')} FROM {old.name('cases')} AS c WHERE {wanted}"
    )
    kept = {attribute.name for attribute in new.load.columns if new.carried(attribute, old)}
    if kept >= {attribute.name for attribute in old.load.columns}:
        new.session.run(
            f"UPDATE {new.session.name('loads')} SET carried_cases = {n_cases} "
            f"WHERE load_number = {new.load.number}"
        )


def is_settled(tables: Tables, history: Tables, key: str) -> str:
    """A condition on a case's key: a source has labelled the row, and nothing refers to it."""
    is_labelled, is_ruled = tables.is_in(key, "train", "test"), tables.is_in(key, "ruled")
    is_decided = (
        decisions.has_decision(history, key) if history.load.key == tables.load.key else "TRUE"
    )
    return f"({is_labelled} AND NOT {is_ruled} AND NOT {is_decided})"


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


def _clear_after_failure(session: Session) -> None:
    if session.ddl_is_transactional:
        return
    # If this fails too, the next load does it.
    with suppress(sa.exc.SQLAlchemyError):
        if sets.is_loaded(session):
            discard_unpublished(session)
        else:
            sets.remove(session)
