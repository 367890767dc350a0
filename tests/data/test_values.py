"""Numbers, dates and times in their many spellings."""

from datetime import date, datetime, time

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fdt.data.moments import parse_times, parse_timestamps
from fdt.data.numbers import Marks, parse_numbers
from fdt.errors import FdtError
from tests.data.loading import labelled, load

SPELLED = {
    "1,234.5": 1234.5,
    "1.234,5": 1234.5,
    "1 234,5": 1234.5,
    "1'234.5": 1234.5,
    "12,34,567": 1234567,
    "\u22122.5": -2.5,
    "(2.5)": -2.5,
    "(2.5%)": -0.025,
    "(2,5 €)": -2.5,
    "2.5%)": None,
    "2.5-": -2.5,
    "-$3": -3,
    "3,5 €": 3.5,
    "$   3": 3,
    "$ -": 0,
    "1.1%": 0.011,
    "\uff11\uff12": 12,
    "1,5E3": 1500,
    "1.2.3": None,
    "1,2,3": None,
    "12 kg": None,
    "(-2)": None,
}


def test_numbers_as_people_write_them():
    assert parse_numbers(pa.array(SPELLED), Marks.of(".")).to_pylist() == list(SPELLED.values())


@given(st.integers(-(10**12), 10**12), st.integers(0, 4), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_grouped_number_is_read_as_python_wrote_it(digits, decimals, signs):
    standard = f"{digits / 10**decimals:,.{decimals}f}"
    local = standard.translate(str.maketrans(",.", signs))
    parsed = parse_numbers(pa.array([local]), Marks.of(signs[1]))
    assert parsed.to_pylist() == [float(standard.replace(",", ""))]


@given(st.lists(st.text("01.,-+e%$() '", max_size=7), min_size=50))
def test_any_text_is_a_number_or_a_null(texts):
    assert len(parse_numbers(pa.array(texts), Marks.of(","))) == len(texts)


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("x;y;class\n1.234;2,5;a\n", 1234),
        ("x;y;class\n1.234;2.5;a\n", 1.234),
        ("x;class\n1,234;a\n", 1.234),
        ('x,class\n"1,234",a\n', 1234),
        ('x,class\n"1,234",a\n"0,5",b\n', 1.234),
        ("x\tclass\n1.234\ta\n", 1.234),
    ],
)
def test_the_rest_of_the_file_settles_a_doubtful_number(saved, content, first):
    assert load(saved(content)).rows["x"][0] == first


@pytest.mark.parametrize("content", ["x;class\n1.234;a\n", "x\tclass\n1,234\ta\n"])
def test_a_number_that_nothing_settles_is_refused_with_the_option(saved, content):
    with pytest.raises(FdtError, match=r"line 2, column 'x'.*--decimal"):
        load(saved(content))
    assert {load(saved(content), decimal=mark).rows["x"][0] for mark in ".,"} == {1.234, 1234}


DATE_FORMATS = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%y", "%m/%d/%Y", "%d %b %Y", "%d-%b-%y"]
DATE_FORMATS += ["%B %d, %Y", "%a, %d %B %Y", "%Y-%b-%d", "%d. %m. %Y"]
TIME_FORMATS = ["%H:%M:%S", "%I:%M:%S %p", "%H:%M:%S.%f", "%H:%M:%SZ", "%H:%M:%S+05:30"]
TIME_FORMATS += ["%H:%M:%S,%f", "%H:%M:%S CEST"]


@given(st.lists(st.datetimes(datetime(1969, 1, 1), datetime(2068, 12, 31)), min_size=1))
def test_moments_are_read_as_strftime_wrote_them(moments):
    moments = [moment.replace(microsecond=0) for moment in moments]
    for index, date_format in enumerate(DATE_FORMATS):
        clock = TIME_FORMATS[index % len(TIME_FORMATS)]
        written = pa.array([moment.strftime(f"{date_format} {clock}") for moment in moments])
        assert parse_timestamps(written, not date_format.startswith("%m")).to_pylist() == moments
        written = pa.array([moment.strftime(clock) for moment in moments])
        assert parse_times(written).to_pylist() == [moment.time() for moment in moments]


def test_dates_times_and_booleans_get_their_kinds():
    loaded = load(
        labelled(
            day=["31/01/2024", "1/2/2024", "NA"],
            clock=["4:30 pm", "00:05", ""],
            moment=["2024-01-31T23:30:00-05:00", "2024-02-01", None],
            flag=["TRUE", "false", "?"],
        )
    )
    assert list(loaded.kinds.values())[:4] == ["date", "time", "timestamp", "boolean"]
    assert list(loaded.rows.values())[:4] == [
        [date(2024, 1, 31), date(2024, 2, 1), None],
        [time(16, 30), time(0, 5), None],
        [datetime(2024, 1, 31, 23, 30), datetime(2024, 2, 1), None],
        [True, False, None],
    ]


def test_a_date_that_could_be_either_is_refused_with_the_option():
    table = labelled(day=["01/02/2024", "03/04/2024"])
    with pytest.raises(FdtError, match=r"'day'.*01/02.*--day-first"):
        load(table)
    assert load(table, day_first=False).rows["day"][0] == date(2024, 1, 2)


def test_scored_dates_follow_their_own_file_and_else_the_set():
    loaded = load(labelled(day=["31/01/2024", "03/04/2024"]))
    assert loaded.score(labelled(day=["01/02/2024"]))["day"] == [date(2024, 2, 1)]
    assert loaded.score(labelled(day=["01/02/2024", "1/31/2024"]))["day"][0] == date(2024, 1, 2)


def test_dates_with_points_do_not_follow_a_set_that_starts_with_the_month():
    with pytest.raises(FdtError, match=r"'01\.02\.2024' could be day-first"):
        load(labelled(day=["01/31/2024"])).score(labelled(day=["01.02.2024"]))


def test_a_short_year_in_front_is_not_taken_for_the_day():
    with pytest.raises(FdtError, match="'24-01-01' could start with the year"):
        load(labelled(day=[f"24-01-{day:02}" for day in range(1, 9)]))
    assert load(labelled(day=["24-01-23", "25-01-24"])).rows["day"][0] == date(2023, 1, 24)


def test_mysql_s_zero_date_is_a_gap():
    assert load(labelled(day=["2024-01-31", "0000-00-00"])).rows["day"] == [date(2024, 1, 31), None]


def test_a_date_that_does_not_exist_is_refused():
    with pytest.raises(FdtError, match="row 2, column 'day': '2023-02-29' is not a date"):
        load(labelled(day=["2023-02-28", "2023-02-29"]))
