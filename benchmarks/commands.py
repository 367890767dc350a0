"""Every command, for each learner and engine, on inputs of five shapes that nothing was tuned to.

Each command makes one Python call, so the same table times both interfaces: in this process, where
the libraries are loaded already, and as a new process by adding the start-up in the first table.
"""

import argparse
import os
import shlex
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow.csv import write_csv

from benchmarks.harness import Target, print_table, print_targets
from benchmarks.processes import run_fdt, run_python
from fdt.cli.main import main as fdt_main
from fdt.datasets import IRIS
from fdt.errors import FdtError
from fdt.learn.learners import LEARNERS

SET = "benchmark_commands"
Random = np.random.Generator


def numbers(random: Random, rows: int, columns: int, classes: int) -> pa.Table:
    """Synthetic: each class is two overlapping blobs in the first nine columns."""
    centres = random.normal(size=(2 * classes, columns)) * (np.arange(columns) < 9)
    blob = random.integers(2 * classes, size=rows)
    values = (centres[blob] * 1.2 + random.normal(size=(rows, columns))).round(3)
    labels = np.char.add("k", (blob // 2).astype(str))
    return pa.table({f"x{i}": column for i, column in enumerate(values.T)} | {"class": labels})


def texts(random: Random, rows: int) -> pa.Table:
    """Synthetic: 30 text columns, the first with 5,000 values, of which six matter."""
    sizes = [5000, *random.integers(2, 30, 29)]
    codes = [random.integers(size, size=rows) for size in sizes]
    odds = sum(random.normal(size=size)[code] for size, code in zip(sizes[:6], codes, strict=False))
    labels = np.where(odds + random.logistic(size=rows) > 0, "yes", "no")
    columns = {f"t{i}": np.char.add("v", code.astype(str)) for i, code in enumerate(codes)}
    return pa.table(columns | {"class": labels})


SHAPES: dict[str, Callable[[Random, float], pa.Table]] = {
    "small": lambda random, times: numbers(random, round(150 * times), 4, 3),
    "tall": lambda random, times: numbers(random, round(400_000 * times), 9, 4),
    "wide": lambda random, times: numbers(random, round(10_000 * times), 210, 2),
    "text": lambda random, times: texts(random, round(100_000 * times)),
    "classes": lambda random, times: numbers(random, round(20_000 * times), 12, 100),
}

_ONCE = ("load {} rows.csv --holdout 0.25", "stats {}", "terms {}", "list")
_PER_LEARNER = (
    "train {} --algorithm {learner}",
    "rules {}",
    "evaluate {}",
    "predict {} -o out.csv",
    "predict {} cases.csv --reasons -o out.csv",
    "explain {} --row 1",
    "review {} -o out.csv",
    "export {} -o out.json",
    "export {} -o out.dot",
    "export {} -o out.sql",
    "verify {} --limit 1000",
    "report {} -o out.html",
)
_LAST = (
    "models {}",
    "use {} 1",
    "predict {} --pending --in-database",
    "sql {} 'SELECT * FROM scores WHERE id = 1'",
    "diff {} 1 {last}",
    "evaluate {} --folds 3",
    "rulings add {} --correct --yes",
    "rulings undo {} 1",
    "load {} rows.csv --holdout 0.25 --replace",
    "drop {} --yes",
)


def seconds(target: str, line: str) -> str:
    start = time.perf_counter()
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
        try:
            fdt_main(["--db", target, *shlex.split(line)], standalone_mode=False)
        except Exception as error:
            if not isinstance(error.__context__, FdtError):
                raise
            return "refused"
    return f"{time.perf_counter() - start:.2f}"


def every_command(target: str, rows: pa.Table, learners: list[str]) -> dict[str, str]:
    write_csv(rows, "rows.csv")
    write_csv(rows[: len(rows) // 10], "cases.csv")
    steps = [
        *(("", line) for line in _ONCE),
        *((learner, line) for learner in learners for line in _PER_LEARNER),
        *(("", line) for line in _LAST),
    ]
    times = {}
    for learner, line in steps:
        line = line.format(SET, learner=learner, last=len(learners))
        shown = f"{learner} `{line.replace(f' {SET}', '')}`".strip()
        times[shown] = seconds(target, line)
    return times


def start_up() -> None:
    def least(run: Callable[[], object]) -> float:
        return min(run().seconds for _ in range(7))

    os.environ["NUMBA_CACHE_DIR"] = str(Path("kernels").absolute())
    run_fdt("iris.duckdb", "load", "iris", IRIS, "--holdout", 0.3)
    first = run_fdt("iris.duckdb", "train", "iris").seconds
    click = least(lambda: run_python("-c", "import click"))
    sklearn = least(lambda: run_python("-c", "import sklearn.tree, pandas"))
    lines = ("--help", "list", "rules iris", "train iris", "predict iris")
    times = {line: least(lambda w=line: run_fdt("iris.duckdb", *w.split())) for line in lines}
    del os.environ["NUMBA_CACHE_DIR"]
    yardsticks = {"import click": click, "import sklearn.tree, pandas": sklearn}
    rows = [(f"`{name}`", f"{each:.2f}") for name, each in (times | yardsticks).items()]
    print_table("A new process, in seconds", ("", "seconds"), rows)
    print_targets(
        "Start-up",
        [
            Target("`--help` over importing click", times["--help"] / click, 3, "{:.2f}x", True),
            *(
                Target(
                    f"`{line}` over importing scikit-learn",
                    times[line] / sklearn,
                    1.25,
                    "{:.2f}x",
                    True,
                )
                for line in ("train iris", "predict iris")
            ),
            Target("seconds of compiling, once", first - times["train iris"], 20, at_most=True),
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mysql", metavar="URL", help="time this server instead of DuckDB")
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--times", type=float, default=1, help="multiply the rows by this")
    parser.add_argument("--start-up", action="store_true", help="time new processes first")
    arguments = parser.parse_args()
    target, random = arguments.mysql or "commands.duckdb", np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if arguments.start_up:
            start_up()
        every_command("warm-up.duckdb", SHAPES["small"](random, 1), arguments.learners)
        columns = {
            shape: every_command(target, SHAPES[shape](random, arguments.times), arguments.learners)
            for shape in arguments.shapes
        }
    title = f"{'MySQL' if arguments.mysql else 'DuckDB'}, {arguments.times:g}x the rows, in seconds"
    commands = next(iter(columns.values()), {})
    print_table(title, ("", *columns), ([c, *(t[c] for t in columns.values())] for c in commands))


if __name__ == "__main__":
    main()
