"""Formats that declare their columns: ARFF, KEEL and C4.5."""

from datetime import date

import arff
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fdt.errors import FdtError
from tests.data.loading import load, reusing_files

HEADER = """% A comment
@RELATION demo
@attribute 'the size'\tNUMERIC
@attribute grade {'1 a', 2, ' b '} % three grades
@attribute class {no,yes}
@data
"""


def test_arff_ignores_padding_outside_quotes_and_keeps_it_inside(saved):
    rows = load(saved(HEADER + " 1 , ' b ' , yes\n% between\n?,2,no % after\n", "a.arff")).rows
    assert rows == {"the size": [1, None], "grade": [" b ", "2"], "class": ["yes", "no"]}


def test_sparse_arff_leaves_out_zeros_and_first_categories(saved):
    rows = load(saved(HEADER + "{1 ' b ', 2 yes}\n{0 ?}\n4,2,no\n{}\n", "a.arff")).rows
    assert rows == {
        "the size": [0, None, 4, 0],
        "grade": [" b ", "1 a", "2", "1 a"],
        "class": ["yes", "no", "no", "no"],
    }


def test_arff_dates(saved):
    content = "@relation r\n@attribute d date yyyy-MM-dd\n@attribute c {a}\n@data\n'2024-01-31',a\n"
    assert load(saved(content, "a.arff")).rows["d"] == [date(2024, 1, 31)]


@reusing_files
@given(
    st.lists(
        st.tuples(
            st.none() | st.floats(-1e9, 1e9), st.text("ab é,%'\"\\{}", min_size=1, max_size=5)
        ),
        min_size=1,
        max_size=5,
    )
)
def test_whatever_liac_arff_writes_is_read_back(saved, rows):
    rows = [(number, f"{word} ") for number, word in rows]  # the space makes it quote them
    attributes = [("x y", "REAL"), ("class", sorted({word for _, word in rows}))]
    content = arff.dumps({"relation": "r", "attributes": attributes, "data": rows})
    loaded = load(saved(content, "a.arff"))
    assert list(zip(loaded.rows["x y"], loaded.rows["class"], strict=True)) == rows


words = st.text("ab é,%'\"\\{}", min_size=1, max_size=5).map("x{}z".format)


@reusing_files
@given(
    name=words,
    values=st.lists(words, min_size=1, max_size=3),
    gap=st.sampled_from([" ", "\t", "  "]),
    end=st.sampled_from(["", " ", " % a note"]),
)
def test_arff_declarations_are_read_in_any_layout(saved, name, values, gap, end):
    listed = f"{gap},".join(map(arff.encode_string, values))
    lines = [
        f"@ATTRIBUTE{gap}{arff.encode_string(name)}{gap}real{end}",
        f"@attribute{gap}class{gap}{{{gap}{listed}}}{end}",
    ]
    content = "\n".join(["@relation r", *lines, "@data", "{0 7}"])
    assert load(saved(content, "a.arff")).rows == {name: [7], "class": values[:1]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "1,2,no\n1,2\n", "line 8: '1,2' has 2 cells"),
        (HEADER + "{0 1}\n{7 1}\n", "line 8: .* is not a row of 3 values"),
        (HEADER + "1,'2,no\n", "line 7: .* is not a row of 3 values"),
        (HEADER + "big,2,no\n", "line 7, column 'the size'"),
        (HEADER.replace("NUMERIC", "relational"), "line 3"),
        (HEADER.replace("@data", ""), "lacks its"),
        (HEADER, "no rows"),
    ],
    ids=range(7),
)
def test_faulty_arff_is_refused(saved, content, message):
    with pytest.raises(FdtError, match=message):
        load(saved(content, "a.arff"))


def test_keel_names_its_output(saved):
    content = (
        "@relation r\n@attribute Class{0,1}\n@attribute At1 real[0.0,1.0]\n"
        "@attribute At2 integer [1, 9]\n@inputs At1, At2\n@outputs Class\n@data\n1, 0.5, <null>\n"
    )
    loaded = load(saved(content, "a.dat"))
    assert loaded.layout.target.name == "Class"
    assert loaded.rows == {"Class": ["1"], "At1": [0.5], "At2": [None]}


NAMES = """| About: this.

+, -. | classes

years paid: continuous.
grade: 1, 0.5,
  a\\,b.
note: ignore.
"""


def test_c45_takes_names_and_kinds_from_the_file_beside_it(saved):
    names = saved(NAMES, "credit.names")
    data = saved("01, 1, x, +\n?, a\\,b, y, -.|17\n", "credit.data")
    loaded = load(data, saved("|1x3 Cross validator\n3, 0.5, z, +.\n", "credit.test"))
    assert loaded.rows == load(names).rows
    assert loaded.rows == {
        "years paid": [1, None],
        "grade": ["1", "a,b"],
        "note": ["x", "y"],
        "class": ["+", "-"],
    }
    assert loaded.test_rows["class"] == ["+"]
    assert loaded.kinds["note"] == "text"


def test_a_names_file_of_prose_leaves_its_data_to_be_read_as_csv(saved):
    saved("1. Title: Plants. They are many.\n2. Sources: a book.\n", "plants.names")
    assert list(load(saved("1,2,a\n3,4,b\n", "plants.data")).rows)[-1] == "column3"


@reusing_files
@given(
    st.lists(st.from_regex(r"[d-z][a-z0-9 -]{0,5}[a-z]", fullmatch=True), min_size=1, max_size=4),
    st.sampled_from([".\n", "\n", ". | a: b.\n", ".  "]),
)
def test_c45_declarations_are_read_in_any_layout(saved, names, end):
    names = list(dict.fromkeys(" ".join(name.split()) for name in names))
    saved("a, b.\n" + "".join(f"{name}: continuous{end}" for name in names), "any.names")
    rows = load(saved("1.5," * len(names) + "a.\n", "any.data")).rows
    assert rows == {**{name: [1.5] for name in names}, "class": ["a"]}
