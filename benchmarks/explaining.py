"""Check explanations and what-ifs of every learner on real rows, and time them."""

import statistics
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.ensemble import RandomForestClassifier

from benchmarks.harness import (
    Split,
    Target,
    argument_parser,
    print_environment,
    print_table,
    print_targets,
    read_set,
    read_sets,
    timed,
)
from fdt.api import estimators
from fdt.data.encoding import encode
from fdt.model.explanation import Explanation, explain
from fdt.model.inference import decide, probabilities
from fdt.model.model import Model
from fdt.model.reasons import reasons

LEARNERS = {
    "fuzzy": estimators.FuzzyTreeClassifier,
    "classic": partial(estimators.FuzzyTreeClassifier, classic=True),
    "geometric": estimators.GeometricTreeClassifier,
    "boosted": partial(estimators.GeometricTreeClassifier, rounds=10),
    "random": estimators.RandomTreesClassifier,
    "evolved": estimators.EvolvedTreeClassifier,
}


def typed_rows(model: Model, frame: pd.DataFrame) -> pa.Table:
    kinds = {f.column: pa.string() if f.is_categorical else pa.float64() for f in model.features}
    return pa.Table.from_pandas(frame, preserve_index=False).cast(pa.schema(kinds))


def explain_each(model: Model, rows: pa.Table) -> tuple[list[Explanation], list[float]]:
    explain(model, rows[:1])  # loads the kernels
    results = [timed(partial(explain, model, rows[i : i + 1])) for i in range(len(rows))]
    return [explanation for explanation, _ in results], [seconds for _, seconds in results]


def largest_error(model: Model, explanations: list[Explanation], expected: np.ndarray) -> float:
    """How far the summed contributions are from the scores and, linked, from the probabilities."""
    sums = np.array(
        [np.sum([list(r.contribution.values()) for r in e.rules], axis=0) for e in explanations]
    )
    scores = np.array([list(explanation.scores.values()) for explanation in explanations])
    linked = np.exp(sums - sums.max(axis=1, keepdims=True)) if model.link == "softmax" else sums
    linked = linked / linked.sum(axis=1, keepdims=True)
    return max(np.abs(sums - scores).max(), np.abs(linked - expected).max())


def false_what_ifs(estimator: Any, rows: pa.Table, explanations: list[Explanation]) -> int:
    """What-ifs that the estimator's own `predict` does not bear out."""
    claims = [
        (row | what_if.changes, decision, what_if.prediction)
        for row, decision, explanation in zip(
            rows.to_pylist(), estimator.predict(rows), explanations, strict=True
        )
        for what_if in explanation.what_if
    ]
    if not claims:
        return 0
    changed, before, claimed = zip(*claims, strict=True)
    after = estimator.predict(pa.Table.from_pylist(changed, rows.schema))
    return int(((after == np.array(before)) | (after != np.array(claimed))).sum())


def check(split: Split, learner: str, n_rows: int) -> dict[str, Any]:
    estimator = LEARNERS[learner](n_jobs=1).fit(split.X_train, split.y_train)
    model = estimator.model_
    rows = typed_rows(model, split.X_test.sample(frac=1, random_state=0)[:n_rows])
    explanations, seconds = explain_each(model, rows)
    sizes = [len(e.what_if[0].changes) if e.what_if else 0 for e in explanations]
    return {
        "set": split.name,
        "learner": learner,
        "rows": len(rows),
        "largest error": largest_error(model, explanations, estimator.predict_proba(rows)),
        "one column": sizes.count(1),
        "two columns": sizes.count(2),
        "no what-if": sizes.count(0),
        "false what-ifs": false_what_ifs(estimator, rows, explanations),
        "median ms": 1000 * statistics.median(seconds),
    }


def speed(adult: Split, n_rows: int) -> Iterator[Target]:
    model = LEARNERS["fuzzy"](n_jobs=1).fit(adult.X_train, adult.y_train).model_
    rows = typed_rows(model, adult.X_test)
    _, seconds = explain_each(model, rows[:n_rows])
    numeric = adult.one_hot()
    forest = RandomForestClassifier(n_jobs=1, random_state=0)
    forest.fit(numeric.X_train.to_numpy(), numeric.y_train)
    _, forest_seconds = timed(partial(forest.predict, numeric.X_test[:1].to_numpy()), repeats=20)
    for name, figure in [("median", statistics.median(seconds)), ("slowest", max(seconds))]:
        title = f"explaining the {name} row, in single-row predictions of a forest"
        yield Target(title, figure / forest_seconds, 10, at_most=True)

    def predict(with_reasons: bool) -> Any:
        columns = encode(model.features, rows)
        scored = probabilities(model, columns)
        return decide(model, scored), with_reasons and reasons(model, rows, columns, scored)

    plain, full = (timed(partial(predict, wanted), repeats=10)[1] for wanted in (False, True))
    title = "predicting with reasons against without, in memory"
    yield Target(title, full / plain, 2, "{:.2f}x", at_most=True)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--rows", type=int, default=200, help="test rows to explain per set")
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    arguments = parser.parse_args()
    results = pd.DataFrame(
        check(split, learner, arguments.rows)
        for split in read_sets(arguments.datasets, arguments.only)
        for learner in arguments.learners
    )
    error = results["largest error"].max()
    targets = [
        Target("largest error in a sum of contributions", error, 1e-9, "{:.0e}", at_most=True),
        Target("false what-ifs", results["false what-ifs"].sum(), 0, "{}", at_most=True),
    ]
    if "adult" in set(results["set"]):
        targets += speed(read_set(arguments.datasets, "adult"), arguments.rows)
    results["largest error"] = results["largest error"].map("{:.0e}".format)
    print_table("Explanations", list(results), results.round(1).itertuples(index=False))
    print_targets("Targets for explaining", targets)
    print_environment()


if __name__ == "__main__":
    main()
