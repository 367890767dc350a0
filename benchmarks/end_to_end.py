"""Load, train and predict from the command line: against a pandas script, and on every data set."""

import tempfile
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from pyarrow.csv import write_csv

import fdt
from benchmarks.harness import Target, argument_parser, print_table, print_targets
from benchmarks.processes import Finished, run_fdt, run_python
from fdt.datasets.synthetic import modem

SET, ROUNDS = "benchmark_end_to_end", 3


def by_pandas(url: str, file: Path) -> Finished:
    server = sa.create_engine(sa.make_url(url).set(drivername="mysql+pymysql"))
    with server.begin() as connection:
        connection.execute(sa.schema.CreateSchema(SET))
    try:
        theirs = sa.make_url(url).set(database=SET).render_as_string(hide_password=False)
        return run_python("-m", "benchmarks.pandas_script", theirs, file)
    finally:
        with server.begin() as connection:
            connection.execute(sa.schema.DropSchema(SET))


def by_fdt(url: str, file: Path) -> list[Finished]:
    load = run_fdt(url, "load", SET, file, "--holdout", 0.3)
    train = run_fdt(url, "train", SET, "--json")
    predict = run_fdt(url, "predict", SET, "-o", file.with_name("decisions.csv"))
    fdt.connect(url).drop(SET)
    return [load, train, predict]


def against_pandas(url: str, folder: Path) -> list[Target]:
    file, rows, ratios = folder / "modem.csv", [], []
    write_csv(modem(), file)
    for number in range(1, ROUNDS + 1):
        peer, steps = by_pandas(url, file), by_fdt(url, file)
        times = [step.seconds for step in steps]
        ratios.append(peer.seconds / sum(times))
        rows.append((number, *(f"{s:.1f}" for s in (*times, sum(times), peer.seconds))))
    header = ("round", "load", "train", "predict", "fdt in all", "the script")
    print_table("The modem set on MySQL, in seconds", header, rows)
    train = steps[1]
    return [
        Target("modem: times faster, in the median round", float(np.median(ratios)), 2, "{:.1f}x"),
        Target(
            "modem: accuracy, against the script's",
            train.json()["accuracy"],
            float(peer.output),
            "{:.1%}",
        ),
        Target(
            "modem: training's peak memory, GB", train.peak_bytes / 1e9, 1, "{:.2f}", at_most=True
        ),
    ]


def on_every_set(url: str, folder: Path, sets: list[Path]) -> list[Target]:
    accuracies, rows = {}, []
    for data in sets:
        results = []
        for target in (folder / "sets.duckdb", url):
            run_fdt(target, "load", SET, data / "train.csv.gz", "--test", data / "test.csv.gz")
            run_fdt(target, "train", SET)
            figures = run_fdt(target, "evaluate", SET, "--json").json()
            decided = run_fdt(target, "predict", SET).output
            results.append(
                (figures["accuracy"], run_fdt(target, "rules", SET, "--json").json(), decided)
            )
            fdt.connect(target).drop(SET)
        accuracies[data.name], rules, _ = results[0]
        rows.append(
            (data.name, f"{accuracies[data.name]:.1%}", len(rules), results[0] == results[1])
        )
    print_table("From the command line", ("set", "accuracy", "rules", "same on both engines"), rows)
    floors = {"shuttle": 0.995, "iris": 0.93}
    return [
        Target("mean accuracy", float(np.mean(list(accuracies.values()))), 0.948, "{:.2%}"),
        *(
            Target(name, accuracies[name], floors[name], "{:.2%}")
            for name in floors
            if name in accuracies
        ),
        Target(
            "sets with the same rules and scores", sum(row[-1] for row in rows), len(rows), "{}"
        ),
    ]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--mysql", required=True, metavar="URL")
    parser.add_argument("--part", choices=("modem", "sets"), help="run only this half")
    arguments = parser.parse_args()
    sets = sorted(path.parent for path in arguments.datasets.glob("*/train.csv.gz"))
    sets = [each for each in sets if each.name in (arguments.only or [each.name])]
    targets = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run_fdt(folder / "warm-up.duckdb", "demo")
        if arguments.part != "sets":
            targets += against_pandas(arguments.mysql, folder)
        if arguments.part != "modem":
            targets += on_every_set(arguments.mysql, folder, sets)
    print_targets("Targets", targets)


if __name__ == "__main__":
    main()
