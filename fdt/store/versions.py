"""A set's versions: adding one, making one current, reading one back, removing one.

On MySQL a version becomes current in two steps: its entry in `version_log` commits, then the views
are swapped, one of which holds that entry's number. The swap is what counts. An entry that it
never reached is unfinished: readers pass over it and the next writer clears it.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa

from fdt.errors import FdtError
from fdt.model.checksum import checksum
from fdt.model.model import Model
from fdt.store import decisions, model_tables
from fdt.store.loads import Tables
from fdt.store.scoring_views import scoring_views
from fdt.store.session import Session
from fdt.store.training_records import Recorder


@dataclass(frozen=True, kw_only=True)
class Version:
    """How one model came to be: a row of `models`."""

    version: int = 0
    algorithm: str
    description: str
    settings: dict[str, Any]
    ignored: list[str]
    seed: int
    trained_by: str
    trained_at: datetime
    seconds: float
    train_rows: int
    rules: int
    accuracy: float | None = None  # on the test rows of the time
    # These say which stored rows it saw, so a model from elsewhere has none.
    load_number: int | None = None
    fingerprint: str | None = None
    last_batch: int = 0

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Version":
        return replace(cls(**values), trained_at=datetime.fromisoformat(values["trained_at"]))


_JSON_FIELDS = ("settings", "ignored")


def current_version(session: Session) -> int | None:
    return session.value(f"SELECT version FROM {session.name('current_version')}")


def current(session: Session) -> Version | None:
    return find(session, None) if current_version(session) else None


def all_versions(session: Session) -> list[Version]:
    return [_version_from(record) for record in _records(session)]


def log(session: Session) -> list[dict[str, Any]]:
    return session.records(
        f"SELECT * FROM {session.name('version_log')} WHERE NOT ({_unfinished(session)}) "
        "ORDER BY entry"
    )


def find(session: Session, number: int | None) -> Version:
    return _version_from(_record(session, number))


def read(session: Session, number: int | None) -> tuple[Version, Model]:
    """The version with this number, or the current one."""
    with session.transaction():
        record = _record(session, number)
        try:
            version, model = _version_from(record), model_tables.read_model(session, record)
            if _seal(version, model) == record["checksum"]:
                return version, model
        except (ValueError, IndexError):
            pass
    raise _changed(record)


def add(
    tables: Tables,
    version: Version,
    model: Model,
    *,
    make_current: bool,
    counts: pa.Table | None = None,
    recorder: Recorder | None = None,
) -> Version:
    session = tables.session
    rows = model_tables.model_rows(model)
    if counts is not None:
        rows["model_counts"] = counts.append_column("entry", pa.array(np.arange(len(counts))))
    with session.changing_schema():
        with session.transaction():
            _clear_unfinished(session)
            number = _highest(session, "version") + 1
            version = replace(version, version=number)
            record = asdict(version)
            session.insert(
                "models",
                **record | {name: json.dumps(record[name]) for name in _JSON_FIELDS},
                link=model.link,
                conjunction=model.conjunction,
                inference=model.inference,
                checksum=_seal(version, model),
            )
            model_tables.write_rows(session, number, rows)
            if recorder:
                recorder.store(session)
            entry = _log(session, number, "publish" if make_current else "draft")
        if make_current:
            session.replace_views(model_views(tables, model, number, entry))
    return version


def use(tables: Tables, number: int) -> None:
    session = tables.session
    _, model = read(session, number)
    tables.load.check_serves(model, number)
    with session.changing_schema():
        with session.transaction():
            _clear_unfinished(session)
            entry = _log(session, number, "use")
        session.replace_views(model_views(tables, model, number, entry))


def remove(tables: Tables, number: int, with_decisions: bool) -> int:
    """Returns how many decisions went with it."""
    session = tables.session
    with session.transaction():
        _clear_unfinished(session)
        _record(session, number)
        if number == current_version(session):
            raise FdtError(f"Version {number} is current. Make another current with `use` first.")
        n_decisions = session.count("predictions", f"version = {number}")
        if n_decisions and not with_decisions:
            raise FdtError(
                f"{n_decisions:,} stored decisions were made by version {number}, and could not "
                "be explained without it. Pass --with-decisions to remove them too."
            )
        decisions.delete_made_by(tables, number)
        _delete(session, number)
        _log(session, number, "remove")
    return n_decisions


def model_views(
    tables: Tables, model: Model | None, number: int | None, entry: int
) -> dict[str, str]:
    """The views that answer for the current version, and the one that names it."""
    pointer = f"SELECT NULLIF({number or 0}, 0) AS version, {entry} AS entry"
    model = model if model and tables.load.serves(model) else None
    return {"current_version": pointer, **scoring_views(tables, model, number)}


def views_for_new_load(tables: Tables) -> dict[str, str]:
    """`model_views` over a load that is about to be published, for the version now current."""
    session = tables.session
    if tables.load.number == 1:
        return model_views(tables, None, None, 0)
    number, entry = session.run(f"SELECT * FROM {session.name('current_version')}").one()
    try:
        model = read(session, number)[1]
    except FdtError:
        model = None
    return model_views(tables, model, number, entry)


def _records(session: Session) -> list[dict[str, Any]]:
    return session.records(
        f"SELECT * FROM {session.name('models')} "
        f"WHERE version NOT IN ({_unpublished(session)}) ORDER BY version"
    )


def _record(session: Session, number: int | None) -> dict[str, Any]:
    records = {record["version"]: record for record in _records(session)}
    wanted = current_version(session) if number is None else number
    if not records:
        raise FdtError("This set has no model yet. Train one with `fdt train`.")
    if wanted is None:
        raise FdtError("No version is current. Choose one with `fdt use`, or pass --version.")
    if wanted not in records:
        raise FdtError(f"There is no version {wanted}. There are: {', '.join(map(str, records))}.")
    return records[wanted]


def _version_from(record: dict[str, Any]) -> Version:
    values = {field.name: record[field.name] for field in fields(Version)}
    try:
        return Version(**values | {name: json.loads(values[name]) for name in _JSON_FIELDS})
    except ValueError:
        raise _changed(record) from None


def _changed(record: dict[str, Any]) -> FdtError:
    return FdtError(
        f"Version {record['version']} was changed after it was published, so it cannot be trusted. "
        "Train again with --defaults, `use` another version, or restore its rows from a backup."
    )


def _seal(version: Version, model: Model) -> str:
    sealed = [version.version, version.algorithm, version.settings, version.ignored, version.seed]
    sealed += [version.fingerprint, version.last_batch, checksum(model)]
    return hashlib.sha256(json.dumps(sealed).encode()).hexdigest()


def _log(session: Session, number: int, action: str) -> int:
    entry = _highest(session, "entry") + 1
    who, when = session.signature()
    session.insert(
        "version_log", entry=entry, version=number, action=action, changed_by=who, changed_at=when
    )
    return entry


def _highest(session: Session, column: str) -> int:
    return session.value(f"SELECT MAX({column}) FROM {session.name('version_log')}") or 0


def _unfinished(session: Session) -> str:
    swapped = session.value(f"SELECT entry FROM {session.name('current_version')}")
    return f"action IN ('publish', 'use') AND entry > {swapped}"


def _unpublished(session: Session) -> str:
    return (
        f"SELECT version FROM {session.name('version_log')} "
        f"WHERE action = 'publish' AND {_unfinished(session)}"
    )


def _clear_unfinished(session: Session) -> None:
    for number in session.run(_unpublished(session)).scalars().all():
        _delete(session, number)
    session.run(f"DELETE FROM {session.name('version_log')} WHERE {_unfinished(session)}")


def _delete(session: Session, number: int) -> None:
    for table in ("models", "model_counts", *model_tables.TABLES):
        session.run(f"DELETE FROM {session.name(table)} WHERE version = {number}")
    session.run(
        f"DELETE FROM {session.name('training_records')} WHERE fingerprint NOT IN "
        f"(SELECT fingerprint FROM {session.name('models')} WHERE fingerprint IS NOT NULL)"
    )
