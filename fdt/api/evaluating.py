"""Honest figures: a row that trained a version is never scored as its test row."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.api.handle import Handle
from fdt.data.attributes import Attribute, Role
from fdt.data.encoding import ARROW_TYPES, encode
from fdt.data.hashing import contains, value_hashes
from fdt.errors import FdtError
from fdt.learn.evaluation import Evaluation, Scorecard
from fdt.model.inference import probabilities
from fdt.model.model import Model
from fdt.store import rulings
from fdt.store.load_records import load_tables
from fdt.store.loads import Load, Tables
from fdt.store.training_records import feature_hashes, open_record, sorted_hashes
from fdt.store.versions import Version


@dataclass(frozen=True)
class TestFigures(Evaluation):
    version: int
    left_out: int  # test rows that had trained this version


@dataclass(frozen=True)
class Bounds:
    """All that can be said once rulings have moved chosen test rows into training."""

    accuracy: ClassVar[None] = None
    version: int
    rows: int  # still in the test set
    moved_rows: int
    bounds: list[float]  # of the whole set's accuracy, were the moved rows all wrong or all right
    advice: str = (
        "Rulings moved chosen test rows into training, so the rest are biased. Cross-validate "
        "with --folds, load fresh test rows, or evaluate a version from before those rulings."
    )


class UnknownRows(FdtError):
    """Any test row might have trained the version."""


class TrainedRows:
    """Recognises, among the current load's rows, those that trained a version."""

    def __init__(self, tables: Tables, version: Version) -> None:
        self._key: Attribute | None = None
        self._ids = self._features = np.empty(0, np.uint64)
        self._layout = tables.load.layout
        if version.fingerprint is None:
            return
        now, then = tables.load, load_tables(tables.session, version.load_number).load
        with open_record(tables.session, version.fingerprint) as record:
            if ids_compare(then, now):
                self._key = now.key
                self._ids = sorted_hashes(record, "id", ARROW_TYPES[now.key.kind])
            kinds = {attribute.name: attribute.kind for attribute in now.columns}
            if all(kinds.get(a.name) is a.kind for a in then.layout.having(Role.FEATURE)):
                self._layout = then.layout
                self._features = sorted_hashes(record, "features")
            elif self._key is None:
                raise UnknownRows(
                    "A reload changed the set's ids and its columns, so the rows that trained "
                    f"version {version.version} cannot be told from others. Train a new version."
                )

    def have_features_of(self, rows: pa.RecordBatch) -> np.ndarray:
        return contains(self._features, feature_hashes(self._layout, rows))

    def include(self, rows: pa.RecordBatch) -> np.ndarray:
        """By id; or by their values, where a reload has given the ids another meaning."""
        if self._key is None:
            return self.have_features_of(rows)
        return contains(self._ids, value_hashes(rows[self._key.name]))


def ids_compare(one: Load, other: Load) -> bool:
    return one.number == other.number or (one.key == other.key and one.layout.key is not None)


def test_rows(tables: Tables) -> Iterator[pa.RecordBatch]:
    """The whole test set, with the rows that rulings have taken out of it."""
    yield from tables.read_table("test", tables.load.columns)
    yield from tables.read(rulings.from_test(tables), tables.load.columns)


def evaluate(handle: Handle, version: Version, model: Model) -> TestFigures | Bounds:
    card, rows_scored, left_out = Scorecard(model), 0, 0
    with handle.reading() as tables:
        tables.load.check_serves(model, version.version)
        trained = TrainedRows(tables, version)
        for rows in test_rows(tables):
            unseen = rows.filter(~trained.include(rows))
            scores = probabilities(model, encode(model.features, unseen))
            card.add(
                unseen[tables.load.layout.target.name], scores, trained.have_features_of(unseen)
            )
            rows_scored, left_out = rows_scored + len(unseen), left_out + len(rows) - len(unseen)
            handle.progress.step("Scoring test rows", rows_scored)
    if left_out and version.last_batch:
        correct, total = card.result().correct if rows_scored else 0, rows_scored + left_out
        bounds = [correct / total, (correct + left_out) / total]
        return Bounds(version.version, rows_scored, left_out, bounds)
    if not rows_scored:
        raise FdtError(
            f"The set has no test rows that version {version.version} did not train on. "
            "Cross-validate with --folds 5, or load it with --holdout or --test."
        )
    return TestFigures(**asdict(card.result()), version=version.version, left_out=left_out)


def accuracy_for_the_record(handle: Handle, load: Load, model: Model) -> float | None:
    """The test accuracy of a model just trained on `load`, if there is an honest one."""
    card, scored = Scorecard(model), 0
    with handle.reading() as tables:
        if tables.load != load or tables.count("ruled", "fdt_image = 'test'"):
            return None
        in_both = f"{tables.name('test')} JOIN {tables.name('train')} USING ({tables.key})"
        trained = tables.read_all(in_both, [load.key])[0]
        for rows in tables.read_table("test", [load.key, *load.read_by(model), load.layout.target]):
            rows = rows.filter(pc.invert(pc.is_in(rows[0], trained)))
            card.add(
                rows[load.layout.target.name], probabilities(model, encode(model.features, rows))
            )
            handle.progress.step("Scoring test rows", scored := scored + len(rows))
    return card.result().accuracy if scored else None
