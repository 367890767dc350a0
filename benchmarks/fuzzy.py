"""The fuzzy tree beside a forest, boosting and other trees: accuracy, size and speed.

    python -m benchmarks.fuzzy --datasets FOLDER [--small FILE ...] [--fuzzytree PYTHON]

fuzzytree does not run on current scikit-learn, so it is timed in an environment of its own:

    python -m venv peer && peer/bin/pip install fuzzytree scikit-learn==1.6.1
"""

import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import ydf
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from benchmarks import harness
from benchmarks.harness import LARGE_SETS, Split, Target, timed
from fdt import FuzzyTreeClassifier
from fdt.data.attributes import Role
from fdt.data.encoding import encode
from fdt.data.options import Roles
from fdt.data.reading import open_rows
from fdt.data.survey import survey
from fdt.data.typed import typed_rows
from fdt.model.firing import fire

SEEDS = (0, 1, 2)
_ROWS_FOR_SPREAD = 2000

_TIME_FUZZYTREE = """
import sys, time, numpy, fuzzytree
rows = numpy.load(sys.argv[1])
start = time.process_time()
fuzzytree.FuzzyDecisionTreeClassifier().fit(rows["X"], rows["y"])
print(time.process_time() - start)
"""


def ours(seed: int = 0, **options: Any) -> FuzzyTreeClassifier:
    return FuzzyTreeClassifier(n_jobs=1, random_state=seed, **options)


def peers() -> dict[str, Any]:
    return {
        "tree": DecisionTreeClassifier(random_state=0),
        "forest": RandomForestClassifier(n_jobs=1, random_state=0),
        "LightGBM": LGBMClassifier(reg_lambda=1, n_jobs=1, random_state=0, verbose=-1),
    }


def try_out(estimator: Any, split: Split) -> dict[str, float]:
    _, fit = timed(lambda: estimator.fit(split.X_train, split.y_train))
    scores, predict = timed(lambda: estimator.predict_proba(split.X_test))
    return {
        "accuracy": np.mean(estimator.classes_[scores.argmax(axis=1)] == split.y_test.to_numpy()),
        "brier": harness.brier_score(estimator.classes_, scores, split.y_test),
        "fit": fit,
        "predict": predict,
    }


def seconds_for_one_row(estimator: Any, split: Split) -> float:
    row = split.X_test[:1]
    return timed(lambda: estimator.predict_proba(row), repeats=10)[1]


def rules_for_most_weight(tree: FuzzyTreeClassifier, split: Split) -> float:
    """The mean number of rules that together carry 90% of a row's weight."""
    rows = pa.Table.from_pandas(split.X_test[:_ROWS_FOR_SPREAD])
    firings = fire(tree.model_, encode(tree.model_.features, rows))
    strengths = np.zeros((len(rows), tree.n_rules_))
    strengths[firings.row, firings.leaf] = firings.strength
    return float(((-np.sort(-strengths)).cumsum(axis=1) < 0.9).sum(axis=1).mean() + 1)


def measure(split: Split) -> pd.DataFrame:
    """A row per learner. The default tree and its small form are means over seeds."""
    trees = [ours(seed) for seed in SEEDS]
    runs = [
        try_out(tree, split)
        | {
            "rules": tree.n_rules_,
            "spread": rules_for_most_weight(tree, split),
            "one row": seconds_for_one_row(tree, split),
        }
        for tree in trees
    ]
    small = [try_out(ours(seed, max_rules=32), split) for seed in SEEDS]
    figures = {
        "fdt": pd.DataFrame(runs).mean().to_dict(),
        "32 rules": pd.DataFrame(small).mean().to_dict(),
        "classic": try_out(ours(classic=True), split),
        "majority": {"accuracy": (split.y_test == split.y_train.mode()[0]).mean()},
    }
    numeric, others = split.one_hot(), peers()
    figures |= {name: try_out(peer, numeric) for name, peer in others.items()}
    figures["tree"]["rules"] = others["tree"].get_n_leaves()
    figures["forest"]["one row"] = seconds_for_one_row(others["forest"], numeric)
    return pd.DataFrame(figures).T


def compare_on_sets(splits: Iterable[Split]) -> tuple[pd.DataFrame, list[Target]]:
    table = pd.concat({split.name: measure(split) for split in splits}).unstack()
    accuracy, rules = table["accuracy"], table["rules"]
    _print("Accuracy, %", 100 * accuracy, "{:.2f}")
    _print("Brier score", table["brier"][["fdt", "tree", "forest", "LightGBM"]], "{:.3f}")
    _print("Rules", rules[["fdt", "tree"]].assign(firing=table["spread"]["fdt"]), "{:.1f}")
    _print("Fit, CPU seconds", table["fit"].drop(columns="majority"), "{:.3f}")
    lead = 100 * (accuracy["fdt"] - accuracy["majority"]).min()
    targets = [
        Target("mean accuracy", accuracy["fdt"].mean(), 0.955, "{:.2%}"),
        Target("mean Brier score", table["brier"]["fdt"].mean(), 0.068, "{:.4f}", at_most=True),
        Target("mean accuracy, 32 rules", accuracy["32 rules"].mean(), 0.94, "{:.2%}"),
        Target("mean accuracy, classic", accuracy["classic"].mean(), 0.93, "{:.2%}"),
        Target("least lead over the majority baseline, points", lead, -1, "{:+.2f}"),
        Target(
            "median rules per leaf of the tree",
            (rules["fdt"] / rules["tree"]).median(),
            0.8,
            "{:.2f}",
            True,
        ),
        Target("rules that carry 90% of a row", table["spread"]["fdt"].mean(), 4, at_most=True),
    ]
    if "iris" in table.index:
        targets.append(Target("rules on iris", rules["fdt"]["iris"], 6, at_most=True))
    if table.index.isin(LARGE_SETS).any():
        large = table[table.index.isin(LARGE_SETS)].sum()
        targets += [
            Target(
                f"large sets, {task} against {peer}",
                large[task, peer] / large[task, "fdt"],
                goal,
                "{:.1f}x",
            )
            for task, peer, goal in [
                ("fit", "forest", 12),
                ("fit", "LightGBM", 2),
                ("predict", "forest", 10),
                ("one row", "forest", 10),
            ]
        ]
    return table, targets


