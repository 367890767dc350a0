"""Whatever stops a command, at whichever step, it leaves the old state or the new one."""

import os
import re
import signal
import threading
import traceback
from collections import Counter
from contextlib import contextmanager

import pyarrow as pa
import pytest
import sqlalchemy as sa

from fdt.errors import FdtError
from fdt.store import mysql_session, versions
from tests.store.owner import SIDES, objects_in, plain_sql

pytestmark = pytest.mark.lengthy

WRITES = re.compile(r"\s*(INSERT|UPDATE|DELETE|CREATE|ALTER|DROP|RENAME|COMMIT)\b")
# Inside a transaction all writes fare alike, so by default only the first of each verb is tried.
EVERY_WRITE = bool(os.environ.get("FDT_TEST_EVERY_WRITE"))
SHOWN = {
    **dict.fromkeys([*SIDES, "attributes", "class_priors", "confusion"], "*"),
    "current_version": "version",
    "predictions": "id, version, prediction",
    "rulings": "id, label, undone_at IS NULL",
}


@pytest.fixture(autouse=True)
def _ctrl_c_interrupts():
    """A process that a script starts in the background would ignore it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def rows(keys, shift=0.0):
    labels = [None if key == 9 else "ab"[key % 2] for key in keys]
    return pa.table({"k": list(keys), "x": [key % 2 + shift for key in keys], "y": labels})


def load(db, name, keys=range(10), shift=0.0, **options):
    return db.load(name, rows(keys, shift), id="k", holdout=0.25, **options)


def append_in_the_server(db, name):
    query = "SELECT 30 AS k, 0.5 AS x, 'a' AS y UNION ALL SELECT 2, 0.25, 'a'"
    db.load(name, query=query, append=True)


def predict_in_database(db, name):
    (stored,) = db[name].sql("SELECT COUNT(*) AS n FROM predictions")
    db[name].model().predict_in_database(into=f"fdt_{name}.mine{stored['n']}")


# In an order in which each finds what it needs.
COMMANDS = {
    "load": load,
    "train": lambda db, name: db[name].train(classic=True, jobs=1),
    "predict": lambda db, name: db[name].model().predict(rows([20, 21])),
    "rulings add": lambda db, name: db[name].rulings.add({20: "b", 1: "a"}, yes=True),
    "append": lambda db, name: load(db, name, range(6, 14), 0.1, append=True),
    "append in the server": append_in_the_server,
    "replace": lambda db, name: load(db, name, range(2, 16), 0.2, replace=True),
    "train again": lambda db, name: db[name].train(jobs=1),
    "use": lambda db, name: db[name].use(1),
    "predict in database": predict_in_database,
    "rulings undo": lambda db, name: db[name].rulings.undo(1),
    "drop": lambda db, name: db.drop(name),
}


def state(db, name):
    """What a user can see. Reading it also shows that the models and the views work."""
    if name not in db:
        return None
    with db[name]._handle.reading() as tables:
        session = tables.session
        numbers = [each.version for each in versions.all_versions(session)]
        return {
            "models": {number: versions.read(session, number)[1].n_rules for number in numbers},
            "mine": sorted(table for table in session.objects() if table.startswith("mine")),
        } | {
            view: sorted(map(repr, session.run(f"SELECT {columns} FROM {session.name(view)}")))
            for view, columns in SHOWN.items()
        }


@contextmanager
def before_next_step(done, action, every=False):
    """Calls `action(step, connection)` before the first write whose step is not among `done`.

    A step is a verb such as INSERT or, with `every`, one statement. Its name is the same in each
    run of a command, whichever load and version that has got to.
    """
    acted, repeats, in_transaction = [], Counter(), {}

    def listener(connection, cursor, statement, *_):
        if statement in ("BEGIN", "COMMIT", "ROLLBACK"):
            in_transaction[connection] = statement == "BEGIN"
        if acted or not (match := WRITES.match(statement)):
            return
        step = match[1]
        if every and (EVERY_WRITE or not in_transaction.get(connection)):
            opening = re.sub(r"\d+|\s+", " ", re.split(r"[(,]| AS | WHERE ", statement)[0])
            repeats[opening] += 1
            step = f"{opening} #{repeats[opening]}"
        if step not in done:
            acted.append(step)
            action(step, connection)

    sa.event.listen(sa.Engine, "before_cursor_execute", listener)
    try:
        yield acted
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", listener)


def kill(command, done):
    """Runs the command in a process that dies before its first new step. Returns that step."""
    from_child, to_parent = os.pipe()

    def die(step, _):
        os.write(to_parent, step.encode())
        os.kill(os.getpid(), signal.SIGKILL)

    if not (child := os.fork()):
        try:
            with before_next_step(done, die, every=True):
                command()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    os.close(to_parent)
    with open(from_child) as pipe:
        step = pipe.read()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == (-signal.SIGKILL if step else 0)
    return step


def stopping(action, expected):
    """Like `kill` in this process, but only at the first write with each verb."""

    def stop(command, done):
        with before_next_step(done, action) as acted:
            try:
                command()
            except expected:
                assert acted
        return acted[0] if acted else ""

    return stop


def check_every_step(db, target, name, command, stop):
    """Each run is stopped one step further on, and must first cope with what the last one left.

    A twin set, on which nothing is ever stopped, shows what the new state is.
    """
    twin, done = f"{name}_twin", set()
    old = state(db, name)
    command(db, twin)
    new = state(db, twin)
    assert new != old
    while step := stop(lambda: command(db, name), done):
        done.add(step)
        now = state(db, name)
        assert now in (old, new), step
        if now != old and now is not None:
            command(db, twin)
            old, new = new, state(db, twin)
    assert done
    assert state(db, name) == new
    assert tables_of(target, name) == tables_of(target, twin)


def tables_of(target, name):
    """Without numbers, as a load may have been repeated. Each load keeps its history."""
    tables = [re.sub(r"\d+", "", table) for table in objects_in(target, f"fdt_{name}") or []]
    return sorted(table for table in tables if not table.endswith(("_decisions", "_ruled")))


@pytest.mark.filterwarnings("ignore::fdt.errors.FdtWarning", "ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("engine", ["duckdb", "mysql"])
def test_kill_9_before_every_write_of_every_command(db, target, name):
    for command in COMMANDS.values():
        check_every_step(db, target, name, command, kill)
    assert all(table.startswith("mine") for table in objects_in(target, f"fdt_{name}"))


@pytest.mark.parametrize("engine", ["duckdb", "mariadb"])
def test_ctrl_c(db, target, name):
    stop = stopping(lambda *_: signal.raise_signal(signal.SIGINT), KeyboardInterrupt)
    for title in ("load", "replace"):
        check_every_step(db, target, name, COMMANDS[title], stop)


@pytest.mark.parametrize("engine", ["duckdb"])
def test_ctrl_c_inside_a_query_is_no_error_of_duckdb(db):
    def run_for_ever():
        with db._server.session("read") as session:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            session.run(f"SELECT SUM(HASH(i)) FROM range({10**10}) AS t (i)")

    with pytest.raises(KeyboardInterrupt):
        run_for_ever()


@pytest.mark.parametrize("engine", ["mariadb"])
def test_a_lost_connection(db, target, name):
    def cut(_, connection):
        plain_sql(target, f"KILL {connection.connection.dbapi_connection.thread_id()}")

    for title in ("load", "train", "predict", "append", "replace"):
        check_every_step(db, target, name, COMMANDS[title], stopping(cut, FdtError))


@pytest.mark.parametrize("engine", ["mysql", "mariadb"])
def test_a_connection_lost_while_rows_stream_is_one_line(db, target):
    digits = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))
    many = ", ".join(f"({digits}) AS t{index}" for index in range(7))

    def stream():
        with db._server.session("read") as session:
            source = f"(SELECT t0.d AS n FROM {many}) AS many"
            batches = session.read(pa.schema({"n": pa.int64()}), source)
            next(batches)
            plain_sql(target, f"KILL {session._native.thread_id()}")
            list(batches)

    with pytest.raises(FdtError, match="run the command again"):
        stream()


@pytest.mark.parametrize("engine", ["mysql", "mariadb"])
def test_a_second_writer_waits_its_turn_while_readers_see_the_old_rows(db, name, monkeypatch):
    monkeypatch.setattr(mysql_session, "WRITER_WAIT_SECONDS", 0)
    load(db, name)
    old = state(db, name)

    def meddle(*_):
        assert state(db, name) == old
        for title in ("append", "replace", "drop"):
            with pytest.raises(FdtError, match="Another fdt command is still writing"):
                COMMANDS[title](db, name)

    with before_next_step({"CREATE", "DELETE", "INSERT", "UPDATE", "COMMIT"}, meddle) as acted:
        COMMANDS["replace"](db, name)
    assert acted == ["RENAME"]
    assert state(db, name) != old
