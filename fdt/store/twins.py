"""In a set without a key, which row of `train` or `test` a case is.

Every scored row gets a new number, even from a file that was loaded or scored before. Ruling on it
under that number would train on one row twice, or on a test row. So a case is taken for the row
with the same features, unless the set's rows are so alike that this happens by chance.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.attributes import Role
from fdt.data.encoding import Rows
from fdt.data.hashing import combined, value_hashes
from fdt.store.loads import ROW_NUMBER, Tables
from fdt.store.training_records import feature_hashes

_MOST_CHANCE = 0.1  # that a new row equals one of the set's
_SAMPLE_ROWS = 5000


def own_ids(tables: Tables, ids: pa.Array, labels: pa.Array) -> pa.Array:
    """The ids that these rulings are about. Equal cases are paired off with equal rows."""
    if tables.load.key != ROW_NUMBER:
        return ids
    untrained = f"{tables.key} NOT IN (SELECT {tables.key} FROM {tables.name('train')})"
    cases = pa.concat_tables(
        _hashed(tables, f"{tables.name('cases')} WHERE {untrained} AND {tables.key} IN {listed}")
        for listed in tables.session.among(ids)
    )
    if not cases or (known := _telling_rows(tables)) is None:
        return ids
    found = pc.index_in(ids, cases["id"])
    places = np.flatnonzero(found.is_valid())
    values = cases["values"].take(found.drop_null()).to_numpy()
    order = np.argsort(values, kind="stable")
    places, values = places[order], values[order]

    start, end = (np.searchsorted(known["values"], values, side) for side in ("left", "right"))
    partner = start + np.arange(len(values)) - np.searchsorted(values, values)
    paired = partner < end
    own = ids.to_numpy().copy()
    own[places[paired]] = known["id"].to_numpy()[partner[paired]]
    # What is left over may be the same ruling again, from a file that was scored twice.
    rulings = combined([values, value_hashes(labels.take(places))], len(places))
    _, first, kind = np.unique(rulings, return_index=True, return_inverse=True)
    own[places[~paired]] = own[places[first[kind[~paired]]]]
    return pa.array(own)


def ruled_values(tables: Tables) -> np.ndarray:
    """The sorted feature hashes of cases that count as ruled on, under whichever number."""
    if tables.load.key == ROW_NUMBER and tables.count("ruled") and (known := _telling_rows(tables)):
        return known.filter(known["is_ruled"])["values"].to_numpy()
    return np.empty(0, np.uint64)


def _telling_rows(tables: Tables) -> pa.Table | None:
    """The labelled rows by their values, or None if equal values would prove nothing.

    Among equals the ruled come first, so that a repeated ruling finds its row, then the test's.
    """
    features = tables.load.layout.having(Role.FEATURE)
    sample = tables.read_all(f"{tables.name('train')} LIMIT {_SAMPLE_ROWS}", features)
    rows = pa.concat_tables(_hashed(tables, tables.name(side)) for side in ("test", "train"))
    repeats = len(rows) - len(rows["values"].unique())
    if sample and max(repeats / len(rows), len(rows) * _chance_of_equal(sample)) > _MOST_CHANCE:
        return None
    ruled = tables.read_all(tables.name("ruled"), [ROW_NUMBER])[0]
    rows = rows.append_column("is_ruled", pc.is_in(rows["id"], ruled))
    return rows.sort_by([("values", "ascending"), ("is_ruled", "descending")])


def _chance_of_equal(rows: Rows) -> float:
    """That two rows agree in every column, were the columns independent."""
    counts = (column.value_counts().field("counts").to_numpy() for column in rows.columns)
    return float(np.prod([np.square(each / rows.num_rows).sum() for each in counts]))


def _hashed(tables: Tables, source: str) -> pa.Table:
    layout = tables.load.layout
    schema = pa.schema({"id": pa.int64(), "values": pa.uint64()})
    batches = tables.read(source, [ROW_NUMBER, *layout.having(Role.FEATURE)])
    hashed = (pa.record_batch([rows[0], feature_hashes(layout, rows)], schema) for rows in batches)
    return pa.Table.from_batches(hashed, schema)
