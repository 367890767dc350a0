from datetime import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_svmlight_file

from fdt.data.reading import open_rows
from fdt.errors import FdtError
from tests.data.loading import load, reusing_files

entries = st.dictionaries(st.integers(1, 12), st.floats(-1e30, 1e30), min_size=1)


@reusing_files
@given(
    st.lists(st.tuples(st.sampled_from(["+1", "-1", "2.0"]), entries), min_size=1, max_size=8),
    st.sampled_from([" ", "\t", "  "]),
    st.sampled_from(["\n", " \r\n", " # a:b, c\n\n"]),
)
def test_scikit_learn_reads_the_same(saved, rows, space, end):
    lines = [[label, *(f"{i}:{x!r}" for i, x in sorted(row.items()))] for label, row in rows]
    path = saved("".join(space.join(line) + end for line in lines), "rows")
    X, y = load_svmlight_file(path, zero_based=False)
    *features, labels = load(path).rows.values()
    assert np.array_equal(np.transpose(features), X.toarray())
    assert labels == [str(int(label)) for label in y]


def test_training_and_test_files_line_up_whichever_indices_they_use(saved):
    loaded = load(saved("+1 1:5\n-1 2:6\n", "train"), saved("1 3:7\n-1 0:8\n", "test"))
    assert loaded.rows == {
        "f0": [0, 0],
        "f1": [5, 0],
        "f2": [0, 6],
        "f3": [0, 0],
        "label": ["1", "-1"],
    }
    assert loaded.test_rows == {
        "f0": [0, 8],
        "f1": [0, 0],
        "f2": [0, 0],
        "f3": [7, 0],
        "label": ["1", "-1"],
    }


def test_it_scores_like_the_same_rows_in_csv(saved):
    loaded = load(saved("a,b,c,class\n0,2,0,+1\n3,0,0,-1\n"))
    assert loaded.score(saved("1 2:2\n-1 1:3\n", "cases")) == loaded.rows


def test_names_queries_and_bare_lines(saved):
    path = saved("# about\n0\n1 qid:7 2:1 # first\n1:4 #second\n", "rows.txt")
    assert load(path).rows == {
        "f1": [0, 0, 4],
        "f2": [0, 1, 0],
        "qid": [None, "7", None],
        "label": ["0", "1", None],
    }
    with open_rows(path) as raw:
        assert raw.names.to_pylist() == [None, "first", "second"]


def test_times_are_not_taken_for_an_index_and_a_value(saved):
    loaded = load(saved("1 9:30\n0 10:05\n", "rows.txt"), target=1)
    assert loaded.rows["column2"] == [time(9, 30), time(10, 5)]


def test_what_could_be_times_or_entries_is_refused_until_the_format_is_named(saved):
    path = saved("1 9:30\n0 10:45\n", "rows.txt")
    with pytest.raises(FdtError, match=r"'9:30' could be a time.*--format"):
        load(path)
    assert load(path, format="csv", target=1).rows["column2"][0] == time(9, 30)
    assert load(path, format="libsvm").rows["f9"] == [30, 0]
    assert load(saved(path.read_text(), "rows.svm")).rows["f9"] == [30, 0]


@pytest.mark.usefixtures("in_small_pieces")
def test_a_long_file_keeps_its_order(saved):
    rows = load(saved("".join(f"{row % 2} 9:{row}\n" for row in range(1_000)), "rows")).rows
    assert rows["f9"] == list(range(1_000))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 2000000000:1", "past the limit"),
        ("1 99999999999999999999999:1", "not an index and a number"),
        ("1 2:x", "'2:x' is not an index and a number"),
        ("1 2:1 7", "'7' is not an index and a number"),
        ("1 2:1 1:1 2:3", "repeats an index"),
        ("1,2 2:1", "several labels"),
        ("1 2:inf", "infinite"),
    ],
)
def test_a_faulty_line_is_named(saved, line, message):
    with pytest.raises(FdtError, match=f"line 3.*{message}"):
        load(saved(f"1 1:1\n\n{line}\n", "rows"))
