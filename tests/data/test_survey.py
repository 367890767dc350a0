import numpy as np
import pyarrow as pa
import pytest

from fdt.data.attributes import Role
from fdt.data.limits import MOST_CATEGORIES
from fdt.errors import FdtError
from tests.data.loading import labelled, load


def test_na_is_a_gap_among_numbers_and_a_category_among_words(saved):
    loaded = load(saved("x,country,class\n1,NA,a\nNA,None,b\nNone,?,a\n4,FR,b\n"))
    assert loaded.rows["x"] == [1, None, None, 4]
    assert loaded.rows["country"] == ["NA", "None", None, "FR"]
    assert "'NA' (1), 'None' (1), '?' (1)" in loaded.notes


@pytest.mark.usefixtures("in_small_pieces")
def test_gaps_and_decimal_commas_far_down_are_read_and_counted(saved):
    loaded = load(saved("x;class\n" + "1,5;a\n" * 1_000 + "NA;b\n-2,25;b\n?;a\n;a\nNA;b\n"))
    assert loaded.rows["x"] == [1.5] * 1_000 + [None, -2.25, None, None, None]
    assert "'NA' (2), '?' (1);" in loaded.notes


def test_a_lone_comma_is_neither_a_number_nor_a_gap(saved):
    with pytest.raises(FdtError, match="line 4, column 'x': ',' is not a number"):
        load(saved("x;class\n1,5;a\n2,5;b\n,;a\n"))


@pytest.mark.parametrize("gap", ["NA", "NaN"])
def test_numbered_labels_have_one_spelling_and_a_gap_is_no_label(saved, gap):
    loaded = load(saved(f"x,class\n1,1\n2,1.0\n3,1\n4,{gap}\n5,0\n"))
    assert loaded.rows["class"] == ["1", "1", "1", None, "0"]
    assert f"'{gap}' (1)" in loaded.notes
    assert not loaded.warnings


def test_own_markers_apply_to_every_column_and_stay_with_the_set():
    table = labelled(x=[1.0, -999.0, 2.0], word=["?", "unknown", "b"])
    loaded = load(table, missing=["-999", "unknown"])
    assert (loaded.rows["x"], loaded.rows["word"]) == ([1, None, 2], ["?", None, "b"])
    assert loaded.score(table) == loaded.rows


@pytest.mark.usefixtures("in_small_pieces")
def test_one_leading_zero_far_down_makes_codes_of_a_column(saved):
    path = saved("code,class\n" + "420,a\n7,b\n" * 1_000 + "00420,b\n")
    assert set(load(path).rows["code"]) == {"420", "7", "00420"}
    assert set(load(path, numeric="code").rows["code"]) == {420, 7}


@pytest.mark.usefixtures("in_small_pieces")
def test_one_stray_word_far_down_is_named_by_line_and_column(saved):
    path = saved("grade,class\n" + "1,a\n2,b\n" * 1_000 + "\noops,b\n3,a\n")
    with pytest.raises(FdtError, match="line 2003, column 'grade': 'oops' is not a number"):
        load(path)
    assert load(path, categorical=1).rows["grade"][-2] == "oops"
    assert load(path, missing="oops").rows["grade"][-2:] == [None, 3]


def test_a_common_word_among_measurements_is_refused_too():
    with pytest.raises(FdtError, match="'unknown' is not a number"):
        load(labelled(income=[*map(str, range(30)), *["unknown"] * 40]))


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("doors", ["2", "3", "4", "5more"] * 10, "categorical"),
        ("sick", ["t", "f"] * 20, "categorical"),
        ("version", ["1.2.10", "1.3.11"] * 20, "categorical"),
        ("empty", [None] * 40, "numeric"),
        ("x", list(range(40)), "numeric"),
        ("paid", list(range(40)), "numeric"),
        ("shop_id", [1, 2] * 20, "numeric"),
        ("customerID", list(range(40)), "identifier"),
        ("customer_no", list(range(40)), "identifier"),
        ("account", [str(10**17 + row) for row in range(40)], "identifier"),
        ("income", [*map(str, range(39)), "9" * 17], "numeric"),
        ("email", [f"user{row}@example.com" for row in range(40)], "identifier"),
        ("remark", [f"called back on day {row}" for row in range(40)], "text"),
        ("remark", ["short", "long" * 100] * 20, "text"),
    ],
)
def test_kinds(name, values, kind):
    loaded = load(labelled(**{name: values}))
    is_left_out = kind in ("identifier", "text")
    assert loaded.kinds[name] == kind
    assert (loaded.layout.find(name).role is Role.IGNORED) == is_left_out
    assert (repr(name) in loaded.notes) == is_left_out


def test_the_test_rows_count_towards_a_kind():
    loaded = load(labelled(doors=["2", "4"] * 3), labelled(doors=["more", "more"]))
    assert (loaded.kinds["doors"], loaded.test_rows["doors"]) == ("categorical", ["more", "more"])


def test_roles_go_by_name_or_position_and_the_target_is_the_last_free_column():
    table = pa.table({"x": [1, 2], "y": [0, 1], "Key": [7, 8], "w": [1, 2], "note": ["p", "q"]})
    loaded = load(table, id="key", weight=4, ignore=["note"])
    roles = [attribute.role.value for attribute in loaded.layout.attributes]
    assert roles == ["feature", "target", "key", "weight", "ignored"]
    assert "The target is 'y'" in loaded.notes


