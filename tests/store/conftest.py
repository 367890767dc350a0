import pytest

import fdt
from tests.store.owner import Owner


@pytest.fixture
def db(target):
    return fdt.connect(target)


@pytest.fixture
def owner(target, engine, name):
    """A user with a schema of their own, which fdt did not create."""
    return Owner(target, engine, f"fdt_{name}_own")
