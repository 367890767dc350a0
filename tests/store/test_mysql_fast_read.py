import connectorx
import numpy as np
import pyarrow as pa
import pytest

import fdt
from fdt.store import mysql_fast_read, session
from fdt.store.mysql_fast_read import FastSession, session_on
from fdt.store.mysql_server import MySQLServer
from fdt.store.session import Session
from tests.model.random_models import AWKWARD, random_rows

pytestmark = pytest.mark.filterwarnings("ignore::fdt.errors.FdtWarning")


@pytest.fixture(params=["mysql", "mariadb"])
def engine(request):
    return request.param


@pytest.fixture
def calls(monkeypatch):
    """The URL of each read by connectorx, which now takes small pages."""
    urls, read_sql = [], connectorx.read_sql

    def noted(url, *others, **options):
        urls.append(url)
        return read_sql(url, *others, **options)

    monkeypatch.setattr(connectorx, "read_sql", noted)
    monkeypatch.setattr(mysql_fast_read, "FEWEST_CELLS", 1)
    monkeypatch.setattr(mysql_fast_read, "FEWEST_DOUBLES", 0)
    monkeypatch.setattr(session, "BATCH_CELLS", 300)
    return urls


@pytest.fixture
def dataset(target, name):
    rows = random_rows(0, 120)
    keys = [f"{AWKWARD[i % len(AWKWARD)]}{i}" for i in range(len(rows))]
    extremes = np.resize([5e-324, 0.1 + 0.2, -1e150, 1 / 3], len(rows))
    rows = rows.append_column("key", [keys]).append_column("extreme", [extremes])
    rows = rows.append_column("label", [["a", "b"] * 60])
    return fdt.connect(target).load(name, rows, id="key", categorical=["select", "code"])


def read(tables):
    return pa.Table.from_batches(tables.read_table("train", tables.load.columns, in_order=True))


def read_as_usual(tables):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FastSession, "read_table", Session.read_table)
        return read(tables)


def test_values_and_order_are_the_usual_readers(dataset, calls, monkeypatch):
    with dataset._handle.reading() as tables:
        expected, usual = read_as_usual(tables), []
        monkeypatch.setattr(FastSession, "read", lambda *call: usual.append(call) or [])
        assert read(tables).equals(expected)
        _, cipher = tables.session.run("SHOW SESSION STATUS LIKE 'Ssl_cipher'").one()
    assert (len(expected), len(calls), len(usual)) == (120, 3, 1)
    assert all(("ssl-mode=required" in url) == bool(cipher) for url in calls)


def test_an_edit_after_the_snapshot_is_not_seen(dataset, calls):
    for edit in (
        "UPDATE train SET extreme = 0.3e0 WHERE `key` = 'A1'",  # in the last bit
        "UPDATE train SET label = IF(label = 'a', 'b', 'a')",  # which keeps every count
        "DELETE FROM train WHERE `key` = 'a0'",
        "INSERT INTO train (`key`, label) VALUES ('a00', 'a')",
    ):
        with dataset._handle.reading() as tables:
            before = read_as_usual(tables)
            assert dataset.sql(edit)[0]["Count"] > 0
            assert read(tables).equals(before)
    assert len(calls) == 4 * 3


def test_a_failure_falls_back_once_and_for_all(dataset, calls, monkeypatch):
    monkeypatch.setattr(mysql_fast_read, "_OPENING", "SET no such thing")
    with dataset._handle.reading() as tables:
        assert read(tables).equals(read_as_usual(tables))
    assert len(calls) == 1


@pytest.mark.parametrize(
    "options", ["ssl-ca=ca.pem", "ssl-mode=VERIFY_IDENTITY", "ssl-mode=REQUIRED&ssl-ca=ca.pem"]
)
def test_it_is_not_used_where_the_server_must_be_verified(target, options):
    with MySQLServer(target).session("read") as usual:
        assert isinstance(usual, FastSession)
        strict = session_on(MySQLServer(f"{target}?{options}"), usual.connection)
    assert not isinstance(strict, FastSession)
