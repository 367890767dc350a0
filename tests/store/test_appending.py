"""Adding to a set whose source has grown."""

import pyarrow as pa
import pytest

from fdt.errors import FdtError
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
