"""Sources that have types: frames, streams, Parquet, JSON and workbooks."""

import json
import zipfile
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fdt.errors import FdtError
from tests.data.loading import labelled, load

ROWS = {
    "x": [1.5, None, 3.0],
    "code": ["007", "7", None],
    "day": [date(2024, 1, 31), date(2024, 2, 1), None],
    "clock": [time(16, 30), time(8, 5), time(0, 0)],
    "moment": [datetime(2024, 1, 31, 16, 30), datetime(2024, 2, 1), None],
    "flag": [True, False, None],
    "class": ["1", "2", "1"],
}
TABLE = pa.table({**ROWS, "class": [1.0, 2.0, 1.0]})
LINES = [list(ROWS), *(list(row.values()) for row in TABLE.to_pylist())]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "source",
    [TABLE, TABLE.to_batches()[0], TABLE.to_pandas(), pl.from_arrow(TABLE)],
    ids=["table", "batch", "pandas", "polars"],
)
def test_every_frame_gives_the_same_rows(source):
    assert load(source).rows == ROWS


def test_every_typed_file_gives_the_same_rows(tmp_path, saved):
    pq.write_table(TABLE, tmp_path / "rows.parquet")
    lines = [json.dumps(row, default=str) for row in TABLE.to_pylist()]
    for path in (
        tmp_path / "rows.parquet",
        saved("\n".join(lines), "rows.jsonl"),
        saved("[\n" + ",".join(lines) + "]", "rows.json"),
        workbook(tmp_path / "rows.xlsx", data=LINES),
    ):
        assert load(path).rows == ROWS


def test_pandas_markers_and_numpy_scalars_become_nulls_and_plain_values():
    frame = pd.DataFrame(
        {
            "mixed": pd.Series([np.int64(1), np.float32(2.5), pd.NA], dtype=object),
            "nullable": pd.array([1, None, 3], "Int64"),
            "grade": pd.Categorical([3, np.nan, 1]),
            "day": pd.to_datetime(["2024-01-31", None, "2024-02-01"]),
            0: [np.str_("a"), np.nan, "b"],
        }
    )
    assert load(frame).rows == {
        "mixed": [1, 2.5, None],
        "nullable": [1, None, 3],
        "grade": ["3", None, "1"],
        "day": [date(2024, 1, 31), None, date(2024, 2, 1)],
        "0": ["a", None, "b"],
    }


def test_pandas_periods_and_intervals_read_as_they_print():
    months, bands = pd.period_range("2024-01", periods=2, freq="M"), pd.cut([1, 9], [0, 5, 10])
    rows = load(pd.DataFrame({"month": months, "band": bands})).rows
    assert rows == {"month": ["2024-01", "2024-02"], "band": ["(0, 5]", "(5, 10]"]}


def test_a_named_index_is_a_column_and_repeated_names_keep_their_data():
    frame = pd.DataFrame([[1, 2, "a"]], pd.Index([7], name="key"), ["x", "x", "class"])
    assert load(frame, id="key").rows == {"key": [7], "x": [1], "x_2": [2], "class": ["a"]}


def test_an_engine_s_types_keep_the_values_that_sql_would_see():
    paris = timezone(timedelta(hours=1))
    table = labelled(
        single=pa.array([0.1], pa.float32()),
        money=[Decimal("1234567.89")],
        big=pa.array([2**63], pa.uint64()),
        zoned=pa.array([datetime(2024, 1, 1, 23, 30, tzinfo=UTC).astimezone(paris)]),
        wait=[timedelta(minutes=2)],
        padded=[" a "],
        nested=[[1, 2]],
    )
    assert [column[0] for column in load(table).rows.values()] == [
        *(float(np.float32(0.1)), 1234567.89, 2.0**63, datetime(2024, 1, 2, 0, 30)),
        *(120, " a ", "[1, 2]", "a"),
    ]


@pytest.mark.usefixtures("in_small_pieces")
def test_json_lines_may_gain_fields_and_mix_types_far_down(saved):
    lines = [{"class": "a", "x": row} for row in range(300)]
    lines += [{"class": "b", "x": "NA", "late": "2024-01-31T23:30:00-05:00"}, {"x": 0.5}]
    rows = load(saved("\n".join(map(json.dumps, lines)), "rows.jsonl"), target="class").rows
    assert rows["x"] == [*range(300), None, 0.5]
    assert rows["late"][-2:] == [datetime(2024, 1, 31, 23, 30), None]


