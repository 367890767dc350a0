import pytest

from tests.sqlgen.servers import ENGINES, scratch


@pytest.fixture(scope="module", params=ENGINES)
def server(request, server_url):
    with scratch(request.param, server_url) as opened:
        yield opened
