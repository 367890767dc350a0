import subprocess
import sys

import pytest

import fdt
from fdt.learn.random.options import RandomOptions
from fdt.progress import Progress
from tests.api.examples import customers, new_cases


class Notes(Progress):
    def __init__(self):
        self.notes = []

    def note(self, message):
        self.notes.append(message)


def current(dataset):
    return dataset.sql("SELECT version FROM current_version")[0]["version"]


def test_every_engine_gives_the_estimators_rules(loaded):
    model = loaded.train()
    rows = loaded.sql("SELECT * FROM train ORDER BY customer")
    frame = customers().to_pandas().set_index("customer").loc[[r["customer"] for r in rows]]
    estimator = fdt.FuzzyTreeClassifier().fit(frame.drop(columns="risk"), frame.risk)
    assert model.model.scores.tolist() == estimator.model_.scores.tolist()
    assert model.model.nodes.corners.tolist() == estimator.model_.nodes.corners.tolist()


def test_a_new_process_predicts_from_the_tables_alone(loaded, target, name):
    expected = loaded.train().predict(store=False)["p_good"].to_pylist()
    script = (
        "import fdt, sys; model = fdt.connect(sys.argv[1])[sys.argv[2]].model();"
        "print(model.predict(store=False)['p_good'].to_pylist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, target, name], text=True)
    assert printed.strip() == str(expected)


def test_drafts_rollbacks_and_their_log(loaded):
    with pytest.raises(fdt.FdtError, match="no model yet"):
        loaded.model()
    assert [loaded.train().version, loaded.train(max_rules=2, draft=True).version] == [1, 2]
    assert current(loaded) == loaded.model().version == 1
    loaded.use(2)
    assert (current(loaded), loaded.model().n_rules) == (2, 2)
    loaded.use(1)
    assert [(each["version"], each["current"]) for each in loaded.models()] == [
        (1, True),
        (2, False),
    ]
    log = loaded.log()
    assert [(each["action"], each["version"]) for each in log] == [
        ("publish", 1),
        ("draft", 2),
        ("use", 2),
        ("use", 1),
    ]
    assert all(each["changed_by"] and each["changed_at"] for each in log)
    with pytest.raises(fdt.FdtError, match=r"no version 9\. There are: 1, 2"):
        loaded.use(9)


def test_training_again_repeats_the_settings(tmp_path):
    progress = Notes()
    dataset = fdt.connect(tmp_path / "a.duckdb", progress=progress).load("a", customers())
    terms = {"income": {"poor": {"falls": [40, 60]}, "rich": {"rises": [40, 60]}}}
    first = dataset.train(max_rules=3, terms=terms, ignore=["AGE"], seed=5).info
    again = dataset.train().info
    assert (again.settings, again.ignored, again.seed) == (first.settings, ["age"], 5)
    assert "version 1 (max_rules=3, terms, ignore=age, seed=5)" in progress.notes[-1]

    assert dataset.train(max_rules=5).info.settings == first.settings | {"max_rules": 5}
    other = dataset.train("random", trees=2).info
    assert (other.settings["max_rules"], other.ignored) == (RandomOptions().max_rules, ["age"])
    assert dataset.train().info.settings["trees"] == 2
    fresh = dataset.train(defaults=True).info
    assert (fresh.algorithm, fresh.settings["max_rules"], fresh.ignored) == ("fuzzy", None, [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trees": 3}, "fuzzy learner has no option trees"),
        ({"algorithm": "oak"}, "no algorithm 'oak'"),
        ({"max_rules": 0}, "max_rules must be at least 1"),
        ({"ignore": ["income", "age", "region"]}, "No column is left"),
        ({"ignore": "salary"}, "no column 'salary'"),
        ({"seed": -1}, "seed must be between"),
        ({"jobs": 0}, "jobs must be at least 1"),
    ],
)
def test_a_bad_setting_adds_no_version(loaded_locally, options, message):
    with pytest.raises(fdt.FdtError, match=message):
        loaded_locally.train(**options)
    assert loaded_locally.models() == []


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE leaves SET score = score + 1e-9 WHERE rule = 1",
        "DELETE FROM nodes WHERE node = 2",
        "UPDATE nodes SET parent = 99 WHERE node = 2",
        "UPDATE classes SET class = 'fine' WHERE class = 'good'",
        "UPDATE leaves SET rule = 1000 WHERE rule = 1",
        "DELETE FROM classes",
        "UPDATE models SET seed = 1",
        "UPDATE models SET settings = 'oops'",
    ],
)
def test_a_version_edited_by_sql_is_refused_and_can_be_replaced(loaded_locally, edit):
    loaded_locally.train()
    loaded_locally.sql(edit)
    with pytest.raises(fdt.FdtError, match="Version 1 was changed"):
        loaded_locally.model()
    assert loaded_locally.train(defaults=True).version == loaded_locally.model().version == 2


