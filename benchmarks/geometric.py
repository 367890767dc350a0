"""The geometric learner against its targets: checkerboards, real data sets and speed."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import (
    LABEL,
    Split,
    Target,
    argument_parser,
    brier_score,
    print_environment,
    print_table,
    print_targets,
    read_set,
    read_sets,
    timed,
)
from fdt import GeometricTreeClassifier
from fdt.datasets.checkerboard import checkerboard

ROUNDS = 30
DRAWS = 10
# By cells on a side: the accuracy wanted of one tree, and of ROUNDS rounds.
BOARD_TARGETS = {2: (0.985, 0.99), 4: (0.95, 0.965)}


def board(cells: int, draw: int) -> Split:
    points = checkerboard(22_000, cells, seed=draw).to_pandas()
    X, y = points.drop(columns=LABEL), points[LABEL]
    return Split(f"{cells}x{cells}", X[:2000], y[:2000], X[2000:], y[2000:])


def accuracy_and_seconds(estimator, split: Split, repeats: int = 1) -> tuple[float, float]:
    _, seconds = timed(lambda: estimator.fit(split.X_train, split.y_train), repeats)
    return estimator.score(split.X_test, split.y_test), seconds


def ours(rounds: int = 1) -> GeometricTreeClassifier:
    return GeometricTreeClassifier(rounds=rounds, n_jobs=1)


def on_boards() -> list[Target]:
    rows, targets = [], []
    for cells, (alone_wanted, boosted_wanted) in BOARD_TARGETS.items():
        splits = [board(cells, draw) for draw in range(DRAWS)]
        alone, boosted, peer = (
            np.mean([accuracy_and_seconds(estimator, split)[0] for split in splits])
            for estimator in (ours(), ours(ROUNDS), DecisionTreeClassifier(random_state=0))
        )
        name = splits[0].name
        rows.append((name, f"{alone:.2%}", f"{boosted:.2%}", f"{peer:.2%}"))
        targets += [
            Target(f"{name} board, one tree", alone, alone_wanted, "{:.2%}"),
            Target(f"{name} board, {ROUNDS} rounds", boosted, boosted_wanted, "{:.2%}"),
        ]
    header = ("board", "one tree", f"{ROUNDS} rounds", "scikit-learn's tree")
    print_table(f"Synthetic checkerboards, mean of {DRAWS} draws", header, rows)
    return targets


def on_sets(splits: list[Split], with_boosting: bool) -> list[Target]:
    templates = {
        "one tree": "{:.2%}",
        "seconds": "{:.3f}",
        "rules": "{:.0f}",
        "Brier score": "{:.3f}",
        "scikit-learn's tree": "{:.2%}",
        "its seconds": "{:.3f}",
        "its leaves": "{:.0f}",
    }
    if with_boosting:
        templates |= {
            f"{ROUNDS} rounds": "{:.2%}",
            "their seconds": "{:.2f}",
            "their Brier score": "{:.3f}",
        }

    def brier(estimator: GeometricTreeClassifier, split: Split) -> float:
        return brier_score(estimator.classes_, estimator.predict_proba(split.X_test), split.y_test)

    figures = []
    for split in splits:
        tree, boosted, peer = ours(), ours(ROUNDS), DecisionTreeClassifier(random_state=0)
        line = [*accuracy_and_seconds(tree, split, 3), tree.n_rules_, brier(tree, split)]
        line += [*accuracy_and_seconds(peer, split.one_hot(), 3), peer.get_n_leaves()]
        if with_boosting:
            line += [*accuracy_and_seconds(boosted, split), brier(boosted, split)]
        figures.append(line)
    means = np.mean(figures, axis=0)
    names = [*(split.name for split in splits), "**mean**"]
    rows = [
        (name, *map(str.format, templates.values(), line))
        for name, line in zip(names, [*figures, means], strict=True)
    ]
    print_table("Geometric trees on the test files", ("set", *templates), rows)

    mean = dict(zip(templates, means, strict=True))
    speedup = mean["its seconds"] / mean["seconds"]
    targets = [
        Target("mean accuracy, one tree", mean["one tree"], 0.942, "{:.2%}"),
        Target("speed against scikit-learn's tree", speedup, 1, "{:.1f}x"),
    ]
    if with_boosting:
        name = f"{ROUNDS} rounds"
        targets.append(Target(f"mean accuracy, {name}", mean[name], 0.953, "{:.2%}"))
    return targets


def against_obliquetree(split: Split) -> Target:
    from obliquetree import Classifier

    accuracy, seconds = accuracy_and_seconds(ours(), split, 3)
    classes, codes = np.unique(split.y_train, return_inverse=True)
    peer = Classifier(random_state=0)
    _, peer_seconds = timed(lambda: peer.fit(split.X_train.to_numpy(float), codes))
    peer_accuracy = np.mean(classes[peer.predict(split.X_test.to_numpy(float))] == split.y_test)
    rows = [
        ("geometric", f"{accuracy:.2%}", f"{seconds:.3f}"),
        ("obliquetree", f"{peer_accuracy:.2%}", f"{peer_seconds:.3f}"),
    ]
    print_table(f"One oblique tree on {split.name}", ("", "accuracy", "seconds"), rows)
    return Target("speed against obliquetree", peer_seconds / seconds, 10, "{:.0f}x")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--no-boosting", action="store_true", help="one tree only on the sets")
    parser.add_argument("--obliquetree", action="store_true", help="also time it, for minutes")
    arguments = parser.parse_args()
    targets = on_boards()
    splits = list(read_sets(arguments.datasets, arguments.only))
    targets += on_sets(splits, not arguments.no_boosting)
    if arguments.obliquetree:
        targets.append(against_obliquetree(read_set(arguments.datasets, "pendigits")))
    print_targets("Targets of the geometric learner", targets)
    print_environment(*(["obliquetree"] if arguments.obliquetree else []))


if __name__ == "__main__":
    main()
