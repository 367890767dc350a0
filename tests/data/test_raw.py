import numpy as np
import pytest

from fdt.data.raw import THREADS, Replay, read_ahead


@pytest.mark.usefixtures("in_small_pieces")
@pytest.mark.parametrize(("n_pieces", "n_readings"), [(2, 1), (10, 3)])
def test_a_stream_is_read_no_more_often_than_it_must_be(n_pieces, n_readings):
    readings = []

    def read():
        readings.append(None)
        yield from (np.full(40, number) for number in range(n_pieces))

    replay = Replay(read)
    assert replay.first[0] == next(iter(replay))[0] == 0
    side_by_side = [(one[0], other[0]) for one, other in zip(replay, replay, strict=True)]
    assert side_by_side == [(number, number) for number in range(n_pieces)]
    assert [piece[0] for piece in replay] == list(range(n_pieces))
    assert len(readings) == n_readings


def test_reading_ahead_keeps_the_order_and_takes_only_a_few_blocks():
    blocks = iter(range(100))
    parsed = read_ahead(str, blocks)
    assert next(parsed) == "0"
    assert next(blocks) == THREADS + 1
    assert list(parsed) == [str(number) for number in range(1, 100) if number != THREADS + 1]
