import csv

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import fdt
from fdt.data.writing import write_rows
from tests.api.examples import customers, ids_in, new_cases, other, snapshot


def label_of(dataset, row_id):
    return [row["risk"] for row in dataset.sql(f"SELECT risk FROM train WHERE customer = {row_id}")]


def noisy(rows=200):
    table = customers(rows)
    labels = [other(k) if i % 6 == 0 else k for i, k in enumerate(table["risk"].to_pylist())]
    return table.set_column(4, "risk", pa.array(labels))


def test_a_review_is_filled_in_and_learned_from(loaded, tmp_path):
    model = loaded.train()
    model.predict()
    odd = pa.table({"customer": [2000], "income": [5000.0], "age": [30], "region": ["moon"]})
    model.predict(pa.concat_tables([new_cases(), odd]))
    review = loaded.review(limit=30)
    assert sorted(review["id"].to_pylist()) == [*range(1001, 1021), 2000]
    assert review["doubt"].to_pylist() == sorted(review["doubt"].to_pylist(), reverse=True)
    (strange,) = review.filter(pc.field("id") == 2000)["reason"].to_pylist()
    assert "unseen category: region" in strange
    assert "out of range: income" in strange

    file = tmp_path / "review.csv"
    write_rows(review.to_reader(), file)
    rows = list(csv.DictReader(file.read_text().splitlines()))
    rows[0] |= {"label": "BAD", "note": "phoned them"}
    rows[1] |= {"label": "good"}
    with file.open("w", newline="", encoding="utf-8-sig") as saved:
        writer = csv.DictWriter(saved, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    batch = loaded.rulings.add(file, note="March")
    assert (batch.batch, batch.added, batch.test_rows_used) == (1, 2, 0)

    ledger = {each["id"]: each for each in loaded.rulings.list()}
    first = ledger[rows[0]["id"]]
    assert (first["label"], first["note"], first["version"]) == ("bad", "phoned them", 1)
    assert (first["prediction"], bool(first["ruled_by"])) == (rows[0]["prediction"], True)
    assert ledger[rows[1]["id"]]["note"] == "March"
    assert len(loaded.review(limit=30)) == 19
    assert loaded.train().info.train_rows == model.info.train_rows + 2


def test_a_ruling_is_repeated_on_a_key_that_is_text(local):
    def with_text_key(rows):
        return rows.set_column(0, "customer", [[f"C{n}" for n in rows["customer"].to_pylist()]])

    dataset = local.load("customers", with_text_key(customers()), id="customer")
    dataset.train().predict(with_text_key(new_cases()))
    assert dataset.rulings.add({"C1001": "good"}).added == 1
    again = dataset.rulings.add({"C1001": "good", "C1002": "bad"})
    assert (again.added, again.unchanged) == (1, 1)


def test_a_repeated_ruling_changes_nothing_and_a_later_one_replaces(loaded):
    loaded.train().predict(new_cases())
    assert loaded.rulings.add({1001: "good"}).added == 1
    again = loaded.rulings.add({1001: "good"})
    assert (again.batch, again.added, again.unchanged) == (None, 0, 1)
    assert loaded.rulings.add({1001: "bad"}).batch == 2
    assert label_of(loaded, 1001) == ["bad"]
    assert [(each["label"], each["earlier_label"]) for each in loaded.rulings.list()] == [
        ("good", None),
        ("bad", "good"),
    ]
    loaded.model().predict(new_cases(seed=9))
    assert loaded.rulings.add({1001: "bad"}).added == 1
    (row,) = loaded.sql("SELECT income FROM train WHERE customer = 1001")
    assert row["income"] == new_cases(seed=9)["income"][0].as_py()


def test_a_bad_batch_is_refused_whole(loaded):
    before, (kept, *_), (held_out, *_) = (
        snapshot(loaded),
        ids_in(loaded, "train"),
        ids_in(loaded, "test"),
    )
    n = len(before["test"])
    torn = pa.table({"id": [kept, kept], "label": ["good", "bad"]})
    for verdicts, message in [
        ({kept: "bad", 9999: "bad"}, "no row with the id 9999"),
        ({kept: "goood"}, "'goood' is not one of the classes"),
        ({kept: "bad", held_out: "bad"}, f"1 of the {n} test rows into training and leave {n - 1}"),
        (torn, "two different labels"),
        ({"seven": "bad"}, "seven"),
    ]:
        with pytest.raises(fdt.FdtError, match=message):
            loaded.rulings.add(verdicts)
    assert (snapshot(loaded), loaded.rulings.list()) == (before, [])
    loaded.rulings.add({kept: "fraud"}, new_class=True)
    assert loaded.train().model.classes == ("bad", "fraud", "good")


def test_undo_restores_both_sides_exactly_or_refuses(loaded):
    loaded.train().predict(new_cases())
    before, kept, held_out = snapshot(loaded), ids_in(loaded, "train")[0], ids_in(loaded, "test")[0]
    verdicts = {kept: other(*label_of(loaded, kept)), held_out: "bad", 1001: "good"}
    loaded.rulings.add(verdicts, yes=True)
    loaded.rulings.add({1001: "bad"})
    with pytest.raises(fdt.FdtError, match="Batch 2 ruled on some of the same rows"):
        loaded.rulings.undo(1)
    loaded.rulings.undo(2)
    loaded.sql(f"UPDATE train SET income = -income WHERE customer = {held_out}")
    with pytest.raises(fdt.FdtError, match=f"Row {held_out} has been edited"):
        loaded.rulings.undo(1)
    loaded.sql(f"UPDATE train SET income = -income WHERE customer = {held_out}")
    assert loaded.rulings.undo(1) == 3
    assert snapshot(loaded) == before
    assert all(each["undone_at"] for each in loaded.rulings.list())
    with pytest.raises(fdt.FdtError, match="undone already"):
        loaded.rulings.undo(1)


def test_correct_predictions_leave_only_bounds_for_later_versions(db, name):
    dataset = db.load(name, noisy(), id="customer", holdout=0.3)
    whole = dataset.train().evaluate()
    batch = dataset.rulings.add_correct(yes=True)
    assert (batch.added, batch.test_rows_left) == (whole.correct, whole.rows - whole.correct)
    assert dataset.model(1).evaluate().confusion == whole.confusion

    later = dataset.train()
    figures = later.evaluate()
    right = sum(
        decided["prediction"] == row["risk"]
        for decided, row in zip(later.predict().to_pylist(), snapshot(dataset)["test"], strict=True)
    )
    assert figures.accuracy is later.info.accuracy is None
    assert figures.bounds == [right / whole.rows, (right + batch.added) / whole.rows]
    assert dataset.cross_validate(3).rows == 200 - whole.rows
    assert dataset.diff(1, 2).is_biased

    dataset.rulings.undo(batch.batch)
    assert later.evaluate() == figures
    assert dataset.train().evaluate().accuracy == whole.accuracy


def test_a_test_row_copied_into_training_by_sql_is_not_scored(loaded_locally):
    loaded_locally.sql("INSERT INTO train SELECT * FROM test ORDER BY customer LIMIT 4")
    figures = loaded_locally.train().evaluate()
    assert (figures.rows, figures.left_out) == (len(ids_in(loaded_locally, "test")) - 4, 4)


def test_repeats_of_training_rows_are_counted(local):
    rows = customers().drop_columns("customer")
    figures = local.load("a", rows[:100], test=rows[90:]).train().evaluate()
    assert (figures.rows, figures.repeats, figures.left_out) == (30, 10, 0)


def test_a_new_holdout_does_not_score_an_old_version_on_its_own_rows(local):
    rows = customers().drop_columns("customer")
    model = local.load("a", rows[:80], test=rows[80:]).train()
    local.load("a", rows[:60], test=rows[60:], replace=True)
    assert (model.evaluate().rows, model.evaluate().left_out) == (40, 20)


@pytest.mark.parametrize("keyed", [True, False])
def test_a_reload_applies_the_rulings_again(db, name, keyed):
    rows = customers() if keyed else customers().drop_columns("customer")
    options = {"id": "customer" if keyed else None, "holdout": 0.25}
    dataset = db.load(name, rows, **options)
    case = dataset.train().predict(new_cases())["id"][0].as_py()
    dataset.rulings.add({ids_in(dataset, "train")[0]: "odd", case: "odd"}, new_class=True)
    dataset.rulings.add({ids_in(dataset, "test")[0]: "odd", case: "bad"}, yes=True)

    def contents():
        sides = snapshot(dataset)
        return {side: sorted(str(list(r.values())[1:]) for r in sides[side]) for side in sides}

    ruled = contents()
    assert db.load(name, rows, replace=True, **options).summary.rulings == 3
    assert contents() == ruled
    assert len(dataset.rulings.list()) == 4
    dataset.rulings.undo(2)
    dataset.rulings.undo(1)
    assert sum(map(len, contents().values())) == 120
    assert "odd" not in str(contents())


def test_a_reload_that_would_orphan_rulings_is_refused(local, loaded_locally):
    loaded_locally.rulings.add({ids_in(loaded_locally, "train")[0]: "bad"})
    with pytest.raises(fdt.FdtError, match="rulings need the integer key 'customer'"):
        local.load("customers", customers(), replace=True)


def test_rulings_on_text_keys_under_the_sets_own_column_names(db, name):
    rows = customers().set_column(0, "customer", pa.array(f"c'{i}\\" for i in range(120)))
    dataset = db.load(name, rows, id="customer")
    dataset.rulings.add(pa.table({"Customer": ["c'7\\"], "risk": ["odd"]}), new_class=True)
    assert dataset.sql("SELECT customer FROM train WHERE risk = 'odd'") == [{"customer": "c'7\\"}]


def test_confirming_the_correct_rows_again_changes_nothing(local):
    dataset = local.load("a", noisy(), id="customer", holdout=0.3)
    dataset.train()
    assert dataset.rulings.add_correct(yes=True).added
    assert dataset.rulings.add_correct(yes=True).batch is None


def test_a_ruling_keeps_the_weight_that_the_scored_file_lacked(db, name):
    rows = customers().append_column("visits", pa.array([3.0] * 120))
    dataset = db.load(name, rows, id="customer", target="risk", weight="visits")
    dataset.train().predict(new_cases(1, first_id=7))
    dataset.rulings.add({7: "bad", 8: None})
    assert dataset.sql("SELECT income, visits FROM train WHERE customer = 7") == [
        {"income": new_cases(1)["income"][0].as_py(), "visits": 3}
    ]


def test_ids_and_labels_survive_a_spreadsheet(db, name, tmp_path):
    rows = customers().set_column(0, "customer", pa.array(f"c{i}" for i in range(120)))
    labels = pc.if_else(pc.equal(rows["risk"], "good"), "-ve", "01")
    dataset = db.load(name, rows.set_column(4, "risk", labels), id="customer")
    keys = pa.array(["007", "7", "=x", "@y"])
    dataset.train().predict(new_cases(4).set_column(0, "customer", keys))
    file = tmp_path / "review.csv"
    write_rows(dataset.review().to_reader(), file)
    saved = file.read_text().replace("\n007,,", "\n7,1,").replace("\n'=x,,", "\n'=x,'-ve,")
    file.write_text(saved)
    dataset.rulings.add(file)
    assert {r["id"]: r["label"] for r in dataset.rulings.list()} == {"007": "01", "=x": "-ve"}


def test_a_feature_called_id_is_not_taken_for_the_key(local):
    rows = customers().append_column("id", pa.array(range(120, 0, -1)))
    dataset = local.load("a", rows, id="customer", target="risk")
    dataset.rulings.add(rows[:1])
    assert [each["id"] for each in dataset.rulings.list()] == ["1"]


def test_an_imported_model_knows_its_classes(local, loaded_locally, tmp_path):
    (tmp_path / "model.json").write_text(loaded_locally.train().to_json())
    local.import_model("b", tmp_path / "model.json")
    local["b"].model().predict(new_cases())
    assert local["b"].rulings.add({1001: "good"}).added == 1


def test_a_version_whose_rows_cannot_be_recognised_is_not_scored(local):
    rows = customers().drop_columns("customer")
    dataset = local.load("a", rows[:80], test=rows[80:])
    model = dataset.train(ignore="age")
    rows = rows.drop_columns("age")
    local.load("a", rows[40:], test=rows[:40], replace=True)
    with pytest.raises(fdt.FdtError, match="cannot be told from others"):
        model.evaluate()
    assert dataset.diff(1, dataset.train().version).accuracy is None


def test_a_row_that_sql_put_on_both_sides_can_be_ruled_on(loaded):
    loaded.sql("INSERT INTO train SELECT * FROM test ORDER BY customer LIMIT 1")
    before, both = snapshot(loaded), ids_in(loaded, "test")[0]
    loaded.rulings.add({both: "bad"}, yes=True)
    assert (label_of(loaded, both), both in ids_in(loaded, "test")) == (["bad"], False)
    loaded.rulings.undo(1)
    assert snapshot(loaded) == before


@pytest.mark.parametrize("kind", [pa.bool_(), pa.int8(), pa.float64()])
def test_a_typed_frames_labels_are_taken_as_supplied(local, kind):
    labels = pc.equal(customers()["risk"], "good").cast(kind)
    dataset = local.load("a", customers().set_column(4, "risk", labels), id="customer")
    model, label = dataset.train(), labels[0].as_py()
    assert dataset.rulings.add({1: label}).added == 1
    assert dataset.rulings.add(pa.table({"id": [1], "label": labels[:1]})).unchanged == 1
    assert {rule.label for rule in model.rules(label)} == {dataset.rulings.list()[0]["label"]}


def test_undo_keeps_a_ruled_case_that_the_source_has_since_supplied(db, name, loaded):
    loaded.train().predict(new_cases(1))
    supplied = customers(1, seed=1, first_id=1001)
    label = supplied["risk"][0].as_py()
    loaded.rulings.add({1001: other(label)})
    for _ in range(2):
        db.load(name, supplied, append=True)
    assert label_of(loaded, 1001) == [other(label)]
    loaded.rulings.undo(1)
    assert label_of(loaded, 1001) == [label]
