"""Scoring inside the database: its speed on MySQL, and its agreement with Python on four engines.

Times are elapsed seconds, since most of the work is the server's: run it on a quiet machine.
It creates, and drops again, schemas whose names start with `fdt_benchmark_`.
"""

import argparse
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import sqlalchemy as sa
from sklearn.tree import DecisionTreeClassifier

import fdt
from benchmarks.harness import (
    LABEL,
    Target,
    argument_parser,
    print_environment,
    print_table,
    print_targets,
    read_sets,
    tall_set,
)
from fdt.errors import FdtError

DRIVERS = {"mysql": "mysql+pymysql", "mariadb": "mysql+pymysql", "postgresql": "postgresql+psycopg"}
LEARNERS = {
    "fuzzy": {"algorithm": "fuzzy"},
    "classic": {"algorithm": "fuzzy", "classic": True, "max_rules": 64},
    "geometric": {"algorithm": "geometric", "max_depth": 6},
    "boosted": {"algorithm": "geometric", "rounds": 3, "max_depth": 3},
    "random": {"algorithm": "random", "trees": 3, "max_depth": 6},
    "evolved": {"algorithm": "evolved", "population": 40, "generations": 20},
}
CHECKED_ROWS, SWEEP_TRAIN_ROWS = 200, 2000
LOOKUPS = 50


def elapsed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@contextmanager
def scratch(engine: str, url: str) -> Iterator[tuple[sa.Connection, str]]:
    """A connection, and the name of an empty schema."""
    schema = f"fdt_benchmark_{uuid.uuid4().hex[:12]}"
    address = sa.make_url(url).set(drivername=DRIVERS[engine])
    is_mysql = engine != "postgresql"
    within = {"database": schema} if is_mysql else {"query": {"options": "-c jit=off"}}
    with sa.create_engine(address, isolation_level="AUTOCOMMIT").connect() as owner:
        owner.exec_driver_sql(f"CREATE SCHEMA {schema}" + " CHARACTER SET utf8mb4" * is_mysql)
        try:
            with sa.create_engine(address.set(**within)).connect() as connection:
                yield connection, schema
        finally:
            owner.execute(sa.schema.DropSchema(schema, cascade=not is_mysql))


def round_trip(connection: sa.Connection, tree: DecisionTreeClassifier) -> None:
    """What people do today: read the rows, score them in Python, and write the results back."""
    rows = pd.read_sql("SELECT * FROM applications", connection, index_col="id")
    shares = tree.predict_proba(rows)
    decided = pd.DataFrame(shares, rows.index, [f"p_{label}" for label in tree.classes_])
    decided.insert(0, "prediction", tree.classes_[shares.argmax(axis=1)].astype(str))
    decided.insert(1, "confidence", shares.max(axis=1))
    decided.assign(version=1).reset_index().to_sql(
        "by_pandas", connection, if_exists="replace", index=False, chunksize=20_000
    )
    connection.commit()


def lookup_seconds(connection: sa.Connection, schema: str, n_rows: int) -> float:
    """The median time to read one row of `scores`, once `cases` holds this many."""
    connection.exec_driver_sql(f"DELETE FROM {schema}.cases")
    columns = ", ".join(["id", *(f"x{position}" for position in range(9))])
    connection.exec_driver_sql(
        f"INSERT INTO {schema}.cases ({columns}) "
        f"SELECT {columns} FROM applications WHERE id < {n_rows}"
    )
    connection.commit()
    queries = [f"SELECT * FROM {schema}.scores WHERE id = {key}" for key in range(LOOKUPS)]
    return float(np.median([elapsed(partial(connection.exec_driver_sql, q)) for q in queries]))


