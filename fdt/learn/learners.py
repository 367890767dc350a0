"""The learners by name. Each is a package with an `options` and a `learner` module."""

from fdt.learn.evolved.options import EvolvedOptions
from fdt.learn.fuzzy.options import FuzzyOptions
from fdt.learn.geometric.options import GeometricOptions
from fdt.learn.options import Options
from fdt.learn.random.options import RandomOptions

LEARNERS: dict[str, type[Options]] = {
    "fuzzy": FuzzyOptions,
    "geometric": GeometricOptions,
    "random": RandomOptions,
    "evolved": EvolvedOptions,
}


def algorithm_of(options: Options) -> str:
    return next(name for name, declared in LEARNERS.items() if isinstance(options, declared))
