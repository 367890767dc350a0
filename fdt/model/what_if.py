"""The smallest change to one column, or else to two, that gives another decision.

Only splits that the changed row could reach are worth crossing. Their breakpoints are tried in
bulk, the nearest that works is narrowed down to the column's precision, and the changed typed row
is scored once more to confirm it. A number's change is measured as a share of its training range.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nsmallest
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fdt.data.encoding import encode
from fdt.model.dials import Dial, breakpoints_in_reach, dials_of
from fdt.model.inference import BLOCK_ROWS, decide, probabilities
from fdt.model.model import Model
from fdt.model.rules import features_of_columns

MOST_WHAT_IFS = 3
# Bounds on the search: positions of one dial, pairs of dials, and rows for all pairs together.
_MOST_POSITIONS = 2000
_MOST_PAIRS = 400
_ROWS_FOR_PAIRS = 12_000
_NARROWED = 12  # changes that are narrowed down before the smallest are chosen
_SECTIONS = 32  # positions per round of narrowing

Change = dict[Dial, float]
Trials = dict[Dial, np.ndarray]  # changed rows; arrays of one length


class _Outcome(NamedTuple):
    turned: np.ndarray  # whether each row gets another decision
    remaining: np.ndarray  # the probability that it leaves to the present one


@dataclass(frozen=True)
class WhatIf:
    changes: dict[str, Any]  # by column: a number, text, boolean, date, time or timestamp
    prediction: str
    confidence: float


def what_ifs(model: Model, row: pa.Table, fixed: Collection[str] = ()) -> list[WhatIf]:
    """A few changes to different columns, smallest first. `fixed` columns stay as they are."""
    search = _Search(model, row, fixed)
    return search.smallest(search.singles()) or search.smallest(search.pairs())


class _Search:
    def __init__(self, model: Model, row: pa.Table, fixed: Collection[str]) -> None:
        self.model, self.row = model, row
        self.columns = encode(model.features, row)
        self.decision = decide(model, probabilities(model, self.columns))[0]
        unread = set(row.column_names) - {feature.column for feature in model.features}
        is_fixed = features_of_columns(model, [column for column in fixed if column not in unread])
        values = self.columns[:, 0]
        dials = [dial for dial in dials_of(model, row, values) if not is_fixed[dial.indices[0]]]
        self.breakpoints = breakpoints_in_reach(model, values, dials)
        # Per dial, the least probability that turning it alone leaves to the decision.
        self.weakest: dict[Dial, float] = {}

    def singles(self) -> list[Change]:
        dials = [dial for dial, by_need in self.breakpoints.items() if None in by_need]
        trials = [{dial: self._positions(dial, None, _MOST_POSITIONS)} for dial in dials]
        outcomes = list(self._score(trials))
        for dial, outcome in zip(dials, outcomes, strict=True):
            self.weakest[dial] = outcome.remaining.min(initial=1)
        return _nearest(trials, outcomes)

    def pairs(self) -> list[Change]:
        """Call after `singles`. Dials that came closest to turning the decision alone go first."""
        alone = sorted(self.weakest, key=self.weakest.__getitem__)
        pairs = [
            (first, second)
            for rank, second in enumerate(alone[:_MOST_PAIRS])
            for first in alone[:rank]
        ]
        pairs += [
            (need, dial)
            for dial, by_need in self.breakpoints.items()
            for need in by_need
            if need is not None and dial not in self.weakest
        ]
        pairs = nsmallest(
            _MOST_PAIRS, pairs, lambda pair: sum(self.weakest.get(d, 1) for d in pair)
        )
        side = math.isqrt(_ROWS_FOR_PAIRS // max(len(pairs), 1))
        trials = []
        for first, second in pairs:
            across, down = (
                self._positions(first, second, side),
                self._positions(second, first, side),
            )
            trials.append({first: across.repeat(len(down)), second: np.tile(down, len(across))})
        return _nearest(trials, self._score(trials))

    def smallest(self, changes: list[Change]) -> list[WhatIf]:
        changes = nsmallest(_NARROWED, changes, _distance)
        for place in 0, 1:
            self._narrow([(c, list(c)[place]) for c in changes if place < len(c)])
        found: dict[frozenset[str], WhatIf] = {}
        for change in sorted(changes, key=_distance):
            if len(found) < MOST_WHAT_IFS and (what_if := self._confirm(change)):
                found.setdefault(frozenset(what_if.changes), what_if)
        fewest = min(map(len, found), default=0)
        return [what_if for columns, what_if in found.items() if len(columns) == fewest]

    def _positions(self, dial: Dial, partner: Dial | None, most: int) -> np.ndarray:
        by_need = self.breakpoints[dial]
        known = [by_need[need] for need in {None, partner} if need in by_need]
        return dial.positions(np.concatenate(known), most)

    def _narrow(self, turned: list[tuple[Change, Dial]]) -> None:
        """Turn each dial back towards its origin for as long as the decision stays changed."""
        pending = [(change, dial, dial.origin) for change, dial in turned if dial.is_ordered]
        while pending:
            trials = []
            for change, dial, start in pending:
                line = dial.rounded(np.linspace(start, change[dial], _SECTIONS))
                line[-1] = change[dial]
                trials.append(
                    {d: np.full(_SECTIONS, at) for d, at in change.items()} | {dial: line}
                )
            unsettled = []
            for (change, dial, start), trial, outcome in zip(
                pending, trials, self._score(trials), strict=True
            ):
                first, before = int(outcome.turned.argmax()), (start, change[dial])
                change[dial] = trial[dial][first]
                after = (trial[dial][max(first - 1, 0)], change[dial])
                if after != before and abs(after[1] - after[0]) > 1.5 * dial.step:
                    unsettled.append((change, dial, after[0]))
            pending = unsettled

    def _score(self, trials: Sequence[Trials]) -> Iterator[_Outcome]:
        """Score the trials' rows, a block or so at a time."""
        sizes = [len(next(iter(trial.values()))) for trial in trials]
        bounds = np.cumsum([0, *sizes]).tolist()
        for _, group in groupby(range(len(trials)), lambda i: bounds[i] // BLOCK_ROWS):
            members = list(group)
            offset = bounds[members[0]]
            spans = [slice(bounds[i] - offset, bounds[i + 1] - offset) for i in members]
            columns = self.columns.repeat(spans[-1].stop, axis=1)
            for member, span in zip(members, spans, strict=True):
                for dial, positions in trials[member].items():
                    columns[dial.indices, span] = dial.encoded(positions)
            scored = probabilities(self.model, columns)
            turned = decide(self.model, scored) != self.decision
            yield from (_Outcome(turned[span], scored[span, self.decision]) for span in spans)

    def _confirm(self, change: Change) -> WhatIf | None:
        row, changes = self.row, {}
        for dial, position in change.items():
            if dial.is_gap or position != dial.origin:
                name = dial.feature.column
                kind = row[name].type
                changes[name] = dial.cell(float(position), row[name][0].as_py(), kind)
                place = row.column_names.index(name)
                row = row.set_column(place, name, pa.array([changes[name]], kind))
        scored = probabilities(self.model, encode(self.model.features, row))
        decision = decide(self.model, scored)[0]
        if decision == self.decision:
            return None
        return WhatIf(changes, self.model.classes[decision], float(scored[0, decision]))


def _nearest(trials: Sequence[Trials], outcomes: Iterable[_Outcome]) -> list[Change]:
    """From each trial, the nearest row that turns the decision; among equals, the clearest."""
    changes = []
    for trial, outcome in zip(trials, outcomes, strict=True):
        if outcome.turned.any():
            best = np.lexsort((outcome.remaining, _distance(trial), ~outcome.turned))[0]
            changes.append({dial: positions[best] for dial, positions in trial.items()})
    return changes


def _distance(change: Change | Trials) -> Any:
    return sum(dial.distance(position) for dial, position in change.items())
