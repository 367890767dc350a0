"""Rows on and beside a model's breakpoints, which is where two ways of scoring it would differ."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fdt.data.encoding import LARGEST_NUMBER, encode
from fdt.data.features import MONTHS, WEEKDAYS, Feature, Part
from fdt.model.firing import fire
from fdt.model.model import LEAF, NO_CATEGORY, PLANE, Model
from fdt.model.rules import branches_by_input
from fdt.model.wording import category_degrees

# Enough for every breakpoint of 2,000 rules.
MOST_PROBES = 20_000
# SQL is slow on each row of a model with more scores (rules x classes) than this. Such a model
# gets fewer probes, from the roots down.
_MOST_SCORES, _PROBES_OF_LARGER = 20_000, 1000
_MOST_CATEGORIES_PER_SPLIT = 100
_ROWS_TO_START_FROM = 1000
_SUM_STEP = 1e-14
_SECONDS_PER_DAY = 86_400
# Days since 1970, within the years 1000 to 9999 that every engine can hold.
_RANGES = {Part.CLOCK: (0, _SECONDS_PER_DAY - 1), Part.DAY: (-354_000, 2_932_000)}
# Every weekday of every month lies this near to any date. The nearest come first.
_NEARBY_DAYS = np.array(sorted(range(-190, 191), key=abs))


def probe_rows(model: Model, rows: pa.Table) -> pa.Table:
    """Typed rows with the columns of `rows`, of which those that no feature reads are empty.

    Each probe starts from one of `rows` that reaches its split, or else is steered there.
    """
    features = [replace(f, categories=f.categories + _unseen(f)) for f in model.features]
    probes = [np.full(len(features), np.nan)]
    most = MOST_PROBES if model.scores.size <= _MOST_SCORES else _PROBES_OF_LARGER
    known = _rows_by_node(model, rows)
    splits = np.flatnonzero(model.nodes.feature != LEAF)
    for node in splits[np.argsort(model.depths[splits], kind="stable")].tolist():
        if len(probes) >= most:
            break
        probes += _around(model, features, node, known[node])
        for child in model.children(node):
            if child not in known:
                known[child] = _steered(model, node, child, known[node])
                probes.append(known[child])
    columns = np.array(probes[:most]).T
    arrays = []
    for field in rows.schema:
        own = {
            f.part: (f, x) for f, x in zip(features, columns, strict=True) if f.column == field.name
        }
        arrays.append(_typed(own, field.type) if own else pa.nulls(columns.shape[1], field.type))
    return pa.table(arrays, names=rows.schema.names)


def _unseen(feature: Feature) -> tuple[str, ...]:
    """Values that training never saw, among them one that a case-blind engine takes for known."""
    lookalikes = [name.swapcase() for name in feature.categories[:1]]
    possible = {
        Part.CATEGORY: ("unseen", "unseen too", *lookalikes),
        Part.TRUTH: ("false", "true"),
        Part.WEEKDAY: WEEKDAYS,
        Part.MONTH: MONTHS,
    }.get(feature.part, ())
    return tuple(name for name in dict.fromkeys(possible) if name not in feature.categories)


def _rows_by_node(model: Model, rows: pa.Table) -> dict[int, np.ndarray]:
    """For every root, and each node that any of the rows reaches, the values of the strongest."""
    given = encode(model.features, rows.slice(0, _ROWS_TO_START_FROM))
    columns = np.column_stack([_made_up(model.features), given])
    firings = fire(model, columns)
    best = np.full(model.n_nodes, -1)
    # Each firing's rank by strength rises through the levels.
    ranked = np.argsort(firings.strength, kind="stable")
    np.maximum.at(best, model.leaves[firings.leaf[ranked]], np.arange(len(ranked)))
    for depth in range(model.depths.max(), 0, -1):
        level = np.flatnonzero(model.depths == depth)
        np.maximum.at(best, model.nodes.parent[level], best[level])
    nodes = np.flatnonzero(best >= 0)
    return dict(zip(nodes.tolist(), columns.T[firings.row[ranked[best[nodes]]]], strict=True))


def _made_up(features: Sequence[Feature]) -> np.ndarray:
    """Rows spread over the training ranges, for the nodes that the given rows miss."""
    rng = np.random.default_rng(0)
    columns = np.full((len(features), _ROWS_TO_START_FROM), np.nan)
    for column, feature in zip(columns, features, strict=True):
        if feature.categories:
            column[:] = rng.integers(len(feature.categories), size=len(column))
        elif not feature.is_categorical:
            column[:] = _beside(feature, rng.uniform(feature.low, feature.high, len(column)), 0)
    return columns


def _around(
    model: Model, features: Sequence[Feature], node: int, start: np.ndarray
) -> Iterator[np.ndarray]:
    """Copies of a row with the split's input at each breakpoint, and missing."""
    corners = np.unique(model.nodes.corners[model.children(node)])
    corners = corners[np.isfinite(corners)]
    index = model.nodes.feature[node]
    if index == PLANE:
        read = model.planes.feature[slice(*model.plane_bounds[node : node + 2])]
        # One step of an input may be lost in the rounding of the sum.
        sums = np.outer(corners, [1 - _SUM_STEP, 1, 1 + _SUM_STEP]).ravel()
        index, points = _solve(model, node, start, sums)
        yield from (_with(model, start, gap, np.nan) for gap in read[read != index][:1])
    else:
        points = corners
    if index < 0:
        return
    if features[index].is_categorical:
        # Unseen categories stand last, so counting down includes them.
        points = np.arange(len(features[index].categories))[::-1][:_MOST_CATEGORIES_PER_SPLIT]
    else:
        points = np.unique([_beside(features[index], points, side) for side in (-1, 0, 1)])
    yield from (_with(model, start, index, point) for point in [*points, np.nan])


