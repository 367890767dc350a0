"""Loading and replacing, and what bad input leaves behind: nothing."""

import pyarrow as pa
import pytest

from fdt.errors import FdtError
from tests.store.owner import keys_in, objects_in, stored_rows

GOOD = "k,x,colour,y\n1,0.5,red,a\n2,,blue,b\n3,1.5,,a\n4,2.5,red,\n"
BAD = [
    (None, {}, "absent.csv"),
    ("", {}, "is empty"),
    ("k,x,y\n", {}, "no rows"),
    ("k,x,y\n1,2,a\n2,3,b\n3,4\n4,5,a\n", {}, "line 4"),
    (GOOD, {"target": "z"}, "no column 'z'"),
    (GOOD, {"holdout": 1.5}, "between 0 and 1"),
    (GOOD, {"holdout": 0.5, "test": pa.table({"y": ["a"]})}, "Leave one out"),
    (GOOD, {"colour": "red"}, "no option 'colour'"),
    (GOOD + "2,3,red,a\n", {"id": "k"}, "'k' cannot be the key, since the value 2 repeats"),
    (GOOD + "4,3,red,a\n", {"id": "k"}, "the value 4 repeats"),
    (GOOD + ",3,red,a\n", {"id": "k"}, "key 'k' is empty"),
    (GOOD + "5,inf,red,a\n", {}, "line 6, column 'x'"),
    (GOOD + "5,-1,red,a\n", {"weight": "x"}, "negative"),
]


def saved(tmp_path, text):
    path = tmp_path / ("absent.csv" if text is None else "rows.csv")
    if text is not None:
        path.write_text(text)
    return path


def test_the_summary_reconciles_with_the_tables(db, name, tmp_path):
    test = pa.table({"k": [9], "x": [1.0], "colour": ["red"], "y": ["b"]})
    dataset = db.load(name, saved(tmp_path, GOOD), test=test, id="k")
    summary = dataset.summary
    assert (summary.rows_read, summary.train_rows, summary.test_rows) == (5, 3, 1)
    assert (summary.unlabelled_rows, summary.classes) == (1, {"a": 2, "b": 1})
    assert summary.columns == [
        {"name": "x", "kind": "numeric", "missing": 1},
        {"name": "colour", "kind": "categorical", "missing": 1},
    ]
    assert "The target is 'y'" in summary.notes[-1]
    assert [keys_in(dataset, side) for side in ("train", "test", "cases")] == [{1, 2, 3}, {9}, {4}]


def test_bad_input_leaves_a_set_as_it_was(db, target, name, tmp_path):
    dataset = db.load(name, saved(tmp_path, GOOD), id="k")
    before = stored_rows(dataset), objects_in(target, f"fdt_{name}")
    with pytest.raises(FdtError, match="exists already"):
        db.load(name, saved(tmp_path, GOOD))
    for text, options, cause in BAD:
        with pytest.raises(FdtError, match=cause) as refusal:
            db.load(name, saved(tmp_path, text), replace=True, **options)
        assert "\n" not in str(refusal.value)
    assert (stored_rows(dataset), objects_in(target, f"fdt_{name}")) == before
    assert len(dataset.sql("SELECT * FROM loads")) == 1


def test_a_first_load_that_fails_late_leaves_no_schema(db, target, name):
    with pytest.raises(FdtError, match="the value 'x' repeats"):
        db.load(name, pa.table({"k": ["x", "X", "x"], "x": [1, 2, 3], "y": [*"aba"]}), id="k")
    assert objects_in(target, f"fdt_{name}") is None


def test_replacing_may_change_the_columns_and_keeps_models_and_cases(db, name, tmp_path):
    dataset = db.load(name, saved(tmp_path, GOOD), id="k")
    dataset.train(classic=True).predict(pa.table({"k": [7], "x": [1.0], "colour": ["red"]}))
    db.load(name, pa.table({"k": [1, 4], "z": [0.5, 1.5], "y": ["a", "b"]}), id="k", replace=True)
    assert stored_rows(dataset) == {
        "train": [{"k": 1, "z": 0.5, "y": "a"}, {"k": 4, "z": 1.5, "y": "b"}],
        "test": [],
        "cases": [{"k": 7, "z": None, "y": None}],
    }
    assert len(dataset.sql("SELECT * FROM fdt_load1_cases")) == 2  # with the columns now gone
    assert dataset.explain(7).version == 1
    assert dataset.train(classic=True).version == 2


def test_rows_inserted_by_sql_get_numbers_that_no_other_row_has(db, name):
    dataset = db.load(name, pa.table({"x": [1, 2, 3, 4], "y": [*"abab"]}), holdout=0.5)
    for side in ("train", "test", "cases"):
        dataset.sql(f"INSERT INTO {side} (x, y) VALUES (5, 'a')")
    assert len(set.union(*(keys_in(dataset, side) for side in ("train", "test", "cases")))) == 7


@pytest.mark.parametrize("engine", ["mysql", "mariadb"])
def test_a_large_load_is_whole_or_absent_though_it_takes_several_connections(db, target, name):
    count = 6000
    keys = [f"{index:0200}" for index in range(count)]
    rows = pa.table({"k": keys, "x": range(count), "y": ["a", "b"] * (count // 2)})
    with pytest.raises(FdtError, match="repeats"):
        db.load(name, pa.concat_tables([rows, rows.take(list(reversed(range(count))))]), id="k")
    assert objects_in(target, f"fdt_{name}") is None
    dataset = db.load(name, rows, id="k", holdout=0.3)
    assert keys_in(dataset, "train") | keys_in(dataset, "test") == set(keys)
    assert db.load(name, rows, append=True).summary.changes["unchanged"] == count
