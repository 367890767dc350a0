import csv
import json
from datetime import datetime, time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fdt.data.writing import write_rows
from fdt.errors import FdtError
from tests.data.loading import reusing_files

TABLE = pa.table({"id": [1, 2**62], "prediction": ["é", None], "p": [0.1 + 0.2, -1e-300]})


def csv_rows(table, path):
    write_rows(table.to_reader(max_chunksize=2), path, None)
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_each_format_keeps_every_digit(tmp_path):
    for name in ("rows.parquet", "rows.JSON"):
        write_rows(TABLE.to_reader(max_chunksize=1), tmp_path / name, None)
    assert pq.read_table(tmp_path / "rows.parquet") == TABLE
    assert json.loads((tmp_path / "rows.JSON").read_bytes()) == TABLE.to_pylist()
    assert csv_rows(TABLE, tmp_path / "rows.csv")[1:] == [
        ["1", "é", "0.30000000000000004"],
        [str(2**62), "", "-1e-300"],
    ]


def test_a_time_has_a_fraction_only_if_it_needs_one(tmp_path):
    table = pa.table({"at": [datetime(2024, 4, 3, 6, 50)], "clock": [time(6, 50, 0, 1)]})
    assert csv_rows(table, tmp_path / "rows.csv")[1] == ["2024-04-03 06:50:00", "06:50:00.000001"]


@pytest.mark.parametrize(("format", "printed"), [(None, "id,prediction,p\n"), ("json", "[]\n")])
def test_no_rows_on_standard_output(capsys, format, printed):
    write_rows(TABLE.slice(0, 0).to_reader(), None, format)
    assert capsys.readouterr().out == printed


def test_formulas_stay_text_and_signed_labels_stay_as_they_are(tmp_path):
    formulas, labels = ["=1+1", "@SUM(A1)", "-2+3", " =A1"], ["-1", "+1", "+", "-", "-0.5", "<=50K"]
    rows = csv_rows(pa.table({"=name": formulas + labels}), tmp_path / "rows.csv")
    assert [cell for (cell,) in rows] == ["'=name", *(f"'{each}" for each in formulas), *labels]


@reusing_files
@given(st.lists(st.text("a é,;\"'\n\r\\").map("x{}".format), max_size=5))
def test_the_standard_library_reads_back_any_text(tmp_path, texts):
    table = pa.table({"a": pa.array(texts, pa.string()), "b": pa.array(texts, pa.string())})
    assert csv_rows(table, tmp_path / "rows.csv")[1:] == [[text, text] for text in texts]


def test_a_failure_leaves_the_old_file_and_nothing_else(saved):
    def failing():
        yield from TABLE.to_batches()
        raise FdtError("A faulty row.")

    path = saved("old")
    with pytest.raises(FdtError, match="faulty"):
        write_rows(pa.RecordBatchReader.from_batches(TABLE.schema, failing()), path, None)
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["rows.xlsx", "absent/rows.csv"])
def test_a_place_that_cannot_be_written_is_refused(tmp_path, name):
    with pytest.raises(FdtError, match="Cannot write"):
        write_rows(TABLE.to_reader(), tmp_path / name, None)
