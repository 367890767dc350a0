"""From a grown tree to a finished model."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce

import numpy as np

from fdt.kernels import in_threads
from fdt.learn.fuzzy.grower import joined, select
from fdt.learn.fuzzy.terms import Terms
from fdt.learn.source import Batch, Source, total
from fdt.model.inference import leaf_counts
from fdt.model.model import Members, Model, Nodes

_BLOCK_ROWS = 65_536


def set_terms(nodes: Nodes, node: int, first_child: int, terms: Terms) -> dict[int, str]:
    """Give a split a branch per term, and return the branches' names."""
    children = range(first_child, first_child + len(terms.names))
    nodes.shape[node] = terms.shape
    nodes.corners[children], nodes.gap_share[children] = terms.corners, terms.gap_shares
    return dict(zip(children, terms.names, strict=True))


def set_categories(nodes: Nodes, child: int, degrees: np.ndarray) -> Members:
    """Give a branch these memberships, one per category, listing as few as possible."""
    values, frequencies = np.unique(degrees, return_counts=True)
    nodes.rest_share[child] = rest = values[frequencies.argmax()]
    listed = np.flatnonzero(degrees != rest).astype(np.int32)
    return Members(np.full(len(listed), child, np.int32), listed, degrees[listed])


def in_node_order(parts: Iterable[Members]) -> Members:
    members = joined(Members(), *parts)
    return select(members, np.argsort(members.node, kind="stable"))


def summed(source: Source, function: Callable[[Batch], np.ndarray], threads: int) -> np.ndarray:
    """One pass that adds up `function` over blocks of rows, in one order for any `threads`."""

    def sum_blocks(batch: Batch) -> np.ndarray:
        def apply(start: int) -> np.ndarray:
            return function(Batch(*(array[..., start : start + _BLOCK_ROWS] for array in batch)))

        starts = range(0, max(len(batch.labels), 1), _BLOCK_ROWS)
        return reduce(np.add, in_threads(apply, starts, min(threads, len(starts))))

    return total(source, sum_blocks, np.add)


def counted(model: Model, source: Source, threads: int) -> Model:
    """One pass for the model's exact counts."""

    def count(rows: Batch) -> np.ndarray:
        return leaf_counts(model, rows.columns, rows.labels, rows.weights)

    return replace(model, counts=summed(source, count, threads))
