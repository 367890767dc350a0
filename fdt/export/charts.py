"""The report's charts, as inline SVG. They hold no user's text: the page has titles and legends."""

import io
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from fdt.data.features import Feature, Part
from fdt.model.values import value_text

_INK, _MUTED, _LINE, _ACCENT = "#17222f", "#5b6877", "#d9dee5", "#2f6fb7"
# In points: drawn, left out, and so on. One pattern for each curve of a chart.
DASHES = ((1, 0), (6, 3), (1.5, 2.5), (7, 2.5, 1.5, 2.5), (12, 3))

# Applied on top of the defaults, so that a user's own settings do not change a report.
_STYLE = {
    "axes.edgecolor": _LINE,
    "axes.labelcolor": _MUTED,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 11,
    "grid.color": _LINE,
    "grid.linewidth": 0.6,
    "lines.scale_dashes": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "fdt",
    "xtick.color": _LINE,
    "xtick.labelcolor": _MUTED,
    "ytick.labelcolor": _MUTED,
    "ytick.major.size": 0,
}


class Histogram(NamedTuple):
    edges: np.ndarray
    heights: np.ndarray  # (colours, bins), stacked to at most 1
    colours: Sequence[str]


def calibration_chart(calibration: Sequence[dict[str, float]]) -> Markup:
    """Accuracy against stated confidence. A dot's area grows with its rows."""
    confidence, accuracy, rows = np.array(
        [(group["confidence"], group["accuracy"], group["rows"]) for group in calibration]
    ).T
    low = max(np.floor(min(confidence.min(), accuracy.min()) * 10) / 10 - 0.1, 0)

    def draw(axes: Axes) -> None:
        axes.plot([low, 1], [low, 1], color=_MUTED, linewidth=1, dashes=(4, 3))
        sizes = 25 + 350 * rows / rows.max()
        axes.scatter(confidence, accuracy, sizes, _ACCENT, alpha=0.85, clip_on=False, zorder=3)
        axes.set(xlim=(low, 1), ylim=(low, 1), xlabel="Confidence stated", ylabel="Share right")
        axes.grid()
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(PercentFormatter(1, decimals=0))

    return _svg(draw, size=(4.6, 3.3), area=(0.17, 0.16, 0.77, 0.78))


def membership_chart(
    feature: Feature,
    histogram: Histogram,
    points: np.ndarray,
    curves: Sequence[np.ndarray],
    marked: float,
) -> Markup:
    """Each curve's memberships at `points`, over a histogram. `marked` is a value, or NaN."""
    edges = histogram.edges

    def tick_text(value: float, _: int) -> str:
        if feature.part is not Part.NUMBER:
            return value_text(feature, value)
        return f"{value + 0.0:,.12g}".replace("-", "\N{MINUS SIGN}")

    def draw(axes: Axes) -> None:
        tops = histogram.heights.cumsum(axis=0)
        for top, colour in zip(tops[::-1], histogram.colours[::-1], strict=True):
            axes.stairs(0.9 * top, edges, fill=True, color=colour, linewidth=0)
        for curve, dashes in zip(curves, DASHES, strict=False):
            axes.plot(points, curve, color=_INK, linewidth=1.5, dashes=dashes)
        if not np.isnan(marked):
            place = np.clip(marked, edges[0], edges[-1])
            axes.plot(
                [place, place], [0, 1.07], "v-", color="#b45309", markevery=[1], clip_on=False
            )
        axes.set(xlim=(edges[0], edges[-1]), ylim=(-0.01, 1.03))
        axes.set_yticks([0, 0.5, 1] if curves else [], ["0", "50%", "100%"] if curves else [])
        widest = max(len(tick_text(round(end, feature.decimals), 0)) for end in edges[[0, -1]])
        if feature.part is Part.CLOCK and edges[-1] - edges[0] > 6 * 3600:
            axes.set_xticks(np.arange(np.ceil(edges[0] / 14400) * 14400, edges[-1], 14400))
        else:
            n_ticks = min(max(30 // widest, 2), 6)
            whole = feature.decimals == 0
            axes.xaxis.set_major_locator(MaxNLocator(n_ticks, steps=[1, 2, 5, 10], integer=whole))
        axes.xaxis.set_major_formatter(FuncFormatter(tick_text))

    return _svg(draw, size=(4.2, 2.1), area=(0.125, 0.15, 0.83, 0.78))


def _svg(
    draw: Callable[[Axes], None], size: tuple[float, float], area: tuple[float, float, float, float]
) -> Markup:
    stream = io.StringIO()
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(size)
        draw(figure.add_axes(area))
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(stream, format="svg", transparent=True, metadata=no_metadata)
    svg = stream.getvalue()
    # Groups' names would repeat from chart to chart, and six decimals of a point triple the size.
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
    svg = re.sub(r' d="[^"]*"', lambda path: re.sub(r"(\.\d)\d+", r"\1", path[0]), svg)
    return Markup(" ".join(svg.split()))