@pytest.mark.parametrize(
    ("keys", "kind"),
    [
        (["9223372036854775807", "-1"], "integer"),
        ([1.0, 2.0], "integer"),
        (["9223372036854775808", "1"], "identifier"),
        (["007", "7"], "identifier"),
        (["0x10", "16"], "identifier"),
    ],
)
def test_keys_come_back_as_they_were_written(keys, kind):
    loaded = load(labelled(key=keys, x=[1, 2]), id="key")
    assert loaded.kinds["key"] == kind
    assert list(map(str, loaded.rows["key"])) == [str(key).removesuffix(".0") for key in keys]


def test_nothing_in_an_ignored_column_stops_a_load():
    ignored = {
        "a": ["1", "2", "oops"],
        "b": ["1/2/2024"] * 3,
        "c": [1, 2, np.inf],
        "d": ["$1", "2", "€3"],
    }
    loaded = load(labelled(x=[1, 2, 3], **ignored), ignore=list(ignored))
    assert [loaded.kinds[name] for name in ignored] == ["text"] * 4


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"x": [1, 2]}, {"target": "label"}, "no column 'label'"),
        ({"x": [1, 2]}, {"target": 1, "id": 1}, "cannot be both"),
        ({"x": [1, 2]}, {"absolute_dates": "x"}, "cannot be in --absolute-dates"),
        ({"x": [1, 2], "w": [1, -1]}, {"weight": "w"}, "row 2, column 'w'.*negative"),
        ({"x": ["$1", "2", "€3"]}, {}, "row 3, column 'x'.*unit"),
        ({"x": ["15%", "0", "20"]}, {}, "row 3, column 'x'.*unit"),
        ({"x": ["1", "1", "15%"]}, {}, "row 3, column 'x'.*unit"),
        ({"x": ["€3", "$1", "$1"]}, {}, "row 1, column 'x'.*unit"),
        ({"x": [1, np.inf]}, {}, "row 2, column 'x'.*infinite"),
        ({"x": ["1", "-1e308"]}, {}, "row 2, column 'x'.*beyond 1e"),
        ({"x": ["a", "é" * 256]}, {"categorical": "x"}, "row 2.*255 characters"),
        ({"x": ["a", "é" * 40_000]}, {}, "row 2.*65,535 bytes"),
        ({"x": range(MOST_CATEGORIES + 1)}, {"categorical": "x"}, "50,000 categories"),
        ({"x": [None, None]}, {"target": "x"}, "target 'x' is empty"),
        ({"x": np.linspace(0, 1, 30)}, {"target": "x"}, "continuous"),
        ({"x": np.arange(1_000) % 300}, {"target": "x"}, "continuous"),
        ({"x": [*(f"{row}.5" for row in range(30)), "unknown"]}, {"target": "x"}, "continuous"),
        ({"x": [f"c{row}" for row in range(1_001)]}, {"target": "x"}, "1,000 classes"),
    ],
)
def test_refusals(columns, options, message):
    with pytest.raises(FdtError, match=message):
        load(labelled(**columns), **options)


def test_many_numbered_classes_load_when_they_are_called_categorical():
    loaded = load(labelled(x=np.arange(1_000) % 300), target="x", categorical="x")
    assert len(set(loaded.rows["x"])) == 300


@pytest.mark.usefixtures("in_small_pieces")
def test_only_columns_that_give_the_label_away_are_warned_of():
    random = np.random.default_rng(0)
    is_b = np.arange(3_000) >= 2_000
    columns = {
        "outcome": np.where(is_b, "repaid", "lost"),
        "refund": random.random(3_000) + is_b,
        "closed": pa.array(np.ones(3_000), mask=is_b),
        "strong": random.normal(size=3_000) + 3 * is_b,
        "noise": [f"n{number}" for number in random.integers(0, 2_000, 3_000)],
    }
    warnings = load(pa.table({**columns, "class": is_b})).warnings
    assert [name for name in columns if repr(name) in warnings] == ["outcome", "refund", "closed"]


@pytest.mark.parametrize(
    ("columns", "warning"),
    [
        ({"x": ["1 kg", "2.5 kg", "3 kg"], "class": ["a"] * 3}, "unit 'kg'"),
        ({"x": ["CHF 1'200.50", "CHF 2.50", "CHF 3.00"], "class": ["a"] * 3}, "unit 'CHF'"),
        ({"order_date": [45_300, 45_301], "class": ["a"] * 2}, "serial dates"),
        ({"applied": range(45_300, 45_320), "class": ["a"] * 20}, "serial dates"),
        ({"date": [20240131, 20240201], "class": ["a"] * 2}, "dates without separators"),
        ({"x": ["1", "2", "3", "<1"] * 3, "class": ["a"] * 12}, "row 4, column 'x': '<1' is not"),
        ({"x": [1] * 20, "class": [f"name{row}" for row in range(20)]}, "its own label"),
        ({"x": [1, 2], "class": ["Yes", "yes"]}, "only in letter case"),
        (
            {"x": ["red", "red."], "class": ["a", "b"]},
            "'x', the categories 'red', 'red.' differ only",
        ),
        ({"x": ["007", "7"], "class": ["a", "b"]}, "'007', '7' differ only"),
        ({"x": [1, 2], "class": ["yes", "NA"]}, "'NA' counts as a class"),
    ],
)
def test_warnings(columns, warning):
    assert warning in load(pa.table(columns)).warnings


def test_incomes_are_not_suspected_of_being_dates():
    assert not load(labelled(income=range(31_000, 59_000, 1_000))).warnings


def test_a_class_that_only_the_test_rows_have_is_warned_of():
    assert "labels 'b'" in load(labelled(x=[1]), labelled(x=[1, 2])).warnings