def _steered(model: Model, node: int, child: int, start: np.ndarray) -> np.ndarray:
    """A row that reaches `node`, moved no further than it must be to enter the child."""
    index = model.nodes.feature[node]
    if index != PLANE and model.features[index].is_categorical:
        path = next(group for group in branches_by_input(model, child) if child in group)
        degrees = category_degrees(model, path)
        return _with(model, start, index, int(degrees.argmax()) if degrees.any() else np.nan)
    a, _, _, d = model.nodes.corners[child]
    edges = np.array([a, d])
    if index == PLANE:
        index, edges = _solve(model, node, start, edges)
        if index < 0 or model.features[index].is_categorical:
            return start
    feature = model.features[index]
    low, high = np.sort(edges)
    step = 1 if feature.part in _RANGES else (feature.high - feature.low or 1) * 1e-4
    step = min(step, (high - low) / 2)
    value = np.clip(np.nan_to_num(start[index], nan=feature.low), low + step, high - step)
    return _with(model, start, index, float(_beside(feature, value, 0)))


def _solve(model: Model, node: int, row: np.ndarray, sums: np.ndarray) -> tuple[int, np.ndarray]:
    """The plane's most telling feature (or -1), and the values of it that give these sums."""
    span = slice(*model.plane_bounds[node : node + 2])
    feature, category, weight, fill = (array[span] for array in model.planes[1:])
    x = row[feature]
    x = np.where(np.isnan(x), fill, np.where(category == NO_CATEGORY, x, x == category))
    ranges = np.array([model.features[i].high - model.features[i].low or 1 for i in feature])
    reach = np.abs(weight) * ranges * (category == NO_CATEGORY)
    if not reach.any():
        return (feature[0] if weight.any() else -1), sums
    lever = reach.argmax()
    return feature[lever], x[lever] + (sums - weight @ x) / weight[lever]


def _beside(feature: Feature, points: np.ndarray, side: int) -> np.ndarray:
    """The nearest values that the column can hold: below (-1), at (0) or above (1) the points."""
    if feature.part in _RANGES:
        return np.clip(np.floor(points) + side, *_RANGES[feature.part])
    nearest = np.nextafter(points, side * np.inf) if side else points
    return np.clip(nearest, -LARGEST_NUMBER, LARGEST_NUMBER)


def _with(model: Model, row: np.ndarray, index: int, value: float) -> np.ndarray:
    """A gap empties the whole column, and an exact date leaves its weekday and month open."""
    changed, feature = row.copy(), model.features[index]
    if np.isnan(value) or feature.part is Part.DAY:
        for sibling, other in enumerate(model.features):
            if other.column == feature.column and (np.isnan(value) or other.is_categorical):
                changed[sibling] = np.nan
    changed[index] = value
    return changed


def _typed(parts: dict[Part, tuple[Feature, np.ndarray]], kind: pa.DataType) -> pa.Array:
    """The column whose features have these encoded values."""
    values = {part: x for part, (_, x) in parts.items()}
    is_gap = np.isnan(np.fmax.reduce(list(values.values())))
    if Part.NUMBER in parts:
        return pa.array(values[Part.NUMBER], kind, mask=is_gap)
    for part in parts.keys() & {Part.CATEGORY, Part.TRUTH}:
        codes = pa.array(np.nan_to_num(values[part]).astype(np.int64), mask=is_gap)
        return pa.array(parts[part][0].categories).take(codes).cast(kind)
    days = _days(parts, len(is_gap))
    if pa.types.is_date(kind):
        return pa.array(days.astype(np.int32), mask=is_gap).cast(kind)
    seconds = np.nan_to_num(values.get(Part.CLOCK, 0)) + days * _SECONDS_PER_DAY
    return pa.array(seconds.astype(np.int64) * 10**6, mask=is_gap).cast(kind)


def _days(parts: dict[Part, tuple[Feature, np.ndarray]], n_rows: int) -> np.ndarray:
    """The day nearest to each date that has the wanted weekday and month."""
    dates = np.nan_to_num(parts[Part.DAY][1]) if Part.DAY in parts else np.zeros(n_rows)
    days, pending = dates.astype(np.int32), np.arange(n_rows)
    calendar = [parts[part] for part in (Part.WEEKDAY, Part.MONTH) if part in parts]
    if calendar:
        features, wanted = [f for f, _ in calendar], np.array([x for _, x in calendar])
        for offset in _NEARBY_DAYS:
            days[pending] = dates[pending] + offset
            tried = pa.table({features[0].column: pa.array(days[pending], pa.date32())})
            misses = np.abs(encode(features, tried) - wanted[:, pending]) > 0
            pending = pending[misses.any(axis=0)]
            if not len(pending):
                break
    return days.astype(np.int64)
