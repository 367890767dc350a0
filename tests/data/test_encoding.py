import datetime as dt
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from fdt.data.encoding import LARGEST_NUMBER, decimals_of, encode, observed
from fdt.data.features import Feature, Part
from fdt.errors import FdtError
from tests.model.random_models import FEATURES, random_rows


def slow_value(feature, cell):
    match feature.part:
        case Part.TRUTH:
            cell = str(cell).lower()
        case Part.WEEKDAY:
            cell = cell.strftime("%A")
        case Part.MONTH:
            cell = cell.strftime("%B")
        case Part.CLOCK:
            cell = 3600 * cell.hour + 60 * cell.minute + cell.second
        case Part.DAY:
            cell = cell.toordinal() - dt.date(1970, 1, 1).toordinal()
    if not feature.is_categorical:
        return cell
    return feature.categories.index(cell) if cell in feature.categories else np.nan


def test_encoding_agrees_with_a_cell_by_cell_twin():
    rows = pa.concat_tables([random_rows(0), random_rows(1)[5:]])
    expected = [
        [np.nan if cell is None else slow_value(f, cell) for cell in rows[f.column].to_pylist()]
        for f in FEATURES
    ]
    np.testing.assert_array_equal(encode(FEATURES, rows), expected)


def test_a_feature_records_what_its_rows_show():
    rows = pa.table({"x": [3.0, None, -1.0], "c": ["b", "10", "9"], "e": pa.nulls(3, pa.float64())})
    x, c, e = Feature("x", "x"), Feature("c", "c", Part.CATEGORY), Feature("e", "e")
    assert observed(x, rows) == replace(x, low=-1, high=3, has_gaps=True)
    assert observed(c, rows) == replace(c, categories=("9", "10", "b"))
    assert observed(e, rows) == replace(e, has_gaps=True)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_huge_number_is_refused_even_beside_a_gap(sign):
    def encoded(value):
        return encode([Feature("x", "x")], pa.table({"x": [None, sign * value]}))

    assert encoded(LARGEST_NUMBER)[0, 1] == sign * LARGEST_NUMBER
    with pytest.raises(FdtError, match="Column 'x' holds"):
        encoded(np.nextafter(LARGEST_NUMBER, np.inf))


def test_decimals_are_the_fewest_that_spell_a_column():
    columns = np.array([[1, 200], [0.1 + 0.2, np.nan], [np.float32(1.23), 5], [1e-30, 1]])
    assert decimals_of(columns).tolist() == [0, 1, 2, 12]
