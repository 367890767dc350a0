"""Evolved trees on parity problems, against a greedy tree of their size, and against gatree."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
from gatree.methods.gatreeclassifier import GATreeClassifier
from sklearn.model_selection import KFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from benchmarks import harness
from benchmarks.harness import Split, Target
from fdt import EvolvedTreeClassifier
from fdt.datasets.parity import RECIPES

PARITY_TARGETS = {"xor1": 0.99, "xor2": 0.98, "xor3": 0.74, "par1": 0.995, "par2": 0.98}
# gatree takes minutes on anything larger.
RACES, POPULATION, GENERATIONS = ("iris", "wdbc"), 50, 20


def parity(draws: int) -> list[Target]:
    def accuracy(name: str, estimator: object) -> float:
        tables = (RECIPES[name](seed=seed).to_pandas() for seed in range(draws))
        folds = KFold(5)
        return np.mean(
            [cross_val_score(estimator, t.iloc[:, :-1], t.iloc[:, -1], cv=folds) for t in tables]
        )

    learners = (EvolvedTreeClassifier(n_jobs=1), DecisionTreeClassifier(random_state=0))
    figures = {name: [accuracy(name, each) for each in learners] for name in PARITY_TARGETS}
    harness.print_table(
        f"Synthetic XOR and parity problems: 100 rows, five folds, {draws} draws",
        ["problem", "evolved", "scikit-learn's tree"],
        ([name, *map("{:.1%}".format, row)] for name, row in figures.items()),
    )
    return [Target(name, figures[name][0], goal, "{:.1%}") for name, goal in PARITY_TARGETS.items()]


def same_size(splits: Iterable[Split]) -> Target:
    figures = {}
    for split in splits:
        ours, numeric = EvolvedTreeClassifier(n_jobs=1), split.one_hot()
        _, seconds = harness.timed(partial(ours.fit, split.X_train, split.y_train))
        peer = DecisionTreeClassifier(max_leaf_nodes=max(ours.n_rules_, 2), random_state=0)
        peer.fit(numeric.X_train, numeric.y_train)
        accuracies = [m.score(s.X_test, s.y_test) for m, s in [(ours, split), (peer, numeric)]]
        figures[split.name] = [*accuracies, ours.n_rules_, seconds]
    figures["**mean**"] = mean = np.mean(list(figures.values()), axis=0)
    templates = ("{:.2%}", "{:.2%}", "{:.0f}", "{:.2f}")
    harness.print_table(
        "An evolved tree, and scikit-learn's tree with as many leaves",
        ["set", "evolved", "scikit-learn's tree", "leaves", "seconds to evolve"],
        ([name, *map(str.format, templates, row)] for name, row in figures.items()),
    )
    return Target("mean accuracy, against a greedy tree", mean[0], mean[1], "{:.2%}")


def race(folder: Path) -> list[Target]:
    rows, targets = [], []
    for split in harness.read_sets(folder, RACES):
        # gatree wants its classes numbered.
        X, classes = split.X_train, split.y_train.factorize()[1]
        y = split.y_train.map(classes.get_loc)
        ours = EvolvedTreeClassifier(population=POPULATION, generations=GENERATIONS, n_jobs=1)
        peer = GATreeClassifier(random_state=0)
        _, seconds = harness.timed(partial(ours.fit, X, y), repeats=5)
        _, peer_seconds = harness.timed(partial(peer.fit, X, y, POPULATION, GENERATIONS))
        right = [classes[m.predict(split.X_test)] == split.y_test for m in (ours, peer)]
        accuracies = (f"{each.mean():.1%}" for each in right)
        rows.append([split.name, *accuracies, f"{seconds:.4f}", f"{peer_seconds:.1f}"])
        name = f"speed against gatree on {split.name}"
        targets.append(Target(name, peer_seconds / seconds, 500, "{:,.0f}x"))
    harness.print_table(
        f"Against gatree, with {POPULATION} trees and {GENERATIONS} generations",
        ["set", "evolved", "gatree", "seconds", "gatree's seconds"],
        rows,
    )
    return targets


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--draws", type=int, default=20, help="of each parity problem")
    arguments = parser.parse_args()
    targets = [
        *parity(arguments.draws),
        same_size(harness.read_sets(arguments.datasets, arguments.only)),
        *race(arguments.datasets),
    ]
    harness.print_targets("Evolved trees: targets", targets)
    harness.print_environment("gatree")


if __name__ == "__main__":
    main()
