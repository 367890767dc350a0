"""For many rows at once: the main rule behind each decision, and why a person should check it."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.encoding import Rows
from fdt.kernels import kernel
from fdt.model.firing import Firings, fire
from fdt.model.inference import BLOCK_ROWS, decide, deciding
from fdt.model.model import Model
from fdt.model.rules import rule_figures

# A lead over the runner-up below this, such as 60% to 40%, is a close call.
CLOSE_LEAD = 0.2
FEW_ROWS = 5


class Flag(StrEnum):
    CLOSE = "close call"
    UNSEEN = "unseen category"
    OUT_OF_RANGE = "out of range"
    FEW_ROWS = "few training rows"
    MISSING = "missing"


# What a flag adds to the doubt, once per row.
_DOUBT = {Flag.UNSEEN: 0.2, Flag.OUT_OF_RANGE: 0.1, Flag.FEW_ROWS: 0.1}


class Grounds(NamedTuple):
    """What each row's decision rests on."""

    decision: np.ndarray
    runner_up: np.ndarray  # the decision again, if there is only one class
    lead: np.ndarray
    main_leaf: np.ndarray
    training_rows: np.ndarray  # the mean support of each tree's fired rules, summed over the trees


class _Evidence(NamedTuple):
    label: np.ndarray
    support: np.ndarray
    shares: np.ndarray  # per leaf and class
    most_backing: float
    is_read: np.ndarray  # per feature


_evidence: WeakKeyDictionary[Model, _Evidence] = WeakKeyDictionary()


def reasons(model: Model, rows: Rows, columns: np.ndarray, probabilities: np.ndarray) -> pa.Table:
    """Each row's main `rule`, its `flags` in words, and its `doubt`.

    Doubt is 0 for a certain decision and 1 for a tie, and more if the row is unlike those in
    training. It depends on no other row.
    """
    grounds = grounds_of(model, columns, probabilities)
    flagged = flags_of(model, rows, columns, grounds)
    doubt = 1 - np.minimum(grounds.lead, 1)
    for flag, weight in _DOUBT.items():
        doubt += weight * np.any(list(flagged[flag].values()), axis=0)
    rule = (grounds.main_leaf + 1).astype(np.int32)
    return pa.table({"rule": rule, "flags": _flags_text(flagged, len(rule)), "doubt": doubt})


def grounds_of(model: Model, columns: np.ndarray, probabilities: np.ndarray) -> Grounds:
    n_rows, evidence = len(probabilities), _evidence_of(model)
    decision = decide(model, probabilities)
    merit = probabilities
    if model.costs is not None:  # scaled so that equal costs give the lead in probability
        usual_cost = np.abs(model.costs).sum() / max(model.costs.size - len(model.costs), 1)
        merit = -probabilities @ model.costs / (usual_cost or 1)
    runner_up, lead = _runners_up(merit, decision)
    main_leaf, support = np.zeros(n_rows, np.int64), np.zeros(n_rows)
    for start in range(0, n_rows, BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        firings = deciding(model, fire(model, columns, block.start, block.stop))
        _weigh(firings, evidence, decision[block], main_leaf[block], support[block])
    return Grounds(decision, runner_up, lead, main_leaf, support * len(model.roots))


def flags_of(
    model: Model, rows: Rows, columns: np.ndarray, grounds: Grounds
) -> dict[Flag, dict[str, np.ndarray]]:
    """Which rows have each flag, by the name of the feature or column that raises it, or by "".

    A gap is flagged only in a column that the model reads.
    """
    flagged: dict[Flag, dict[str, np.ndarray]] = {flag: {} for flag in Flag}

    def note(flag: Flag, name: str, marked: np.ndarray) -> None:
        if marked.any():
            flagged[flag][name] = marked

    note(Flag.CLOSE, "", grounds.lead < CLOSE_LEAD)
    note(Flag.FEW_ROWS, "", grounds.training_rows < FEW_ROWS)
    for feature, values, is_read in zip(
        model.features, columns, _evidence_of(model).is_read, strict=True
    ):
        gaps = np.isnan(values)
        if not feature.is_categorical:
            note(Flag.OUT_OF_RANGE, feature.name, (values < feature.low) | (values > feature.high))
        elif gaps.any():
            given = rows[feature.column].is_valid().to_numpy(zero_copy_only=False)
            note(Flag.UNSEEN, feature.name, gaps & given)
            gaps &= ~given
        if is_read:
            note(Flag.MISSING, feature.column, gaps)
    return flagged


def _evidence_of(model: Model) -> _Evidence:
    if model not in _evidence:
        read = np.concatenate([model.nodes.feature, model.planes.feature])
        is_read = np.isin(np.arange(len(model.features)), read)
        label, support, _ = rule_figures(model)
        # One row is added to each support, so that of two rules without a mistake the larger wins.
        shares = model.counts / (support[:, None] + 1)
        most_backing = float(model.tree_weights.max())
        _evidence[model] = _Evidence(label, support, shares, most_backing, is_read)
    return _evidence[model]


def _flags_text(flagged: Mapping[Flag, Mapping[str, np.ndarray]], n_rows: int) -> pa.Array:
    """Such as "close call; missing: age, income", joined by Arrow from one piece per mark."""
    marks = [(flag, name) for flag in Flag for name in flagged[flag]]
    if not marks:
        return pa.nulls(n_rows, pa.string())
    marked = [np.flatnonzero(flagged[flag][name]) for flag, name in marks]
    row = np.concatenate(marked)
    order = np.argsort(row, kind="stable")
    row, mark = row[order], np.repeat(np.arange(len(marks)), list(map(len, marked)))[order]
    kind = np.array([list(Flag).index(flag) for flag, _ in marks])[mark]
    same_row = np.diff(row, prepend=-1) == 0
    same_flag = same_row & (np.diff(kind, prepend=-1) == 0)

    spellings = []
    for flag, name in marks:
        opening = f"{flag}: {name}" if name else str(flag)
        spellings += [opening, f"; {opening}", f", {name}"]
    pieces = pa.array(spellings).take(3 * mark + same_row + same_flag)
    sizes = np.bincount(row, minlength=n_rows)
    offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, pieces, mask=pa.array(sizes == 0)), "")


@kernel
def _runners_up(merit: np.ndarray, decision: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    runner_up, lead = np.empty(len(merit), np.int64), np.empty(len(merit))
    for row in range(len(merit)):
        second, second_merit = decision[row], -np.inf
        for k in range(merit.shape[1]):
            if k != decision[row] and merit[row, k] > second_merit:
                second, second_merit = k, merit[row, k]
        runner_up[row], lead[row] = second, merit[row, decision[row]] - second_merit
    return runner_up, lead


@kernel
def _weigh(
    firings: Firings,
    evidence: _Evidence,
    decision: np.ndarray,
    main_leaf: np.ndarray,
    mean_support: np.ndarray,
) -> None:
    """The main rule has the most strength x confidence, among those that name the decision."""
    best, total = np.full(len(decision), -np.inf), np.zeros(len(decision))
    for i in range(len(firings.row)):
        row, leaf, strength = firings.row[i], firings.leaf[i], firings.strength[i]
        backing = strength * evidence.shares[leaf, np.uint32(decision[row])]
        rank = backing - evidence.most_backing * (evidence.label[leaf] != decision[row])
        main_leaf[row] = leaf if rank > best[row] else main_leaf[row]
        best[row] = max(best[row], rank)
        mean_support[row] += strength * evidence.support[leaf]
        total[row] += strength
    for row in range(len(decision)):
        mean_support[row] /= total[row]
