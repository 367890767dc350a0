"""Time `predict_proba` against a default random forest, on whole test sets and on one row.

fdt is given the frame as it was read. The forest is given it already one-hot encoded.
"""

import warnings
from collections.abc import Iterator
from typing import Any

from sklearn.ensemble import RandomForestClassifier

from benchmarks import harness
from benchmarks.harness import Split, Target
from fdt.api.estimators import FuzzyTreeClassifier

SPEED_UP = 10
CASES = {
    "test set": (lambda X: X, 3),
    "one row, frame": (lambda X: X[:1].copy(), 50),
    "one row, array": (lambda X: X[:1].to_numpy(), 50),
}


def seconds(estimator: Any, split: Split) -> Iterator[float]:
    estimator.fit(split.X_train, split.y_train)
    for select, repeats in CASES.values():
        X = select(split.X_test)
        yield harness.timed(lambda X=X: estimator.predict_proba(X), repeats)[1]


def main() -> None:
    arguments = harness.argument_parser(__doc__).parse_args()
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    rows, targets = [], []
    for split in harness.read_sets(arguments.datasets, arguments.only or harness.LARGE_SETS):
        ours = seconds(FuzzyTreeClassifier(n_jobs=1), split)
        forest = seconds(RandomForestClassifier(random_state=0), split.one_hot())
        for case, our_time, forest_time in zip(CASES, ours, forest, strict=True):
            rows.append((split.name, case, f"{our_time * 1e3:.2f}", f"{forest_time * 1e3:.2f}"))
            name = f"{split.name}, {case}"
            targets.append(Target(name, forest_time / our_time, SPEED_UP, "{:.1f}x"))
    harness.print_table("Scoring, in milliseconds", ("set", "rows", "fdt", "random forest"), rows)
    harness.print_targets("Scoring, times faster than the forest", targets)
    harness.print_environment()


if __name__ == "__main__":
    main()
