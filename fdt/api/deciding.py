"""From typed rows to the table that `predict` gives back. No database is involved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fdt.data.attributes import Attribute, Layout, Role
from fdt.data.encoding import encode
from fdt.data.raw import RawRows
from fdt.data.typed import typed_rows
from fdt.data.unseen import Unseen
from fdt.model.inference import decide, probabilities
from fdt.model.model import Model


@dataclass(frozen=True)
class Decider:
    model: Model
    version: int
    with_reasons: bool = False
    threads: int = 1

    def schema(self, id_type: pa.DataType, named: bool = False) -> pa.Schema:
        return pa.schema(
            [
                ("id", id_type),
                *([("name", pa.string())] if named else []),
                ("prediction", pa.string()),
                ("confidence", pa.float64()),
                *((f"p_{label}", pa.float64()) for label in self.model.classes),
                ("version", pa.int64()),
                *([("rule", pa.int32()), ("flags", pa.string())] if self.with_reasons else []),
            ]
        )

    def decide(
        self, rows: pa.RecordBatch, ids: pa.Array, names: pa.Array | None = None
    ) -> pa.RecordBatch:
        model = self.model
        columns = encode(model.features, rows)
        scores = probabilities(model, columns, self.threads)
        decisions = decide(model, scores)
        results = [
            *([ids] if names is None else [ids, names]),
            pa.array(model.classes).take(decisions),
            scores[np.arange(len(scores)), decisions],
            *scores.T,
            np.full(len(scores), self.version),
        ]
        if self.with_reasons:
            from fdt.model.reasons import reasons

            found = reasons(model, rows, columns, scores)
            results += [found[name].combine_chunks() for name in ("rule", "flags")]
        return pa.record_batch(results, self.schema(ids.type, names is not None))


def rows_to_score(
    raw: RawRows,
    layout: Layout,
    model: Model,
    also: Sequence[Attribute] = (),
    whole: bool = False,
) -> Iterator[tuple[pa.RecordBatch, pa.Array | None]]:
    """Batches with the model's columns and `also`, and the names that a LIBSVM file gives them.

    The key comes along if the source has it, and if `whole`, so does all else but the label.
    """
    wanted = {feature.column for feature in model.features}
    required = [a for a in layout.attributes if a.name in wanted or a in also]
    roles = set(Role) - {Role.TARGET} if whole else {Role.KEY}
    optional = [a for a in layout.attributes if a not in required and a.role in roles]
    done, unseen = 0, Unseen(model.features)
    for rows in typed_rows(raw, layout, required, optional):
        unseen.add(rows)
        names = None if raw.names is None else raw.names.slice(done, len(rows)).combine_chunks()
        done += len(rows)
        yield rows, names
    raw.notes += unseen.notes()


def ids_of(rows: pa.RecordBatch, layout: Layout, first_number: int) -> pa.Array:
    """The rows' keys. Rows that came without any are numbered."""
    numbers = pa.array(np.arange(first_number, first_number + len(rows)))
    if not layout.key:
        return numbers
    keys = rows[layout.key.name]
    return numbers.cast(keys.type) if keys.null_count == len(keys) else keys
