from datetime import date, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import fdt
from fdt.sqlgen import limits
from fdt.store import in_database
from tests.api.examples import customers, ids_in, new_cases


def count(dataset, table):
    return dataset.sql(f"SELECT COUNT(*) AS n FROM {table}")[0]["n"]


def doubled(rows):
    return rows.set_column(1, "income", pc.subtract(100, rows["income"]))


def test_decisions_come_in_input_order_and_are_stored(loaded):
    rows = new_cases().take(list(range(19, -1, -1)))
    decided = loaded.train().predict(rows, reasons=True)
    assert decided.schema.names == [
        "id",
        "prediction",
        "confidence",
        "p_bad",
        "p_good",
        "version",
        "rule",
        "flags",
    ]
    assert decided["id"].equals(rows["customer"])
    shown = ["id", "prediction", "confidence", "version", "rule", "flags"]
    stored = loaded.sql(f"SELECT {', '.join(shown)} FROM predictions ORDER BY decision")
    assert stored == decided.select(shown).to_pylist()
    assert (
        loaded.sql("SELECT customer, income, age, region FROM cases ORDER BY 1")
        == new_cases().to_pylist()
    )


def test_nothing_is_kept_without_store_or_after_a_bad_row(loaded, tmp_path):
    model = loaded.train()
    assert model.predict(new_cases().drop_columns("customer"), store=False)["id"][0].as_py() == 1
    file = tmp_path / "cases.csv"
    file.write_text("customer,income,age,region\n1001,5,30,north\n1002,lots,30,west\n")
    with pytest.raises(fdt.FdtError, match="lots"):
        model.predict_to(tmp_path / "out.csv", file)
    with pytest.raises(fdt.FdtError, match="Cannot write"):
        model.predict_to(tmp_path / "nowhere" / "out.csv", new_cases())
    with pytest.raises(fdt.FdtError, match="income"):
        model.predict(new_cases().drop_columns("income"))
    assert (count(loaded, "cases"), count(loaded, "predictions")) == (0, 0)
    assert not (tmp_path / "out.csv").exists()


def test_a_scored_files_labels_are_kept_only_when_vouched_for(loaded_locally, tmp_path):
    model = loaded_locally.train()
    assert model.predict_to(tmp_path / "out.parquet", customers(5, first_id=1001)) == 5
    assert len(pq.read_table(tmp_path / "out.parquet")) == 5
    assert count(loaded_locally, "cases WHERE risk IS NOT NULL") == 0
    model.predict(customers(5, first_id=1001), labelled=True)
    assert (
        count(loaded_locally, "cases WHERE risk IS NOT NULL") == count(loaded_locally, "cases") == 5
    )


def test_a_key_scored_twice_in_one_file_is_one_case_with_two_decisions(loaded):
    loaded.train().predict(pa.concat_tables([new_cases(3), doubled(new_cases(3))]))
    assert count(loaded, "predictions") == 6
    incomes = [row["income"] for row in loaded.sql("SELECT income FROM cases ORDER BY customer")]
    assert incomes == doubled(new_cases(3))["income"].to_pylist()


def test_a_decision_outlives_retraining_rescoring_edits_and_a_reload(db, loaded, name):
    first = loaded.train().predict(new_cases()).to_pylist()[0]
    latest = loaded.train(max_rules=2).predict(doubled(new_cases())).to_pylist()[0]
    loaded.sql("UPDATE cases SET income = 0")
    db.load(name, customers().drop_columns("income"), id="customer", replace=True)
    with pytest.raises(fdt.FdtError, match="reads the column 'income'"):
        loaded.model().predict(new_cases())
    loaded.train()
    for expected, explained in [
        (latest, loaded.explain(1001)),
        (first, loaded.explain(decision=1)),
    ]:
        assert (explained.id, explained.version) == (1001, expected["version"])
        assert explained.probabilities == {k: expected[f"p_{k}"] for k in ("bad", "good")}
    assert loaded.explain(1).decision is None
    with pytest.raises(fdt.FdtError, match="no row with the id 'x'"):
        loaded.explain("x")
    with pytest.raises(fdt.FdtError, match="no decision 1 on row 1002"):
        loaded.explain(1002, decision=1)


