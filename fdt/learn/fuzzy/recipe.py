"""The settings of the default tree, and how they follow the size of the data."""

import math
from typing import NamedTuple


class Recipe(NamedTuple):
    """Gains are in units of deviance (twice the log loss), with rows that weigh 1 on average."""

    # Choosing splits.
    price: float  # the gain that a split must exceed
    width: float  # the usual half-width of a ramp, in deviations of its leaf's values
    dropout: float  # the chance that tuning hides a value, so that no one feature is relied on
    sharp_fee: float = 1.5  # on top of the price, for a ramp between two neighbouring bins
    narrow_fee: float = 1.0  # for a ramp of a third of the usual width
    gap_fee: float = 1.0  # for sending all gaps one way
    category_fee: float = 1.5  # for each degree of freedom beyond two
    category_prior: float = 5.0  # shrinks the effect of a rare category
    score_rate: float = 0.1
    centre_rate: float = 0.03  # in half-widths
    width_rate: float = 0.15
    gap_rate: float = 0.03
    jitter: float = 0.3  # in half-widths
    width_pull: float = 10.0  # towards the usual width; fixed, so that small data keeps wide ramps
    blur_cost: float = 0.02  # keeps rows out of ramps that do not help
    own_loss: float = 0.04  # makes a leaf's scores fit its rows without help from other leaves
    own_error: float = 0.13  # steers rows towards leaves that name their class
    widest: float = 0.7
    faintest: float = 0.01
    rows_per_leaf: int = 400
    noise_power: float = 0.5
    decay: float = 0.02
    pace: float = 0.4
    round_steps: int = 32
    final_steps: int = 200
    sample_rows: int = 32_000
    batch_rows: int = 512
    batch_share: float = 0.125
    prune: float = 0.5
    prune_same: float = 1.5
    prunings: int = 4

    def strict(self, n_features: int) -> "Recipe":
        """With a price that the best of this many useless features seldom reaches."""
        return self._replace(price=max(self.price, 3 + 2 * math.log(n_features)), noise_power=1.0)


def recipe_for(n_rows: int, n_features: int) -> Recipe:
    thousands = n_rows / 1000
    return Recipe(
        price=0.7 * thousands**0.15 * max(1, n_features / 16) ** 0.25,
        width=1.4 * thousands**-0.15,
        dropout=min(0.12, 0.06 * thousands**-0.7),
    )
