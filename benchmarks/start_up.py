"""What a new process costs: imports, loading kernels, and compiling them the first time."""

import compileall
import os
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path

import fdt
from benchmarks.harness import Target, print_table, print_targets
from benchmarks.processes import Finished, run_fdt, run_python
from fdt.datasets import IRIS
from fdt.learn.learners import LEARNERS

FILE, REPEATS = "iris.duckdb", 7
CLICK, SCIKIT_LEARN = "import click", "import sklearn.tree, pandas"
COMMANDS = ("--help", "list", "models iris", "rules iris", "train iris", "predict iris")


def compiling(learner: str) -> float:
    """How much longer training and scoring take with an empty kernel cache than with a full one."""

    def seconds() -> float:
        trained = run_fdt(FILE, "train", "iris", "--defaults", "--algorithm", learner)
        return trained.seconds + run_fdt(FILE, "predict", "iris").seconds

    os.environ["NUMBA_CACHE_DIR"] = str(Path(learner).absolute())
    return seconds() - seconds()


def least_seconds(runs: dict[str, Callable[[], Finished]]) -> dict[str, float]:
    """They take turns, so that a slow spell of the machine falls on all alike."""
    rounds = [{name: run().seconds for name, run in runs.items()} for _ in range(REPEATS)]
    return {name: min(each[name] for each in rounds) for name in runs}


def main() -> None:
    compileall.compile_dir(Path(fdt.__file__).parent, quiet=1)  # as pip does when it installs
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        run_fdt(FILE, "load", "iris", IRIS, "--holdout", 0.3)
        # The default learner goes last, so that its version is current and its kernels are warm.
        first_runs = {learner: compiling(learner) for learner in reversed(LEARNERS)}
        times = least_seconds(
            {line: partial(run_fdt, FILE, *line.split()) for line in COMMANDS}
            | {line: partial(run_python, "-c", line) for line in (CLICK, SCIKIT_LEARN)}
        )
    rows = [(f"`{name}`", f"{seconds:.2f}") for name, seconds in times.items()]
    print_table("A new process, in seconds by the clock", ("", "seconds"), rows)
    pairs = [("--help", CLICK, 3), *((line, SCIKIT_LEARN, 1.25) for line in COMMANDS[-2:])]
    targets = [
        Target(f"`{line}` over `{other}`", times[line] / times[other], most, "{:.2f}x", True)
        for line, other, most in pairs
    ]
    targets += [
        Target(f"{learner}: seconds of compiling, once", first_runs[learner], 20, at_most=True)
        for learner in LEARNERS
    ]
    print_targets("Targets for starting", targets)


if __name__ == "__main__":
    main()
