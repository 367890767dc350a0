"""A set's rulings: adding verdicts, listing the ledger and undoing a batch."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fdt.api.handle import Handle
from fdt.api.sources import read_options
from fdt.data.attributes import Attribute, Kind, Layout, Role
from fdt.data.encoding import ARROW_TYPES, arrow_schema
from fdt.data.options import ReadOptions
from fdt.data.raw import folded
from fdt.errors import FdtError
from fdt.store import decisions, rulings, verdicts, versions
from fdt.store.loads import Tables
from fdt.store.verdicts import RulingBatch

_NOTE = Attribute("note", Kind.TEXT, Role.IGNORED)
_DECISION = Attribute("decision", Kind.INTEGER, Role.IGNORED)


class Rulings:
    """Rulings that move test rows into training are refused unless `yes` is true."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def add(
        self,
        source: Any,
        *,
        note: str | None = None,
        new_class: bool = False,
        yes: bool = False,
        **reading: Any,
    ) -> RulingBatch:
        """Add a mapping from id to label, or a file or frame with the columns `id` and `label`.

        A row whose label is empty is passed over, so a review can be filled in part.
        """
        if isinstance(source, Mapping):
            labels = [None if label is None else str(label) for label in source.values()]
            texts = pa.schema({"id": pa.string(), "label": pa.string()})
            source = pa.table([list(map(str, source)), labels], schema=texts)
        options = read_options(reading)
        return self._add(lambda tables: _read(tables, source, options), note, new_class, yes)

    def add_correct(
        self, *, version: int | None = None, note: str | None = None, yes: bool = False
    ) -> RulingBatch:
        """Confirm every labelled test row and case that the model predicts correctly."""
        return self._add(lambda tables: _predicted_correctly(tables, version), note, False, yes)

    def list(self, batch: int | None = None) -> list[dict[str, Any]]:
        with self._handle.reading() as tables:
            return rulings.ledger(tables.session, batch)

    def undo(self, batch: int) -> int:
        """Put `train` and `test` back as they were. Returns the number of rulings undone."""
        with self._handle.writing() as tables:
            return rulings.undo(tables, int(batch))

    def _add(
        self, gather: Callable[[Tables], pa.Table], note: str | None, new_class: bool, yes: bool
    ) -> RulingBatch:
        with self._handle.writing() as tables, tables.session.transaction():
            given = gather(tables)
            if not given:
                return RulingBatch(None, 0, 0, 0, 0, tables.count("test"))
            notes = given["note"].fill_null(note) if note else given["note"]
            given = given.drop_columns("note").append_column("note", notes)
            self._handle.progress.step("Adding rulings", 0)
            return verdicts.add(tables, given, new_class=new_class, use_test_rows=yes)


def _read(tables: Tables, source: Any, options: ReadOptions) -> pa.Table:
    from fdt.data.reading import open_rows
    from fdt.data.typed import typed_rows

    load = tables.load
    with open_rows(source, options) as raw:
        headers = set(map(folded, raw.columns))
        in_set = {folded(attribute.name) for attribute in load.layout.attributes}

        def column(name: str, own: Attribute) -> Attribute:
            """Under the set's own name for it, unless the file has `name` in our sense."""
            is_own = folded(own.name) in headers and (name not in headers or name in in_set)
            return own if is_own else replace(own, name=name)

        key, label = column("id", load.key), column("label", load.layout.target)
        spellings = {label.name: load.layout.spellings.get(load.layout.target.name, [])}
        optional = [_NOTE, _DECISION] if {"decision", "doubt"} <= headers else [_NOTE]
        layout = Layout((key, label, *optional)[: max(len(headers), 2)], spellings=spellings)
        batches = typed_rows(raw, layout, [key, label], optional)
        given = pa.Table.from_batches(batches, arrow_schema([key, label, *optional]))
    given = given.filter(given[1].is_valid())
    if not given:
        raise FdtError("No row has a label, so there is nothing to rule. Fill in that column.")
    if given[0].null_count:
        raise FdtError("A label has no id beside it. Give the id, or empty the label.")
    ids = given[0]
    if _DECISION in optional and not tables.has_integer_key:
        ids = _as_reviewed(ids, decisions.ids_by_number(tables, given[3].fill_null(0)))
    return pa.table({"id": ids, "label": given[1], "note": given[2]})


def _as_reviewed(ids: pa.ChunkedArray, reviewed: pa.Array) -> pa.Array:
    """A spreadsheet saves the id 007 as 7. The number of the decision tells which it was."""
    from fdt.data.writing import through_spreadsheet

    return pa.array(
        was if was and through_spreadsheet(was) == through_spreadsheet(now) else now
        for now, was in zip(ids.to_pylist(), reviewed.to_pylist(), strict=True)
    )


def _predicted_correctly(tables: Tables, number: int | None) -> pa.Table:
    from fdt.api.deciding import Decider

    load, key = tables.load, tables.key
    version, model = versions.read(tables.session, number)
    load.check_serves(model, version.version)
    decider = Decider(model, version.version)
    schema = pa.schema(
        {"id": ARROW_TYPES[load.key.kind], "prediction": pa.string(), "version": pa.int64()}
    )
    elsewhere = (f"{key} NOT IN (SELECT {key} FROM {tables.name(s)})" for s in ("train", "test"))
    labelled = {
        "test": "TRUE",
        "cases": f"{tables.label} IS NOT NULL AND {' AND '.join(elsewhere)}",
    }
    correct = []
    for side, where in labelled.items():
        columns = [load.key, *load.read_by(model), load.layout.target]
        for rows in tables.read(tables.in_order(side, where), columns):
            decided = decider.decide(rows, rows[0]).select(schema.names)
            correct.append(decided.filter(pc.equal(decided["prediction"], rows.columns[-1])))
    found = pa.Table.from_batches(correct, schema)
    if not correct and not tables.count("ruled"):
        raise FdtError(
            "There is no labelled row outside `train` to confirm. Load test rows, or `predict` a "
            "file with --labelled."
        )
    found = found.append_column("label", found["prediction"])
    return found.append_column("note", pa.nulls(len(found), pa.string()))
