from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import kstest

from fdt.data.hashing import unit_draws
from fdt.learn.source import sample
from tests.learn.sources import source_of

NUMBERS = np.arange(10_000)
SOURCE = source_of(NUMBERS[:, None], NUMBERS % 3, NUMBERS + 1)


def test_draws_are_uniform_and_unrelated_between_seeds_and_neighbours():
    draws = unit_draws(NUMBERS, 0)
    assert kstest(draws, "uniform").pvalue > 0.01
    for others in (unit_draws(NUMBERS, 1), unit_draws(NUMBERS + 1, 0)):
        assert abs(np.corrcoef(draws, others)[0, 1]) < 0.03


def test_a_sample_has_about_the_size_asked_for_and_keeps_rows_whole():
    drawn = sample(SOURCE, 1000, seed=0)
    assert len(drawn.numbers) == pytest.approx(1000, abs=100)
    np.testing.assert_array_equal(drawn.columns, [drawn.numbers])
    np.testing.assert_array_equal(drawn.labels, drawn.numbers % 3)
    np.testing.assert_array_equal(drawn.weights, drawn.numbers + 1)


@pytest.mark.parametrize("size", [1000, 10_000])
def test_a_sample_does_not_depend_on_how_rows_are_batched(size):
    batches = [SOURCE.batch.take(rows) for rows in np.array_split(NUMBERS, 7)]
    stream = SimpleNamespace(n_rows=len(NUMBERS), map=lambda function: map(function, batches))
    for streamed, whole in zip(sample(stream, size, 5), sample(SOURCE, size, 5), strict=True):
        np.testing.assert_array_equal(streamed, whole)


def test_a_sample_as_large_as_the_source_is_not_copied():
    assert sample(SOURCE, 10_000, seed=0) is SOURCE.batch
