import pytest

import fdt
from fdt.model.checksum import checksum
from fdt.store import model_tables, sets
from fdt.store.servers import server_at
from tests.api.examples import customers
from tests.model.random_models import random_model


def test_every_kind_of_model_comes_back_bit_for_bit(target, name):
    fdt.connect(target).load(name, customers(8))
    with sets.open_set(server_at(target), name, "write") as session:
        for seed in range(25):
            model = random_model(seed)
            with session.transaction():
                model_tables.write_rows(session, seed, model_tables.model_rows(model))
            record = {"version": seed} | {
                each: getattr(model, each) for each in ("link", "conjunction", "inference")
            }
            read = model_tables.read_model(session, record)
            assert (read.features, read.classes) == (model.features, model.classes)
            assert read.term_names == model.term_names
            for part in ("nodes", "members", "planes"):
                for ours, theirs in zip(getattr(read, part), getattr(model, part), strict=True):
                    assert (ours.dtype, ours.tolist()) == (theirs.dtype, theirs.tolist())
            assert checksum(read) == checksum(model)


def test_rules_conditions_and_terms_are_tables(target, name):
    dataset = fdt.connect(target).load(name, customers(), id="customer")
    model = dataset.train(classic=True)
    stored = dataset.sql("SELECT * FROM rules ORDER BY support DESC, rule")
    assert [(row["rule"], row["text"], row["class"]) for row in stored] == [
        (rule.rule, rule.text, rule.label) for rule in model.rules()
    ]
    assert sum(row["support"] for row in stored) == pytest.approx(120)
    assert len(dataset.sql("SELECT * FROM conditions")) == sum(
        len(rule.conditions) for rule in model.rules()
    )
    terms = dataset.sql("SELECT term FROM terms WHERE attribute = 'income'")
    assert {"low", "high"} <= {row["term"] for row in terms}
    assert dataset.sql("SELECT split_score FROM nodes WHERE node = 0")[0]["split_score"] > 0
