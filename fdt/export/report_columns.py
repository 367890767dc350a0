"""Per feature, where the classes lie and where the model draws its lines."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from fdt.data.features import Feature, Part
from fdt.export.charts import DASHES, Histogram, membership_chart
from fdt.export.report_colours import Colours
from fdt.model.building import node_totals
from fdt.model.firing import membership
from fdt.model.model import NO_PARENT, Model
from fdt.model.wording import branch_text, category_degrees

_BINS = 36
_MOST_RAMPS = 3
_MOST_CATEGORIES = 12
# Bars leave out this share of the rows at each end, so that outliers do not squeeze the rest.
_TAIL = 0.005


class Category(NamedTuple):
    name: str
    rows: int
    length: float  # of its bar, up to 1
    counts: np.ndarray
    membership: float | None
    is_marked: bool


class Panel(NamedTuple):
    """A chart for a number, or a list for categories."""

    feature: Feature
    n_splits: int
    branches: Sequence[str]  # those whose memberships are shown
    chart: Markup | None = None
    categories: Sequence[Category] = ()


def panels(
    model: Model, features: Sequence[int], columns: np.ndarray, labels: np.ndarray, row: np.ndarray
) -> list[Panel]:
    """A panel for each of these features that has a known value. `row` has values to mark."""
    parted = _rows_parted(model)
    result = []
    for index in features:
        known = ~np.isnan(columns[index])
        if not known.any():
            continue
        feature = model.features[index]
        splits = np.flatnonzero(model.nodes.feature == index)
        splits = splits[np.argsort(-parted[splits], kind="stable")]
        draw = _category_panel if feature.is_categorical else _number_panel
        result.append(
            draw(model, feature, splits, columns[index, known], labels[known], row[index])
        )
    return result


def _rows_parted(model: Model) -> np.ndarray:
    """Per split, the training rows that do not take its widest branch."""
    support = node_totals(model, model.counts.sum(axis=1))
    is_branch, widest = model.nodes.parent != NO_PARENT, np.zeros(model.n_nodes)
    np.maximum.at(widest, model.nodes.parent[is_branch], support[is_branch])
    return (support - widest).round(6)


def _category_panel(
    model: Model,
    feature: Feature,
    splits: np.ndarray,
    values: np.ndarray,
    labels: np.ndarray,
    marked: float,
) -> Panel:
    rows = np.bincount(values.astype(np.int64), minlength=len(feature.categories))
    commonest = np.lexsort((-rows, np.arange(len(rows)) != marked))[:_MOST_CATEGORIES]
    # Weekdays and months keep the calendar's order.
    order = -rows[commonest] if feature.part is Part.CATEGORY else commonest
    commonest = commonest[np.argsort(order, kind="stable")]
    # A split with a branch for each category has no memberships worth showing.
    branches = [model.first_child[split] for split in splits[:1] if model.n_children[split] == 2]
    degrees = category_degrees(model, branches) if branches else None
    categories = [
        Category(
            name=feature.categories[code],
            rows=rows[code],
            length=math.sqrt(rows[code] / rows.max()),
            counts=np.bincount(labels[values == code], minlength=len(model.classes)),
            membership=None if degrees is None else degrees[code],
            is_marked=code == marked,
        )
        for code in commonest
    ]
    texts = [branch_text(model, branch) for branch in branches]
    return Panel(feature, len(splits), texts, categories=categories)


def _number_panel(
    model: Model,
    feature: Feature,
    splits: np.ndarray,
    values: np.ndarray,
    labels: np.ndarray,
    marked: float,
) -> Panel:
    branches = _widest_branches(model, splits)
    corners = model.nodes.corners[branches].ravel()
    corners = corners[(corners >= feature.low) & (corners <= feature.high)]
    n_extreme = int(_TAIL * len(values))
    in_view = [*np.sort(values)[[n_extreme, -1 - n_extreme]], *corners]
    in_view += [] if math.isnan(marked) else [min(max(marked, feature.low), feature.high)]
    edges = bin_edges(min(in_view), max(in_view), feature.decimals)

    colours = Colours(model)
    stack = np.arange(len(colours.all) + 1)
    counts = np.histogram2d(colours.of_class[labels], values, [stack, edges])[0]
    rows = counts.sum(axis=0)
    heights = counts / np.maximum(rows, 1) * np.sqrt(rows / rows.max())

    # Both sides of each corner, so that a crisp cut is drawn upright.
    points = np.linspace(edges[0], edges[-1], 120)
    points = np.unique([*points, *corners, *np.nextafter(corners, np.inf)])
    curves = [memberships(model, branch, points) for branch in branches]
    chart = membership_chart(
        feature, Histogram(edges, heights, colours.all), points, curves, marked
    )
    return Panel(feature, len(splits), [branch_text(model, b, True) for b in branches], chart)


def memberships(model: Model, branch: int, points: np.ndarray) -> np.ndarray:
    """The degree of each of these numbers in a branch."""
    split = model.nodes.parent[branch]
    shape, siblings = int(model.nodes.shape[split]), model.children(split)
    degrees = np.array(
        [
            [membership(x, a, b, c, d, shape) for x in points]
            for a, b, c, d in model.nodes.corners[siblings].tolist()
        ]
    )
    totals = degrees.sum(axis=0)
    return degrees[siblings.index(branch)] / np.where(totals > 0, totals, 1)


def _widest_branches(model: Model, splits: np.ndarray) -> list[int]:
    """Every term of the first split if it has many; else the upper branch of the first few."""
    if len(splits) and (model.n_children[splits[0]] > 2 or model.term_names):
        return list(model.children(splits[0]))[: len(DASHES)]
    uppers = model.first_child[splits] + model.n_children[splits] - 1
    distinct = np.unique(model.nodes.corners[uppers], axis=0, return_index=True)[1]
    return uppers[np.sort(distinct)[:_MOST_RAMPS]].tolist()


def bin_edges(low: float, high: float, decimals: int) -> np.ndarray:
    """Bins that each span equally many of the values that a column can spell."""
    step = max(10.0**-decimals, 8 * np.spacing(max(abs(low), abs(high))))
    first, last = np.floor(low / step + 1e-6), np.ceil(high / step - 1e-6)
    width = np.ceil((last - first + 1) / _BINS)
    return (first - 0.5 + width * np.arange(np.ceil((last - first + 1) / width) + 1)) * step
