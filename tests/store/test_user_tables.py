"""A user's own tables and queries, as sources for `load` and `predict`."""

from datetime import date, datetime, time

import pytest

from fdt.api import loading as api_loading
from fdt.errors import FdtError
from fdt.store import filling
from fdt.store.filling import Filler
from fdt.store.mysql_session import MySQLSession
from tests import servers
from tests.store.owner import keys_in, stored_rows

on_servers = pytest.mark.parametrize("engine", ["mysql", "mariadb"])


def kinds(dataset):
    listed = dataset.sql("SELECT name, kind, role FROM attributes")
    return {row["name"]: (row["kind"], row["role"]) for row in listed}


def loans_table(owner, rows=40):
    owner.run(
        "CREATE TABLE loans (loan BIGINT PRIMARY KEY, amount DECIMAL(25, 6), rate FLOAT, "
        "term INT NOT NULL, branch VARCHAR(9), secured BOOLEAN, signed_on DATE, "
        "seen_at TIMESTAMP(6) NULL, opens TIME, repaid INT)"
    )
    branches = ["'north'", "'North'", "''", "'?'", "'é ''x'' '", "NULL", "'1'", "'+1'"]
    values = [
        f"({2**62 + i}, {i * 7919**4}.{i * 37}1, {i}.1, {-999 if i == 5 else i % 7}, "
        f"{branches[i % 8]}, {['TRUE', 'FALSE', 'NULL'][i % 3]}, '2024-02-{i % 28 + 1:02}', "
        f"'2024-03-01 10:{i:02}:00.25', '{i % 24}:30:00', {'NULL' if i % 10 == 9 else int(i > 20)})"
        for i in range(rows)
    ]
    owner.run(f"INSERT INTO loans VALUES {', '.join(values)}")
    return owner.table("loans")


@pytest.fixture
def streamed(monkeypatch):
    """The sides for which rows went through Python."""
    sides, fill = [], Filler.fill
    monkeypatch.setattr(
        Filler, "fill", lambda self, rows, side: (sides.append(side), fill(self, rows, side))
    )
    return sides


@pytest.mark.parametrize("keyed", [True, False])
def test_the_copy_stays_in_the_server_and_stores_what_streaming_would(
    db, name, owner, streamed, monkeypatch, keyed
):
    monkeypatch.setattr(filling, "DEALT_ROWS", 16)
    table = loans_table(owner)
    before = owner.run("SELECT * FROM loans ORDER BY 1")
    options = {"from_table": table, "holdout": 0.3, "categorical": "branch"}
    if not keyed:
        query = f"SELECT term, branch, amount, signed_on, repaid FROM {table} -- no key"
        options = {"query": query, "holdout": 0.3, "holdout_by": "signed_on", "missing": -999}
    copied = db.load(name, **options)
    assert streamed == []
    monkeypatch.setattr(api_loading.Copier, "select", lambda *_: None)
    twin = db.load(f"{name}_twin", **options)
    assert streamed == ["train"]

    assert stored_rows(copied) == stored_rows(twin)
    assert vars(copied.summary) == vars(twin.summary) | {"set": name}
    assert (copied.summary.rows_read, copied.summary.unlabelled_rows) == (40, 4)
    assert copied.summary.key == ("loan" if keyed else None)
    assert owner.run("SELECT * FROM loans ORDER BY 1") == before
    assert owner.objects() == ["loans"]


def test_text_that_must_be_parsed_is_streamed(db, name, owner, streamed, monkeypatch):
    monkeypatch.setattr("fdt.data.raw.KEPT_BYTES", 0)  # as if too large to be read only once
    owner.run(
        "CREATE TABLE t (price VARCHAR(9), day VARCHAR(10), y VARCHAR(3))",
        "INSERT INTO t VALUES ('1,5', '31.01.2024', 'a'), ('NA', '01.02.2024', 'b')",
    )
    dataset = db.load(name, from_table=owner.table("t"))
    assert streamed == ["train"]
    assert dataset.sql("SELECT price, day FROM train ORDER BY id") == [
        {"price": 1.5, "day": date(2024, 1, 31)},
        {"price": None, "day": date(2024, 2, 1)},
    ]
    with pytest.raises(FdtError, match=r"'price' is numeric in the set.*--in-database"):
        dataset.train().predict_in_database(from_table=owner.table("t"))


