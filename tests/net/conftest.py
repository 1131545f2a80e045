import pytest

from tests.servers.http import HttpServer, Reply


@pytest.fixture
def server():
    with HttpServer({"/": Reply(body="fine")}) as server:
        yield server


@pytest.fixture
def tls_server():
    with HttpServer({"/": Reply(body="fine")}, tls=True) as server:
        yield server
