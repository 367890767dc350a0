"""The options of the random learner."""

from dataclasses import dataclass

from fdt.errors import FdtError
from fdt.learn.options import Options
from fdt.options import option

RULES_PER_TREE = 1400


@dataclass(eq=False, repr=False, kw_only=True)
class RandomOptions(Options):
    trees: int = option(30, "How many trees to draw.", low=1, high=1000)
    max_depth: int | None = option(24, "The most splits on a path from the root.", low=1)
    half_depth: bool = option(
        False, "Stop at a depth of half the number of columns, as the classic form does."
    )
    prune: bool = option(True, "Remove the splits that hardly separate the classes.")
    max_rules: int | None = option(
        None,
        "Prune until all trees together have at most this many rules; "
        f"by default {RULES_PER_TREE:,} times the number of trees.",
        low=1,
    )
    row_share: float = option(
        1.0, "The share of the rows, drawn anew for each tree, that fills its leaves.", 0.01, 1
    )
    weigh_trees: bool = option(False, "Weight each tree by its leave-one-out accuracy.")
    calibrate: bool = option(
        True, "Sharpen the trees' average where that gives better leave-one-out probabilities."
    )

    def check(self) -> None:
        super().check()
        if self.max_rules is None:
            return
        if not self.prune:
            raise FdtError("max_rules is met by pruning. Turn prune on, or leave max_rules out.")
        if self.max_rules < self.trees:
            raise FdtError(
                f"{self.trees} trees need at least {self.trees} rules, not {self.max_rules}. "
                "Raise max_rules or lower trees."
            )

    def describe(self) -> str:
        return "1 random tree" if self.trees == 1 else f"{self.trees} random trees"
