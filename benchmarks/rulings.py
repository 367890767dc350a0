"""What 100,000 rulings cost beside loading 100,000 rows."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow.csv import write_csv

import fdt
from benchmarks.harness import Target, print_table, print_targets
from benchmarks.processes import cpu_clock
from fdt.datasets.synthetic import modem

SET, ROWS = "benchmark_rulings", 100_000


def measure(target: str, folder: Path) -> dict[str, float]:
    rows = modem(3 * ROWS).add_column(0, "modem", pa.array(np.arange(3 * ROWS)))
    files = {}
    for index, side in enumerate(("train", "test", "cases")):
        part = rows.slice(index * ROWS, ROWS)
        files[side], files[f"on {side}"] = folder / f"{side}.csv", folder / f"on-{side}.csv"
        write_csv(part, files[side])
        # Reversed, most labels differ from those stored, which is the dearer kind of ruling.
        write_csv(pa.table({"id": part[0], "label": part.columns[-1][::-1]}), files[f"on {side}"])

    db = fdt.connect(target)
    dataset = db.load(SET, files["train"], test=files["test"], id="modem")
    dataset.train(max_rules=32).predict(files["cases"])
    clock = cpu_clock(target)

    def seconds(work: Callable[[], object]) -> float:
        start = clock()
        work()
        return clock() - start

    times = {"load": seconds(lambda: db.load(f"{SET}_alone", files["cases"], id="modem"))}
    for side in ("cases", "test", "train"):
        times[side] = seconds(lambda side=side: dataset.rulings.add(files[f"on {side}"], yes=True))
    for name in (SET, f"{SET}_alone"):
        db.drop(name)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mysql", required=True, metavar="URL", help="a server on this machine")
    with tempfile.TemporaryDirectory() as folder:
        targets = {"DuckDB": f"{folder}/rulings.duckdb", "MySQL": parser.parse_args().mysql}
        results = {engine: measure(target, Path(folder)) for engine, target in targets.items()}
    print_table(
        "100,000 rows, in CPU seconds of client and server",
        ("", "load", "rule on cases", "rule on test rows", "rule on training rows"),
        [
            (engine, *(f"{each:.2f}" for each in times.values()))
            for engine, times in results.items()
        ],
    )
    print_targets(
        "Targets",
        (
            Target(
                f"{engine}: the slowest over the load",
                max(t.values()) / t["load"],
                3,
                "{:.1f}x",
                True,
            )
            for engine, t in results.items()
        ),
    )


if __name__ == "__main__":
    main()
