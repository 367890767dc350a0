"""Reaching a database: passwords, TLS, and a file that somebody else has open."""

import logging
import socket
import subprocess
import sys
import traceback
from contextlib import contextmanager
from urllib.parse import quote

import pyarrow as pa
import pymysql
import pytest
import sqlalchemy as sa
from pymysql.constants import CLIENT

import fdt
from fdt.errors import FdtError
from fdt.store import duckdb_server, mysql_server
from fdt.store.servers import server_at
from tests.store.owner import plain_sql

PASSWORD = "Zq7@Wk9/Xv3€:Jm5#?"
ROWS = pa.table({"x": [1, 2], "y": ["a", "b"]})

on_servers = pytest.mark.parametrize("engine", ["mysql", "mariadb"])


def refusal(target):
    """All that a user could be shown when listing the sets fails."""
    with pytest.raises(FdtError) as caught:
        fdt.connect(target).sets()
    assert "\n" not in str(caught.value)
    return "".join(traceback.format_exception(caught.value))


def shows_password(text):
    return any(part in text for part in ("Zq7", "Wk9", "Xv3", "€", "Jm5"))


@pytest.fixture
def place(target):
    url = sa.make_url(target)
    return f"{url.host}:{url.port}"


@on_servers
def test_an_awkward_password_works_and_never_shows(target, place, name, monkeypatch, caplog):
    plain_sql(
        target,
        f"CREATE USER {name} IDENTIFIED BY '{PASSWORD}'",
        f"GRANT ALL ON `fdt_{name}`.* TO {name}",
    )
    caplog.set_level(logging.DEBUG, "sqlalchemy")
    try:
        db = fdt.connect(f"mysql://{name}:{PASSWORD}@{place}")
        dataset = db.load(name, ROWS)
        assert name in fdt.connect(f"mysql://{name}:{quote(PASSWORD, safe='')}@{place}")
        wrong = refusal(f"mysql://{name}:{PASSWORD}x@{place}")
        monkeypatch.setenv("FDT_PASSWORD", PASSWORD)
        assert name in fdt.connect(f"mysql://{name}@{place}")
        shown = [repr(db), repr(dataset), wrong, dataset.sql("SELECT * FROM loads"), caplog.text]
    finally:
        plain_sql(target, f"DROP USER {name}")
    assert "FDT_PASSWORD" in wrong
    assert not shows_password(str(shown))


@pytest.mark.parametrize(
    "template",
    [
        "mysql://ana:{}@127.0.0.1:{}",
        "mysql://ana:{}@127.0.0.1:port",
        "mysql://ana@127.0.0.1:{1}?password=Zq7",
        "mysql:/ana:{}@127.0.0.1:{}",
        "postgresql://ana:{}@127.0.0.1:{}",
        "ana:{}@127.0.0.1:{}",
    ],
)
def test_no_server_or_a_mistyped_url_is_one_line_without_the_password(template):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert not shows_password(refusal(template.format(PASSWORD, silent.getsockname()[1])))


@pytest.mark.parametrize(
    ("place", "mode"),
    [
        ("db.example.com", "REQUIRED"),
        ("localhost.example.com", "REQUIRED"),
        ("192.0.2.1", "REQUIRED"),
        ("db.example.com?ssl-ca=ca.pem", "VERIFY_CA"),
        ("db.example.com?ssl-mode=disabled", "DISABLED"),
        ("localhost", "PREFERRED"),
        ("[::1]:3307", "PREFERRED"),
    ],
)
def test_only_loopback_may_go_without_tls_unasked(place, mode):
    assert server_at(f"mysql://ana@{place}").tls_mode == mode


def test_a_remote_host_cannot_be_told_to_fall_back():
    with pytest.raises(FdtError, match="ssl-mode=DISABLED"):
        server_at("mysql://ana@db.example.com?ssl-mode=PREFERRED")


@on_servers
def test_a_remote_server_that_offers_no_tls_is_refused(target, monkeypatch):
    greet = pymysql.Connection._get_server_information

    def without_tls(connection):
        greet(connection)
        connection.server_capabilities &= ~CLIENT.SSL

    monkeypatch.setattr(pymysql.Connection, "_get_server_information", without_tls)
    monkeypatch.setattr(mysql_server, "_is_loopback", lambda _: False)
    assert "ssl-mode=DISABLED" in refusal(target)


@pytest.mark.parametrize("engine", ["mysql"])
def test_tls_is_used_unless_disabled_and_checked_if_asked(target):
    def cipher(options):
        with server_at(target + options).session("read") as session:
            return session.run("SHOW SESSION STATUS LIKE 'Ssl_cipher'").one()[1]

    assert cipher("") == cipher("?ssl-mode=REQUIRED") != ""
    assert cipher("?ssl-mode=DISABLED") == ""
    assert "authority in ssl-ca" in refusal(f"{target}?ssl-mode=VERIFY_CA")
    assert "Cannot read ssl-ca" in refusal(f"{target}?ssl-ca=absent.pem")


@contextmanager
def held_by_another_process(path, read_only):
    script = f"import duckdb; c = duckdb.connect({path!r}, {read_only}); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as other:
        assert other.stdout.readline(), "it could not open the file"
        yield
        other.communicate(b"\n")


@pytest.mark.parametrize("engine", ["duckdb"])
def test_a_duckdb_file_has_one_writer_or_many_readers(db, target, monkeypatch):
    monkeypatch.setattr(duckdb_server, "LOCK_WAIT_SECONDS", 0.1)
    dataset = db.load("s", ROWS)
    with held_by_another_process(target, read_only=False):
        assert "in use by another program" in refusal(target)
    with held_by_another_process(target, read_only=True):
        assert len(dataset.sql("SELECT * FROM train")) == 2
        with pytest.raises(FdtError, match="in use by another program"):
            db.load("s", ROWS, replace=True)
    assert db.load("s", ROWS, replace=True).summary.train_rows == 2


def test_reading_makes_no_file_and_another_kind_of_file_is_left_alone(tmp_path):
    assert fdt.connect(tmp_path / "none.duckdb").sets() == []
    assert list(tmp_path.iterdir()) == []
    for name in ("notes.txt", "rows.csv"):
        (tmp_path / name).write_text("x,y\n1,a\n")
        with pytest.raises(FdtError):
            fdt.connect(tmp_path / name).load("s", ROWS)
        assert (tmp_path / name).read_text() == "x,y\n1,a\n"
