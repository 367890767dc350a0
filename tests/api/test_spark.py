"""Training and scoring on a real cluster of two executors, which is started once."""

import json
import os
import sys
from operator import add

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from fdt.api import spark_source, spark_training
from fdt.cli.main import main
from fdt.datasets.synthetic import loans, modem
from fdt.errors import FdtError, FdtWarning
from fdt.model.checksum import checksum
from fdt.model.probes import probe_rows
from fdt.sqlgen.dialects import DIALECTS
from fdt.sqlgen.query import select_sql
from tests.model.learned_models import LEARNED, learned_model
from tests.model.random_models import SPLITS, random_model, random_rows
from tests.sqlgen.servers import assert_scores

pytestmark = [
    pytest.mark.lengthy,
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
]

MASTER = "local-cluster[2,1,1024]"
SPARK = DIALECTS["spark"]


@pytest.fixture(scope="module")
def spark():
    from pyspark.sql import SparkSession

    quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {
        "spark.ui.enabled": "false",
        "spark.log.level": "OFF",
        "spark.driver.extraJavaOptions": quick,
        "spark.executor.extraJavaOptions": quick,
        "spark.task.maxFailures": "2",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "Asia/Kolkata",
        "spark.sql.timeType.enabled": "true",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "3000",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "localhost")
        with SparkSession.builder.master(MASTER).config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture
def saved(spark, tmp_path):
    """Makes a frame of several partitions, in the order of these rows."""

    def frame_of(rows):
        path = tmp_path / "rows.parquet"
        pq.write_table(rows, path, row_group_size=max(len(rows) // 8, 1))
        spark.conf.set("spark.sql.files.maxPartitionBytes", path.stat().st_size // 3 + 1)
        return spark.read.parquet(str(path))

    return frame_of


def accuracy(model, rows):
    found = model.predict(rows, store=False)["prediction"]
    return np.mean(found.to_numpy() == rows[model.layout.target.name].to_numpy())


def test_the_classic_tree_and_its_statistics_are_those_from_memory(local, saved):
    rows = loans(30_000)
    rows = rows.append_column("weight", [np.arange(len(rows)) % 3])
    rows = rows.set_column(9, "repaid", [[None, *rows["repaid"].to_pylist()[1:]]])
    roles = {"target": "repaid", "id": "loan_id", "weight": "weight"}
    options = {"classic": True, "max_depth": 3}
    frame = saved(rows)
    assert frame.rdd.getNumPartitions() > 2

    here = local.load("here", rows, **roles).train(**options)
    there = local["there"].train(source=frame, **roles, **options)

    assert there.layout == here.layout
    assert there.model.features == here.model.features
    assert [rule.text for rule in there.rules()] == [rule.text for rule in here.rules()]
    np.testing.assert_allclose(there.model.counts, here.model.counts, 1e-9)
    counts = "SELECT * FROM model_counts ORDER BY entry"
    assert local["there"].sql(counts) == local["here"].sql(counts)


def test_the_default_tree_is_as_accurate_from_rows_sorted_by_class(local, saved):
    rows, test = modem(200_000), modem(50_000, seed=1)
    here = local.load("here", rows).train()
    there = local["there"].train(source=saved(rows.sort_by("quality")), memory="100MB")
    assert accuracy(there, test) == pytest.approx(accuracy(here, test), abs=0.003)
    assert there.model.counts.sum() == pytest.approx(len(rows))


def test_a_version_from_the_command_line_is_an_ordinary_one(spark, saved, tmp_path):
    def run(*words):
        result = CliRunner().invoke(main, ["--db", str(tmp_path / "cli.duckdb"), *words])
        assert result.exit_code == 0, result.output
        return result.stdout

    saved(loans(2000)).createOrReplaceTempView("applications")
    train = ("train", "loans", "--spark", MASTER, "--json", "--source")
    first = run(*train, str(tmp_path / "rows.parquet"), "--id", "loan_id", "--max-rules", "8")
    second = run(*train, "applications", "--algorithm", "random", "--trees", "3", "--draft")

    assert [json.loads(each)["version"] for each in (first, second)] == [1, 2]
    rules = json.loads(run("rules", "loans", "--json"))
    assert len(rules) == json.loads(first)["rules"] > 1
    explained = run("explain", "loans", "credit_score=500", "has_guarantor=false", "--json")
    assert json.loads(explained)["prediction"] == "no"
    run("report", "loans", "-o", str(tmp_path / "report.html"))
    assert "2,000" in (tmp_path / "report.html").read_text()
    select = run("export", "loans", "--format=sql", "--dialect=spark", "--table=applications")
    assert sorted(row.id for row in spark.sql(select).collect()) == list(range(1001, 3001))


def test_a_retried_task_does_not_change_the_model(local, saved, tmp_path, monkeypatch):
    frame, options = saved(loans(4000)), {"classic": True, "max_depth": 2}
    calm = local["calm"].train(source=frame, **options)
    over_partitions, folder = spark_source.over_partitions, str(tmp_path)

    def failing_once(blocks, visit, merge=None):
        def visit_and_fail(partition, own):
            from pyspark import TaskContext

            yield from visit(partition, own)
            task = TaskContext.get()
            if partition == 1 and task.attemptNumber() == 0:
                os.mkdir(f"{folder}/failed{task.stageId()}")
                raise OSError("The disk is on fire.")

        return over_partitions(blocks, visit_and_fail, merge)

    monkeypatch.setattr(spark_source, "over_partitions", failing_once)
    troubled = local["troubled"].train(source=frame, **options)
    assert len(list(tmp_path.glob("failed*"))) >= 4
    assert checksum(troubled.model) == checksum(calm.model)


def test_partitions_with_nothing_to_learn_from_change_nothing(spark, local, saved):
    rows = loans(1200)
    rows = rows.append_column("weight", [np.ones(len(rows))])
    roles = {"target": "repaid", "id": "loan_id", "weight": "weight"}
    options, frame = {"classic": True, "max_depth": 2}, saved(rows)
    empty = frame.where("hash(loan_id) = 7")
    unlabelled = frame.withColumn("repaid", frame.repaid.try_cast("int").cast("string"))
    weightless = frame.withColumn("weight", frame.weight * 0)
    settings = spark.conf.get(spark_source._BATCH_BYTES)

    plain = local["loans"].train(source=frame, **roles, **options)
    padded = local["loans"].train(source=empty.union(frame).union(unlabelled).union(weightless))

    np.testing.assert_allclose(padded.model.counts, plain.model.counts)
    assert spark.conf.get(spark_source._BATCH_BYTES) == settings
    assert plain.predict(empty, store=False).count() == 0
    with pytest.raises(FdtError, match="No row of the Spark source"):
        local["loans"].train(source=empty)


def test_sums_are_merged_on_the_cluster_and_in_order(spark, monkeypatch):
    monkeypatch.setattr(spark_source, "FAN_IN", 2)
    digits = spark.sparkContext.parallelize("0123456789", 5)
    parts = spark_source.over_partitions(digits, lambda _, own: own, add)
    assert parts == ["01234567", "89"]


def test_a_frame_is_scored_as_in_python_and_keeps_its_columns(local, saved):
    rows = loans(500)
    model = local.load("loans", rows, id="loan_id").train(max_rules=8)
    expected = model.predict(rows, store=False, reasons=True).drop_columns("id")
    frame = saved(rows.append_column("Version", [["old"] * len(rows)]))
    with pytest.warns(FdtWarning, match="not stored"):
        scored = model.predict(frame.withColumnRenamed("amount", "AMOUNT"), reasons=True).toArrow()
    assert scored.select(expected.column_names).to_pylist() == expected.to_pylist()
    assert scored.num_columns == rows.num_columns + expected.num_columns
    assert scored["loan_id"].equals(rows["loan_id"])


def test_instants_are_read_on_the_sessions_clock_by_frames_and_by_sql(spark, local, saved):
    seconds = np.arange(0, 86_400 * 3, 600)
    at = pa.array(seconds * 10**6, pa.timestamp("us", "Asia/Kolkata"))
    shifts = np.where((seconds + 19_800) % 86_400 < 43_200, "early", "late")
    rows = pa.table({"n": seconds, "at": at, "shift": shifts})
    model = local.load("shifts", rows, id="n").train(crisp=True)
    frame = saved(rows)
    frame.createOrReplaceTempView("shifts")
    for scored in (model.predict(frame, store=False), spark.sql(model.to_sql("spark", "shifts"))):
        assert scored.toArrow()["prediction"].to_pylist() == list(shifts)


def assert_sql_agrees(spark, model):
    rows = random_rows(5, 60, gaps=0.2)
    rows = pa.concat_tables([rows, probe_rows(model, rows)])
    keyed = rows.append_column("k", [np.arange(len(rows))])
    spark.createDataFrame(keyed).repartition(1).createOrReplaceTempView("t")
    scored = spark.sql(select_sql(model, SPARK, "t", version=3, key="k")).toArrow()
    assert_scores(model, rows, scored.sort_by("id").to_pylist(), SPARK)


@pytest.mark.parametrize("learner", LEARNED)
def test_the_sql_of_every_learner_agrees(spark, learner):
    assert_sql_agrees(spark, learned_model(learner))


@pytest.mark.parametrize("splits", [["categories"], ["ramp", "cut"], SPLITS])
def test_sql_agrees_on_awkward_categories_dates_and_times(spark, splits):
    assert_sql_agrees(spark, random_model(1, n_splits=24, n_trees=1, n_classes=4, splits=splits))


def test_a_bad_cell_beyond_the_sample_is_refused_in_one_line(local, saved, monkeypatch):
    monkeypatch.setattr(spark_training, "_SURVEYED_ROWS", 100)
    rows = loans(5000)
    amounts = rows["amount"].to_numpy().copy()
    amounts[4321] = np.inf
    with pytest.raises(FdtError, match=r"^the Spark source.*'amount'.*infinite[^\n]*$"):
        local["loans"].train(source=saved(rows.set_column(2, "amount", [amounts])))
    assert "loans" not in local


def test_what_does_not_fit_the_set_is_refused(spark, local, saved, tmp_path):
    frame, dataset = saved(loans(200)), local.load("loans", loans(200))
    with pytest.raises(FdtError, match="reads 'housing' in another way"):
        dataset.train(source=frame, target="housing")
    with (
        pytest.warns(FdtWarning, match="rulings"),
        pytest.raises(FdtError, match="lacks the column"),
    ):
        dataset.train(source=frame.drop("income"))
    with pytest.raises(FdtError, match=r"^Spark says: .*nowhere[^\n]*$"):
        dataset.train(spark=MASTER, source=tmp_path / "nowhere")


def test_one_line_says_what_to_install(local, monkeypatch, tmp_path):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(FdtError, match="Java 17"):
        local["loans"].train(spark=MASTER, source="loans.parquet")
    monkeypatch.setitem(sys.modules, "pyspark", None)
    with pytest.raises(FdtError, match=r"pip install '.\[spark\]'"):
        local["loans"].train(spark=MASTER, source="loans.parquet")


def test_spark_connect_is_refused_before_any_work(local):
    from pyspark.sql import DataFrame

    class Remote(DataFrame):
        """Like Spark Connect's, it has no twin in a JVM."""

    for given in ({"source": object.__new__(Remote)}, {"source": "t", "spark": "sc://localhost"}):
        with pytest.raises(FdtError, match="cannot train through Spark Connect"):
            local["loans"].train(**given)
