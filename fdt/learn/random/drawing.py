"""The structure of a random tree, drawn from rows whose labels it never sees."""

import numpy as np

from fdt.data.encoding import LARGEST_NUMBER
from fdt.kernels import kernel, subroutine
from fdt.learn.crisp import Tree, bare_leaves, short_numbers

# To lose digits, a cut may move this share of the gap between the rows on its two sides.
_LEEWAY = 0.125


def draw_tree(
    columns: np.ndarray,
    is_categorical: np.ndarray,
    rows: np.ndarray,
    max_depth: int,
    random: np.random.Generator,
) -> Tree:
    """Split these rows at random until each node's rows are alike or `max_depth` is reached."""
    capacity = 2 * len(rows) - 1
    tree = bare_leaves(capacity)
    lows, highs = np.zeros(capacity), np.zeros(capacity)
    n_nodes = _draw(
        tree,
        lows,
        highs,
        columns,
        is_categorical,
        np.array([rows, rows], np.uint32),
        max_depth,
        random,
    )
    movable = np.flatnonzero(lows < highs)
    tree.cut[movable] = short_numbers(lows[movable], highs[movable])
    return Tree(*(array[:n_nodes] for array in tree))


@kernel
def _draw(
    tree: Tree,
    lows: np.ndarray,
    highs: np.ndarray,
    columns: np.ndarray,
    is_categorical: np.ndarray,
    rows: np.ndarray,
    max_depth: int,
    random: np.random.Generator,
) -> int:
    """Fill `tree`, and the range in which each numeric cut may move. Returns the nodes used.

    A node owns a stretch of `rows[0]` or `rows[1]`, and hands it to its children in the other.
    """
    starts, stops = np.empty(len(lows), np.int64), np.empty(len(lows), np.int64)
    depths = np.empty(len(lows), np.int64)
    starts[0], stops[0], depths[0] = 0, rows.shape[1], 0
    features = np.empty(len(columns), np.int32)
    for feature in range(len(columns)):
        features[feature] = feature
    node, n_nodes = 0, 1
    while node < n_nodes:
        start, stop = starts[node], stops[node]
        own, sorted_out = rows[depths[node] % 2, start:stop], rows[1 - depths[node] % 2, start:stop]
        # Features are drawn without replacement until one varies among the node's rows.
        untried = len(features) if len(own) > 1 and depths[node] < max_depth else 0
        while untried:
            pick = int(random.random() * untried)
            untried -= 1
            feature = features[pick]
            features[pick], features[untried] = features[untried], feature
            column = columns[feature]
            low, high, n_gaps = _extent(column, own)
            if not (low < high or 0 < n_gaps < len(own)):
                continue

            equals = is_categorical[feature]
            if equals:
                cut, gap_left = np.nan, False
                while np.isnan(cut):
                    cut = column[own[int(random.random() * len(own))]]
            else:
                cut = low + random.random() * (high - low)
                if cut >= high:  # with one value, ask only whether it is known
                    cut = low if low < high else LARGEST_NUMBER
                gap_left = n_gaps > 0 and low < high and random.random() < 0.5
            n_left, below, above = _partition(own, column, equals, cut, gap_left, sorted_out)
            middle = start + n_left
            if not equals and low < high:
                leeway = _LEEWAY * (above - below)
                lows[node], highs[node] = max(below, cut - leeway), min(above, cut + leeway)
                if n_gaps == 0:
                    gap_left = 2 * n_left > len(own)

            tree.feature[node], tree.equals[node] = feature, equals
            tree.cut[node], tree.gap_left[node] = cut, gap_left
            starts[n_nodes], stops[n_nodes] = start, middle
            starts[n_nodes + 1], stops[n_nodes + 1] = middle, stop
            depths[n_nodes] = depths[n_nodes + 1] = depths[node] + 1
            n_nodes += 2
            break
        node += 1
    return n_nodes


@subroutine
def _extent(column: np.ndarray, rows: np.ndarray) -> tuple[float, float, int]:
    """The least and the greatest of these rows' values, and the number of their gaps."""
    low, high, n_gaps = np.inf, -np.inf, 0
    for i in range(len(rows)):
        x = column[rows[i]]
        low = x if x < low else low
        high = x if x > high else high
        n_gaps += np.isnan(x)
    return low, high, n_gaps


@subroutine
def _partition(
    rows: np.ndarray, column: np.ndarray, equals: bool, cut: float, gap_left: bool, into: np.ndarray
) -> tuple[int, float, float]:
    """Copy the rows that go left to the front of `into`, and the others to its back.

    Returns how many went left, and the nearest values on either side of the cut.
    """
    floor, below, above = cut if equals else -np.inf, -np.inf, np.inf
    front, back = 0, len(rows) - 1
    for i in range(len(rows)):
        row = rows[i]
        x = column[row]
        goes_left = ((x <= cut) & (x >= floor)) | (np.isnan(x) & gap_left)
        # Writing both ends, and keeping one, leaves the processor no branch to guess.
        into[np.uint64(front)] = into[np.uint64(back)] = row
        front, back = front + goes_left, back - 1 + goes_left
        lower, higher = x if x <= cut else -np.inf, x if x > cut else np.inf
        below = lower if lower > below else below
        above = higher if higher < above else above
    return front, below, above
