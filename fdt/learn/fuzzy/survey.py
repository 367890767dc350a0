"""A sample's rows by leaf, with their gradients: what the search for ramps looks at."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fdt.kernels import allocation_free, in_threads, kernel
from fdt.learn.fuzzy.grower import Outline, select
from fdt.learn.fuzzy.pool import Pool, Sample
from fdt.learn.fuzzy.ramps import Ramps, Trail, follow, longer_trails
from fdt.learn.source import Result

# Few enough rows for their trail to stay in cache.
_BLOCK_ROWS = 2048


class Survey(NamedTuple):
    """Per block of rows, the `j`th leaf has visits `bounds[block, j]` to `bounds[block, j + 1]`."""

    bounds: np.ndarray
    rows: np.ndarray  # per visit, an index into the sample
    strengths: np.ndarray
    sample: Sample
    gradients: np.ndarray  # as in `Trail`


def over_trails(
    outline: Outline,
    ramps: Ramps,
    pool: Pool,
    sample: Sample,
    read: Callable[[Sample, Trail, int], Result],
    threads: int,
) -> list[Result]:
    """Pass a sample through the tree by blocks, and call `read(block, trail, first row)`."""
    no_jitter = np.zeros(_BLOCK_ROWS + pool.inputs.shape[1], np.float32)

    def visit(first: int) -> Result:
        block = select(sample, slice(first, first + _BLOCK_ROWS))
        trails = longer_trails(ramps, len(block.rows))
        trail = next(
            each for each in trails if follow(outline, ramps, pool, block, no_jitter, each)
        )
        return read(block, trail, first)

    return list(in_threads(visit, range(0, len(sample.rows), _BLOCK_ROWS), threads))


def survey(
    outline: Outline, ramps: Ramps, pool: Pool, sample: Sample, leaves: np.ndarray, threads: int
) -> Survey:
    def read(_: Sample, trail: Trail, first: int) -> tuple[np.ndarray, ...]:
        return (*_visits_to(leaves, trail, first), trail.gradients)

    blocks = over_trails(outline, ramps, pool, sample, read, threads)
    bounds, rows, strengths, gradients = zip(*blocks, strict=True)
    offsets = np.cumsum([0, *map(len, rows[:-1])])
    return Survey(
        (np.array(bounds) + offsets[:, None]).astype(np.uint32),
        np.concatenate(rows),
        np.concatenate(strengths),
        sample,
        np.concatenate(gradients),
    )


def _visits_to(
    nodes: np.ndarray, trail: Trail, first_row: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    bounds = np.zeros(len(nodes) + 1, np.int64)
    np.cumsum(trail.stops[nodes] - trail.starts[nodes], out=bounds[1:])
    rows, strengths = np.empty(bounds[-1], np.uint32), np.empty(bounds[-1], np.float32)
    _copy_visits(nodes, trail, first_row, rows, strengths)
    return bounds, rows, strengths


@allocation_free
@kernel
def _copy_visits(
    nodes: np.ndarray, trail: Trail, first_row: int, rows: np.ndarray, strengths: np.ndarray
) -> None:
    kept = np.uint64(0)
    for node in nodes:
        for i in range(trail.starts[node], trail.stops[node]):
            rows[kept], strengths[kept] = first_row + trail.rows[i], trail.strengths[i]
            kept += np.uint64(1)
