"""A set's rulings: adding verdicts, listing the ledger and undoing a batch."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fdt.api.handle import Handle
from fdt.data.attributes import Attribute, Kind, Layout, Role
from fdt.data.encoding import ARROW_TYPES, arrow_schema
from fdt.errors import FdtError
from fdt.store import rulings, verdicts, versions
from fdt.store.loads import Load, Tables
from fdt.store.verdicts import RulingBatch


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
            source = pa.table(
                {"id": list(map(str, source)), "label": list(map(str, source.values()))}
            )
        return self._add(lambda tables: _read(tables.load, source, reading), note, new_class, yes)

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
            if note:
                notes = given["note"].fill_null(note)
                given = given.drop_columns("note").append_column("note", notes)
            self._handle.progress.step("Adding rulings", 0)
            return verdicts.add(tables, given, new_class=new_class, use_test_rows=yes)


def _read(load: Load, source: Any, reading: dict[str, Any]) -> pa.Table:
    from fdt.data.options import ReadOptions
    from fdt.data.reading import open_rows
    from fdt.data.typed import typed_rows

    with open_rows(source, ReadOptions(**reading)) as raw:
        headers = [name.strip().casefold() for name in raw.columns]

        def column(name: str, own: Attribute) -> Attribute:
            """Under the set's own name for it, if the file uses that."""
            return (
                own
                if name not in headers and own.name.casefold() in headers
                else replace(own, name=name)
            )

        key, label = column("id", load.key), column("label", load.layout.target)
        note = Attribute("note", Kind.TEXT, Role.IGNORED)
        spellings = {label.name: load.layout.spellings.get(load.layout.target.name, [])}
        layout = Layout((key, label, note)[: max(len(headers), 2)], spellings=spellings)
        batches = typed_rows(raw, layout, [key, label], [note])
        given = pa.Table.from_batches(batches, arrow_schema([key, label, note]))
    given = given.rename_columns(["id", "label", "note"]).filter(pc.field("label").is_valid())
    if not given:
        raise FdtError("No row has a label, so there is nothing to rule. Fill in that column.")
    if given["id"].null_count:
        raise FdtError("A label has no id beside it. Give the id, or empty the label.")
    return given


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
    if not found:
        raise FdtError("No labelled row outside `train` is predicted correctly, so none was added.")
    nothing = pa.nulls(len(found), pa.string())
    return pa.table(
        {name: found[name] for name in schema.names}
        | {"label": found["prediction"], "note": nothing, "source": nothing}
    )
