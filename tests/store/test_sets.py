"""Where a set lives, and that fdt touches nothing else."""

import secrets

import pyarrow as pa
import pytest
import sqlalchemy as sa

import fdt
from fdt.errors import FdtError
from tests.store.owner import objects_in, plain_sql

ROWS = pa.table({"x": [1, 2, 3, 4], "y": ["a", "a", "b", "b"]})


def test_sets_coexist_and_drop_independently(db, target, name):
    db.load(name, ROWS)
    db.load(f"{name}-B", ROWS.slice(1))
    listed = {each["name"]: each["train_rows"] for each in db.sets() if name in each["name"]}
    assert listed == {name: 4, f"{name}-b": 3}
    db.drop(name)
    assert objects_in(target, f"fdt_{name}") is None
    assert db[f"{name}-b"].sql("SELECT COUNT(*) AS n FROM train") == [{"n": 3}]
    with pytest.raises(FdtError, match=f"There is no set '{name}'"):
        db.drop(name)


@pytest.mark.parametrize(
    ("file", "name"),
    [("a", "main"), ("a", "temp"), ("a", "mysql"), ("iris", "iris"), ("fdt_iris", "iris")],
)
def test_a_set_may_be_named_like_a_schema_or_its_file(tmp_path, file, name):
    db = fdt.connect(tmp_path / f"{file}.duckdb")
    dataset = db.load(name, ROWS, holdout=0.5)
    assert len(dataset.train(classic=True).predict()) == 2
    assert len(dataset.sql("SELECT * FROM scores")) == 4
    db.drop(name)
    assert db.sets() == []


@pytest.mark.parametrize("name", ["", "a b", "a'b", "é", "x" * 61])
def test_a_name_that_no_schema_can_have_is_refused(tmp_path, name):
    with pytest.raises(FdtError, match="cannot name a set"):
        fdt.connect(tmp_path / "a.duckdb").load(name, ROWS)


def test_a_schema_with_the_users_tables_is_never_taken(db, name, owner):
    owner.run("CREATE TABLE train (mine INT)")
    for set_name, options in [(f"{name}_own", {"replace": True}), (name, {"schema": owner.schema})]:
        with pytest.raises(FdtError, match="tables that fdt did not create"):
            db.load(set_name, ROWS, **options)
        with pytest.raises(FdtError, match="There is no set"):
            db.drop(set_name)
    assert owner.objects() == ["train"]


def test_drop_leaves_what_the_user_added(db, target, name):
    dataset = db.load(name, ROWS)
    dataset.sql("CREATE TABLE fdt_notes (note INT)")
    dataset.sql("CREATE VIEW fdt_load1_mine AS SELECT 1 AS one")
    db.load(name, ROWS, replace=True)
    db.drop(name)
    assert objects_in(target, f"fdt_{name}") == ["fdt_load1_mine", "fdt_notes"]


def test_a_set_in_an_empty_schema_of_the_users(db, name, owner):
    db.load(name, ROWS, schema=owner.schema)
    assert db.load(name, ROWS.slice(1), replace=True).summary.train_rows == 3
    assert owner.run("SELECT COUNT(*) FROM train") == [(3,)]
    with pytest.raises(FdtError, match="holds another set"):
        db.load(f"{name}_2", ROWS, schema=owner.schema)
    with pytest.raises(FdtError, match=f"lives in the schema {owner.schema}"):
        db.load(name, ROWS, schema=f"fdt_{name}_other", replace=True)
    db.drop(name)
    assert owner.objects() == []


@pytest.mark.parametrize("engine", ["mysql", "mariadb"])
def test_an_account_that_has_one_schema_and_may_read_one_table(target, name, owner):
    granted, password = f"fdt_{name}_granted", secrets.token_hex(8)
    owner.run(
        "CREATE TABLE t (k INT PRIMARY KEY, x INT, y INT)",
        "INSERT INTO t VALUES (7, 1, 0), (8, 2, 1)",
        f"CREATE SCHEMA {granted} CHARACTER SET latin1",
        f"CREATE USER {name} IDENTIFIED BY '{password}'",
        f"GRANT SELECT ON t TO {name}",
        f"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP, CREATE VIEW ON {granted}.* "
        f"TO {name}",
    )
    try:
        url = sa.make_url(target).set(username=name, password=password, database=owner.schema)
        db = fdt.connect(url.render_as_string(hide_password=False))
        with pytest.raises(FdtError, match=r"denied.*--schema"):
            db.load(name, from_table="t")
        dataset = db.load(name, from_table="t", schema=granted)
        assert dataset.summary.key == "k"
        owner.run(f"GRANT SELECT, CREATE, DROP ON fdt_{name}_few.* TO {name}")
        with pytest.raises(FdtError, match="CREATE VIEW command denied"):
            db.load(f"{name}_few", from_table="t")
        assert objects_in(target, f"fdt_{name}_few") is None
        model = dataset.train(classic=True)
        with pytest.raises(FdtError, match="denied"):
            model.predict_in_database(from_table="t", into="decided")
        assert dataset.sql("SELECT * FROM predictions") == []
        assert model.predict_in_database(from_table="t") == 2
        db.drop(name)
    finally:
        plain_sql(target, f"DROP USER {name}")
    assert (objects_in(target, granted), owner.objects()) == ([], ["t"])


def test_a_schema_from_a_newer_release_is_refused_untouched(db, target, name):
    db.load(name, ROWS).sql("UPDATE fdt_revision SET version_num = 'r9999'")
    before = objects_in(target, f"fdt_{name}")
    for command in (
        db[name].stats,
        db[name].train,
        lambda: db[name].sql("DELETE FROM train"),
        lambda: db.load(name, ROWS, replace=True),
        lambda: db.load(name, ROWS, append=True),
        lambda: db.drop(name),
    ):
        with pytest.raises(FdtError, match="newer release of fdt"):
            command()
    assert {"name": name} in db.sets()
    assert objects_in(target, f"fdt_{name}") == before
    assert plain_sql(target, f"SELECT COUNT(*) FROM fdt_{name}.train") == [(4,)]
