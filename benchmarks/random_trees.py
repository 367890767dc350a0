"""Random trees against scikit-learn's totally randomised trees: accuracy, size and fit time."""

from functools import partial

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from benchmarks import harness
from benchmarks.harness import Split, Target
from fdt import RandomTreesClassifier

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


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=2, help="fits to time; the fastest counts")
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
        ],
    )
    harness.print_environment()


if __name__ == "__main__":
    main()
