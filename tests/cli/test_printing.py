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
        "       income is high",
    ]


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
