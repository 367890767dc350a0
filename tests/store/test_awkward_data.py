"""Names, keys, values and shapes that tend to break a load, a view or a join."""

import numpy as np
import pyarrow as pa
import pytest

import fdt
from fdt.errors import FdtError
from fdt.store import statistics
from tests import servers
from tests.api.examples import customers
from tests.store.owner import objects_in, plain_sql

pytestmark = pytest.mark.filterwarnings("ignore::fdt.errors.FdtWarning")

HEADERS = [
    *("a", "a", "A", "é", "É", "", "x" * 70, "x" * 71, "id", "class", "version", "prediction"),
    *("select", "db_row_id", "fdt_version", "fdt_place", "source", "n", "value", "rowid"),
    *(
        "50%",
        "%s",
        "%(a)s",
        ":b",
        "why?",
        "back\\slash",
        "it's",
        'say "x"',
        "`",
        "a.b",
        "🙂",
        "{0}",
    ),
]
TEXTS = [
    *("a", "A", "á", "a ", "🙂", "🙁", "it's", 'say "x"', "back\\slash", "end\\", "\\'", "a,b"),
    *("two\nlines", "cr\r", "nul\0.", "50%", "%s", ":b", "why?", "{0}", "00420", "420", "NULL"),
]
VIEWS = ("frequencies", "attribute_stats", "scores", "firings", "memberships", "confusion")


def check_awkward_text(db, name):
    """As keys, categories and labels, through loading, training, scoring and rulings."""
    keys = [f"{index}{text}" for index in range(3) for text in TEXTS]
    rows = pa.table({"k%:?": keys, "c\\'": TEXTS * 3, "y%": TEXTS * 3})
    dataset = db.load(name, rows, id=1)
    assert sorted(map(str, dataset.sql("SELECT * FROM train"))) == sorted(
        map(str, rows.to_pylist())
    )
    assert dataset.summary.classes == dict.fromkeys(TEXTS, 3)
    counted = dataset.sql("SELECT attribute, value, class, n FROM frequencies")
    assert {tuple(row.values()) for row in counted} == {("c\\'", t, t, 3) for t in TEXTS}

    model = dataset.train(classic=True)
    assert model.predict(rows)["prediction"].to_pylist() == TEXTS * 3
    scores = dataset.sql("SELECT id, prediction FROM scores WHERE source = 'cases'")
    assert {row["id"]: row["prediction"] for row in scores} == dict(
        zip(keys, TEXTS * 3, strict=True)
    )
    assert model.predict_in_database(query=f"SELECT * FROM fdt_{name}.train") == len(keys)
    decided = dataset.sql("SELECT DISTINCT id, prediction FROM predictions")
    assert sorted(map(str, decided)) == sorted(map(str, scores))
    assert dataset.rulings.add(dict.fromkeys(keys[: len(TEXTS)], "end\\")).added == len(TEXTS)
    assert dataset.explain("1end\\").prediction == "end\\"
    again = db.load(name, rows, append=True).summary.changes
    assert again == {"added": 0, "updated": 0, "unchanged": len(keys), "rulings_kept": 22}


def test_any_character_in_keys_categories_and_labels(db, name):
    check_awkward_text(db, name)


def test_every_header_keeps_its_data(db, name):
    labels = np.arange(24) % 2
    columns = [labels * (index + 1.0) for index in range(len(HEADERS))]
    rows = pa.table([*columns, labels], names=[*HEADERS, "label"])
    dataset = db.load(name, rows, holdout=0.25)
    stored = [row["stored_name"] for row in dataset.sql("SELECT * FROM attributes ORDER BY 1")]
    (row, *_) = dataset.sql("SELECT * FROM train WHERE label = '1'")
    assert [row[column] for column in stored] == [*range(1, len(HEADERS) + 1), "1"]
    assert len(dataset.stats()["attribute_stats"]) == len(HEADERS)

    model = dataset.train("geometric")
    assert model.predict(rows)["prediction"].to_pylist() == list(map(str, labels))
    assert model.predict_in_database() == 6
    assert model.verify().mismatches == 0
    assert all(dataset.sql(f"SELECT * FROM {view}") for view in VIEWS)
    assert dataset.rulings.add({25: "1"}).added == 1
    assert db.load(name, rows, replace=True).summary.rulings == 1


@pytest.mark.parametrize(("key", "label"), [("version", "id"), ("label", "prediction")])
@pytest.mark.parametrize("engine", ["duckdb", "mariadb"])
def test_a_key_and_a_target_named_like_our_own_columns(db, name, key, label):
    rows = pa.table({key: range(12), "batch": [0, 1] * 6, label: ["a", "b"] * 6})
    dataset = db.load(name, rows, id=key, holdout=0.3)
    model = dataset.train(classic=True)
    assert model.predict_in_database(query=f"SELECT * FROM fdt_{name}.train", labelled=True) == 8
    assert sorted(row["prediction"] for row in dataset.sql("SELECT * FROM predictions")) == [
        *"aaaabbbb"
    ]
    assert sum(row["n"] for row in dataset.sql("SELECT * FROM confusion")) == 4
    batch = dataset.rulings.add({0: "b"}, yes=True).batch
    assert db.load(name, rows, append=True).summary.changes["rulings_kept"] == 1
    assert dataset.rulings.undo(batch) == 1