def test_a_workbook_s_table_is_found_among_notes_and_titles(tmp_path):
    rows = [[], [None, "Sales"], [], *([None, *line] for line in LINES), [], [None, "Total", 7]]
    path = workbook(tmp_path / "rows.xlsx", notes=[["Read me"]], data=rows, old=LINES[:2])
    loaded = load(path)
    assert loaded.rows == ROWS
    assert all(word in loaded.notes for word in ("'data'", "titles", "totals"))
    assert load(path, sheet="OLD").rows["x"] == load(path, sheet=3).rows["x"] == [1.5]
    with pytest.raises(FdtError, match="no sheet 'new'"):
        load(path, sheet="new")


def test_a_workbook_s_own_numbers_are_safe_from_decimal_commas_in_its_text(tmp_path):
    rows = [["x", "y", "class"], [1.234, "1,5", "a"], ["n/a", "2,5", "b"]]
    assert load(workbook(tmp_path / "rows.xlsx", data=rows)).rows["x"] == [1.234, None]


def test_a_workbook_s_own_numbers_need_no_percent_sign_though_a_gap_is_among_them(tmp_path):
    def sheet(*cells):
        rows = [["x", "class"], [], *([cell, "a"] for cell in cells)]
        return workbook(tmp_path / "rows.xlsx", data=rows)

    loaded = load(pa.table({"x": ["10%"], "class": ["a"]}))
    assert loaded.score(sheet(0.15, None, "n/a"))["x"] == [0.15, None, None]
    for doubtful in (["15", "n/a"], [15, "20%"]):
        with pytest.raises(FdtError, match="'15' differs in unit"):
            loaded.score(sheet(*doubtful))


def test_a_merged_cell_counts_in_each_of_its_rows(tmp_path):
    rows = [[], [None, "x", "class"], [None, 1, "a"], [None, 2], [None, 3, "b"]]
    path = workbook(tmp_path / "rows.xlsx", data=rows)
    book = openpyxl.load_workbook(path)
    book["data"].merge_cells("C3:C4")
    book.save(path)
    assert load(path).rows["class"] == ["a", "a", "b"]


def test_an_opendocument_sheet(tmp_path):
    space = "urn:oasis:names:tc:opendocument:xmlns"
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = (
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>"
        for row in ["xy", "1a"]
    )
    with zipfile.ZipFile(tmp_path / "rows.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f'<office:document-content xmlns:office="{space}:office:1.0">'
            f'<table:table table:name="data">{"".join(rows)}</table:table>'
            "</office:document-content>",
        )
    assert load(tmp_path / "rows.ods").rows == {"x": [1], "y": ["a"]}


def test_json_keys_beyond_64_bits_keep_their_digits(saved):
    keys = [2**64 + 1, 2**64 + 2]
    lines = "\n".join(json.dumps({"key": key, "x": 1, "class": "a"}) for key in keys)
    assert load(saved(lines, "rows.jsonl"), id="key").rows["key"] == list(map(str, keys))


def test_a_spreadsheet_error_is_named_by_its_row(tmp_path):
    rows = [[], ["x", "class"], [1, "a"], [2, "b"], ["#DIV/0!", "a"]]
    with pytest.raises(FdtError, match="row 5, column 'x': '#DIV/0!'"):
        load(workbook(tmp_path / "rows.xlsx", data=rows))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PAR1 cut short", "Cannot read"),
        (b"PK\x03\x04 cut short", "Cannot read"),
        (b"\xd0\xcf\x11\xe0 cut short", "as a workbook"),
        (b'{"x": 1, "y": "a"}\n{"x": 2,\n', "line 2 is not valid JSON"),
        (b'{"x": {"0": 1, "1": 2}, "y": {"0": "a", "1": "b"}}', "orient='records'"),
        (b'{"x": 1, "y": "a"}\n[1]\n', "not a JSON object"),
        (b'{"x": "cut \\ud83d", "y": "a"}\n', "half of a character"),
        (b'{"x": ' + b"[" * 200_000 + b"]" * 200_000 + b', "y": "a"}\n', "line 1"),
    ],
    ids=range(8),
)
def test_a_broken_file_is_refused(saved, content, message):
    with pytest.raises(FdtError, match=message):
        load(saved(content, "rows"))


def test_what_is_no_frame_is_refused():
    with pytest.raises(FdtError, match="Cannot read rows from a list"):
        load([1, 2])
