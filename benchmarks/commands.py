"""Every command, for each learner and engine, on inputs of five shapes that nothing was tuned to.

Each command makes one Python call, so the same table times both interfaces: in this process, where
the libraries are loaded already, and as a new process by adding what `benchmarks.start_up` shows.
The calls that have no command are timed beside them.
"""

import argparse
import os
import shlex
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from itertools import product

import click
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import write_csv

import fdt
from benchmarks.harness import print_table
from benchmarks.processes import cpu_clock
from fdt.cli.main import main as fdt_main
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

_FIRST = ("load {} rows.csv --holdout 0.25 --id key", "stats {}", "terms {}", "list")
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
    "import {} out.json --draft",
    "remove {} {imported}",
    "models {}",
    "use {} 1",
    "predict {} --in-database --query 'SELECT * FROM fdt_benchmark_commands.cases'",
    "sql {} 'SELECT * FROM scores WHERE id = 1'",
    "diff {} 1 {last}",
    "evaluate {} --folds 2",
    "compare {} --folds 2 --rows 20000",
    "rulings add {} --correct --yes",
    "rulings list {} --json",
    "rulings undo {} 1",
    "load {} cases.csv --append",
    "load {} --from-table fdt_benchmark_commands.train --replace --id key",
    "drop {} --yes",
)
_ESTIMATORS = {
    "fuzzy": "FuzzyTreeClassifier",
    "geometric": "GeometricTreeClassifier",
    "random": "RandomTreesClassifier",
    "evolved": "EvolvedTreeClassifier",
}
Step = tuple[str, Callable[[], object]]


def steps(target: str, rows: pa.Table, learners: list[str]) -> Iterator[Step]:
    def command(line: str, learner: str = "") -> Step:
        line = line.format(SET, learner=learner, last=len(learners), imported=len(learners) + 1)
        shown = line.replace(f" {SET}", "").replace(f"fdt_{SET}.", "")
        words = ["--db", target, *shlex.split(line)]
        return f"{learner} `{shown}`".strip(), partial(fdt_main, words, standalone_mode=False)

    yield from map(command, _FIRST)
    for learner in learners:
        yield from (command(line, learner) for line in _PER_LEARNER)
        if "://" not in target:
            yield from calls_without_a_database(learner, rows)
    yield from map(command, _LAST)


def calls_without_a_database(learner: str, rows: pa.Table) -> Iterator[Step]:
    estimator = getattr(fdt, _ESTIMATORS[learner])()
    X, y = rows.drop_columns(["key", "class"]).to_pandas(), rows["class"].to_numpy()
    cut = len(rows) * 3 // 4
    yield f"{learner} `load_model().predict()`", lambda: fdt.load_model("out.json").predict(X[cut:])
    yield f"{learner} `fit()`", lambda: estimator.fit(X[:cut], y[:cut])
    yield f"{learner} `predict_proba()`", lambda: estimator.predict_proba(X[cut:])


def seconds(work: Callable[[], object], clock: Callable[[], float]) -> str:
    start = clock()
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
        try:
            work()
        except click.ClickException as error:
            if "limit" not in error.message and "at most" not in error.message:
                raise
            return "refused"
    spent = clock() - start
    return f"{spent:.1f}" if spent < 10 else f"{spent:.0f}"


def every_step(target: str, rows: pa.Table, learners: list[str]) -> dict[str, str]:
    rows = rows.add_column(0, "key", pa.array(np.arange(1, len(rows) + 1)))
    write_csv(rows, "rows.csv")
    cases = rows[: len(rows) // 10]
    write_csv(cases.set_column(0, "key", pc.add(cases["key"], len(rows))), "cases.csv")
    clock, times = cpu_clock(target), {}
    for name, work in steps(target, rows, learners):
        times[name] = seconds(work, clock)
        print(len(rows), name, times[name], sep="\t", file=sys.stderr, flush=True)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mysql", metavar="URL", help="a server on this machine, for DuckDB")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument(
        "--times", nargs="+", type=float, default=[1, 10], help="multiply the rows by each of these"
    )
    arguments = parser.parse_args()
    target, learners = arguments.mysql or "commands.duckdb", arguments.learners
    cells: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        every_step("warm-up.duckdb", SHAPES["small"](np.random.default_rng(0), 1), learners)
        for times, shape in product(arguments.times, arguments.shapes):
            rows = SHAPES[shape](np.random.default_rng(0), times)
            for name, spent in every_step(target, rows, learners).items():
                cells[name][shape].append(spent)
    sizes = " / ".join(f"{times:g}x" for times in arguments.times)
    print_table(
        f"{'MySQL' if arguments.mysql else 'DuckDB'}: CPU seconds at {sizes} the rows",
        ("", *arguments.shapes),
        ([name, *map(" / ".join, row.values())] for name, row in cells.items()),
    )


if __name__ == "__main__":
    main()