def compare_on_tall() -> list[Target]:
    split, others = harness.tall_set(), peers()
    learners = {"fdt": ours(), "tree": others["tree"], "LightGBM": others["LightGBM"]}
    table = pd.DataFrame({name: try_out(each, split) for name, each in learners.items()})
    ydf.verbose(0)
    rows = split.X_train.assign(label=split.y_train)
    cart, seconds = timed(lambda: ydf.CartLearner(label="label", num_threads=1).train(rows))
    accuracy = cart.evaluate(split.X_test.assign(label=split.y_test)).accuracy
    table["YDF"] = pd.Series({"fit": seconds, "accuracy": accuracy})
    fit, accuracies = table.loc["fit"], 100 * table.loc["accuracy"]
    rows_shown = [(name, f"{accuracies[name]:.2f}", f"{fit[name]:.2f}") for name in table]
    harness.print_table("The tall set (synthetic)", ("", "accuracy, %", "fit, s"), rows_shown)
    return [
        Target("tall, fit against scikit-learn's tree", fit["tree"] / fit["fdt"], 5, "{:.1f}x"),
        Target("tall, fit against YDF's tree", fit["YDF"] / fit["fdt"], 2, "{:.1f}x"),
        Target("tall, accuracy", accuracies["fdt"], accuracies["LightGBM"], "{:.2f}%"),
    ]


def read_small(file: Path) -> tuple[pd.DataFrame, pd.Series]:
    with open_rows(file) as raw:
        layout = survey(raw, None, Roles()).layout
        batches = typed_rows(raw, layout, [*layout.having(Role.FEATURE), layout.target])
        X = pa.Table.from_batches(batches).to_pandas()
    return X, X.pop(layout.target.name)


def compare_on_small(files: list[Path]) -> Target:
    """Ten-fold cross-validation, on files in any format that fdt reads."""
    accuracies = {}
    for file in files:
        X, y = read_small(file)
        folds = []
        for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(X, y):
            split = Split(file.name, X.iloc[train], y.iloc[train], X.iloc[test], y.iloc[test])
            forest = try_out(peers()["forest"], split.one_hot())
            folds.append((try_out(ours(), split)["accuracy"], forest["accuracy"]))
        accuracies[file.name] = 100 * np.mean(folds, axis=0)
    table = pd.DataFrame(accuracies, index=["fdt", "forest"]).T
    _print("Small files, cross-validated accuracy, %", table, "{:.2f}")
    lead = (table["fdt"] - table["forest"]).mean()
    return Target("small files, lead over the forest, points", lead, -0.7, "{:+.2f}")


def rules_on_noise() -> Target:
    random = np.random.default_rng(0)
    trees = [ours().fit(random.random((2000, 10)), random.integers(2, size=2000)) for _ in SEEDS]
    return Target("rules on pure noise", max(t.n_rules_ for t in trees), 3, "{:.0f}", at_most=True)


def compare_with_fuzzytree(python: Path, split: Split) -> Target:
    with tempfile.TemporaryDirectory() as folder:
        rows = Path(folder, "rows.npz")
        np.savez(rows, X=split.X_train.to_numpy(float), y=pd.factorize(split.y_train)[0])
        seconds = float(subprocess.check_output([python, "-c", _TIME_FUZZYTREE, rows]))
    _, own = timed(lambda: ours().fit(split.X_train, split.y_train), repeats=3)
    return Target(f"{split.name}, fit against fuzzytree", seconds / own, 500, "{:.0f}x")


def _print(title: str, table: pd.DataFrame, template: str) -> None:
    table = pd.concat([table, table.mean().to_frame("**mean**").T])
    rows = [(name, *map(template.format, row)) for name, row in table.iterrows()]
    harness.print_table(title, ("", *table.columns), rows)


def main() -> None:
    parser = harness.argument_parser("The fuzzy tree against its peers.")
    parser.add_argument("--small", nargs="+", type=Path, metavar="FILE", help="to cross-validate")
    parser.add_argument("--fuzzytree", type=Path, metavar="PYTHON", help="one that has fuzzytree")
    arguments = parser.parse_args()

    noise = rules_on_noise()  # first, so that compiling is not timed
    ours(classic=True).fit([[0], [1]], [0, 1]).predict_proba([[0]])
    _, targets = compare_on_sets(harness.read_sets(arguments.datasets, arguments.only))
    targets.append(noise)
    if arguments.small:
        targets.append(compare_on_small(arguments.small))
    if not arguments.only:
        targets += compare_on_tall()
    if arguments.fuzzytree:
        srna = harness.read_set(arguments.datasets, "srna")
        targets.append(compare_with_fuzzytree(arguments.fuzzytree, srna))
    harness.print_targets("The fuzzy tree's targets", targets)
    harness.print_environment("lightgbm", "ydf")


if __name__ == "__main__":
    main()
