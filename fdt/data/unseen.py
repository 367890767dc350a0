"""Counts the categories in scored rows that training never saw, since they pass for gaps."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.encoding import codes_of
from fdt.data.features import Feature, Part
from fdt.data.raw import listed

_MOST_EXAMPLES = 5


class Unseen:
    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = [feature for feature in features if feature.part is Part.CATEGORY]
        self._n_rows: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = defaultdict(list)

    def add(self, rows: pa.RecordBatch) -> None:
        for feature in self._features:
            values, examples = rows[feature.column], self._examples[feature.column]
            unseen = values.filter(codes_of(values, feature.categories).is_null()).drop_null()
            self._n_rows[feature.column] += len(unseen)
            found = dict.fromkeys([*examples, *pc.unique(unseen)[:_MOST_EXAMPLES].to_pylist()])
            examples[:] = list(found)[:_MOST_EXAMPLES]

    def notes(self) -> Iterator[str]:
        for column, n_rows in (+self._n_rows).items():
            yield (
                f"In {n_rows:,} row{'s' * (n_rows > 1)}, {column!r} counts as missing, since "
                f"training never saw its value, such as {listed(self._examples[column])}."
            )
