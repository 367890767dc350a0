import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest


def test_the_whole_loop_and_its_json(fdt, target, name, monkeypatch):
    monkeypatch.setenv("FDT_DB", target)
    loaded = fdt.json(f"load {name} customers.csv --id 1 --holdout 0.25")
    assert (loaded["train_rows"], loaded["test_rows"], loaded["target"]) == (90, 30, "risk")
    assert sum(loaded["classes"].values()) == 90
    assert loaded["columns"][2] == {"name": "region", "kind": "categorical", "missing": 0}
    assert name in [each["name"] for each in fdt.json("list")]
    assert fdt.json(f"stats {name}")["attribute_stats"][0]["attribute"] == "income"

    trained = fdt.json(f"train {name} --max-rules 4")
    assert (trained["version"], trained["algorithm"]) == (1, "fuzzy")
    rules = fdt.json(f"rules {name}")
    assert len(rules) == trained["rules"]
    assert {"rule", "text", "class", "support", "confidence"} <= rules[0].keys()
    figures = fdt.json(f"evaluate {name}")
    right = sum(figures["confusion"][label][label] for label in ("bad", "good"))
    assert figures["accuracy"] == right / figures["rows"] == trained["accuracy"] > 0.9

    decided = fdt.json(f"predict {name} cases.csv")
    assert [row["id"] for row in decided] == list(range(1001, 1021))
    explained = fdt.json(f"explain {name} --row 1001")
    assert explained["prediction"] == decided[0]["prediction"]
    assert {"rule", "text", "strength"} <= explained["rules"][0].keys()
    assert explained["what_if"][0]["prediction"] != explained["prediction"]
    assert fdt.json(f"verify {name}")["mismatches"] == 0

    doubtful = fdt.json(f"review {name} --limit 2")
    Path("verdicts.csv").write_text(
        "".join(["id,label\n", *(f"{r['id']},bad\n" for r in doubtful)])
    )
    added = fdt.json(f"rulings add {name} verdicts.csv --retrain --draft")
    assert (added["batch"], added["added"], added["version"]) == (1, 2, 2)
    assert fdt.json(f"diff {name} 1 2")["rows"]["added"] == 2
    fdt(f"use {name} 2")
    assert [each["current"] for each in fdt.json(f"models {name}")] == [False, True]
    assert fdt.json(f"rulings undo {name} 1") == {"batch": 1, "undone": 2}
    assert fdt.json(f"sql {name} 'SELECT COUNT(*) AS n FROM train'") == [{"n": 90}]
    fdt(f"drop {name} --yes")
    assert name not in [each["name"] for each in fdt.json("list")]


def test_the_demo_shows_rules_and_accuracy_and_can_be_repeated(fdt):
    shown = fdt("demo").stdout
    assert "IF petal_" in shown
    assert "Accuracy" in shown
    assert fdt("demo").stdout == shown
    assert "Decision:" in fdt(shown.split("Try next:\n  fdt ")[1].splitlines()[0]).stdout


def test_the_demo_leaves_a_users_set_alone(fdt):
    fdt("load demo customers.csv")
    assert "your own data" in fdt("demo", status=1).stderr
    assert fdt.json("models demo") == []


def test_results_go_to_standard_output_and_remarks_to_standard_error(fdt):
    result = fdt("load a - --id customer --holdout 0.25", input=Path("customers.csv").read_bytes())
    assert "The target is 'risk'" in result.stderr
    assert "90 training and 30 test rows" in result.stdout
    assert "classic fuzzy ID3" in fdt("train a --classic").stdout
    assert "classic=True" in fdt("train a").stderr
    assert "tuned ramps" in fdt("train a --no-classic").stdout
    rows = list(csv.DictReader(fdt("predict a").stdout.splitlines()))
    assert list(rows[0]) == ["id", "prediction", "confidence", "p_bad", "p_good", "version"]
    assert len(rows) == 30


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("stats a region", "dominant_values:"),
        ("rules a --tree", "rule 1"),
        ("rules a --class good --column INCOME", "THEN good"),
        ("evaluate a", "actual \\ predicted"),
        ("evaluate a --folds 3", "90 rows in 3 folds"),
        ("compare a --folds 2", "majority class"),
        ("terms a --n-terms 2", "[income]"),
        ("explain a income=70 region=west", "Decision: good"),
        ("export a --dialect postgresql --table t --view v", 'VIEW "v"'),
        ("export a --format dot", "digraph"),
        ("predict a --in-database", "decided 30 rows"),
        ("models a --log", "publish"),
        ("diff a 1 1", "would flip: 0"),
        ("sql a \"SELECT '[red]x' AS a, NULL AS a\"", "[red]x   NULL"),
    ],
)
def test_what_people_read(trained, line, expected):
    assert expected in trained(line).stdout


