"""What runs in Spark's executors: a partition's batches typed, and summed up."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.attributes import Attribute, Layout
from fdt.data.encoding import values_of
from fdt.data.features import Feature, in_order
from fdt.data.limits import MOST_CATEGORIES, MOST_CLASSES
from fdt.data.options import ReadOptions
from fdt.data.raw import RawRows, rows_per_chunk
from fdt.data.readers.frames import read_frame
from fdt.data.typed import typed_rows
from fdt.errors import FdtError
from fdt.store.statistics import COUNTS, Facts


def raw_rows(table: pa.Table, options: ReadOptions | None = None) -> RawRows:
    """Spark's rows have no numbers that a message could cite."""
    raw = read_frame(table, options or ReadOptions())
    return replace(raw, origin="the Spark source", locate=lambda _: "some row")


def gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Spark's small batches, joined into ones that are worth converting."""
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        if waiting and sum(map(len, [*waiting, batch])) > rows_per_chunk(batch.num_columns):
            yield pa.Table.from_batches(waiting).combine_chunks()
            waiting = []
        waiting.append(batch)
    if waiting:
        yield pa.Table.from_batches(waiting).combine_chunks()


def labelled_rows(
    batches: Iterable[pa.RecordBatch], layout: Layout, attributes: Sequence[Attribute]
) -> Iterator[pa.RecordBatch]:
    for table in gathered(batches):
        for rows in typed_rows(raw_rows(table), layout, attributes):
            labels = rows[layout.target.name]
            yield rows.filter(labels.is_valid()) if labels.null_count else rows


@dataclass
class Summary:
    """What the statistics views would say of some rows."""

    sizes: Counter[int] = field(default_factory=Counter)  # rows per partition
    n_weighty: int = 0  # rows whose weight is not zero
    class_rows: Counter[str] = field(default_factory=Counter)
    # By feature: rows per category and class; or else gaps per class, as the category None.
    counts: dict[str, Counter[tuple[str | None, str]]] = field(default_factory=dict)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, rows: pa.RecordBatch, features: Sequence[Feature], layout: Layout, partition: int
    ) -> "Summary":
        labels = rows[layout.target.name]
        weightless = pc.equal(rows[layout.weight.name], 0).true_count if layout.weight else 0
        summary = cls(Counter({partition: len(rows)}), len(rows) - weightless, _frequencies(labels))
        for feature in features:
            values = values_of(feature, rows)
            if feature.is_categorical:
                summary.counts[feature.name] = _frequencies_by_class(values, labels)
                continue
            if values.null_count:
                gaps = _frequencies(labels.filter(values.is_null()))
                summary.counts[feature.name] = Counter({(None, k): n for k, n in gaps.items()})
            if values.null_count < len(values):
                extremes = pc.min_max(values).as_py()
                summary.ranges[feature.name] = float(extremes["min"]), float(extremes["max"])
        return summary

    def merged(self, other: "Summary") -> "Summary":
        self.sizes.update(other.sizes)
        self.n_weighty += other.n_weighty
        self.class_rows.update(other.class_rows)
        if len(self.class_rows) > MOST_CLASSES:
            raise FdtError(f"The target has more than {MOST_CLASSES:,} classes. Merge some.")
        for name, counts in other.counts.items():
            total = self.counts.setdefault(name, Counter())
            total.update(counts)
            if len({value for value, _ in total}) > MOST_CATEGORIES:
                raise FdtError(
                    f"Column {name!r} has more than {MOST_CATEGORIES:,} categories, which is the "
                    "limit. Group them, or leave the column out with --ignore."
                )
        for name, extremes in other.ranges.items():
            known = (*extremes, *self.ranges.get(name, ()))
            self.ranges[name] = min(known), max(known)
        return self

    def facts(self, features: Sequence[Feature]) -> Facts:
        described, records = [], []
        class_rows = {label: self.class_rows[label] for label in in_order(self.class_rows)}
        for feature in features:
            counts = self.counts.get(feature.name, Counter())
            values = {value for value, _ in counts}
            low, high = self.ranges.get(feature.name, (0.0, 0.0))
            categories = in_order((value for value in values if value is not None), feature.part)
            described.append(
                replace(feature, categories=categories, low=low, high=high, has_gaps=None in values)
            )
            if feature.is_categorical:
                records += [(feature.name, *cell, n) for cell, n in counts.items()]
        rows = [dict(zip(COUNTS.names, record, strict=True)) for record in records]
        return Facts.of(class_rows, tuple(described), pa.Table.from_pylist(rows, COUNTS))


def _frequencies(values: pa.Array) -> Counter[str]:
    distinct, counts = pc.value_counts(values).flatten()
    return Counter(dict(zip(distinct.to_pylist(), counts.to_pylist(), strict=True)))


def _frequencies_by_class(values: pa.Array, labels: pa.Array) -> Counter[tuple[str | None, str]]:
    pairs = pa.table({"value": values, "class": labels})
    counted = pairs.group_by(["value", "class"], use_threads=False).aggregate([([], "count_all")])
    return Counter({(r["value"], r["class"]): r["count_all"] for r in counted.to_pylist()})
