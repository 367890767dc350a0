"""Random trees against scikit-learn's totally randomised trees: accuracy, size and fit time."""

import time
import uuid
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from benchmarks import harness
from benchmarks.harness import Split, Target
from fdt import RandomTreesClassifier, connect

LARGEST_ENSEMBLE = "letter"
COLUMNS = {
    "accuracy": "{:.2%}",
    "plain average": "{:.2%}",
    "extra trees": "{:.2%}",
    "Brier": "{:.3f}",
    "extra trees' Brier": "{:.3f}",
    "nodes": "{:,.0f}",
    "extra trees' nodes": "{:,.0f}",
    "seconds": "{:.3f}",
    "extra trees' seconds": "{:.3f}",
}


def measure(split: Split, repeats: int) -> list[float]:
    numeric = split.one_hot()
    ours = RandomTreesClassifier(n_jobs=1)
    plain = RandomTreesClassifier(n_jobs=1, calibrate=False).fit(split.X_train, split.y_train)
    peer = ExtraTreesClassifier(30, max_features=1, random_state=0)
    runs = [(ours, split), (peer, numeric)]
    seconds = [harness.timed(partial(m.fit, s.X_train, s.y_train), repeats)[1] for m, s in runs]
    return [
        *(m.score(s.X_test, s.y_test) for m, s in [runs[0], (plain, split), runs[1]]),
        *(harness.brier_score(m.classes_, m.predict_proba(s.X_test), s.y_test) for m, s in runs),
        ours.model_.n_nodes,
        sum(tree.tree_.node_count for tree in peer.estimators_),
        *seconds,
    ]


def storing(split: Split, mysql: str | None) -> list[Target]:
    """Seconds on the clock, since a server's work is not this process's."""
    name, targets = f"random_{uuid.uuid4().hex[:8]}", []
    with TemporaryDirectory() as folder:
        engines = {"DuckDB": Path(folder, "random.duckdb")} | ({"MySQL": mysql} if mysql else {})
        for engine, target in engines.items():
            db = connect(target)
            dataset = db.load(name, split.X_train.join(split.y_train))
            try:
                start = time.perf_counter()
                dataset.train("random", jobs=1)
                n_rules = dataset.model().model.n_rules
                seconds = time.perf_counter() - start
            finally:
                db.drop(name)
            task = f"seconds to train, store and reload {n_rules:,} rules of {split.name}: {engine}"
            targets.append(Target(task, seconds, 60, at_most=True))
    return targets


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=2, help="fits to time; the fastest counts")
    parser.add_argument("--mysql", metavar="URL", help="also store an ensemble on this server")
    arguments = parser.parse_args()
    splits = harness.read_sets(arguments.datasets, arguments.only)
    figures = {split.name: measure(split, arguments.repeats) for split in splits}
    figures["**mean**"] = np.mean(list(figures.values()), axis=0)
    mean = dict(zip(COLUMNS, figures["**mean**"], strict=True))

    harness.print_table(
        "Random trees, and `ExtraTreesClassifier(30, max_features=1)`",
        ["set", *COLUMNS],
        ([name, *map(str.format, COLUMNS.values(), row)] for name, row in figures.items()),
    )
    speedup = mean["extra trees' seconds"] / mean["seconds"]
    harness.print_targets(
        "Random trees: targets",
        [
            Target("mean accuracy", mean["accuracy"], 0.939, "{:.2%}"),
            Target("speed against extra trees", speedup, 2.5, "{:.1f}x"),
            *storing(harness.read_set(arguments.datasets, LARGEST_ENSEMBLE), arguments.mysql),
        ],
    )
    harness.print_environment()


if __name__ == "__main__":
    main()
