"""The account that docker-compose.yml sets up, on a real server."""

import secrets
from pathlib import Path

import pytest
import sqlalchemy as sa

import fdt
from fdt.datasets.synthetic import loans
from tests import servers

GRANTS = Path(__file__).parent.parent / "docker" / "grants.sql"


@pytest.fixture(params=["mysql", "mariadb"])
def account(request, server_url, name):
    """The URL of a new user who has only the compose file's grants."""
    url, password = sa.make_url(server_url(request.param)), secrets.token_hex(12)
    with servers.connect(url) as root:
        root.execute(sa.text(f"CREATE USER {name} IDENTIFIED BY '{password}'"))
        root.execute(sa.text(GRANTS.read_text().replace("'fdt'@", f"'{name}'@")))
        # MariaDB makes no certificate of its own.
        query = {"ssl-mode": "REQUIRED"} if request.param == "mysql" else {}
        yield url.set(username=name, password=password, query=query)
        root.execute(sa.text(f"DROP USER {name}"))


def test_the_grants_are_enough_for_the_whole_job(account, name, monkeypatch):
    monkeypatch.setenv("FDT_PASSWORD", account.password)
    with fdt.connect(str(account._replace(password=None))) as db:
        dataset = db.load(name, loans(300), id="loan_id", holdout=0.3)
        dataset.train(max_rules=4)
        dataset = db.load(name, loans(400), id="loan_id", holdout=0.25, replace=True)
        model = dataset.train(max_rules=8)
        decided = model.predict()
        stored = dataset.sql("SELECT COUNT(*) AS n FROM predictions")
        assert stored == [{"n": len(decided)}] == [{"n": 100}]
        assert model.verify().mismatches == 0
        assert name in [each["name"] for each in db.sets()]
        db.drop(name)
        assert name not in [each["name"] for each in db.sets()]


@pytest.mark.parametrize(
    "statement",
    ["CREATE DATABASE fdtx{name}", "SELECT * FROM mysql.user", "CREATE USER {name}_other"],
)
def test_the_grants_reach_nothing_else(account, name, statement):
    with servers.connect(account) as user, pytest.raises(sa.exc.OperationalError, match="denied"):
        user.execute(sa.text(statement.format(name=name)))
