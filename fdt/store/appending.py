"""Adding new keys to a set and updating changed rows, in one transaction."""

from dataclasses import dataclass

from fdt.progress import Progress
from fdt.store import rulings
from fdt.store.filling import Filler, Tally
from fdt.store.load_records import scratch_tables
from fdt.store.loading import Incoming, dealer_after, is_settled
from fdt.store.loads import SIDES, Tables
from fdt.store.respelling import refuse_respelled


@dataclass
class Changes:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    rulings_kept: int = 0  # rows whose label in the source gave way to a ruling


def append(tables: Tables, incoming: Incoming, progress: Progress) -> tuple[Tally, Changes]:
    session, holdout = tables.session, tables.load.holdout
    dealer = dealer_after(tables, holdout) if holdout and not incoming.test else None
    filler, changes = Filler(tables, progress, dealer, prefix="new_"), Changes()
    with scratch_tables(session):
        for side in SIDES:
            tables.create(f"new_{side}")
        incoming.fill(filler)
        with session.transaction():
            refuse_respelled(tables)
            for side in ("train", "test"):
                rulings.adopt(tables, side, f"new_{side}")
                changes.rulings_kept += _keep_rulings(tables, f"new_{side}")
                _merge(tables, side, ("train", "test"), changes)
            _merge(tables, "cases", ("cases",), changes)
            _note_lost_labels(tables, progress)
            _close_settled_cases(tables)
    return filler.tally, changes


def _note_lost_labels(tables: Tables, progress: Progress) -> None:
    if count := tables.count("new_cases", tables.is_in(tables.key, "train", "test")):
        progress.note(
            f"Rows that came without the label that the set has for them: {count:,}. "
            "The labelled rows stay as they were, and the new values are in `cases`."
        )


def _close_settled_cases(tables: Tables) -> None:
    """A row that came without a label last time, and has one now, no longer awaits a decision."""
    cases, key = tables.name("cases"), tables.key
    labelled = tables.is_in(key, "new_train", "new_test")
    settled = is_settled(tables, tables, f"{cases}.{key}")
    tables.session.run(f"DELETE FROM {cases} WHERE {labelled} AND {settled}")


def _keep_rulings(tables: Tables, staged: str) -> int:
    key, label = tables.key, tables.label
    overruled = f"t.{key} = s.{key} AND t.{label} <> s.{label}"
    standing = f"(SELECT {key}, {label} FROM {rulings.standing(tables)})"
    count = tables.session.value(
        f"SELECT COUNT(*) FROM {tables.name(staged)} AS t JOIN {standing} AS s ON {overruled}"
    )
    if count:
        tables.session.update(tables.name(staged), standing, overruled, [label])
    return count


def _merge(tables: Tables, side: str, homes: tuple[str, ...], changes: Changes) -> None:
    """A staged row updates its key in whichever of `homes` has it, or else joins `side`."""
    session, key, staged = tables.session, tables.key, tables.name(f"new_{side}")
    values = tables.load.columns[1:]
    same = tables.same("t", "s", values)
    for home in map(tables.name, homes):
        known, changed = session.run(
            f"SELECT COUNT(*), COUNT(CASE WHEN NOT {same} THEN 1 END) "
            f"FROM {staged} AS s JOIN {home} AS t ON t.{key} = s.{key}"
        ).one()
        if changed:
            columns = list(map(tables.column, values))
            session.update(home, staged, f"t.{key} = s.{key} AND NOT {same}", columns)
        changes.updated += changed
        changes.unchanged += known - changed
    is_new = " AND ".join(f"{key} NOT IN (SELECT {key} FROM {tables.name(h)})" for h in homes)
    changes.added += tables.count(f"new_{side}", is_new)
    session.run(
        f"INSERT INTO {tables.name(side)} ({tables.columns()}) "
        f"SELECT {tables.columns()} FROM {staged} WHERE {is_new}"
    )
