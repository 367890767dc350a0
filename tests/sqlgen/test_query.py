"""The self-contained SELECT, run on each engine against Python's answers."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fdt.data.features import Feature, Part
from fdt.errors import FdtError
from fdt.model.building import blank_nodes, combine
from fdt.model.model import LEAF, NO_PARENT, Members, Model
from fdt.model.probes import probe_rows
from fdt.sqlgen.dialects import DIALECTS
from fdt.sqlgen.query import create_view_sql, probability_columns, select_sql
from tests.model.learned_models import LEARNED, learned_model
from tests.model.plain_models import balanced, chain, stump
from tests.model.random_models import AWKWARD, SPLITS, random_model, random_rows

AGES = pa.table({"age": [*np.linspace(17, 93, 40), None]})


def with_probes(model, rows):
    return pa.concat_tables([rows, probe_rows(model, rows)])


def naming(categories, classes=None, part=Part.CATEGORY):
    """Gives each category of the column `x` a class of its own, and the last class to a gap."""
    count = len(categories) + 1
    nodes = blank_nodes([NO_PARENT] + [0] * count, [0] + [LEAF] * count)
    nodes.gap_share[-1] = 1
    codes = np.arange(count - 1, dtype=np.int32)
    classes = classes or tuple(map(str, range(count)))
    features = (Feature("x", "x", part, tuple(categories)),)
    members = Members(codes + 1, codes, np.ones(count - 1))
    return Model(features, classes, nodes, np.eye(count), np.eye(count), members)


def predictions(server, model, **options):
    return [row["prediction"] for row in server.score(model, **options)]


@settings(max_examples=12)
@given(seed=st.integers(0, 10**6), n_splits=st.integers(0, 5), crisp=st.booleans())
def test_random_models_agree_on_random_rows_and_at_every_breakpoint(server, seed, n_splits, crisp):
    model = random_model(seed, n_splits=n_splits, crisp=crisp)
    rows = with_probes(model, random_rows(seed, 20))
    server.load(rows)
    server.assert_agrees(model, rows)


@pytest.mark.parametrize("conjunction", ["product", "minimum"])
@pytest.mark.parametrize("inference", ["weighted", "strongest"])
def test_every_kind_of_split_agrees_under_each_conjunction_and_inference(
    server, conjunction, inference
):
    options = {"n_splits": 2, "n_trees": 1, "conjunction": conjunction, "inference": inference}
    models = [random_model(seed, splits=[kind], **options) for seed, kind in enumerate(SPLITS)]
    rows = random_rows(0, 30, gaps=0.3)
    rows = pa.concat_tables([rows, *(probe_rows(model, rows) for model in models)])
    server.load(rows)
    for model in models:
        server.assert_agrees(model, rows)


@pytest.mark.parametrize("learner", LEARNED)
def test_every_learner_agrees(server, learner):
    model = learned_model(learner)
    rows = with_probes(model, random_rows(5, 30))
    server.load(rows)
    server.assert_agrees(model, rows)


def test_a_worked_example(server):
    server.load(pa.table({"age": [20.0, 32.5, 35.0, 50.0, None]}))
    scored = server.score(stump(30, 40, gap_share=0.2))
    assert list(scored[0]) == ["id", "prediction", "confidence", "p_no", "p_yes", "version"]
    assert [row["p_yes"] for row in scored] == pytest.approx([0, 0.25, 0.5, 1, 0.8])
    assert [row["prediction"] for row in scored] == ["no", "no", "no", "yes", "yes"]
    assert {row["version"] for row in scored} == {3}


def test_costs_move_the_decision_and_its_confidence(server):
    server.load(pa.table({"age": [30.5, 32.0]}))
    scored = server.score(stump(30, 40, costs=np.array([[0.0, 1], [9, 0]])))
    assert [row["prediction"] for row in scored] == ["no", "yes"]
    assert [row["confidence"] for row in scored] == pytest.approx([0.95, 0.2])


def test_a_cut_of_17_digits_parts_neighbouring_doubles(server):
    cut = 0.1 + 0.2
    server.load(pa.table({"age": [0.3, cut, np.nextafter(cut, 1)]}))
    assert predictions(server, stump(cut, cut)) == ["no", "no", "yes"]


@pytest.mark.parametrize("split", ["ramp", "gaussian", "plane"])
def test_the_smallest_doubles_beside_zero_do_not_underflow(server, split):
    model = random_model(1, n_splits=6, splits=[split], link="softmax")
    model = replace(model, scores=model.scores * 1000)
    if split != "plane":
        model.nodes.feature[model.nodes.feature >= 0] = 0
        lowest = np.where(np.isfinite(model.nodes.corners), model.nodes.corners, np.inf).min(axis=1)
        for node in np.flatnonzero(model.nodes.feature >= 0):
            model.nodes.corners[model.children(node)] -= lowest[model.children(node)].min()
    rows = random_rows(0, 4, gaps=0)
    for index in range(3):
        rows = rows.set_column(index, rows.field(index), [[5e-324, -5e-324, 1e-200, 1e150]])
    server.load(rows)
    server.assert_agrees(model, rows)


def test_the_majority_overrules_the_first_tree(server):
    contrary = stump(30, 30, scores=[(0, 1), (1, 0)])
    server.load(pa.table({"age": [20.0, 40.0]}))
    model = combine([contrary, stump(30, 30), stump(30, 30)], np.ones(3))
    assert predictions(server, model) == ["no", "yes"]


@pytest.mark.parametrize("column_type", ["FLOAT4", "DECIMAL(12, 2)", "INTEGER"])
def test_a_column_of_another_type_scores_as_the_double_that_it_holds(server, column_type):
    server.load(pa.table({"age": [0.1, 0.3, 0.7, 2.0]}), {"age": column_type})
    held = server.run(f"SELECT {server.dialect.double_sql.format('age')} AS age FROM t ORDER BY k")
    for model in (stump(0.1, 0.1), stump(0.7, 0.7), stump(0, 3)):
        server.assert_agrees(model, pa.Table.from_pylist(held))


def test_nan_is_a_gap_even_in_a_column_without_nulls(server):
    if not server.dialect.has_nan:
        with pytest.raises(Exception, match="nan"):
            server.load(pa.table({"age": [np.nan]}))
        return
    server.load(pa.table({"age": [np.nan, 99.0]}))
    assert predictions(server, stump(30, 40, gap_share=1), not_null=["age"]) == ["no", "yes"]


def test_integers_serve_as_categories(server):
    server.load(pa.table({"x": [420.0, 7.0, 8.0]}), {"x": "INTEGER"})
    assert predictions(server, naming(["00420", "420", "7"])) == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("values", "column_type"),
    [
        ([0.0, 1.0, None], "SMALLINT"),
        (["False", "true", None], "VARCHAR(5)"),
        (["no", "Y", None], "VARCHAR(5)"),
    ],
)
def test_numbers_and_words_serve_as_truths(server, values, column_type):
    server.load(pa.table({"x": values}), {"x": column_type})
    assert predictions(server, naming(["false", "true"], part=Part.TRUTH)) == ["0", "1", "2"]


def test_awkward_categories_and_labels_survive_a_blind_table_and_any_session(server):
    column_type, sessions = {
        "duckdb": ("VARCHAR COLLATE NOCASE.NOACCENT", ["SELECT 1"]),
        "postgresql": (None, [f"SET standard_conforming_strings = {x}" for x in ("off", "on")]),
    }.get(
        server.engine, (None, [f"SET sql_mode = {x}" for x in ("NO_BACKSLASH_ESCAPES", "DEFAULT")])
    )
    awkward = (*AWKWARD, "cr\r\nlf", "end\\")
    server.load(pa.table({"x": [*awkward, "Á"]}), {"x": column_type})
    model = naming(awkward, classes=(*awkward, "other"))
    for session in sessions:
        server.run(session)
        assert predictions(server, model) == list(model.classes)
        select = select_sql(model, server.dialect, "t", version=1, key="k")
        server.run(create_view_sql(select, server.dialect, "deployed"))
        counted = server.run("SELECT prediction, COUNT(*) AS n FROM deployed GROUP BY prediction")
        assert {row["prediction"]: row["n"] for row in counted} == dict.fromkeys(model.classes, 1)
        for position, label in enumerate(model.classes):
            found = f"SELECT id FROM deployed WHERE prediction = {server.dialect.text(label)}"
            assert server.run(found) == [{"id": position}]
        server.run("DROP VIEW deployed")


@pytest.mark.parametrize("server", ["mysql", "mariadb"], indirect=True)
def test_a_latin1_table_and_connection_keep_accents_apart(server):
    server.load(pa.table({"x": ["a", "á", "Á", "?"]}), {"x": "VARCHAR(9) CHARACTER SET latin1"})
    server.run("SET character_set_client = latin1, character_set_connection = latin1")
    try:
        assert predictions(server, naming(["a", "á", "😀"])) == ["0", "1", "3", "3"]
    finally:
        server.run("SET NAMES utf8mb4")


@pytest.mark.parametrize("server", ["mysql", "mariadb"], indirect=True)
def test_a_deployed_view_reads_one_row_to_look_up_one_key(server):
    server.load(random_rows(0, 500))
    select = select_sql(random_model(3, n_splits=6), server.dialect, "t", version=1, key="k")
    server.run(create_view_sql(select, server.dialect, "deployed"))

    def reads():
        return sum(int(row["Value"]) for row in server.run("SHOW STATUS LIKE 'Handler_read%'"))

    before = reads()
    assert len(server.run("SELECT * FROM deployed WHERE id = 7")) == 1
    assert reads() - before < 200


def test_columns_can_be_renamed_declared_complete_and_carried(server):
    server.load(pa.table({"years": [20.0, 39.0], "age": [99.0, 0.0]}))
    options = {"columns": {"age": "years"}, "not_null": ["years"], "carry": [("age + 1", "total")]}
    scored = server.score(stump(30, 40), **options)
    assert [(row["prediction"], row["total"]) for row in scored] == [("no", 100), ("yes", 1)]


def test_a_query_without_a_key_is_scored_without_an_id(server):
    for model in (stump(30, 40), random_model(0, n_splits=0)):
        select = select_sql(model, server.dialect, "(SELECT 50 AS age)", version=1)
        (row,) = server.run(select)
        assert next(iter(row)) == "prediction"


def test_a_crisp_tree_is_one_plain_case():
    model = random_model(4, n_splits=6, n_trees=1, splits=["cut"], crisp=True)
    select = select_sql(model, DIALECTS["mysql"], "t", version=1)
    tree = select[select.index("-- The tree") : select.index("AS `rule`")]
    assert tree.count("WHEN") == 6
    assert not {"*", "/", "+"} & set(tree)
    assert "fdt_scores" not in select


def test_many_small_trees_a_large_tree_and_a_long_chain_run(server):
    server.load(AGES)
    stumps = [stump(start, start + 9) for start in np.linspace(18, 90, 300)]
    for model in (combine(stumps, np.ones(300)), balanced(2000), chain(50)):
        server.assert_agrees(model, AGES)


def test_the_deepest_chain_that_is_not_refused_runs(server):
    depth = server.dialect.deepest_expression // 3
    server.load(AGES)
    server.assert_agrees(chain(depth), AGES)
    with pytest.raises(FdtError, match=f"nested operators.*{server.dialect.title} is"):
        server.score(chain(depth + 1))


def test_too_large_a_model_is_refused_with_the_limit():
    with pytest.raises(FdtError, match=r"terms, and the limit .* is 120,000"):
        select_sql(balanced(200_000), DIALECTS["mysql"], "t", version=1)


def test_probability_columns_keep_their_names_where_they_can():
    classes = ["yes", "Yes", "é", "E", "😀", "😺", "trailing ", "long" * 30, "long" * 31, "yes_2"]
    names = probability_columns(classes, DIALECTS["mysql"])
    assert names[:7] == ["p_yes", "p_Yes_2", "p_é", "p_E_2", "p__", "p___2", "p_trailing"]
    assert len({name.lower() for name in names}) == len(classes)
    assert max(len(name.encode()) for name in names) == 63


def test_spark_literals_use_backslashes_and_hide_variables():
    assert DIALECTS["spark"].text("it's \\ ${x}\n") == r"'it\'s \\ \u0024{x}\n'"
