"""Small helpers that any test may use."""

import os
import signal
import socket
import time
from datetime import datetime

import pytest

from ivy_heartbeat.model.clock import to_millis


def require(present, reason):
    """Skips on a machine that lacks a server or a browser, but never in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def at(text):
    """An ISO time, UTC unless it says otherwise, in milliseconds."""
    moment = datetime.fromisoformat(text)
    return to_millis(moment if moment.tzinfo else datetime.fromisoformat(text + "Z"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def hear_signals():
    """For `preexec_fn`. A test run in the background or under nohup ignores these, and so would its child."""
    for stop in (signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, signal.SIG_DFL)


def wait_until(condition, seconds=60):
    """The limit only keeps a broken test from hanging."""
    give_up_at = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up_at, "the condition never came true"
        time.sleep(0.02)
    return value


# The least with which a task of each of these types loads.
NEEDED_KEYS = {
    "briefing": {"interval": "1d"},
    "dns": {"host": "localhost"},
    "icmp": {"host": "localhost"},
    "reminder": {"interval": "1d", "message": "Hello"},
    "tcp": {"host": "localhost", "port": 1},
    "watch": {"file": "notes.txt"},
}
