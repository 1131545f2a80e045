"""A result is marked offline only if no connection could be made."""

import contextlib
import socket

import pytest

from tests.servers.http import HttpServer, Raw, Reply, unused_url

each_kind = pytest.mark.parametrize(
    ("type", "key"), [("http", "url"), ("calendar", "source"), ("calendar", "caldav_url")]
)


@contextlib.contextmanager
def url_that_takes_no_connection():
    """A listener whose backlog is full, so that a further handshake gets no answer."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener, contextlib.ExitStack() as waiting:
        for _ in range(3):
            client = waiting.enter_context(socket.socket())
            client.setblocking(False)
            client.connect_ex(listener.getsockname())
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"


@each_kind
def test_a_connection_that_is_refused_or_never_made_is_offline(world, type, key):
    assert world.evaluate(type, {key: unused_url()}).is_offline
    assert world.evaluate(type, {key: unused_url(), "proxy": unused_url()}).is_offline
    with url_that_takes_no_connection() as url:
        assert world.evaluate(type, {key: url}, timeout_ms=1000).is_offline


@each_kind
@pytest.mark.parametrize("path", ["/down", "/hangs-up", "/stalls"])
def test_a_server_that_took_the_connection_is_not_offline(world, type, key, path):
    with HttpServer({"/down": Reply(503), "/hangs-up": Raw()}) as server:
        server.routes["/stalls"] = server.stall
        result = world.evaluate(type, {key: server.url(path)}, timeout_ms=1000)
    assert (result.status != "ok", result.is_offline) == (True, False)


def test_calendars_are_offline_only_if_all_their_failures_are(world):
    assert not world.evaluate("calendar", {"source": ["absent.ics", unused_url()]}).is_offline
