"""The views `scores`, `firings`, `memberships` and `confusion`, against Python's answers."""

import uuid
from collections import Counter
from dataclasses import replace
from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest

from fdt.data.attributes import Attribute, Kind, Layout, Role
from fdt.data.encoding import encode
from fdt.model.building import combine
from fdt.model.firing import fire
from fdt.model.inference import decide, probabilities
from fdt.model.memberships import branch_memberships
from fdt.model.probes import probe_rows
from fdt.model.reasons import grounds_of
from fdt.progress import SILENT
from fdt.store import loading, scoring_views, scoring_walk, sets, versions
from fdt.store.load_records import load_tables
from fdt.store.servers import server_at
from tests.model.learned_models import LEARNED, learned_model
from tests.model.plain_models import balanced, chain, stump
from tests.model.random_models import ATTRIBUTES, SPLITS, random_model, random_rows
from tests.sqlgen.servers import assert_scores

VIEWS = ("scores", "firings", "memberships", "confusion")
LAYOUT = Layout(
    (
        Attribute("customer", Kind.IDENTIFIER, Role.KEY),
        *ATTRIBUTES,
        Attribute("label", Kind.CATEGORY, Role.TARGET),
    )
)
TRAIN, TEST = random_rows(1, 300), random_rows(2, 30)
LABELS = ["no", "yes", "Yes"] * 100


def keyed(rows, prefix):
    keys = [f"{prefix}{number:05}" for number in range(len(rows))]
    return rows.add_column(0, "customer", pa.array(keys))


class Set:
    def __init__(self, session, name):
        def reading(rows, prefix):
            labelled = keyed(rows, prefix).append_column("label", [LABELS[: len(rows)]])
            return lambda attributes: labelled.select([a.name for a in attributes]).to_batches()

        incoming = loading.Incoming(LAYOUT, "test", reading(TRAIN, "a"), reading(TEST, "b"))
        loading.load(session, name, incoming, SILENT)
        self.session, self.tables = session, load_tables(session)
        self.untrained = {view: self.select(view) for view in VIEWS}

    def publish(self, model, cases=None):
        about = {"algorithm": "fuzzy", "description": "", "settings": {}, "ignored": [], "seed": 0}
        about |= {"trained_by": "", "trained_at": datetime(2000, 1, 1), "seconds": 0.0}
        version = versions.Version(**about, train_rows=0, rules=model.n_rules)
        if cases is not None:
            self.session.run(f"DELETE FROM {self.tables.name('cases')}")
            self.tables.write("cases", keyed(cases, "c"))
        return versions.add(self.tables, version, model, make_current=True).version

    def select(self, view, where="TRUE"):
        return self.session.records(f"SELECT * FROM {self.session.name(view)} WHERE {where}")

    def of_cases(self, view):
        return sorted(self.select(view, "source = 'cases'"), key=lambda row: row["id"])

    def assert_agrees(self, model, cases):
        version = self.publish(model, cases)
        scored = self.of_cases("scores")
        assert_scores(model, cases, scored, self.session.dialect)
        assert {row["version"] for row in scored} == {version}


@pytest.fixture(scope="module", params=["duckdb", "mysql", "mariadb"])
def stored(request, server_url, tmp_path_factory):
    is_file = request.param == "duckdb"
    server = server_at(
        tmp_path_factory.mktemp("db") / "f" if is_file else server_url(request.param)
    )
    name = f"views_{uuid.uuid4().hex[:12]}"
    with sets.open_for_loading(server, name, None) as session:
        yield Set(session, name)
    sets.drop(server, name)


def assert_firings_agree(stored, model, cases):
    columns = encode(model.features, cases)
    found = stored.of_cases("firings")
    strengths = {(int(row["id"][1:]), row["rule"] - 1): row["strength"] for row in found}
    expected = {(row, leaf): s for row, leaf, s in zip(*fire(model, columns), strict=True)}
    assert len(found) == len(expected)
    assert strengths == pytest.approx(expected, abs=1e-9)
    return [(row["rule"] - 1, row["prediction"]) for row in found if row["decides"]]


@pytest.mark.parametrize("seed", range(8))
def test_scores_and_firings_agree_at_every_breakpoint(stored, seed):
    settings = {"conjunction": ("product", "minimum")[seed % 2]}
    settings["inference"] = "strongest" if seed in (2, 3) else "weighted"
    model = random_model(seed, n_splits=0 if seed == 7 else 5, crisp=seed == 6, **settings)
    cases = pa.concat_tables([random_rows(seed, 20), probe_rows(model, TEST)])
    stored.assert_agrees(model, cases)
    deciding = assert_firings_agree(stored, model, cases)

    columns = encode(model.features, cases)
    grounds = grounds_of(model, columns, probabilities(model, columns))
    labels = [model.classes[index] for index in grounds.decision]
    assert deciding == list(zip(grounds.main_leaf, labels, strict=True))


