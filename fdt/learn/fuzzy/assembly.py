"""From a grown tree to a finished model."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from fdt.kernels import in_threads
from fdt.learn.fuzzy.grower import joined, select
from fdt.learn.source import Batch, Source
from fdt.model.building import node_totals
from fdt.model.inference import leaf_counts
from fdt.model.model import Members, Model, Nodes

_BLOCK_ROWS = 65_536


def set_categories(nodes: Nodes, child: int, degrees: np.ndarray) -> Members:
    """Give a branch these memberships, one per category, listing as few as possible."""
    values, frequencies = np.unique(degrees, return_counts=True)
    nodes.rest_share[child] = rest = values[frequencies.argmax()]
    listed = np.flatnonzero(degrees != rest).astype(np.int32)
    return Members(np.full(len(listed), child, np.int32), listed, degrees[listed])


def in_node_order(parts: Iterable[Members]) -> Members:
    members = joined(Members(), *parts)
    return select(members, np.argsort(members.node, kind="stable"))


def counted(model: Model, source: Source, threads: int) -> Model:
    """One pass for the model's exact counts."""

    def count(batch: Batch) -> np.ndarray:
        def count_block(start: int) -> np.ndarray:
            rows = slice(start, start + _BLOCK_ROWS)
            columns = batch.columns[:, rows]
            return leaf_counts(model, columns, batch.labels[rows], batch.weights[rows])

        starts = range(0, len(batch.labels), _BLOCK_ROWS)
        return sum(in_threads(count_block, starts, threads), np.zeros(model.scores.shape))

    return replace(model, counts=sum(source.map(count), np.zeros(model.scores.shape)))


def with_measured_gap_shares(model: Model) -> Model:
    """Where training saw no gaps, send one down each branch as the training rows went."""
    weights = node_totals(model, model.counts.sum(axis=1))
    parent = model.nodes.parent[1:]
    has_gaps = np.array([feature.has_gaps for feature in model.features], bool)
    measured = 1 + np.flatnonzero(~has_gaps[model.nodes.feature[parent]] & (weights[parent] > 0))
    gap_share = model.nodes.gap_share.copy()
    gap_share[measured] = weights[measured] / weights[model.nodes.parent[measured]]
    return replace(model, nodes=model.nodes._replace(gap_share=gap_share))