def test_numbered_rows_never_share_a_number(db, name):
    dataset = db.load(name, customers().drop_columns("customer"), holdout=0.25)
    model = dataset.train()
    assert model.predict(new_cases(2))["id"].to_pylist() == [121, 122]
    for side in ("cases", "test", "train"):
        dataset.sql(f"INSERT INTO {side} (income, risk) VALUES (1, 'bad')")
    assert model.predict(new_cases(2))["id"].to_pylist() == [123, 124]
    assert len(model.predict(pending=True)) == 1
    db.load(name, customers().drop_columns("customer"), holdout=0.25, replace=True)
    dataset.sql("INSERT INTO cases (income) VALUES (2)")
    everything = [number for side in ("train", "test", "cases") for number in ids_in(dataset, side)]
    assert len(everything) == len(set(everything)) == 120 + 6


def test_pending_cases_are_decided_once(loaded):
    model = loaded.train()
    model.predict(new_cases(3))
    loaded.sql("INSERT INTO cases (customer, income, region) VALUES (7000, 90, 'west')")
    decided = model.predict(pending=True)
    assert decided.select(["id", "prediction"]).to_pylist() == [{"id": 7000, "prediction": "good"}]
    assert len(model.predict(pending=True)) == 0
    loaded.sql("INSERT INTO cases (customer, income, region) VALUES (7001, 5, 'west')")
    assert model.predict_in_database(pending=True) == 1
    assert (loaded.explain(7001).prediction, loaded.explain(7001).decision) == ("bad", 5)


@pytest.mark.parametrize("store", [True, False])
def test_scoring_in_the_database_matches_python(loaded, name, store):
    model = loaded.train()
    loaded.sql("CREATE TABLE applications AS SELECT customer, age, region, income FROM test")
    source, into = f"fdt_{name}.applications", f"fdt_{name}.decided"
    expected = model.predict(from_table=source, store=False).sort_by("id").to_pylist()
    assert model.predict_in_database(from_table=source, into=into, store=store) == 30
    rows = loaded.sql("SELECT * FROM decided ORDER BY id")
    assert rows == [pytest.approx(row, abs=1e-9) for row in expected]
    assert count(loaded, "predictions") == count(loaded, "cases") == 30 * store
    with pytest.raises(fdt.FdtError, match="exists already"):
        model.predict_in_database(from_table=source, into=into)
    assert loaded.sql(model.to_sql(table=source) + "\nORDER BY id") == rows


@pytest.mark.parametrize(
    "options",
    [{}, {"algorithm": "geometric"}, {"algorithm": "random", "trees": 2}, {"algorithm": "evolved"}],
)
def test_verify_finds_sql_and_python_agreeing(loaded, options):
    found = loaded.train(**options).verify()
    assert (found.rows - found.probes, found.mismatches) == (120, 0)
    assert found.probes > 0
    assert found.max_difference < 1e-9


