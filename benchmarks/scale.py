"""Time, peak memory and accuracy on DuckDB as the synthetic modem set grows a hundredfold."""

import argparse
import resource
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import Target, print_table, print_targets
from benchmarks.processes import run_fdt, run_python
from fdt.memory import budget

SIZES = (410_000, 4_100_000, 41_000_000)
TEST_ROWS = 400_000
BUDGET = "2GB"


class Step(NamedTuple):
    seconds: float  # of CPU time
    peak_bytes: int
    output: Any

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_bytes / 1e9:.2f} GB"


def command(database: Path, *arguments: Any) -> Step:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    finished = run_fdt(database, *arguments, "--json")
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return Step(seconds, finished.peak_bytes, finished.json())


def modem_file(path: Path, rows: int, seed: int) -> Path:
    run_python("-m", "fdt.datasets", "modem", path, "--rows", rows, "--seed", seed)
    return path


def measure(rows: int, test: Path) -> dict[str, Step]:
    with tempfile.TemporaryDirectory(dir=test.parent) as name:
        database, file = Path(name, "scale.duckdb"), modem_file(Path(name, "rows.parquet"), rows, 0)
        return {
            "load": command(database, "load", "modem", file, "--test", test),
            "train": command(database, "train", "modem", "--memory", BUDGET),
            "evaluate": command(database, "evaluate", "modem"),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=SIZES)
    parser.add_argument("--folder", help="for the files, which take up to 5 GB")
    arguments = parser.parse_args()
    results = {}

    def table_row(rows: int) -> tuple:
        results[rows] = steps = measure(rows, test)
        rules, accuracy = (steps["train"].output[name] for name in ("rules", "accuracy"))
        return f"{rows:,}", *steps.values(), rules, f"{accuracy:.2%}"

    with tempfile.TemporaryDirectory(dir=arguments.folder) as name:
        test = modem_file(Path(name, "test.parquet"), TEST_ROWS, 1)
        measure(50_000, test)  # compiles the kernels
        print_table(
            f"The modem set with a budget of {BUDGET}: CPU time and peak memory of each command",
            ("training rows", "load", "train", "evaluate", "rules", "accuracy"),
            map(table_row, arguments.rows),
        )

    peak = max(step.peak_bytes for steps in results.values() for step in steps.values())
    targets = [Target("peak memory, GB", peak / 1e9, budget(BUDGET) / 1e9, "{:.2f}", at_most=True)]
    seconds = {n: steps["load"].seconds + steps["train"].seconds for n, steps in results.items()}
    accuracies = {n: steps["train"].output["accuracy"] for n, steps in results.items()}
    for fewer, more in pairwise(results):
        span, growth = f"{fewer:,} to {more:,} rows", seconds[more] / seconds[fewer]
        gain = 100 * (accuracies[more] - accuracies[fewer])
        targets.append(Target(f"{span}: time", growth, more / fewer, "{:.1f}x", at_most=True))
        targets.append(Target(f"{span}: accuracy, points", gain, 0, "{:+.2f}"))
    print_targets("Targets", targets)


if __name__ == "__main__":
    main()
