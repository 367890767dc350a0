"""Any order of load, predict, rule, undo, train and use, against a twin made of dictionaries."""

from copy import deepcopy

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import fdt
from tests.api.examples import customers, new_cases, snapshot

LABELS = st.sampled_from(["good", "bad"])


def by_id(table):
    return {row["customer"]: row for row in table.to_pylist()}


class Loop(RuleBasedStateMachine):
    def __init__(self, db, name):
        super().__init__()
        self.db, self.name = db, name
        self.cases, self.batches, self.n_decisions, self.n_versions = {}, {}, 0, 1
        self.dataset = self._load(seed=0)
        self.dataset.train(max_rules=2)

    def teardown(self):
        self.db.drop(self.name)

    def _load(self, seed):
        rows = customers(12, seed)
        self.loaded = {"train": by_id(rows[:8]), "test": by_id(rows[8:])}
        return self.db.load(self.name, rows[:8], test=rows[8:], id="customer", replace=True)

    def expected(self):
        sides = deepcopy(self.loaded)
        for verdicts in self.batches.values():
            for key, (label, case) in verdicts.items():
                row = sides["test"].pop(key, None) or case or sides["train"][key]
                sides["train"][key] = row | {"risk": label}
        return sides

    @rule(seed=st.integers(0, 3))
    def reload(self, seed):
        self._load(seed)

    @rule(seed=st.integers(0, 2), count=st.integers(1, 3))
    def predict(self, seed, count):
        self.dataset.model().predict(new_cases(count, seed))
        self.cases |= by_id(new_cases(count, seed))
        self.n_decisions += count

    @rule(data=st.data())
    def add_rulings(self, data):
        keys = st.sampled_from([1, 2, 9, 10, *self.cases])
        given = data.draw(st.dictionaries(keys, LABELS, min_size=1, max_size=3))
        standing = {key: v for verdicts in self.batches.values() for key, v in verdicts.items()}
        verdicts = {key: (label, self.cases.get(key)) for key, label in given.items()}
        new = {key: verdict for key, verdict in verdicts.items() if standing.get(key) != verdict}
        batch = self.dataset.rulings.add(given, yes=True)
        assert batch.added == len(new)
        if new:
            self.batches[batch.batch] = new

    @precondition(lambda self: self.batches)
    @rule(data=st.data())
    def undo(self, data):
        batch = data.draw(st.sampled_from(list(self.batches)))
        later = {key for number, keys in self.batches.items() if number > batch for key in keys}
        if later & set(self.batches[batch]):
            with pytest.raises(fdt.FdtError, match="Undo that one first"):
                self.dataset.rulings.undo(batch)
        else:
            assert self.dataset.rulings.undo(batch) == len(self.batches.pop(batch))

    @rule(draft=st.booleans())
    def train(self, draft):
        self.n_versions += 1
        info = self.dataset.train(draft=draft).info
        assert (info.version, info.train_rows) == (self.n_versions, len(self.expected()["train"]))

    @rule(data=st.data())
    def use(self, data):
        version = data.draw(st.integers(1, self.n_versions))
        self.dataset.use(version)
        assert self.dataset.model().version == version

    @invariant()
    def no_row_is_lost_or_duplicated(self):
        assert snapshot(self.dataset) == {
            side: [rows[key] for key in sorted(rows)] for side, rows in self.expected().items()
        }
        (counts,) = self.dataset.sql(
            "SELECT (SELECT COUNT(*) FROM cases) AS cases, COUNT(*) AS decisions FROM predictions"
        )
        assert counts == {"cases": len(self.cases), "decisions": self.n_decisions}


def test_the_loop_loses_and_duplicates_nothing(db, name):
    run_state_machine_as_test(
        lambda: Loop(db, name), settings=settings(max_examples=3, stateful_step_count=16)
    )