def test_keys_of_64_bits_and_doubles_come_back_bit_for_bit(db, name):
    doubles = np.random.default_rng(0).integers(0, 2**64, 3000, np.uint64).view(np.float64)
    doubles = np.append(
        doubles[np.abs(doubles) <= 1e150], [5e-324, 0.1 + 0.2, 1e150, 2.0**63, 1e22]
    )
    keys = [-(2**63), 0, 2**53 + 1, *range(2**63 - len(doubles) + 3, 2**63)]
    rows = pa.table({"k": keys, "x": doubles, "y": np.where(doubles > 0, "up", "down")})
    dataset = db.load(name, rows, id="k")
    assert dataset.sql("SELECT * FROM train ORDER BY k") == rows.to_pylist()
    with dataset._handle.reading() as tables:
        assert tables.read_all(tables.in_order("train"), tables.load.columns) == rows
    assert dataset.rulings.add({2**63 - 1: "down", -(2**63): "up"}).added == 2
    assert db.load(name, rows, append=True).summary.changes["unchanged"] == len(rows)


def wide(numeric, text, rows=12):
    labels = np.arange(rows) % 2
    return pa.table(
        {f"x{index}": labels + index / 7 for index in range(numeric)}
        | {f"c{index}": np.where(labels, "é" * 20, "n" * 255) for index in range(text)}
        | {"y": labels}
    )


@pytest.mark.parametrize(("numeric", "text"), [(210, 0), (0, 150)])
def test_wide_sets_have_working_views(db, name, numeric, text):
    dataset = db.load(name, wide(numeric, text), holdout=0.3)
    gains = [row["information_gain"] for row in dataset.stats()["attribute_stats"]]
    assert gains == pytest.approx([1] * (numeric + text))
    model = dataset.train(classic=True)
    assert len(model.predict()) == model.predict_in_database() == 4
    scores = dataset.sql("SELECT prediction, actual FROM scores")
    assert [row["prediction"] == row["actual"] for row in scores] == [True] * 12
    query = f"SELECT * FROM fdt_{name}.test"
    assert db.load(f"{name}_copy", query=query, id="id").sql("SELECT * FROM train") == dataset.sql(
        query
    )


@pytest.mark.parametrize("engine", ["duckdb"])
def test_the_short_form_of_wide_statistics_gives_the_same_figures(db, monkeypatch):
    spelled_out = db.load("a", customers())
    monkeypatch.setattr(statistics, "MOST_SPELLED_OUT", 0)
    short = db.load("b", customers())
    for view in statistics.VIEWS:
        query = f"SELECT * FROM {view} ORDER BY ALL"
        assert short.sql(query) == list(map(pytest.approx, spelled_out.sql(query)))


@pytest.mark.parametrize("engine", ["mysql", "mariadb"])
@pytest.mark.parametrize(("numeric", "text"), [(950, 0), (0, 185)])
def test_the_stated_limits_of_mysql_hold(db, target, name, numeric, text):
    with pytest.raises(FdtError, match="950 numeric or 185 text columns"):
        db.load(name, wide(numeric * 11 // 10, text * 11 // 10))
    assert objects_in(target, f"fdt_{name}") is None
    rows = wide(numeric, text, rows=4)
    short = {c: ["s" * 40] * 4 for c in rows.column_names if c.startswith("c")}  # kept in the row
    rows = pa.table(rows.to_pydict() | short)
    assert len(db.load(name, rows).train(classic=True).predict(rows)) == 4


@pytest.fixture(scope="module", params=["mysql", "mariadb"])
def odd_server(request):
    """One that defaults to latin1, takes backslashes literally and has little room in a packet."""
    with servers.scratch(request.param) or pytest.skip(
        servers.how_to_provide(request.param)
    ) as url:
        plain_sql(
            url,
            "SET GLOBAL character_set_server = latin1, GLOBAL sql_mode = 'NO_BACKSLASH_ESCAPES', "
            f"GLOBAL max_allowed_packet = {2**20}, GLOBAL local_infile = OFF",
            "SET GLOBAL autocommit = 0",
        )
        yield url


def test_any_character_on_an_odd_server(odd_server):
    check_awkward_text(fdt.connect(odd_server), "texts")


def test_many_rows_and_a_large_model_fit_through_small_packets(odd_server):
    random = np.random.default_rng(0)
    notes = [f"{index} " + "é'\\ " * 2000 for index in range(2000)]
    rows = pa.table(
        {"note": notes, "y": random.integers(0, 2, 2000)}
        | {f"x{index}": random.random(2000) for index in range(4)}
    )
    dataset = fdt.connect(odd_server).load("large", rows, target="y")
    assert dataset.sql("SELECT SUM(LENGTH(note)) AS n FROM train")[0]["n"] > 20_000_000
    assert dataset.sql("SELECT note FROM train WHERE id = 2000") == [{"note": notes[-1]}]
    model = dataset.train("random", trees=60)
    assert dataset.model().model.n_rules == model.model.n_rules > 1000


def test_a_row_larger_than_a_packet_is_refused_by_that_limit(odd_server):
    db = fdt.connect(odd_server)
    long = {f"t{index}": ["word " * 13_000, "short"] for index in range(17)}
    with pytest.raises(FdtError, match="max_allowed_packet"):
        db.load("huge", pa.table(long | {"x": [0, 1], "y": ["a", "b"]}))
    for columns in (
        f"REPEAT('a', {2**20}) AS t",
        "REPEAT('a', 600000) AS t, REPEAT('b', 600000) u",
    ):
        with pytest.raises(FdtError, match="max_allowed_packet"):
            db.load("huge", query=f"SELECT {columns}, 1 AS x, 'a' AS y")
    assert objects_in(odd_server, "fdt_huge") is None
