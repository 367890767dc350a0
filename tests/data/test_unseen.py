import pyarrow as pa

from fdt.data.features import Feature, Part
from fdt.data.unseen import Unseen


def test_only_values_that_training_never_saw_are_counted_across_batches():
    unseen = Unseen([Feature(name, name, Part.CATEGORY, ("007", "Yes")) for name in "ab"])
    unseen.add(pa.record_batch({"a": ["7", "Yes", None], "b": ["007", "Yes", None]}))
    unseen.add(pa.record_batch({"a": ["yes", "7"], "b": ["007", "007"]}))
    assert list(unseen.notes()) == [
        "In 3 rows, 'a' counts as missing, since training never saw its value, such as '7', 'yes'."
    ]
