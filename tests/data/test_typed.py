import pyarrow as pa
import pytest

from fdt.errors import FdtError
from tests.data.loading import labelled, load

SET = "Unit Price,code,class\n1.5,007,+1\n2.5,A,-1\n3,A,+1\n4,7,\n"


@pytest.fixture
def loaded(saved):
    return load(saved(SET, "set.csv"), categorical="code")


@pytest.mark.parametrize(
    "content",
    ["extra,CODE,unit_price\nx,7,9\n", "9,7\n", "9,7,\n", "Unit Price;code;class\n9;7;?\n"],
)
def test_columns_match_by_name_or_position_and_keep_the_stored_kinds(loaded, saved, content):
    assert loaded.score(saved(content)) == {"Unit Price": [9], "code": ["7"], "class": [None]}


def test_a_missing_column_is_named(loaded, saved):
    with pytest.raises(FdtError, match="lacks the column 'code'"):
        loaded.score(saved("Unit Price,other\n1,2\n"))


def test_words_in_a_numeric_column_are_refused_and_not_taken_for_categories(loaded, saved):
    with pytest.raises(FdtError, match="line 2, column 'Unit Price': 'dear' is not a number"):
        loaded.score(saved("Unit Price,code\ndear,A\n"))


@pytest.mark.parametrize(
    ("trained", "scored", "message"),
    [
        ("$3", "€3", r"are in \$"),
        ("3 €", "\uff043", "are in €"),
        ("$3", "3%", r"are in \$"),
        ("3%", "$3", "are in %"),
        ("3%", "3", "are in %"),
        ("3", "3%", "have no sign"),
    ],
)
def test_numbers_in_another_unit_than_the_set_s_are_refused(saved, trained, scored, message):
    loaded = load(saved(f"x,class\n{trained},a\n0,b\n"))
    with pytest.raises(FdtError, match=f"line 3, column 'x'.*differs in unit.*{message}"):
        loaded.score(saved(f"x,class\n0,a\n{scored},a\n"))


@pytest.mark.parametrize(
    ("trained", "scored", "number"),
    [("$3", "4", 4), ("3", "$4", 4), ("$3", "4 $", 4), ("3%", "4 %", 0.04), ("3%", 0.04, 0.04)],
)
def test_numbers_that_leave_no_doubt_of_their_unit_are_scored(trained, scored, number):
    assert load(labelled(x=[trained])).score(labelled(x=[scored]))["x"] == [number]


@pytest.mark.usefixtures("in_small_pieces")
def test_a_unit_may_not_change_far_down_or_in_the_test_rows():
    changing = labelled(x=["$1"] * 251 + ["2"] * 251 + ["€3"])
    with pytest.raises(FdtError, match=r"row 503.*differs in unit"):
        load(changing)
    with pytest.raises(FdtError, match=r"row 503.*differs in unit"):
        load(labelled(x=[1])).score(changing)
    with pytest.raises(FdtError, match="'€3' differs in unit"):
        load(labelled(x=["$1"]), labelled(x=["€3"]))


def test_test_rows_are_held_to_the_unit_of_the_training_rows():
    with pytest.raises(FdtError, match="'15%' differs in unit"):
        load(labelled(x=[15]), labelled(x=["15%", "20%"]))


def test_labels_and_categories_take_the_spelling_that_the_set_has(loaded):
    assert loaded.rows["class"] == ["+1", "-1", "+1", None]
    frame = pa.table({"Unit Price": [1, 2], "code": [7.0, 7.5], "class": [1, -1]})
    assert loaded.score(frame) == {
        "Unit Price": [1, 2],
        "code": ["7", "7.5"],
        "class": ["+1", "-1"],
    }
    text = pa.table({"Unit Price": [1, 2], "code": ["7.0", "07"], "class": ["1.0", "-1"]})
    assert loaded.score(text)["code"] == ["7", "07"]


def test_boolean_labels_line_up_between_a_file_and_a_frame(saved):
    loaded = load(saved("x,class\n1,True\n2,False\n"))
    assert loaded.score(pa.table({"x": [1], "class": [True]}))["class"] == ["True"]


def test_a_database_s_ones_and_zeros_serve_as_booleans():
    assert load(labelled(flag=[True])).score(labelled(flag=[0, 1]))["flag"] == [False, True]


def test_a_case_with_every_value_missing_keeps_its_place(loaded, saved):
    rows = loaded.score(saved("Unit Price,code\n1,A\n,\n2,A\n,\n"))
    assert rows["Unit Price"] == [1, None, 2, None]


def test_one_row_of_words_is_a_case_when_the_set_had_no_header(saved):
    loaded = load(saved("x,y,e\nb,s,p\n" * 6))
    assert loaded.score(saved("b,y\n")) == {"column1": ["b"], "column2": ["y"], "column3": [None]}


def test_a_file_of_one_column_is_not_split_at_its_spaces(saved):
    loaded = load(labelled(**{"home town": ["New York"]}))
    assert loaded.score(saved("home town\nNew York\n"))["home town"] == ["New York"]
