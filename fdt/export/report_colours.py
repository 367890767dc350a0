"""One colour for each class, throughout a report."""

import numpy as np

from fdt.model.model import Model

# The first few stay apart under the common kinds of colour blindness.
_PALETTE = (
    *("#6ea8dc", "#f0a04b", "#5fb8a0", "#c77fb5", "#e6cf5c", "#e07b6e", "#9a8fd9", "#a9c76a"),
    *("#b9937a", "#7fd3e0", "#f3b5cd", "#4f86a8", "#c9812e", "#3f9470", "#9c5f9e", "#b3a23c"),
    *("#b85c5c", "#6f74c4", "#7a9a48", "#8f7058", "#b5d3f2", "#f8d2a2", "#b2e2c8", "#dcc2ec"),
    *("#3fb0bd", "#e2679c"),
)
OTHERS = "#c3c9d1"
_MOST_SEGMENTS = 4


class Colours:
    """The commonest classes take the palette in class order, and the rest share grey."""

    def __init__(self, model: Model) -> None:
        rows = model.counts.sum(axis=0).round(6)
        self._coloured = np.sort(np.argsort(-rows, kind="stable")[: len(_PALETTE)])
        self.legend = {model.classes[k]: c for k, c in zip(self._coloured, _PALETTE, strict=False)}
        self.all = [*self.legend.values(), OTHERS][: len(model.classes)]
        self.of_class = np.full(len(model.classes), len(self.all) - 1)  # an index into `all`
        self.of_class[self._coloured] = np.arange(len(self._coloured))

    def of(self, label: str) -> str:
        return self.legend.get(label, OTHERS)

    def mix(self, counts: np.ndarray) -> str:
        """A CSS background that shows the largest classes' shares of these rows, side by side."""
        shares = counts / (counts.sum() or 1)
        largest = np.sort(np.argsort(-shares, kind="stable")[:_MOST_SEGMENTS])
        largest = largest[shares[largest] >= 0.005]
        stops = [
            f"{self.all[self.of_class[k]]} 0 {end:.0%}"
            for k, end in zip(largest, shares[largest].cumsum(), strict=True)
        ]
        return f"linear-gradient(90deg,{','.join(stops)},{OTHERS} 0)" if stops else OTHERS