def test_a_growing_table_is_appended_in_the_server_and_misfits_are_named(db, name, owner, streamed):
    owner.run(
        "CREATE TABLE t (k INT PRIMARY KEY, x DOUBLE, y VARCHAR(300))",
        "INSERT INTO t VALUES (1, 1, '1'), (2, 2, '0'), (3, 3, '1')",
    )
    db.load(name, from_table=owner.table("t"))
    owner.run("UPDATE t SET x = 7 WHERE k = 2", "INSERT INTO t VALUES (4, 4, '1.0')")
    dataset = db.load(name, from_table=owner.table("t"), append=True, ignore="k")
    assert dataset.summary.changes == {"added": 1, "updated": 1, "unchanged": 2, "rulings_kept": 0}
    assert (dataset.summary.classes, streamed) == ({"0": 1, "1": 3}, [])

    before = stored_rows(dataset)
    for columns, complaint in [
        ("k, x * 1e200 AS x, y", "row 1, column 'x'.*beyond 1e"),
        ("k, x, REPEAT(y, 256) AS y", "limit of 255"),
        ("NULLIF(k, 3) AS k, x, y", "key 'k' is empty"),
        ("LEAST(k, 3) AS k, x, y", "the value 3 repeats"),
        ("k, y", "lacks the column 'x'"),
    ]:
        with pytest.raises(FdtError, match=complaint):
            db.load(name, query=f"SELECT {columns} FROM {owner.table('t')}", append=True)
    assert stored_rows(dataset) == before


@on_servers
def test_a_deployed_query_takes_a_zero_date_for_a_gap(db, name, owner):
    rows = (f"({n}, '2024-03-05 {n % 24}:00', {int(n % 24 < 6)})" for n in range(96))
    owner.run(
        "CREATE TABLE t (k INT PRIMARY KEY, moment DATETIME, y INT)",
        "SET sql_mode = ''",
        f"INSERT INTO t VALUES {', '.join(rows)}, (98, '0000-00-00', 0), (99, '2024-02-00', 0)",
    )
    dataset = db.load(name, from_table=owner.table("t"))
    model = dataset.train()
    in_python = model.predict(from_table=owner.table("t"), store=False).to_pylist()
    in_sql = dataset.sql(model.to_sql(table=owner.table("t")))
    assert {row["id"]: row["p_1"] for row in in_sql} == pytest.approx(
        {row["id"]: row["p_1"] for row in in_python}
    )
    assert model.verify(from_table=owner.table("t")).mismatches == 0


@on_servers
def test_a_deployed_query_knows_categories_that_are_filled_with_zeros(db, name, owner):
    rows = (f"({n}, {420 + n % 2}, {n % 2 if n % 5 else 0})" for n in range(80))
    owner.run(
        "CREATE TABLE t (k INT PRIMARY KEY, zip INT(5) ZEROFILL, y INT)",
        f"INSERT INTO t VALUES {', '.join(rows)}",
    )
    model = db.load(name, from_table=owner.table("t"), categorical="zip").train()
    in_sql = db[name].sql(model.to_sql(table=owner.table("t")))
    assert all(row["prediction"] == str(row["id"] % 2) for row in in_sql)
    assert model.verify(from_table=owner.table("t")).mismatches == 0


