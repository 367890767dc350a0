import os

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def server_url():
    """Gives the URL of the "mysql", "mariadb" or "postgresql" test server."""
    return lambda engine: os.environ[f"FDT_TEST_{engine.upper()}"]


@pytest.fixture(params=["duckdb", "mysql", "mariadb"])
def engine(request):
    return request.param
