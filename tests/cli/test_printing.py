import sys

from fdt.cli.printing import grid


def test_columns_line_up_and_a_value_stays_on_its_line(capsys):
    grid(["name", "n"], [["東京", 5], ["a\nb\x1b", 120], ["[bold]", None]])
    assert capsys.readouterr().out.splitlines() == [
        "name         n",
        "──────────────",
        "東京         5",
        r"a\nb\x1b   120",
        "[bold]",
    ]


def test_a_terminal_wraps_the_last_column(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "24")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    grid(["rule", "text"], [[1, "IF age is low AND income is high"]])
    assert capsys.readouterr().out.splitlines()[2:] == [
        "   1   IF age is low AND",
        "         income is high",
    ]


def test_a_terminal_gets_a_wide_table_in_blocks(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "24")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    grid(["name", "minimum", "maximum", "mean"], [["age", 18, 99, 40]])
    assert capsys.readouterr().out.splitlines() == [
        "name   minimum   maximum",
        "────────────────────────",
        "age         18        99",
        "",
        "name   mean",
        "───────────",
        "age      40",
    ]


def test_a_rule_has_a_line_for_each_clause(trained):
    (rule,) = trained.json("rules a --limit 1")
    heading, _, *lines = trained("rules a --limit 1").stdout.splitlines()
    assert len(lines) == len(rule["conditions"]) + 1
    assert " ".join(line[heading.index("text") :] for line in lines) == rule["text"]
    assert "not a tree" in trained("rules a --tree --class good", 2).stderr


def test_the_columns_of_a_wide_set_are_not_all_listed(fdt):
    rows = [
        [f"x{n}" for n in range(70)] + ["y"],
        *([f"{n}.5"] * 70 + ["ab"[n % 2]] for n in range(8)),
    ]
    loaded = fdt("load wide -", input="\n".join(map(",".join, rows))).stdout
    assert "70 numeric" in loaded
    assert "and 40 more" in loaded
    assert "and 10 more" in fdt("stats wide").stdout


def test_empty_lists_and_absent_numbers_are_explained(fdt):
    fdt("load a customers.csv --id customer")
    assert "no versions yet" in fdt("models a").stderr
    assert "no rulings yet" in fdt("rulings list a").stderr
    assert "no batch 9" in fdt("rulings list a --batch 9", 1).stderr
    fdt("train a")
    assert "no decision 0" in fdt("explain a --decision 0", 1).stderr
    assert "no version 0" in fdt("explain a --row 1 --version 0", 1).stderr
    assert "goes with --correct" in fdt("rulings add a --row 1 --label bad --version 1", 2).stderr
    assert "no test rows" in fdt("diff a 1 1").stdout