@on_servers
def test_the_types_of_mysql(db, name, owner, streamed):
    owner.run(
        "CREATE TABLE t (k BIGINT UNSIGNED PRIMARY KEY, flag BOOLEAN, stars TINYINT(1), "
        "bit1 BIT, bits BIT(8), size ENUM('10', '2'), doc JSON, uuid BINARY(2), photo BLOB, "
        "day DATE, moment DATETIME, took TIME, opens TIME, zip INT(5) ZEROFILL, made YEAR, "
        "total DECIMAL(30, 0), y BOOLEAN)",
        "SET sql_mode = ''",
        f"INSERT INTO t VALUES ({2**64 - 1}, 1, 5, 1, 200, '10', '[1]', 0xFF00, 0x80, "
        "'0000-00-00', '2024-00-01', '30:00:00', '23:59:59.4', 420, 2024, 3, 1), "
        "(1, 0, 0, 0, 3, '2', NULL, 0x0001, NULL, '2024-01-31', '2024-01-31 01:02:03', "
        "'-1:00:00', NULL, 7, 1999, 4, 0)",
    )
    dataset = db.load(name, from_table=owner.table("t"))
    assert streamed == []
    assert dataset.sql("SELECT * FROM train ORDER BY k DESC")[0] | {"opens": None} == {
        "k": str(2**64 - 1),
        "flag": 1,
        "stars": 5.0,
        "bit1": 1,
        "bits": 200.0,
        "size": "10",
        "doc": "[1]",
        "uuid": "FF00",
        "photo": "80",
        "day": None,
        "moment": None,
        "took": "30:00:00",
        "opens": None,
        "zip": "00420",
        "made": 2024.0,
        "total": 3.0,
        "y": "1",
    }
    by_kind = {
        ("identifier", "key"): ["k"],
        ("boolean", "feature"): ["flag", "bit1"],
        ("numeric", "feature"): ["stars", "bits", "made", "total"],
        ("categorical", "feature"): ["size", "doc", "zip"],
        ("identifier", "ignored"): ["uuid", "photo"],
        ("text", "ignored"): ["took"],
        ("date", "feature"): ["day"],
        ("timestamp", "feature"): ["moment"],
        ("time", "feature"): ["opens"],
        ("categorical", "target"): ["y"],
    }
    assert kinds(dataset) == {column: kind for kind, names in by_kind.items() for column in names}

    model, source = dataset.train(), {"from_table": owner.table("t")}
    model.predict(**source, labelled=True)
    assert stored_rows(dataset)["cases"] == stored_rows(dataset)["train"]
    assert model.predict_in_database(**source, labelled=True) == 2
    assert stored_rows(dataset)["cases"] == stored_rows(dataset)["train"]
    assert model.verify(**source).mismatches == 0


@pytest.mark.parametrize("engine", ["duckdb"])
def test_the_types_of_duckdb(db, name, owner, streamed):
    owner.run(
        "CREATE TABLE t (k UUID PRIMARY KEY, size ENUM('10', '2'), photo BLOB, x DOUBLE, "
        "moment TIMESTAMP_MS, opens TIME, big HUGEINT, y BOOLEAN)",
        "INSERT INTO t VALUES (uuid(), '10', '\\xFF'::BLOB, 'NaN', '2024-01-31 01:02:03', '7:30', "
        "3, TRUE), (uuid(), '2', NULL, 1, NULL, NULL, 4, FALSE)",
    )
    dataset = db.load(name, from_table=owner.table("t"))
    assert streamed == []
    assert dataset.sql("SELECT * EXCLUDE (k) FROM train WHERE y = 'true'") == [
        {"size": "10", "photo": "FF", "x": None, "moment": datetime(2024, 1, 31, 1, 2, 3)}
        | {"opens": time(7, 30), "big": 3.0, "y": "true"}
    ]
    assert kinds(dataset)["size"] == ("categorical", "feature")


