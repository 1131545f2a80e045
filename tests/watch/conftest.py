import pytest

from tests.servers.dovecot import Dovecot
from tests.servers.http import HttpServer
from tests.servers.model import ModelServer
from tests.servers.radicale import Radicale
from tests.watch.watching import Watcher, says_yes_to_urgent


@pytest.fixture
def site():
    with HttpServer() as server:
        yield server


@pytest.fixture
def model():
    with ModelServer(write=says_yes_to_urgent) as server:
        yield server


@pytest.fixture
def watch(world, site, model):
    return Watcher(world, site, model)


@pytest.fixture(scope="module")
def dovecot():
    with Dovecot() as server:
        yield server


@pytest.fixture(scope="module")
def radicale():
    with Radicale() as server:
        yield server
