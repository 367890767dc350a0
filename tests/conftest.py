import os
from contextlib import ExitStack
from functools import cache
from uuid import uuid4

import pytest
from hypothesis import settings

from tests import servers

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def _urls():
    """Per engine, the URL of a server that lasts for the session, or None."""
    with ExitStack() as running:
        yield cache(lambda engine: running.enter_context(servers.provide(engine)))


@pytest.fixture(scope="session")
def server_url(_urls):
    """Gives the URL of the "mysql", "mariadb" or "postgresql" test server."""

    def url_of(engine):
        return _urls(engine) or pytest.skip(servers.how_to_provide(engine))

    return url_of


@pytest.fixture(params=["duckdb", "mysql", "mariadb"])
def engine(request):
    return request.param


@pytest.fixture
def target(engine, server_url, tmp_path):
    """What a user would pass as --db."""
    return str(tmp_path / "test.duckdb") if engine == "duckdb" else server_url(engine)


@pytest.fixture
def name():
    """A unique set name. Schemas that start with `fdt_<name>` are dropped afterwards."""
    name = f"t{uuid4().hex[:12]}"
    yield name
    for url in servers.in_use:
        servers.drop_schemas(url, f"fdt_{name}")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") == "true" and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nTests may not be skipped under CI=true.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
