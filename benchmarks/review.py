"""How fast accuracy grows when the rows to label are chosen by doubt, at random, or as correct.

A set's training rows are the pool of cases. Each run starts from the same few random labels, adds
a quarter more in each round, trains the default tree again and scores it on the test rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from benchmarks.harness import (
    Split,
    Target,
    argument_parser,
    print_environment,
    print_table,
    print_targets,
    read_sets,
)
from fdt.api.estimators import FuzzyTreeClassifier
from fdt.data.encoding import encode
from fdt.model.inference import probabilities
from fdt.model.reasons import reasons

FIRST_LABELS, MOST_LABELS, GROWTH = 100, 1600, 1.25
MOST_CASES = 20_000


class Cases(NamedTuple):
    rows: pa.Table
    labels: np.ndarray


def by_doubt(estimator: FuzzyTreeClassifier, cases: Cases) -> np.ndarray:
    model = estimator.model_
    columns = encode(model.features, cases.rows)
    return reasons(model, cases.rows, columns, probabilities(model, columns))["doubt"].to_numpy()


# Each gives the cases a priority. They are shuffled, so equal priorities are a random choice.
Strategy = Callable[[FuzzyTreeClassifier, Cases], np.ndarray]
STRATEGIES: dict[str, Strategy] = {
    "review": by_doubt,
    "random": lambda estimator, cases: np.zeros(len(cases.labels)),
    "correct": lambda estimator, cases: 1.0 * (estimator.predict(cases.rows) == cases.labels),
}


def budgets() -> np.ndarray:
    n_rounds = round(np.log(MOST_LABELS / FIRST_LABELS) / np.log(GROWTH))
    return np.geomspace(FIRST_LABELS, MOST_LABELS, n_rounds + 1).round().astype(int)


def learning_curve(split: Split, strategy: Strategy, seed: int) -> list[float]:
    """Test accuracy at each budget."""
    drawn = np.random.default_rng(seed).permutation(len(split.y_train))[:MOST_CASES]
    frame = split.X_train.iloc[drawn].astype(
        dict.fromkeys(split.X_train.select_dtypes("number"), float)
    )
    cases = Cases(
        pa.Table.from_pandas(frame, preserve_index=False), split.y_train.to_numpy(str)[drawn]
    )
    test = split.X_test.sample(frac=1, random_state=0)[:MOST_CASES]
    priority, is_labelled = np.zeros(len(drawn)), np.zeros(len(drawn), bool)
    accuracies = []
    for budget in budgets():
        priority[is_labelled] = np.inf
        is_labelled[np.argsort(-priority, kind="stable")[:budget]] = True
        estimator = FuzzyTreeClassifier(n_jobs=1, random_state=seed)
        estimator.fit(cases.rows.filter(is_labelled), cases.labels[is_labelled])
        accuracies.append(estimator.score(test, split.y_test[test.index]))
        priority = strategy(estimator, cases).copy()
    return accuracies


def labels_needed(curve: np.ndarray, goal: float) -> float:
    """The budget from which a curve stays at the goal, or infinity if it ends below it."""
    lasting = np.minimum.accumulate(curve[::-1])[::-1]
    return min(budgets()[lasting >= goal], default=np.inf)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=5, help="runs to average per set")
    arguments = parser.parse_args()
    shown = slice(None, None, 3)
    table, shares = [], []
    for split in read_sets(arguments.datasets, arguments.only):
        if len(split.y_train) < 3 * MOST_LABELS:  # too few cases to choose from
            continue
        curves = {
            name: np.mean([learning_curve(split, how, seed) for seed in range(arguments.seeds)], 0)
            for name, how in STRATEGIES.items()
        }
        needed = {name: labels_needed(curves[name], curves["random"][-1]) for name in curves}
        for name, curve in curves.items():
            accuracies = (f"{accuracy:.2%}" for accuracy in curve[shown])
            labels = needed[name] if needed[name] <= MOST_LABELS else "more"
            table.append([split.name, name, *accuracies, labels])
        shares.append(needed["review"] / needed["random"])
    goal = f"labels to match {MOST_LABELS} random ones"
    print_table(
        "Accuracy by labels", ["set", "chosen by", *map(str, budgets()[shown]), goal], table
    )
    title = "labels that review needs, as a share of random choice's"
    print_targets(
        "Targets for review",
        [Target(f"{title} (median set)", float(np.median(shares)), 0.5, "{:.0%}", at_most=True)],
    )
    print_environment()


if __name__ == "__main__":
    main()
