import pytest

import fdt
from tests.api.examples import customers


@pytest.fixture
def db(target):
    with fdt.connect(target) as database:
        yield database


@pytest.fixture
def local(tmp_path):
    """For behaviour that owes nothing to the engine."""
    return fdt.connect(tmp_path / "local.duckdb")


@pytest.fixture
def loaded(db, name):
    return db.load(name, customers(), id="customer", holdout=0.25)


@pytest.fixture
def loaded_locally(local):
    return local.load("customers", customers(), id="customer", holdout=0.25)
