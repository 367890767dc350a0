import numpy as np
import pyarrow as pa
import pytest

from fdt.data.encoding import encode
from fdt.model.inference import BLOCK_ROWS, probabilities
from fdt.model.reasons import reasons
from tests.model.random_models import random_model, random_rows
from tests.model.sketches import AGE, INCOME, cut, ramp, sketch

SCHEMA = pa.schema({"age": pa.float64(), "income": pa.float64(), "colour": pa.string()})
MODEL = sketch(ramp(AGE, 20, 40, [90, 10], cut(INCOME, 95, [10, 90], [0, 2])))


def reasons_for(model, rows):
    if isinstance(rows, list):
        rows = pa.Table.from_pylist([dict(zip(SCHEMA.names, r, strict=True)) for r in rows], SCHEMA)
    columns = encode(model.features, rows)
    return reasons(model, rows, columns, probabilities(model, columns))


def test_worked_example():
    expected = {
        (18, 50, "red"): (1, None, 0.2),
        (31, 50, "red"): (2, "close call", 0.92),
        (50, 99, "red"): (3, "few training rows", 0.1),
        (50, 50, None): (2, None, 0.2),  # the model does not read colour
        (None, None, "red"): (1, "missing: age, income", 0.2),
        (99, -1, "teal"): (2, "unseen category: colour; out of range: age, income", 0.5),
    }
    table = reasons_for(MODEL, list(expected))
    assert table.schema.types == [pa.int32(), pa.string(), pa.float64()]
    assert [tuple(row.values()) for row in table.to_pylist()] == [
        (rule, flags, pytest.approx(doubt)) for rule, flags, doubt in expected.values()
    ]


def test_the_main_rule_names_the_decision_though_another_is_stronger():
    model = sketch(ramp(AGE, 20, 40, [55, 45], [0, 100]))
    assert reasons_for(model, [(25, 1, "red")])["rule"].to_pylist() == [2]


def test_under_costs_a_close_call_is_one_between_expected_costs():
    model = sketch(ramp(AGE, 20, 40, [100, 0], [0, 100]), costs=np.array([[0, 1.0], [9, 0]]))
    table = reasons_for(model, [(22, 1, "red"), (30, 1, "red")])
    assert table["flags"].to_pylist() == ["close call", None]


def test_one_class_leaves_no_doubt():
    table = reasons_for(sketch([10], classes=("only",)), [(22, 1, "red")])
    assert table.to_pylist() == [{"rule": 1, "flags": None, "doubt": 0}]


def test_no_rows():
    assert reasons_for(MODEL, []).num_rows == 0


@pytest.mark.parametrize("seed", range(5))
def test_a_row_gets_the_same_reasons_alone_as_among_many(seed):
    model, rows = random_model(seed), random_rows(seed, BLOCK_ROWS + 10)
    together = reasons_for(model, rows.to_batches()[0])
    for index in [0, 1, 2, BLOCK_ROWS - 1, BLOCK_ROWS, BLOCK_ROWS + 9]:
        assert reasons_for(model, rows.slice(index, 1)) == together.slice(index, 1)
