"""What the benchmarks share: their data, the clock, and tables in Markdown."""

import argparse
import os
import platform
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")

LABEL = "class"
LARGE_SETS = ("adult", "bank_marketing", "cod_rna", "shuttle", "skin")
_TALL_TRAIN_ROWS, _TALL_TEST_ROWS = 409_802, 100_000


@dataclass(frozen=True)
class Split:
    """A data set. Its features are frames, with text columns and gaps left as they are."""

    name: str
    X_train: pd.DataFrame
    y_train: pd.Series
    X_test: pd.DataFrame
    y_test: pd.Series

    def one_hot(self) -> "Split":
        """The same rows for peers that need numbers: a column per category, and gaps left in."""
        train = pd.get_dummies(self.X_train, dtype=float)
        test = pd.get_dummies(self.X_test, dtype=float).reindex(columns=train.columns, fill_value=0)
        # LightGBM refuses names with punctuation.
        train.columns = test.columns = [f"x{position}" for position in range(train.shape[1])]
        return Split(self.name, train, self.y_train, test, self.y_test)


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with the options that `read_sets` needs. A benchmark may add its own."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--datasets",
        type=Path,
        required=True,
        help=f"a folder of folders, each with train.csv.gz and test.csv.gz labelled {LABEL!r}",
    )
    parser.add_argument("--only", nargs="+", metavar="SET", help="use just these sets")
    return parser


def read_sets(folder: Path, names: Iterable[str] | None = None) -> Iterator[Split]:
    """The named sets, or all that the folder holds, one at a time."""
    names = names or sorted(path.parent.name for path in folder.glob("*/train.csv.gz"))
    if not names:
        raise SystemExit(f"No folder in {folder} holds a train.csv.gz.")
    return (read_set(folder, name) for name in names)


def read_set(folder: Path, name: str) -> Split:
    def read(file: str, types: dict[str, Any]) -> pd.DataFrame:
        return pd.read_csv(
            folder / name / file, dtype=types, keep_default_na=False, na_values="", low_memory=False
        )

    train = read("train.csv.gz", {LABEL: "str"})
    test = read(
        "test.csv.gz", dict.fromkeys(train.select_dtypes(exclude=["number", "bool"]), "str")
    )
    return Split(
        name, train.drop(columns=LABEL), train[LABEL], test.drop(columns=LABEL), test[LABEL]
    )


def tall_set() -> Split:
    """Synthetic: many rows, nine columns, four classes."""
    X, y = make_classification(
        _TALL_TRAIN_ROWS + _TALL_TEST_ROWS,
        n_features=9,
        n_informative=7,
        n_classes=4,
        flip_y=0.02,
        random_state=0,
    )
    X, y, cut = pd.DataFrame(X).add_prefix("x"), pd.Series(y), _TALL_TRAIN_ROWS
    return Split("tall", X[:cut], y[:cut], X[cut:], y[cut:])


def timed(work: Callable[[], Result], repeats: int = 1) -> tuple[Result, float]:
    """The result, and the least CPU seconds of `repeats` calls with libraries held to one thread.

    Estimators still need their own `n_jobs=1`.
    """
    seconds = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.process_time()
            result = work()
            seconds.append(time.process_time() - start)
    return result, min(seconds)


def brier_score(classes: np.ndarray, probabilities: np.ndarray, labels: pd.Series) -> float:
    """The mean over rows of the squared error summed over classes."""
    truth = labels.to_numpy()[:, None] == classes
    return float((probabilities**2 - 2 * probabilities * truth).sum(axis=1).mean() + 1)


class Target(NamedTuple):
    """A measured figure, and the value that it should reach (or, with `at_most`, stay under)."""

    name: str
    figure: float
    target: float
    template: str = "{:.1f}"  # such as "{:.2%}" or "{:.1f}x"
    at_most: bool = False

    @property
    def met(self) -> bool:
        return self.figure <= self.target if self.at_most else self.figure >= self.target


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n### {title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_targets(title: str, targets: Iterable[Target]) -> None:
    rows = [
        (
            each.name,
            each.template.format(each.figure),
            ("at most " if each.at_most else "at least ") + each.template.format(each.target),
            "yes" if each.met else "**no**",
        )
        for each in targets
    ]
    print_table(title, ("", "figure", "target", "met"), rows)


def print_environment(*peers: str) -> None:
    """The hardware, and the versions of our libraries and of these other packages."""
    packages = ("fuzzydt", "numba", "numpy", "scikit-learn", *peers)
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    print(
        f"\n{os.cpu_count()} cores ({platform.machine()}, {platform.system()})."
        f" Python {platform.python_version()}, {versions}."
    )
