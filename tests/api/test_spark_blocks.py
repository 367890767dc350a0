"""What executors do with a partition's rows, which needs no Spark."""

from functools import reduce

import numpy as np
import pyarrow as pa
import pytest

from fdt.api.spark_blocks import batches_of, blocks_of, summary_of
from fdt.api.spark_rows import Summary
from fdt.api.training_rows import encoded
from fdt.data.attributes import Attribute, Kind, Layout, Role
from fdt.data.features import features_of
from fdt.errors import FdtError
from fdt.learn.source import concatenate

LAYOUT = Layout(
    (
        Attribute("colour", Kind.CATEGORY, Role.FEATURE),
        Attribute("size", Kind.NUMBER, Role.FEATURE),
        Attribute("weight", Kind.NUMBER, Role.WEIGHT),
        Attribute("class", Kind.CATEGORY, Role.TARGET),
    )
)
FEATURES = features_of(LAYOUT.having(Role.FEATURE))
ROWS = pa.record_batch(
    {
        "colour": ["red", None, "teal", "blue", None, None, "red", "green"],
        "size": [1.5, 2.0, None, 4.0, 5.0, 6.0, 7.0, 8.25],
        "weight": [1.0, 2.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.5],
        "class": ["c", "c", "a", "b", "b", "c", "a", "b"],
    }
)


def blocks_and_facts(*parts):
    blocks = list(blocks_of(parts, FEATURES, LAYOUT, partition=0))
    return blocks, reduce(Summary.merged, map(summary_of, blocks)).facts(FEATURES)


def test_blocks_with_codes_of_their_own_read_as_the_whole_would():
    blocks, facts = blocks_and_facts(ROWS[:0], ROWS[:2], ROWS[2:4], ROWS[4:6], ROWS[6:])
    found = concatenate(batches_of(blocks, facts.features, list(facts.class_rows), range(50, 58)))
    assert facts.features[0].categories == ("blue", "green", "red", "teal")
    for array, wanted in zip(found, next(encoded([ROWS], LAYOUT, facts, 50)), strict=True):
        np.testing.assert_array_equal(array, wanted, strict=True)


@pytest.mark.parametrize("again", [ROWS[:1], ROWS[4:6], ROWS[6:]])
def test_a_partition_that_comes_back_with_other_rows_is_refused(again):
    (_, facts), (blocks, _) = blocks_and_facts(ROWS[:2]), blocks_and_facts(again)
    with pytest.raises(FdtError, match="gave other rows"):
        list(batches_of(blocks, facts.features, list(facts.class_rows), range(2)))
