"""The options of the geometric learner."""

from dataclasses import dataclass

from fdt.learn.options import Options
from fdt.options import option


@dataclass(eq=False, repr=False, kw_only=True)
class GeometricOptions(Options):
    rounds: int = option(1, "The most trees to boost with AdaBoost; 1 gives a single tree.", low=1)
    learning_rate: float = option(
        0.5, "How hard boosting turns to its mistakes; 1 is textbook AdaBoost.", low=0.01, high=1
    )
    max_depth: int | None = option(None, "The most splits on a path from the root.", low=1)
    max_plane_columns: int = option(
        32, "The most columns that one split may combine.", low=1, high=64
    )

    def describe(self) -> str:
        if self.rounds == 1:
            return "geometric tree"
        return f"geometric trees, boosted for up to {self.rounds} rounds"
