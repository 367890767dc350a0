import bz2
import csv
import gzip
import io
import lzma
import zipfile

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fdt.data.limits import LONGEST_LINE, MOST_COLUMNS
from fdt.errors import FdtError
from tests.data.loading import load, reusing_files

CLEAN = "size,city,class\n1234.5,Zürich,yes\n-2.25,São Paulo,no\n3,Zürich,yes\n"
ROWS = {
    "size": [1234.5, -2.25, 3],
    "city": ["Zürich", "São Paulo", "Zürich"],
    "class": ["yes", "no", "yes"],
}
SEMICOLONS = CLEAN.replace(",", ";")
QUOTED = CLEAN.replace("São Paulo", '"São Paulo"')
SAVED_AGAIN = {
    "as it is": CLEAN,
    "German spreadsheet": "\ufeff" + SEMICOLONS.replace(".", ",").replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": QUOTED.replace(",", "   "),
    "spaces after commas": QUOTED.replace(",", ", "),
    "single quotes": QUOTED.replace('"', "'"),
    "announced separator": "sep=;\n" + SEMICOLONS,
    "closing separators": CLEAN.replace("\n", ",\n"),
    "closing separators below the header": CLEAN.replace("s\n", "s,\n")
    .replace("o\n", "o,\n")
    .replace("class,", "class"),
    "title": "Sales report,,\n,,\n" + CLEAN,
    "details": "Sales report\nExported,2024-01-31\nSource,CRM,\n\n" + CLEAN,
    "comments": "# one, two\n# three\n" + CLEAN,
    "empty rows": CLEAN.replace("no\n", "no\n\n  \n,,\n") + ",,\n,,\n",
    "totals": CLEAN + "Total,,\n",
    "footnotes": CLEAN + "Total,,\n,,\nSource: our shop,,\nPrices in euros,,\n",
    "joined files": CLEAN.replace("no\n", "no\n\ufeffsize,city,class\n"),
    "ruled header": CLEAN.replace("class\n", "class\n----,----,-----\n"),
    "aligned without quotes": CLEAN.replace(",", "   "),
    "numpy's header": "# " + QUOTED.replace(",", " "),
    "no last line end": CLEAN.rstrip(),
    "separate accents": CLEAN.replace("ü", "u\u0308", 1),
    "no-break space": CLEAN.replace(" ", "\u00a0"),
}


@pytest.mark.parametrize("way", SAVED_AGAIN)
def test_a_file_saved_another_way_loads_and_scores_like_the_clean_one(saved, way):
    path = saved(SAVED_AGAIN[way], "again.csv")
    assert load(path).rows == ROWS
    assert load(saved(CLEAN)).score(path) == ROWS


def test_joined_files_may_have_a_column_named_like_a_gap(saved):
    loaded = load(saved("RI,Na,class\n1.5,13,a\n1.6,14,b\n" * 2))
    assert loaded.rows["Na"] == [13, 14, 13, 14]


@pytest.mark.parametrize("between", [" ; ", " | "])
def test_decimal_commas_between_padded_delimiters_need_no_header(saved, between):
    loaded = load(saved(f"1,5{between}a\n2,25{between}b\n"))
    assert loaded.rows == {"column1": [1.5, 2.25], "column2": ["a", "b"]}


def test_a_decimal_comma_that_only_the_semicolons_suggest_is_noted(saved):
    loaded = load(saved("x;class\n1,250;a\n980;b\n"))
    assert loaded.rows["x"] == [1.25, 980]
    assert "--decimal" in loaded.notes
    assert "--decimal" not in load(saved("x;class\n1250;a,b\n980;b\n")).notes


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("rows.csv", content)
    return buffer.getvalue()


def zstandard(content):
    return pa.compress(content, "zstd", asbytes=True)


