"""The options of the evolved learner."""

from dataclasses import dataclass

from fdt.learn.options import Options
from fdt.options import option

MOST_RULES = 1024


@dataclass(eq=False, repr=False, kw_only=True)
class EvolvedOptions(Options):
    population: int = option(200, "How many trees each generation has.", low=2, high=10_000)
    generations: int = option(400, "How many generations to breed.", low=0)
    crossover_rate: float = option(
        0.5, "The chance that a child takes a subtree from a second parent.", low=0, high=1
    )
    mutation_rate: float = option(0.9, "The chance that a child is mutated.", low=0, high=1)
    size_preference: float | None = option(
        None,
        "The x in the payoff accuracy^2 * x / (rules^2 + x); a small one favours small trees. "
        "By default it is chosen on held-out rows.",
        low=1,
        high=1e12,
    )
    max_rules: int | None = option(
        128, "The most rules (leaves) that a tree may have.", low=1, high=MOST_RULES
    )
    time_limit: float | None = option(
        None, "Stop the search after this many seconds, with the best tree so far.", low=0
    )
    trees: int = option(1, "How many of the best trees vote.", low=1, high=10_000)

    def describe(self) -> str:
        return "evolved tree" if self.trees == 1 else f"vote of up to {self.trees} evolved trees"
