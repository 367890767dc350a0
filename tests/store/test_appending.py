"""Adding to a set whose source has grown."""

import pyarrow as pa
import pytest

import fdt
from fdt.errors import FdtError
from fdt.progress import Progress
from tests.store.owner import objects_in, stored_rows


def rows(*values):
    return pa.table(list(zip(*values, strict=True)), names=["k", "x", "y"])


def tuples(dataset):
    return {
        side: [tuple(r.values()) for r in found] for side, found in stored_rows(dataset).items()
    }


def test_new_keys_are_added_changed_rows_updated_and_rulings_kept(db, name):
    first = [("a", 1, "no"), ("b", None, "yes"), ("c", 3, "no"), ("d", 4, "no"), ("e", 5, None)]
    dataset = db.load(name, rows(*first, ("gone", 0, "no")), id="k", test=rows(("t", 9, "no")))
    dataset.rulings.add({"c": "yes", "d": "yes"})
    later = [("a", 1, "yes"), first[1], first[2], ("d", 40, "no"), ("e", 5, "no")]
    later += [("A", 6, "no"), ("t", 90, "no"), ("u", 7, None)]

    summary = db.load(name, rows(*later), append=True).summary
    assert summary.changes == {"added": 3, "updated": 3, "unchanged": 2, "rulings_kept": 2}
    assert (summary.rows_read, summary.train_rows, summary.rulings) == (8, 7, 2)
    assert tuples(dataset) == {
        "train": [
            *[("A", 6, "no"), ("a", 1, "yes"), ("b", None, "yes"), ("c", 3, "yes")],
            *[("d", 40, "yes"), ("e", 5, "no"), ("gone", 0, "no")],
        ],
        "test": [("t", 90, "no")],
        "cases": [("u", 7, None)],
    }
    again = db.load(name, rows(*later), append=True).summary.changes
    assert again == {"added": 0, "updated": 0, "unchanged": 8, "rulings_kept": 2}


def test_a_bad_append_changes_nothing(db, target, name):
    dataset = db.load(name, rows((1, 1, "no"), (2, 2, "yes")), id="k", append=True)
    before = stored_rows(dataset), objects_in(target, f"fdt_{name}")
    new = rows((3, 3, "no"))
    for source, options, cause in [
        (rows((1, 5, "no"), (3, 3, "no"), (3, 4, "no")), {}, "the value 3 repeats"),
        (rows((1, "5", "no"), (3, "oops", "no")), {}, "'oops' is not a number"),
        (rows(("x", 3, "no")), {}, "not a whole number"),
        (new.drop_columns("x"), {}, "lacks the column 'x'"),
        (new, {"target": "x"}, "Use --replace"),
        (new, {"holdout": 0.5}, "keeps the set's own holdout"),
        (new, {"replace": True}, "Choose one"),
    ]:
        with pytest.raises(FdtError, match=cause):
            db.load(name, source, append=True, **options)
    assert (stored_rows(dataset), objects_in(target, f"fdt_{name}")) == before


@pytest.mark.parametrize("engine", ["duckdb"])
def test_a_set_without_a_key_cannot_be_appended_to(db, name):
    db.load(name, rows((1, 1, "no"), (2, 2, "yes")))
    with pytest.raises(FdtError, match="has no key"):
        db.load(name, rows((3, 3, "no")), append=True)


@pytest.mark.parametrize("engine", ["duckdb"])
def test_a_column_that_the_set_lacks_is_reported(db, name):
    db.load(name, rows((1, 1, "no"), (2, 2, "yes")), id="k")
    wider = rows((3, 3, "no")).append_column("fresh", [[1]])
    (note,) = db.load(name, wider, append=True).summary.notes
    assert "'fresh'" in note


def test_values_that_a_spreadsheet_respelled_are_refused(db, name):
    first = [("001", "007", "no"), ("002", "008", "yes")]
    dataset = db.load(name, rows(*first), id="k")
    for row, cause in [
        (("1", "007", "no"), "'k' has '1' where the set has '001'"),
        (("003", "7", "no"), "'x' has '7' where the set has '007'"),
        (("003", "007", "Yes"), "'y' has 'Yes' where the set has 'yes'"),
    ]:
        with pytest.raises(FdtError, match=cause):
            db.load(name, rows(row), append=True)
    assert tuples(dataset)["train"] == first
    both = rows(*first, ("1", "7", "Yes"))
    assert db.load(name, both, append=True).summary.changes["added"] == 1
    assert db.load(name, both[2:], append=True).summary.changes["unchanged"] == 1


def test_a_row_that_comes_without_its_label_keeps_it(target, name):
    notes = []
    progress = type("Notes", (Progress,), {"note": staticmethod(notes.append)})()
    db = fdt.connect(target, progress=progress)
    db.load(name, rows((1, 1, "no"), (2, 2, "yes")), id="k")
    stored = tuples(db.load(name, rows((1, 5, None), (3, 3, "no")), append=True))
    assert (stored["train"][0], stored["cases"]) == ((1, 1, "no"), [(1, 5, None)])
    assert "without the label that the set has for them: 1." in notes[-1]
