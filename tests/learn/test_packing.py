import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fdt.learn import packing
from fdt.learn.source import Batch, concatenate

CELLS = st.one_of(
    st.floats(-1e150, 1e150),
    st.floats(width=32, allow_infinity=False),
    st.integers(-(2**53), 2**53).map(float),
    st.sampled_from([0.0, 254.0, 255.0, 65_535.0, 2.0**32 - 1, 0.01, -0.3, np.nan]),
)


def batch_of(columns, numbers=None):
    columns = np.array(columns, float)
    count = columns.shape[1]
    numbers = np.arange(count) if numbers is None else numbers
    return Batch(columns, np.arange(count, dtype=np.int32) % 3, np.ones(count), numbers)


def assert_restored(batches):
    blocks = list(packing.packed(batches))
    for found, wanted in zip(
        concatenate(map(packing.unpack, blocks)), concatenate(batches), strict=True
    ):
        np.testing.assert_array_equal(found, wanted, strict=True)
    return blocks


@given(st.lists(CELLS, min_size=1, max_size=4))
def test_no_digit_is_lost(cells):
    assert_restored([batch_of([cells], 2**60 + np.arange(len(cells)) ** 9)])


def test_a_gap_is_never_taken_for_the_highest_step():
    assert_restored([batch_of([[0, top, np.nan] for top in (254, 255, 65_535, 2**32 - 1, np.nan)])])


def test_one_long_fraction_among_short_ones_is_kept():
    values = np.arange(1000) / 10
    values[777] += 1e-9
    assert_restored([batch_of([values])])


def test_short_decimals_take_two_bytes_and_small_batches_are_joined(monkeypatch):
    monkeypatch.setattr(packing, "_MOST_ROWS", 10_000)
    whole = batch_of(np.random.default_rng(0).normal(50, 10, (9, 25_000)).round(2))
    blocks = assert_restored([whole.take(part) for part in np.split(np.arange(25_000), 25)])
    assert len(blocks) == 3
    assert sum(map(len, blocks)) < 25_000 * (9 * 2 + 4)
