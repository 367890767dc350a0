"""The settings of the default tree, and how they follow the size of the data."""

import math
from typing import NamedTuple

_ROWS_SEEN = 400_000
_MOST_EFFORT = 8


class Recipe(NamedTuple):
    """Gains are in units of deviance (twice the log loss), with rows that weigh 1 on average."""

    price: float  # the gain that a split must exceed
    least_price: float  # however small the error becomes
    usual_error: float  # the mean error at which `price` applies as it stands
    width: float  # the usual half-width of a ramp, in deviations of its leaf's values
    crispness: float  # how fast that width falls once a feature tells a class from the rest
    anchor: float  # how far a ramp's usual width moves towards the narrower one it was born with
    dropout: float  # the chance that tuning hides a value, so that no one feature is relied on
    own_error: float  # steers rows towards leaves that name their class
    round_steps: int  # of tuning, after each round of splits
    final_steps: int
    rows_per_leaf: int  # in a round's sample
    sample_rows: int  # at most
    batch_rows: int  # in a step of tuning, at most

    # The search. Fees come on top of the price.
    sharp_fee: float = 2.0  # for a ramp between two neighbouring bins
    narrow_fee: float = 1.0  # for a ramp of about a third of the usual width
    gap_fee: float = 1.0  # for sending all gaps one way
    category_fee: float = 1.5  # for each degree of freedom beyond two
    category_prior: float = 8.0  # shrinks the effect of a rare category
    noise_power: float = 0.5  # prices rise by this power of what sampling adds to a chance gain
    pace: float = 0.4  # the share of the leaves that a round may split

    # Tuning.
    score_rate: float = 0.15
    centre_rate: float = 0.022  # in half-widths
    width_rate: float = 0.2
    gap_rate: float = 0.03
    jitter: float = 0.3  # in half-widths
    width_pull: float = 14.0  # towards the usual width; fixed, so that small data keeps wide ramps
    blur_cost: float = 0.012  # keeps rows out of ramps that do not help
    own_loss: float = 0.02  # makes a leaf's scores fit its rows without help from other leaves
    relief: float = 0.35  # like `own_error`, for a leaf that would rather not name its majority
    leash: float = 0.02  # the longest step of a leaf's scores towards naming its majority
    final_leash: float = 0.15
    give: float = 0.07  # narrows the ramp above a leaf that would rather name a rarer class

    # Pruning. A split stays if it is worth this many prices.
    keep_split: float = 0.7
    keep_repeat: float = 2.0  # if its leaves all name one class

    def at_error(self, error: float, n_leaves: int) -> "Recipe":
        """The more rows a tree misjudges, the more of its weak splits are accidents.

        That does not hold for its first few leaves, which may have to open up an interaction.
        Chance gains most where several classes overlap so much that most rows are misjudged.
        """
        by_noise = min((error / self.usual_error) ** 0.7, max(1, n_leaves / 8), 1.8)
        by_overlap = 1 + 4.5 * min(max(error - 0.48, 0), 0.3)
        return self._replace(price=max(self.price * by_noise, self.least_price) * by_overlap)

    def doubting(self, doubt: float, n_features: int) -> "Recipe":
        """At a doubt of 1, the best of this many useless features seldom reaches the price."""
        strict = max(self.price, 3 + 2 * math.log(n_features))
        price = self.price * (strict / self.price) ** doubt
        return self._replace(
            price=price,
            least_price=max(price, self.least_price),
            noise_power=self.noise_power + doubt * (1 - self.noise_power),
        )


def recipe_for(n_rows: int, n_features: int, n_classes: int) -> Recipe:
    """Few rows and many features call for wide ramps that blend; many rows can place sharp ones.

    That holds while the tree gets to see most rows. Past that, more rows only help if it looks
    at more of them, so prices and widths stay as they are, and samples and batches grow instead.
    """
    thousands, breadth = min(n_rows, _ROWS_SEEN) / 1000, max(1, n_features / 16)
    effort = min(max(n_rows / _ROWS_SEEN, 1) ** 0.4, _MOST_EFFORT)
    price = 0.55 * max(1, thousands) ** 0.22 * breadth**0.25
    # Cheap splits pay off by bringing in more features, of which a tiny table has none to give.
    floor = min(1.3, 30 / math.sqrt(n_rows * max(n_features, 1)))
    return Recipe(
        price=price,
        least_price=max(0.7 * price if thousands < 25 else price, floor),
        usual_error=0.1 / min(thousands, 1.2) * math.sqrt(max(n_classes - 1, 1)),
        width=1.45 * thousands**-0.12 * breadth**0.2,
        crispness=1.5 if thousands < 1 else 0.0,  # with more rows, tuning narrows such ramps
        anchor=0.6 * thousands / (thousands + 1.5),
        dropout=min(0.15, 0.085 * thousands**-0.4),
        own_error=0.18 if thousands < 0.5 else 0.09,
        round_steps=48 if 1.5 < thousands < 25 else 32,
        final_steps=300 if thousands > 1.5 else 200,
        rows_per_leaf=round(400 * effort),
        sample_rows=round(32_000 * effort),
        batch_rows=round(512 * effort),
    )