def speed(url: str, folder: Path, n_rows: int, sizes: list[int]) -> list[Target]:
    split = tall_set()
    X, y = split.X_train[:n_rows].rename_axis("id"), split.y_train[:n_rows]
    with fdt.connect(folder / "tall.duckdb") as local:
        labelled = X.assign(label=y).reset_index()
        tall = local.load("tall", labelled, target="label", id="id")
        for size in sizes:
            (folder / f"{size}.json").write_text(tall.train(max_rules=size).to_json())

    rows, targets = [], []
    with scratch("mysql", url) as (connection, schema), fdt.connect(url) as db:
        columns = ", ".join(f"{name} DOUBLE NOT NULL" for name in X)
        connection.exec_driver_sql(f"CREATE TABLE applications (id BIGINT PRIMARY KEY, {columns})")
        X.to_sql("applications", connection, if_exists="append", chunksize=20_000)
        connection.commit()
        name = f"{schema.removeprefix('fdt_')}_set"
        try:
            for size in sizes:
                model = db.import_model(name, folder / f"{size}.json")
                tables = {"from_table": f"{schema}.applications", "into": f"{schema}.by_fdt_{size}"}
                ours = elapsed(partial(model.predict_in_database, store=False, **tables))
                tree = DecisionTreeClassifier(max_leaf_nodes=size, random_state=0)
                theirs = elapsed(partial(round_trip, connection, tree.fit(X[:50_000], y[:50_000])))
                rows.append(
                    (model.n_rules, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}x")
                )
                if size == sizes[0]:
                    few, many = (
                        lookup_seconds(connection, f"fdt_{name}", n)
                        for n in (n_rows // 100, n_rows)
                    )
                    lookup = f"One key in `scores`: {many * 1e3:.1f} ms against {few * 1e3:.1f} ms"
                    targets += [
                        Target(f"Speed-up with {size} rules", theirs / ours, 2, "{:.1f}x"),
                        Target(f"{lookup} at 1% of the rows", many / few, 1.5, "{:.2f}x", True),
                    ]
        finally:
            connection.rollback()
            db.drop(name)
    header = ("rules", "fdt in the database", "pandas and scikit-learn", "speed-up")
    print_table(f"Seconds to score {n_rows:,} synthetic rows into a MySQL table", header, rows)
    return targets


def agreement(arguments: argparse.Namespace, folder: Path) -> list[Target]:
    rows, n_wrong, worst = [], 0, 0.0
    with ExitStack() as stack:
        db = stack.enter_context(fdt.connect(folder / "sweep.duckdb"))
        embedded = stack.enter_context(duckdb.connect(config={"threads": 1}))
        servers = {
            engine: stack.enter_context(scratch(engine, getattr(arguments, engine)))
            for engine in DRIVERS
        }

        def in_sql(engine: str, model: fdt.StoredModel) -> pd.DataFrame:
            if engine == "duckdb":
                return embedded.sql(model.to_sql(engine, "checked")).df()
            connection, schema = servers[engine]
            select = model.to_sql(engine, f"{schema}.checked")
            found = connection.exec_driver_sql(select, execution_options={"no_parameters": True})
            return pd.DataFrame(found.mappings())

        for split in read_sets(arguments.datasets, arguments.only):
            train = pd.concat([split.X_train, split.y_train], axis=1)
            train = train.sample(min(SWEEP_TRAIN_ROWS, len(train)), random_state=0)
            checked = split.X_test.sample(min(CHECKED_ROWS, len(split.X_test)), random_state=0)
            train, checked = (f.copy().reset_index(names="row_key") for f in (train, checked))
            dataset = db.load(split.name, train, target=LABEL, id="row_key")
            embedded.register("checked", checked)
            for connection, schema in servers.values():
                checked.to_sql(
                    "checked", connection, schema=schema, if_exists="replace", index=False
                )
                connection.commit()

            differences, wrong, refused = [], 0, 0
            for options in LEARNERS.values():
                model = dataset.train(**options)
                expected = model.predict(checked, store=False).to_pandas().set_index("id")
                for engine in ("duckdb", *servers):
                    try:
                        found = in_sql(engine, model).set_index("id").loc[expected.index]
                    except FdtError:
                        refused += 1
                        continue
                    wrong += int((found["prediction"] != expected["prediction"]).sum())
                    scores = [f.filter(regex="^p_").to_numpy(float) for f in (found, expected)]
                    differences.append(np.abs(scores[0] - scores[1]).max())
            largest = float(np.max(differences))
            rows.append((split.name, len(differences), refused, wrong, f"{largest:.1e}"))
            n_wrong, worst = n_wrong + wrong, float(np.maximum(worst, largest))
    title = f"SQL against Python: {', '.join(LEARNERS)} on four engines, {CHECKED_ROWS} rows each"
    print_table(title, ("set", "queries", "refused", "other labels", "largest difference"), rows)
    return [
        Target("Labels that differ from Python's", n_wrong, 0, "{:.0f}", at_most=True),
        Target("Largest difference in a probability", worst, 1e-9, "{:.1e}", at_most=True),
    ]


def main() -> None:
    parser = argument_parser(__doc__)
    for engine in DRIVERS:
        parser.add_argument(f"--{engine}", required=True, metavar="URL")
    parser.add_argument("--rows", type=int, default=400_000)
    parser.add_argument("--rules", type=int, nargs="+", default=[32, 256, 2000])
    parser.add_argument("--part", choices=("speed", "agreement"), help="run only this part")
    arguments = parser.parse_args()
    targets = []
    with tempfile.TemporaryDirectory() as folder:
        if arguments.part != "agreement":
            targets += speed(arguments.mysql, Path(folder), arguments.rows, arguments.rules)
        if arguments.part != "speed":
            targets += agreement(arguments, Path(folder))
    print_targets("Targets for scoring in SQL", targets)
    print_environment("duckdb", "pandas", "pymysql")


if __name__ == "__main__":
    main()