@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, bz2.compress, lzma.compress, zipped, zstandard]
)
def test_compression_is_told_by_content_in_a_file_and_on_standard_input(saved, monkeypatch, pack):
    content = pack(CLEAN.encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert load(saved(content)).rows == load("-").rows == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(saved, encoding):
    path = saved(CLEAN.encode(encoding))
    with pytest.raises(FdtError, match="--encoding"):
        load(path)
    assert load(path, encoding=encoding).rows == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (",,\n,,\n", "is empty"),
        ("a,b,class\n", "no rows of data"),
        ("a,b,class", "no rows of data"),
        ("a\n1\n2\n", "at least one to learn from"),
        ('a,b,class\n1,"two\nlines",x\n\n3,4\n5,6,y\n', "line 5: '3,4' has 2 cells"),
        ("a,b,class\n1,2,x\n3,4,y,5\n5,6,y\n", "line 3: .* has 4 cells"),
        ("a b class\n1 2 x\n3 4\n5 6 y\n7 8 y\n", "line 3: .* has 2 cells"),
        ('a,b,class\n1,2,x\n3,4,"y\n5,6,y\n', "line 3: a quote is not closed"),
        ('a,b,class\n1,"2,x\n3,4,y\n5,"6",y\n', "line 2: a quote is not closed"),
        ("id,x\n1,5,a\n2,6,b\n", "line 2: .* has 3 cells"),
        ("1,5 a\n" * 9, "'1,5 a' could be parted at its commas, or at its spaces"),
        (gzip.compress(CLEAN.encode() * 50)[:-20], "Cannot read"),
        (b"a,class\n" + b"1,x\n" * 100_000 + b"2,\xe9\n", "not UTF-8"),
        ("a,class\n1," + "x" * 3 * LONGEST_LINE, "over the limit"),
        ("1," * MOST_COLUMNS + "x\n", "the limit is 20,000"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_bad_input_gets_one_line_that_names_the_cause(saved, content, message):
    with pytest.raises(FdtError, match=message) as refusal:
        load(saved(content))
    assert "\n" not in str(refusal.value)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(FdtError, match=r"no file .*absent\.csv"):
        load(tmp_path / "absent.csv")
    with pytest.raises(FdtError, match="Cannot read"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("content", "first_name"),
    [
        ("1,2,a\n3,4,b\n", "column1"),
        ("?,2,a\n3,4,b\n5,6,a\n", "column1"),
        ("AAT  0.4  cp\nACE  0.1  im\nADI  0.3  cp\n", "column1"),
        ("x,s,p\n" + "x,y,e\nb,s,p\n" * 5, "column1"),
        ("shape,surface,class\n" + "x,y,e\nb,s,p\n" * 5, "shape"),
        ("2019,2020,class\n" + "7,3,a\n1,9,b\n" * 5, "2019"),
        ("age,2019,2020,class\n7,3,1,a\n1,9,2,b\n", "age"),
        ("x,y,kind\n" + "x,y,e\nb,s,p\n" * 5, "x"),
        ("more,low,e\n" + "2,low,e\n4,high,p\nmore,low,p\n" * 5, "column1"),
        ("low,3,a\n" + "1,4,a\n2,5,b\nhigh,5,b\n" * 5, "column1"),
        ("0,1,2,3\n7,3,1,0\n1,9,2,1\n", "0"),
    ],
)
def test_a_header_is_told_from_a_first_row_of_data(saved, content, first_name):
    loaded = load(saved(content))
    assert next(iter(loaded.rows)) == first_name
    assert len(loaded.rows[first_name]) == content.count("\n") - (first_name != "column1")


def test_the_header_option_overrules_the_guess(saved):
    assert load(saved("5,3,1\n7,8,0\n"), header=True).rows == {"5": [7], "3": [8], "1": ["0"]}
    assert load(saved("a,b\nc,d\n"), header=False).rows["column1"] == ["a", "c"]


def test_awkward_headings_each_keep_their_data(saved):
    long = "n" * 100
    rows = load(saved(f"a,a,A,,a_2,{long},class\n1,2,3,4,5,6,x\n")).rows
    assert rows == {
        "a": [1],
        "a_3": [2],
        "A": [3],
        "column4": [4],
        "a_2": [5],
        long: [6],
        "class": ["x"],
    }


def test_the_row_numbers_that_pandas_writes_are_not_learned_from(saved):
    assert load(saved(",x,class\n0,1.5,a\n1,2.5,b\n")).kinds["row"] == "identifier"


def test_r_writes_no_heading_above_its_row_numbers(saved):
    loaded = load(saved('"x" "class"\n"1" 1.5 "a"\n"2" 2.5 "b"\n'))
    assert loaded.rows == {"row": ["1", "2"], "x": [1.5, 2.5], "class": ["a", "b"]}


@pytest.mark.parametrize(
    ("line", "cells"), [("u|v,7,a\n", ["u|v", 7, "a"]), ("1,5;2,5;a\n", [1.5, 2.5, "a"])]
)
def test_of_two_delimiters_the_one_that_leaves_numbers_whole_is_taken(saved, line, cells):
    assert [column[0] for column in load(saved(line * 5)).rows.values()] == cells


@reusing_files
@given(
    rows=st.lists(st.lists(st.integers(-9_999, 9_999), min_size=2, max_size=2), min_size=2),
    gap=st.sampled_from([" ", "   ", "\t"]),
    header=st.sampled_from(["", "x y class\n"]),
)
def test_decimal_commas_between_spaces_part_nothing(saved, rows, gap, header):
    lines = [f"{x / 100:.2f} {y / 10:g} a\n".replace(".", ",") for x, y in rows]
    first, second, _ = load(saved("".join([header, *lines]).replace(" ", gap))).rows.values()
    assert (first, second) == ([x / 100 for x, _ in rows], [y / 10 for _, y in rows])


@pytest.mark.parametrize(
    ("content", "options", "first"),
    [
        ("x class\n1,5 a\n2,5 b\n", {}, 1.5),
        ("x,class\n1,5 a\n2,5 b\n", {}, 1),
        ("1, 5, 0\n2, 5, 1\n", {}, 1),
        ("1,5 a\n2,5 b\n", {"delimiter": "space"}, 1.5),
        ("1,5 a\n2,5 b\n", {"delimiter": ","}, 1),
    ],
)
def test_a_header_or_an_option_says_what_a_comma_between_digits_is(saved, content, options, first):
    assert next(iter(load(saved(content), **options).rows.values()))[0] == first


def test_a_last_case_with_only_its_first_cell_is_no_footnote(saved):
    rows = load(saved("city,x,class\nRome,1,a\nOslo,2,b\nNew York,,\n")).rows
    assert rows["city"][-1] == "New York"


def test_a_case_that_happens_to_say_total_is_kept(saved):
    rows = load(saved("loss,x,class\nPartial,1,0\nPartial,3,1\nTotal,2,1\n")).rows
    assert rows["loss"][-1] == "Total"


def test_apostrophes_and_backslashes_are_text_where_they_quote_nothing(saved):
    assert load(saved("a,class\n'tis,x\n'q',y\n")).rows["a"] == ["'tis", "'q'"]
    assert load(saved('a,class\n"C:\\",x\n"D:\\e",y\n')).rows["a"] == ["C:\\", "D:\\e"]


def test_a_backslash_may_escape_a_quote(saved):
    loaded = load(saved('n,name,class\n1,"a \\"b\\", c",x\n2,"d",y\n'))
    assert loaded.rows["name"] == ['a "b", c', "d"]


@pytest.mark.usefixtures("in_small_pieces")
@pytest.mark.parametrize("delimiter", [",", " "])
def test_a_file_too_large_to_keep_is_read_again_whole(saved, delimiter):
    lines = [f"{row}{delimiter}{'ab'[row % 2]}\n" for row in range(2_000)]
    loaded = load(saved(f"x{delimiter}class\n" + "".join(lines) + f"{delimiter}\n" * 3_000))
    assert loaded.rows["x"] == list(range(2_000))


words = st.text("ab é,;\"\n\t|'\\", max_size=6).map(lambda middle: f"a{middle}z")


@reusing_files
@given(
    rows=st.lists(st.tuples(st.floats(-1e9, 1e9), words), min_size=1, max_size=6),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_standard_library_writes_is_read_back(saved, rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("x", "class"), *rows])
    loaded = load(saved(text.getvalue()), decimal=".")
    assert list(zip(*loaded.rows.values(), strict=True)) == rows


@reusing_files
@given(st.text('ab1.,;" \n\t:{}[@#\0', max_size=40))
def test_any_text_is_loaded_or_refused_and_never_crashes(saved, content):
    try:
        lengths = {len(column) for column in load(saved(content, "rows.txt")).rows.values()}
    except FdtError:
        return
    assert len(lengths) == 1
