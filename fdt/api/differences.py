"""What changed from one version to another: rules, training rows, accuracy and decisions."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.api.deciding import Decider
from fdt.api.evaluating import TrainedRows, UnknownRows, ids_compare, test_rows
from fdt.api.handle import Handle
from fdt.model.difference import ModelDifference, compare_models
from fdt.store import decisions, versions
from fdt.store.load_records import load_tables
from fdt.store.loads import Tables
from fdt.store.training_records import open_record
from fdt.store.versions import Version

_MOST_LISTED = 20


@dataclass(frozen=True)
class Difference:
    old: int
    new: int
    settings: dict[str, list[Any]]  # each that differs, before and after
    rules: ModelDifference
    # Training rows added, removed, relabelled and edited; None if a version has no record.
    rows: dict[str, int] | None
    unseen_rows: int  # test rows that neither version trained on
    accuracy: list[float] | None  # of each, on those
    is_biased: bool  # whether rulings picked rows out from among those
    decisions: int  # ids with a stored decision that both versions can score
    flipped: int
    flips: list[dict[str, Any]]  # counts: from, to, rows
    flipped_ids: list[Any]  # the first few


def difference(handle: Handle, old_number: int, new_number: int) -> Difference:
    with handle.reading() as tables:
        (old, old_model), (new, new_model) = (
            versions.read(tables.session, number) for number in (old_number, new_number)
        )
        deciders = [Decider(old_model, old_number), Decider(new_model, new_number)]
        unseen, correct, left_out = _on_unseen_rows(tables, deciders, [old, new])
        compared, flips, ids = _flips(tables, deciders)
        rows = _training_rows(tables, old, new)
    before, after = (
        {"algorithm": each.algorithm, **each.settings, "ignore": each.ignored, "seed": each.seed}
        for each in (old, new)
    )
    return Difference(
        old=old_number,
        new=new_number,
        settings={k: [v, after[k]] for k, v in before.items() if after.get(k, v) != v},
        rules=compare_models(old_model, new_model),
        rows=rows,
        unseen_rows=unseen,
        accuracy=(correct / unseen).tolist() if unseen else None,
        is_biased=left_out > 0 and (old.last_batch > 0 or new.last_batch > 0),
        decisions=compared,
        flipped=flips.total(),
        flips=[{"from": was, "to": now, "rows": n} for (was, now), n in flips.most_common()],
        flipped_ids=ids,
    )


def _predictions(deciders: list[Decider], rows: pa.RecordBatch) -> list[pa.Array]:
    return [decider.decide(rows, rows[0])["prediction"] for decider in deciders]


def _on_unseen_rows(
    tables: Tables, deciders: list[Decider], both: list[Version]
) -> tuple[int, np.ndarray, int]:
    unseen, correct, left_out = 0, np.zeros(2), 0
    if not all(tables.load.serves(decider.model) for decider in deciders):
        return unseen, correct, left_out
    with suppress(UnknownRows):
        old, new = (TrainedRows(tables, version) for version in both)
        for rows in test_rows(tables):
            fresh = rows.filter(~old.include(rows) & ~new.include(rows))
            labels = fresh[tables.load.layout.target.name]
            correct += [pc.equal(p, labels).true_count for p in _predictions(deciders, fresh)]
            unseen, left_out = unseen + len(fresh), left_out + len(rows) - len(fresh)
    return unseen, correct, left_out


def _flips(tables: Tables, deciders: list[Decider]) -> tuple[int, Counter, list[Any]]:
    compared, flips = 0, Counter[tuple[str, str]]()
    ids: list[Any] = []
    for each, latest in decisions.latest(tables):
        if not all(each.load.serves(decider.model) for decider in deciders):
            continue
        for rows in each.read(f"{latest} ORDER BY fdt_decision", each.load.columns):
            was, now = _predictions(deciders, rows)
            flipped = pa.table({"id": rows[0], "was": was, "now": now}).filter(
                pc.not_equal(was, now)
            )
            for pair in flipped.group_by(["was", "now"]).aggregate([([], "count_all")]).to_pylist():
                flips[pair["was"], pair["now"]] += pair["count_all"]
            ids += flipped["id"][: _MOST_LISTED - len(ids)].to_pylist()
            compared += len(rows)
    return compared, flips, ids


def _training_rows(tables: Tables, old: Version, new: Version) -> dict[str, int] | None:
    if old.fingerprint is None or new.fingerprint is None:
        return None
    loads = [load_tables(tables.session, each.load_number).load for each in (old, new)]
    records = []
    for fingerprint in (old.fingerprint, new.fingerprint):
        with open_record(tables.session, fingerprint) as record:
            records.append(record.read())
    if not ids_compare(*loads):
        return _matched_by_values(*records)
    before, after = records
    kept = before.join(after, "id", join_type="inner", right_suffix="_after")
    same_columns = loads[0].layout.attributes == loads[1].layout.attributes
    return {
        "added": len(after) - len(kept),
        "removed": len(before) - len(kept),
        "relabelled": len(kept.filter(pc.field("class") != pc.field("class_after"))),
        "edited": same_columns
        * len(kept.filter(pc.field("features") != pc.field("features_after"))),
    }


def _matched_by_values(before: pa.Table, after: pa.Table) -> dict[str, int]:
    """Where a reload has renumbered the rows, equal rows are paired off."""

    def pairs(columns: list[str]) -> int:
        one, other = (t.group_by(columns).aggregate([([], "count_all")]) for t in (before, after))
        both = one.join(other, columns, join_type="inner", right_suffix="_after")
        return int(
            np.minimum(both["count_all"].to_numpy(), both["count_all_after"].to_numpy()).sum()
        )

    kept = pairs(["features"])
    relabelled = kept - pairs(["features", "class"])
    return {
        "added": len(after) - kept,
        "removed": len(before) - kept,
        "relabelled": relabelled,
        "edited": 0,
    }