@pytest.mark.parametrize("learner", LEARNED)
def test_every_learner_agrees(stored, learner):
    stored.assert_agrees(learned_model(learner), probe_rows(learned_model(learner), TEST))


def test_the_ways_of_picking_among_many_inputs_agree(stored, monkeypatch):
    monkeypatch.setattr(scoring_walk, "MOST_UNLISTED", 0)
    monkeypatch.setattr(scoring_walk, "MOST_ARMS", 1)
    model = random_model(4, n_splits=12)
    stored.assert_agrees(model, probe_rows(model, TEST))


def test_memberships_cover_every_term_of_every_kind_of_split(stored):
    trees = [random_model(0, n_splits=2, n_trees=1, splits=[kind]) for kind in SPLITS]
    model = combine([replace(tree, inference="weighted") for tree in trees], np.ones(len(trees)))
    version = stored.publish(model, TEST)
    found = stored.of_cases("memberships")
    assert len(found) == len(TEST) * len(stored.select("terms", f"version = {version}"))
    degrees = [branch_memberships(model, row) for row in encode(model.features, TEST).T]
    expected = [degrees[int(row["id"][1:])][row["node"]] for row in found]
    assert [row["membership"] for row in found] == pytest.approx(expected, abs=1e-9)
    assert {row["version"] for row in found} == {version}


def test_confusion_counts_the_test_rows(stored):
    model = random_model(11, n_classes=4)
    version = stored.publish(model)
    chosen = decide(model, probabilities(model, encode(model.features, TEST)))
    expected = Counter(zip(LABELS, (model.classes[i] for i in chosen), strict=False))
    found = stored.select("confusion", f"version = {version}")
    assert {(row["actual"], row["predicted"]): row["n"] for row in found} == expected


def test_an_inserted_case_has_its_decision_at_once(stored):
    stored.publish(stump(30, 40))
    stored.session.run(
        f"INSERT INTO {stored.session.name('cases')} (customer, age) VALUES ('new', 38)"
    )
    (row,) = stored.select("scores", "id = 'new'")
    assert (row["prediction"], row["confidence"]) == ("yes", pytest.approx(0.8))
    assert [row["id"] for row in stored.select("firings", "rule = 2 AND decides AND id > 'd'")] == [
        "new"
    ]


def test_many_small_trees_a_large_tree_and_a_long_chain_run(stored):
    stumps = [stump(start, start + 9) for start in np.linspace(18, 90, 300)]
    for model in (combine(stumps, np.ones(300)), balanced(2000), chain(50)):
        stored.assert_agrees(model, TEST)


@pytest.mark.parametrize("stored", ["mysql", "mariadb"], indirect=True)
@pytest.mark.parametrize("inference", ["weighted", "strongest"])
def test_looking_up_a_key_reads_no_other_row(stored, inference):
    def reads(view, where):
        def total():
            status = stored.session.records("SHOW STATUS LIKE 'Handler_read%'")
            return sum(int(row["Value"]) for row in status)

        before = total()
        assert stored.select(view, where)
        return total() - before

    stored.publish(random_model(4, n_splits=6, n_trees=1, inference=inference))
    for view in ("scores", "firings", "memberships"):
        assert reads(view, "id = 'a00007'") < reads(view, "TRUE") / 10, view


def test_before_training_the_views_say_so(stored):
    reason = "No model is current. Train one with `fdt train`."
    assert stored.untrained == {view: [{"version": None, "unavailable": reason}] for view in VIEWS}


def test_a_model_past_the_limits_is_published_and_no_older_one_answers(stored):
    stored.publish(stump(30, 40))
    version = stored.publish(chain(scoring_views.MOST_LEVELS + 1))
    for view in VIEWS:
        (row,) = stored.select(view)
        assert list(row) == ["version", "unavailable"]
        assert row["version"] == version
        assert f"the limit for a view is {scoring_views.MOST_LEVELS}" in row["unavailable"]


def test_the_deepest_model_within_the_limits_runs(stored):
    stored.assert_agrees(chain(scoring_views.MOST_LEVELS), TEST.slice(0, 3))
