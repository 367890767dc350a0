"""A sample's rows by leaf, with their gradients: what the search for ramps looks at."""

from typing import NamedTuple

import numpy as np

from fdt.kernels import fast_kernel, in_threads
from fdt.learn.fuzzy.grower import Outline, select
from fdt.learn.fuzzy.pool import Pool, Sample
from fdt.learn.fuzzy.ramps import Ramps, Trail, follow, new_trail

# Few enough rows for their trail to stay in cache.
_BLOCK_ROWS = 2048


class Survey(NamedTuple):
    """The `j`th node asked for has visits `bounds[block, j]` to `bounds[block, j + 1]` per block."""

    bounds: np.ndarray
    rows: np.ndarray  # per visit, an index into the sample
    strengths: np.ndarray
    sample: Sample
    gradients: np.ndarray  # as in `Trail`


def survey(
    outline: Outline, ramps: Ramps, pool: Pool, sample: Sample, nodes: np.ndarray, threads: int
) -> Survey:
    no_jitter = np.zeros(_BLOCK_ROWS + pool.inputs.shape[1], np.float32)

    def visit(first: int) -> tuple[np.ndarray, ...]:
        block = select(sample, slice(first, first + _BLOCK_ROWS))
        trail = new_trail(ramps, len(block.rows), 64 * len(block.rows))
        trail = follow(outline, ramps, pool, block, no_jitter, trail)
        return (*_visits_to(nodes, trail, first), trail.gradients)

    firsts = range(0, len(sample.rows), _BLOCK_ROWS)
    bounds, rows, strengths, gradients = zip(*in_threads(visit, firsts, threads), strict=True)
    offsets = np.cumsum([0, *map(len, rows[:-1])])
    return Survey(
        (np.array(bounds) + offsets[:, None]).astype(np.uint32),
        np.concatenate(rows),
        np.concatenate(strengths),
        sample,
        np.concatenate(gradients),
    )


@fast_kernel
def _visits_to(
    nodes: np.ndarray, trail: Trail, first_row: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    bounds = np.zeros(len(nodes) + 1, np.int64)
    for j, node in enumerate(nodes):
        bounds[j + 1] = bounds[j] + trail.stops[node] - trail.starts[node]
    rows, strengths = np.empty(bounds[-1], np.uint32), np.empty(bounds[-1], np.float32)
    kept = np.uint64(0)
    for node in nodes:
        for i in range(trail.starts[node], trail.stops[node]):
            rows[kept], strengths[kept] = first_row + trail.rows[i], trail.strengths[i]
            kept += np.uint64(1)
    return bounds, rows, strengths