def test_removing_a_version_never_loses_decisions_silently(loaded):
    loaded.train().predict(new_cases())
    loaded.train(max_rules=2).predict(new_cases(5))
    with pytest.raises(fdt.FdtError, match="Version 2 is current"):
        loaded.remove(2)
    with pytest.raises(fdt.FdtError, match="20 stored decisions"):
        loaded.remove(1)
    loaded.use(1)
    assert loaded.remove(2, with_decisions=True) == 5
    assert loaded.sql("SELECT DISTINCT version FROM predictions") == [{"version": 1}]
    assert loaded.sql("SELECT DISTINCT version FROM nodes") == [{"version": 1}]
    assert loaded.model().evaluate().rows == 30
    assert loaded.train().version == 3


def test_pruning_by_hand_shows_in_models_and_in_the_diff(loaded):
    first = loaded.train()
    first.predict(new_cases(60))
    assert [each["data_changed"] for each in loaded.models()] == [False]
    (before,) = loaded.sql(
        "SELECT COUNT(CASE WHEN region = 'west' THEN 1 END) AS west, "
        "COUNT(CASE WHEN region = 'north' THEN 1 END) AS north, MIN(customer) AS first FROM train"
    )
    loaded.sql("DELETE FROM train WHERE region = 'west'")
    loaded.sql("UPDATE train SET risk = 'bad' WHERE region = 'north'")
    loaded.sql("INSERT INTO train VALUES (500, 10, 30, 'south', 'bad')")
    second = loaded.train()
    assert [each["data_changed"] for each in loaded.models()] == [True, False]

    found = loaded.diff(1, 2)
    assert found.rows == {
        "added": 1,
        "removed": before["west"],
        "relabelled": before["north"],
        "edited": 0,
    }
    assert found.accuracy == [first.evaluate().accuracy, second.evaluate().accuracy]
    was, now = (m.predict(new_cases(60), store=False).to_pylist() for m in (first, second))
    flipped = [a["id"] for a, b in zip(was, now, strict=True) if a["prediction"] != b["prediction"]]
    assert (found.decisions, found.flipped, found.flipped_ids) == (60, len(flipped), flipped[:20])
    assert flipped
    assert found.rules.n_added > 0
    assert loaded.diff(2, 2).flipped == loaded.diff(2, 2).rules.n_added == 0


def test_a_diff_across_a_reload_without_a_key_pairs_equal_rows(local):
    rows = customers().drop_columns("customer")
    dataset = local.load("a", rows[:100])
    dataset.train().predict(new_cases())
    local.load("a", rows[10:], replace=True).train()
    assert dataset.diff(1, 2).rows == {"added": 20, "removed": 10, "relabelled": 0, "edited": 0}


def test_a_model_file_scores_the_same_anywhere(loaded_locally, db, name, tmp_path):
    original = loaded_locally.train(costs={"bad": {"good": 3}})
    expected = original.predict(new_cases(), store=False)
    file = tmp_path / "model.json"
    file.write_text(original.to_json())
    assert fdt.load_model(file).predict(new_cases()).equals(expected)
    assert db.import_model(name, file).predict(new_cases()).equals(expected)
    assert db[name].explain(1001).prediction == expected["prediction"][0].as_py()
    in_sql = db[name].sql("SELECT prediction FROM scores ORDER BY id")
    assert [row["prediction"] for row in in_sql] == expected["prediction"].to_pylist()

    file.write_text(original.to_json()[:-40])
    with pytest.raises(fdt.FdtError):
        db.import_model(name, file)
    assert len(db[name].models()) == 1