def test_decimal_keys_keep_every_digit(db, name, owner):
    owner.run(
        "CREATE TABLE t (k DECIMAL(30, 0) PRIMARY KEY, x INT, y INT)",
        f"INSERT INTO t VALUES ({2**63 - 1}, 1, 0), ({2**63 - 2}, 2, 1)",
    )
    dataset = db.load(name, from_table=owner.table("t"))
    assert keys_in(dataset, "train") == {2**63 - 1, 2**63 - 2}
    owner.run(f"INSERT INTO t VALUES ({10**29 + 1}, 3, 0)")
    with pytest.raises(FdtError, match="not a whole number of 64 bits"):
        db.load(name, from_table=owner.table("t"), append=True)
    dataset = db.load(name, from_table=owner.table("t"), replace=True)
    assert keys_in(dataset, "train") == {str(2**63 - 1), str(2**63 - 2), str(10**29 + 1)}


@pytest.mark.parametrize("engine", ["duckdb"])
@pytest.mark.parametrize(
    ("options", "role"),
    [
        ({"target": "K"}, "target"),
        ({"weight": 1}, "weight"),
        ({"ignore": "k"}, "key"),
        ({"numeric": "k"}, "feature"),
        ({"id": "x"}, "feature"),
        ({"holdout": 0.4, "group": "K"}, "key"),
    ],
)
def test_a_primary_key_gives_way_to_another_use(db, name, owner, options, role):
    owner.run(
        "CREATE TABLE t (k INT PRIMARY KEY, x INT, y INT)",
        "INSERT INTO t VALUES (1, 5, 0), (2, 6, 1), (3, 7, 1)",
    )
    assert kinds(db.load(name, from_table=owner.table("t"), **options))["k"][1] == role


def test_predict_reads_a_table_alike_in_python_and_in_the_server(db, name, owner):
    table = loans_table(owner)
    dataset = db.load(name, from_table=table, missing=["-999", "?"], categorical="branch")
    model = dataset.train(max_rules=4)
    query = f"SELECT loans.*, 1 AS extra FROM {table} AS loans WHERE term < 6;"
    decided = model.predict(query=query).sort_by("id")
    cases = stored_rows(dataset)["cases"]

    assert model.predict_in_database(query=query, into=owner.table("decided")) == len(decided)
    ids, labels, confidences = zip(
        *owner.run("SELECT id, prediction, confidence FROM decided ORDER BY id"), strict=True
    )
    assert list(ids) == decided["id"].to_pylist()
    assert list(labels) == decided["prediction"].to_pylist()
    assert confidences == pytest.approx(decided["confidence"].to_pylist(), abs=1e-9)
    assert stored_rows(dataset)["cases"] == cases

    for options, complaint in [
        ({"from_table": table, "into": owner.table("decided")}, "exists already"),
        ({"from_table": table, "into": f"fdt_{name}_none.t"}, "no schema"),
        ({"from_table": table, "into": f"fdt_{name}.rules"}, "keeps the name"),
        ({"query": f"SELECT loan FROM {table}"}, "lacks the column"),
        ({"from_table": owner.table("absent")}, "absent"),
    ]:
        with pytest.raises(FdtError, match=complaint):
            model.predict_in_database(**options)
    assert dataset.sql("SELECT COUNT(*) AS n FROM predictions") == [{"n": 2 * len(decided)}]


@on_servers
def test_a_copy_neither_waits_for_nor_sees_an_open_transaction(db, name, owner, monkeypatch):
    table, start = loans_table(owner), MySQLSession.__init__

    def impatient(session, connection):
        start(session, connection)
        session.run("SET innodb_lock_wait_timeout = 1")

    monkeypatch.setattr(MySQLSession, "__init__", impatient)
    with servers.connect(owner.target) as colleague:
        colleague.exec_driver_sql("BEGIN")
        colleague.exec_driver_sql(f"UPDATE {table} SET term = 77")
        dataset = db.load(name, from_table=table)
        assert dataset.train(max_rules=2).predict_in_database(from_table=table) == 40
    assert dataset.sql("SELECT MAX(term) AS most FROM train") == [{"most": 6}]
