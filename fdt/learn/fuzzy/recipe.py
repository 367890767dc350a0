"""The settings of the default tree, and how they follow the size of the data."""

from typing import NamedTuple


class Recipe(NamedTuple):
    """Gains are in units of deviance (twice the log loss), with rows that weigh 1 on average."""

    price: float  # the gain that a split must exceed, before scaling by the error rate
    width: float  # the usual half-width of a ramp, in deviations of its leaf's values
    crisp_fee: float = 3.0  # in prices, for a ramp between two neighbouring bins
    narrow_fee: float = 1.5
    gap_fee: float = 1.0  # for sending all gaps one way
    category_fee: float = 2.5  # for each degree of freedom beyond two
    category_prior: float = 5.0  # shrinks the effect of a rare category
    score_rate: float = 0.07
    centre_rate: float = 0.03  # in half-widths
    width_rate: float = 0.15
    gap_rate: float = 0.03
    jitter: float = 0.3  # in half-widths
    width_pull: float = 5.0  # towards the usual width; fixed, so that small data keeps wide ramps
    blur_cost: float = 0.02  # keeps rows out of ramps that do not help
    own_loss: float = 0.05  # makes a leaf's scores fit its rows without help from other leaves
    own_error: float = 0.1  # steers rows towards leaves that name their class
    decay: float = 0.0
    error_power: float = 0.6
    pace: float = 0.4
    round_steps: int = 32
    final_steps: int = 200
    sample_rows: int = 32_000
    batch_rows: int = 512
    prune: float = 0.5
    prune_same: float = 1.5
    prunings: int = 4
    surplus: float = 1.0
    category_base: float = 0.0


def recipe_for(n_rows: int, n_features: int, n_classes: int) -> Recipe:
    thousands = n_rows / 1000
    return Recipe(
        price=0.85 * thousands**0.1 * max(1, n_features / 16) ** 0.25,
        width=2.1 * thousands**-0.15,
    )