def test_files_that_commands_write(trained):
    trained("predict a cases.csv -o decisions.json")
    assert len(json.loads(Path("decisions.json").read_text())) == 20
    trained("report a -o a.html --row 1001")
    assert Path("a.html").read_text().lower().startswith("<!doctype html>")
    trained("export a -o model.json")
    trained("--db other.duckdb import b model.json")
    assert trained.json("--db other.duckdb rules b") == trained.json("rules a")
    trained("terms a -o terms.toml")
    assert "income" in trained.json("train a --terms terms.toml")["settings"]["terms"]


def test_weights_and_costs_from_flags(trained):
    settings = trained.json("train a --class-weight bad=3 --cost bad good 5")["settings"]
    assert (settings["class_weight"], settings["costs"]) == ({"bad": 3}, {"bad": {"good": 5}})
    assert trained.json("evaluate a")["cost"] is not None


def test_biased_test_rows_give_bounds_and_no_accuracy(trained):
    assert "--yes" in trained("rulings add a --correct", status=1).stderr
    trained("rulings add a --correct --yes --retrain")
    assert "accuracy" not in trained.json("evaluate a")
    assert "lies between" in trained("evaluate a").stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("load b nothing.csv", "nothing.csv"),
        ("load b customers.csv --target colour", "no column 'colour'"),
        ("load a customers.csv", "--replace"),
        ("load 'b c' customers.csv", "cannot name a set"),
        ("load customers.csv b", "name comes first"),
        ("load b", "Say where the rows are"),
        ("train b", "no set 'b'"),
        ("train a --terms nothing.toml", "nothing.toml"),
        ("train a --shape gaussian", "classic"),
        ("rules a --version 5", "no version 5"),
        ("predict a cases.csv -o out.docx", ".csv"),
        ("report a -o nowhere/a.html", "nowhere"),
        ("explain a", "--row"),
        ("explain a income=much", "much"),
        ("sql a 'SELECT nothing FROM train'", "nothing"),
        ("stats a risk", "not a feature"),
        ("drop a", "--yes"),
        ("import a customers.csv", "model"),
        ("--db customers.csv/x load b customers.csv", "customers.csv"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(trained, line, cause):
    before = trained.json("list")
    result = trained(line, status=1)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert cause in result.stderr.splitlines()[-1]
    assert trained.json("list") == before


@pytest.mark.parametrize(
    "line",
    [
        "rulings add a",
        "rulings add a --row 1",
        "predict a cases.csv --in-database",
        "predict a --into t",
        "explain a income",
        "export a --format dot --table t",
        "train a --class-weight heavy",
    ],
)
def test_wrong_usage_exits_with_two(fdt, line):
    assert "Usage:" in fdt(line, status=2).stderr


def modules_loaded_by(*lines):
    script = (
        "import sys; from fdt.cli.main import main\n"
        f"for line in {lines!r}: main(line.split(), standalone_mode=False)\n"
        "print(*sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    return set(printed.splitlines()[-1].split())


def test_commands_import_only_what_they_need(trained):
    assert not {"numpy", "sqlalchemy", "rich"} & modules_loaded_by("--help", "train --help")
    reading = modules_loaded_by("list", "models a", "rules a", "sql a SELECT(1)")
    assert not {"numba", "sklearn", "alembic"} & reading
    assert "sklearn" not in modules_loaded_by("train a", "predict a cases.csv")


def test_the_process_does_without_pandas(trained):
    command = [sys.executable, "-X", "importtime", "-m", "fdt", "predict", "a", "cases.csv"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    assert finished.stdout.startswith(("id,", '"id",'))
    assert " pyarrow.compute" in finished.stderr
    assert " pandas.core" not in finished.stderr
