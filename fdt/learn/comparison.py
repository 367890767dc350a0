"""Every learner on the same folds, which shows what a readable model costs in accuracy."""

import time
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from fdt.learn.evolved.options import EvolvedOptions
from fdt.learn.folds import Fold, each_fold
from fdt.learn.fuzzy.options import FuzzyOptions
from fdt.learn.geometric.options import GeometricOptions
from fdt.learn.options import Options
from fdt.learn.random.options import RandomOptions
from fdt.learn.source import MemorySource
from fdt.learn.training import Run, train
from fdt.learn.weighting import class_totals
from fdt.model.inference import probabilities
from fdt.progress import SILENT

MAJORITY = "majority class"


@dataclass(frozen=True)
class Contender:
    name: str
    accuracy: float  # over all scored rows
    spread: float  # the standard deviation of the folds' accuracies
    rules: int  # the median over the folds
    seconds: float  # of the quickest training, since the first may include compilation


def entries() -> dict[str, Options]:
    return {
        "fuzzy": FuzzyOptions(),
        "fuzzy, 32 rules": FuzzyOptions(max_rules=32),
        "crisp": FuzzyOptions(crisp=True),
        "geometric": GeometricOptions(),
        "geometric, boosted": GeometricOptions(rounds=30),
        "random": RandomOptions(),
        "evolved": EvolvedOptions(),
    }


def compare(
    source: MemorySource,
    run: Run,
    folds: int,
    groups: np.ndarray | None = None,
    scored: np.ndarray | None = None,
) -> list[Contender]:
    """One line for each of the `entries`, in their order, and a last one for the majority class."""
    trials, sizes = defaultdict(list), []
    for fold in each_fold(source, run, folds, groups, scored):
        for name, options in entries().items():
            trials[name].append(_trial(fold, options, replace(run, progress=SILENT)))
        majority = np.argmax(class_totals(fold.training))
        trials[MAJORITY].append((float(np.mean(fold.test.labels == majority)), 1, 0.0))
        sizes.append(len(fold.test.labels))
    return [_summary(name, results, sizes) for name, results in trials.items()]


def _trial(fold: Fold, options: Options, run: Run) -> tuple[float, int, float]:
    start = time.perf_counter()
    model = train(fold.training, options, run)
    seconds = time.perf_counter() - start
    answers = probabilities(model, fold.test.columns, run.threads)
    return fold.accuracy(model, answers), model.n_rules, seconds


def _summary(name: str, trials: list[tuple[float, int, float]], sizes: list[int]) -> Contender:
    accuracies, rules, seconds = np.transpose(trials)
    return Contender(
        name,
        accuracy=float(np.average(accuracies, weights=sizes)),
        spread=float(accuracies.std(ddof=1)),
        rules=round(np.median(rules)),
        seconds=float(seconds.min()),
    )
