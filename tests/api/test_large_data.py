"""Past the memory budget, on one machine."""

import os
import stat
import weakref
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import fdt
from fdt.datasets.synthetic import loans, modem
from fdt.learn import disk, packing
from fdt.learn.disk import DiskSource
from fdt.progress import Progress
from fdt.store import duckdb_memory, training_records
from fdt.store.duckdb_server import DuckDBSession

TINY = "100kB"


class Notes(Progress):
    def __init__(self):
        self.text = ""

    def note(self, message):
        self.text += message


@pytest.fixture
def notes():
    return Notes()


@pytest.fixture
def local(tmp_path, notes):
    return fdt.connect(tmp_path / "local.duckdb", progress=notes)


@pytest.fixture
def applications(local, monkeypatch):
    monkeypatch.setattr("fdt.store.session.BATCH_CELLS", 5000)
    monkeypatch.setattr(packing, "_MOST_ROWS", 900)
    monkeypatch.setattr(disk, "_FEWEST_ROWS", 2000)
    rows = loans(6000).append_column("weight", [np.arange(6000) % 4 / 3])
    return local.load("loans", rows, target="repaid", id="loan_id", weight="weight", holdout=0.2)


def test_the_classic_tree_is_the_same_from_disk(applications, notes):
    held = applications.train(classic=True, max_depth=3)
    assert "on disk" not in notes.text
    streamed = applications.train(memory=TINY)
    assert "on disk" in notes.text
    assert [rule.text for rule in streamed.rules()] == [rule.text for rule in held.rules()]
    np.testing.assert_allclose(streamed.model.counts, held.model.counts, 1e-9)
    assert streamed.info.fingerprint == held.info.fingerprint


def test_rows_sorted_by_class_train_as_well_from_disk_as_shuffled_ones_from_memory(local):
    rows, test = modem(300_000), modem(50_000, seed=1)
    held = local.load("shuffled", rows, test=test).train()
    streamed = local.load("sorted", rows.sort_by("quality"), test=test).train(memory=TINY)
    assert streamed.info.accuracy == pytest.approx(held.info.accuracy, abs=0.003)


@pytest.mark.parametrize(
    ("options", "remark"),
    [
        ({"algorithm": "fuzzy"}, ""),
        ({"algorithm": "random", "trees": 3}, ""),
        ({"algorithm": "geometric"}, "learns from a random"),
        ({"algorithm": "evolved", "population": 20, "generations": 20}, "uses a sample"),
    ],
)
def test_every_learner_counts_all_rows(applications, notes, options, remark):
    model = applications.train(memory=TINY, **options).model
    weights = applications.sql("SELECT SUM(weight) AS n FROM train GROUP BY repaid ORDER BY repaid")
    per_tree = model.counts.sum(axis=0) / len(model.roots)
    np.testing.assert_allclose(per_tree, [row["n"] for row in weights], 1e-9)
    assert remark in notes.text


def test_the_copy_is_private_nameless_and_closed_after_a_failure(applications, monkeypatch):
    files = []

    def fail(source, *_):
        files.append((source.file, os.fstat(source.file.fileno())))
        raise KeyboardInterrupt

    monkeypatch.setattr(DiskSource, "map", fail)
    with pytest.raises(KeyboardInterrupt):
        applications.train(memory=TINY)
    ((file, status),) = files
    assert (file.closed, status.st_nlink, stat.S_IMODE(status.st_mode)) == (True, 0, 0o600)
    assert applications.models() == []


def test_cross_validation_takes_a_sample_and_says_so(applications, notes):
    applications.train(max_rules=8)
    whole = applications.cross_validate(3)
    assert "Cross-validating on" not in notes.text
    sampled = applications.cross_validate(3, memory=TINY)
    assert "Cross-validating on about 1,000 of the 4,800 rows" in notes.text
    assert sampled.rows == pytest.approx(750, rel=0.15)  # a quarter weigh nothing
    assert sampled.accuracy == pytest.approx(whole.accuracy, abs=0.06)


def test_trained_rows_are_recognised_from_a_mapped_file(applications, monkeypatch):
    monkeypatch.setattr(training_records, "_MOST_HASHES_IN_MEMORY", 10)
    model = applications.train(max_rules=4)
    applications.sql("INSERT INTO test SELECT * FROM train LIMIT 7")
    assert model.evaluate().left_out == 7


@pytest.mark.parametrize("keys", [[1, 2, 3, 4], [1, 3, 2, 4], ["B", "a", "b", "A"]])
def test_duckdb_sorts_only_rows_that_are_out_of_order(local, keys, monkeypatch):
    rows = pa.table({"k": keys, "x": [1, 1, 2, 2], "y": ["a", "b", "a", "b"]})
    sources, read = [], DuckDBSession.read
    with local.load("s", rows, id="k")._handle.reading() as tables:
        monkeypatch.setattr(DuckDBSession, "read", lambda *a: sources.append(a[2]) or read(*a))
        (found,) = tables.read_table("train", [tables.load.key], in_order=True)
    assert found["k"].to_pylist() == sorted(keys)
    assert ("ORDER BY" in sources[0]) == (keys != sorted(keys))


def test_duckdb_stays_small_but_for_wide_sets_and_users_queries(local):
    limit = "SELECT parse_formatted_bytes(current_setting('memory_limit')) AS n"
    dataset = local.load("loans", loans(50))
    with dataset._handle.reading() as tables:
        narrow = tables.session.value(limit)
        spills = Path(tables.session.value("SELECT current_setting('temp_directory')"))
        assert stat.S_IMODE(spills.stat().st_mode) == 0o700
    assert not spills.exists()
    assert narrow <= duckdb_memory._LEAST
    assert dataset.sql(limit)[0]["n"] == pytest.approx(duckdb_memory.available() / 2, rel=0.1)
    dataset.sql(f"CREATE TABLE wide ({', '.join(f'x{i} DOUBLE' for i in range(1000))})")
    with dataset._handle.reading() as tables:
        assert tables.session.value(limit) > narrow + 1000 * 2**18


def test_a_transaction_lets_go_of_the_rows_that_it_has_written(local):
    with local.load("loans", loans(50))._handle.writing() as tables, tables.session.transaction():
        tables.session.run(f"CREATE TABLE {tables.session.name('t')} (x DOUBLE)")
        values = np.ones(1000)
        held = weakref.ref(values)
        tables.session.write("t", pa.table({"x": values}))
        del values
        assert held() is None
        assert tables.session.count("t") == 1000