@pytest.mark.filterwarnings("ignore:.*gives the label away")
@pytest.mark.parametrize("key", ["customer", None])
def test_a_model_too_large_to_export_is_still_scored_in_sql(db, name, key, monkeypatch):
    rows = customers(240)
    ages = pc.divide(rows["age"].fill_null(50), 5).cast(pa.string())  # a dozen classes
    rows = rows.set_column(4, "risk", pc.binary_join_element_wise("k", ages, ""))
    dataset = db.load(name, rows if key else rows.drop_columns("customer"), id=key, holdout=0.25)
    model = dataset.train()
    monkeypatch.setattr(limits, "MOST_TERMS", 10)
    with pytest.raises(fdt.FdtError, match="limit for one statement"):
        model.to_sql()
    dataset.sql("CREATE TABLE theirs AS SELECT * FROM test")
    source = f"fdt_{name}.theirs"
    assert model.verify().mismatches == model.verify(from_table=source).mismatches == 0

    model.predict_in_database(from_table=source, into=f"fdt_{name}.decided")
    expected = model.predict(from_table=source, store=False).drop_columns("id").to_pylist()
    decided = dataset.sql("SELECT * FROM decided ORDER BY id")
    assert [row.pop("id") for row in decided] == ids_in(dataset, "cases")
    assert decided == [pytest.approx(row, abs=1e-9) for row in expected]
    assert model.predict_in_database(into=f"fdt_{name}.unrecorded", store=False) == len(decided)


@pytest.mark.parametrize("most_terms", [limits.MOST_TERMS, 0])
def test_verify_takes_whatever_a_table_holds(db, name, most_terms, monkeypatch):
    rows = customers(120)
    days = [date(2024, 1, 1) + timedelta(n % 90) for n in range(len(rows))]
    rows = rows.set_column(4, "risk", [["good" if d.month == 1 else "bad" for d in days]])
    dataset = db.load(name, rows.append_column("day", [days]), id="customer", target="risk")
    model, stump = dataset.train(), dataset.train(max_rules=1)
    monkeypatch.setattr(limits, "MOST_TERMS", most_terms)
    dataset.sql("CREATE TABLE theirs AS SELECT t.*, 1 AS fdt_place FROM train AS t")
    source = f"fdt_{name}.theirs"
    with dataset._handle.writing() as tables:
        if tables.session.dialect.name != "duckdb":
            tables.session.run("SET SESSION sql_mode = ''")
            tables.session.run(f"UPDATE {source} SET day = '0000-00-00' WHERE customer < 5")

    for each in (model, stump):
        found = each.verify(from_table=source)
        assert (found.rows - found.probes, found.mismatches) == (len(rows), 0)
        found = each.verify(query=f"SELECT * FROM {source} WHERE FALSE")
        assert (found.rows - found.probes, found.mismatches) == (0, 0)
    with pytest.raises(fdt.FdtError, match="at least 0"):
        model.verify(limit=-1)


def test_a_column_that_is_neither_read_nor_stored_may_hold_anything(local):
    model = local.load("a", customers(), id="customer", ignore=["age"]).train()
    cases = new_cases(2)
    odd = cases.set_column(2, "age", pa.array(["old", "young"]))
    assert model.predict(odd, store=False).equals(model.predict(cases, store=False))


def test_a_row_names_the_version_that_decided_it(loaded_locally):
    loaded_locally.train().predict(new_cases(1))
    loaded_locally.train(max_rules=2)
    assert [loaded_locally.model(row=row).version for row in (1001, 1)] == [1, 2]


def test_verify_reports_a_disagreement(loaded_locally):
    model = loaded_locally.train()
    loaded_locally.sql(
        "CREATE TABLE main.theirs AS SELECT customer, income, age, region FROM train"
    )
    assert model.verify(from_table="theirs").mismatches == 0
    honest = in_database.select_sql
    other = loaded_locally.train(max_rules=1).model
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(in_database, "select_sql", lambda _, *a, **k: honest(other, *a, **k))
        found = model.verify()
    assert found.mismatches > 100
    assert found.examples[0]["python"] != found.examples[0]["sql"]


def test_typed_values_are_read_like_cells(loaded_locally):
    model = loaded_locally.train()
    explained = model.explain({"Income": "12.5", "region": "south"}, fixed=["REGION"])
    row = pa.table({"income": [12.5], "age": pa.nulls(1), "region": ["south"]})
    assert explained.probabilities["bad"] == model.predict(row, store=False)["p_bad"][0].as_py()
    assert [list(each.changes) for each in explained.what_if] == [["income"]]
