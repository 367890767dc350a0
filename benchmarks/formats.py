"""Times `load` for each format against the usual library's reader plus a bulk insert.

The rows are synthetic: nine columns of decimals and four classes. The peer only fills one table;
fdt also checks every cell and creates the set's keys and views. Speed is judged by the clock.
CPU seconds are those of this process, on all its threads, and leave out a server's.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from uuid import uuid4

import arff
import duckdb
import numpy as np
import pandas as pd
import sqlalchemy
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import fdt
from benchmarks.harness import LABEL, Target, print_environment, print_table, print_targets

CLASSES = ["good", "fair", "poor", "failed"]
INSERTED_AT_ONCE = 20_000


def synthetic_rows(n_rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(30, 10, (n_rows, 9)).round(2)).add_prefix("x")
    return frame.assign(**{LABEL: random.choice(CLASSES, n_rows)})


def write_arff(frame: pd.DataFrame, path: Path) -> None:
    declared = "".join(f"@attribute {name} numeric\n" for name in frame.columns[:-1])
    header = f"@relation rows\n{declared}@attribute {LABEL} {{{','.join(CLASSES)}}}\n@data\n"
    path.write_text(header + frame.to_csv(index=False, header=False))


def read_arff(path: Path) -> pd.DataFrame:
    content = arff.loads(path.read_text())
    return pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])


def write_c45(frame: pd.DataFrame, path: Path) -> None:
    declared = "".join(f"{name}: continuous.\n" for name in frame.columns[:-1])
    path.with_suffix(".names").write_text(f"{', '.join(CLASSES)}.\n{declared}")
    frame.to_csv(path, index=False, header=False)


def write_libsvm(frame: pd.DataFrame, path: Path) -> None:
    labels, _ = pd.factorize(frame[LABEL])
    dump_svmlight_file(frame.drop(columns=LABEL), labels, str(path), zero_based=False)


def read_libsvm(path: Path) -> pd.DataFrame:
    X, y = load_svmlight_file(path)
    return pd.DataFrame(X.toarray()).add_prefix("x").assign(**{LABEL: y})


class Format(NamedTuple):
    name: str
    suffix: str
    write: Callable[[pd.DataFrame, Path], object]
    read: Callable[[Path], pd.DataFrame]
    share_of_rows: float = 1
    target: float = 1


write_csv = partial(pd.DataFrame.to_csv, index=False)
FORMATS = [
    Format("CSV", ".csv", write_csv, pd.read_csv, target=2),
    Format("CSV, gzip", ".csv.gz", write_csv, pd.read_csv),
    Format("aligned", ".txt", partial(write_csv, sep=" "), partial(pd.read_csv, sep=r"\s+")),
    Format("Parquet", ".parquet", pd.DataFrame.to_parquet, pd.read_parquet),
    Format(
        "JSON Lines",
        ".jsonl",
        partial(pd.DataFrame.to_json, orient="records", lines=True),
        partial(pd.read_json, lines=True),
    ),
    Format("ARFF", ".arff", write_arff, read_arff),
    Format("C4.5", ".data", write_c45, lambda path: pd.read_csv(path, header=None).add_prefix("x")),
    Format("LIBSVM", ".svm", write_libsvm, read_libsvm),
    Format(
        "Excel",
        ".xlsx",
        partial(pd.DataFrame.to_excel, index=False),
        partial(pd.read_excel, engine="openpyxl"),
        share_of_rows=1 / 8,
    ),
]


class Seconds(NamedTuple):
    clock: float
    cpu: float


@contextmanager
def stopwatch(times: list[Seconds]) -> Iterator[None]:
    clock, cpu = time.perf_counter(), time.process_time()
    yield
    times.append(Seconds(time.perf_counter() - clock, time.process_time() - cpu))


def time_fdt(path: Path, url: str | None, times: list[Seconds]) -> None:
    name = f"formats_{uuid4().hex[:8]}"
    target = url or str(path.with_name(f"{name}.duckdb"))
    with stopwatch(times), fdt.connect(target) as database:
        database.load(name, path)
    with fdt.connect(target) as database:
        database.drop(name)


def time_peer(path: Path, format: Format, url: str | None, times: list[Seconds]) -> None:
    name = f"formats_{uuid4().hex[:8]}"
    if url is None:
        with stopwatch(times), duckdb.connect(path.with_name(f"{name}.duckdb")) as database:
            database.from_df(format.read(path)).create("rows")
        return
    engine = sqlalchemy.create_engine(sqlalchemy.make_url(url).set(drivername="mysql+pymysql"))
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE SCHEMA {name}")
        try:
            with stopwatch(times):
                frame = format.read(path)
                frame.to_sql("rows", engine, schema=name, index=False, chunksize=INSERTED_AT_ONCE)
        finally:
            connection.exec_driver_sql(f"DROP SCHEMA {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", metavar="URL", help="a MySQL server to use in place of DuckDB")
    parser.add_argument("--rows", type=int, default=400_000, help="an eighth of them for Excel")
    parser.add_argument("--repeats", type=int, default=3, help="the best time of these counts")
    parser.add_argument("--only", nargs="+", choices=[format.name for format in FORMATS])
    arguments = parser.parse_args()

    rows, targets = [], []
    for format in (each for each in FORMATS if each.name in (arguments.only or [each.name])):
        n_rows = int(arguments.rows * format.share_of_rows)
        ours: list[Seconds] = []
        theirs: list[Seconds] = []
        with TemporaryDirectory() as folder:
            path = Path(folder, f"rows{format.suffix}")
            format.write(synthetic_rows(n_rows), path)
            for _ in range(arguments.repeats):
                time_fdt(path, arguments.db, ours)
                time_peer(path, format, arguments.db, theirs)
        fdt_best, peer_best = min(ours), min(theirs)
        seconds = (fdt_best.clock, peer_best.clock, fdt_best.cpu, peer_best.cpu)
        rows.append((format.name, f"{n_rows:,}", *(f"{each:.2f}" for each in seconds)))
        ratio = peer_best.clock / fdt_best.clock
        targets.append(Target(format.name, ratio, format.target, "{:.1f}x"))

    engine = "MySQL" if arguments.db else "DuckDB"
    headings = ("format", "rows", "fdt", "peer", "fdt, CPU", "peer, CPU")
    print_table(f"Seconds to load into {engine}", headings, rows)
    print_targets(f"Speed of loading into {engine}, against the peer", targets)
    print_environment("pandas", "pyarrow", "duckdb", "liac-arff", "openpyxl")


if __name__ == "__main__":
    main()
