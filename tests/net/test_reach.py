"""What `push` says Lambda cannot reach. No test here makes a connection."""

import errno
import socket

import pytest

from ivy_heartbeat.app.operations.lambda_warnings import checklist_obstacles
from ivy_heartbeat.beat.loading import parse

LOCAL, IPV6, PORT_25 = "its network", "only IPv4", "port 25"
SERVERS = {
    "example.org:443": None,
    "localhost.example.org:443": None,
    "${env:HOST}:443": None,
    "localhost:8080": LOCAL,
    "127.0.0.1:8080": LOCAL,
    "[::1]:8080": LOCAL,
    "10.1.2.3:8080": LOCAL,
    "172.20.0.1:8080": LOCAL,
    "192.168.1.5:8080": LOCAL,
    "100.64.0.7:8080": LOCAL,
    "nas:8080": LOCAL,
    "NAS.local:8080": LOCAL,
    "[2a00::7]:8080": IPV6,
    "example.org:25": PORT_25,
}
PLAIN = {"type": "memory_status"}
# Each gives a task's keys and the settings.
USES = {
    "http": lambda server: ({"type": "http", "url": f"https://me:${{env:PW}}@{server}/"}, {}),
    "tcp": lambda server: (
        {"type": "tcp", "host": server.rpartition(":")[0], "port": server.rpartition(":")[2]},
        {},
    ),
    "calendar": lambda server: ({"type": "calendar", "source": f"webcal://{server}/a.ics"}, {}),
    "page": lambda server: ({"type": "watch", "page": f"http://{server}/"}, {}),
    "feed": lambda server: ({"type": "watch", "feed": f"http://{server}/"}, {}),
    "webhook": lambda server: (PLAIN, {"channels": {"ops": {"webhook": f"http://{server}/"}}}),
    "ntfy": lambda server: (PLAIN, {"channels": {"ops": {"apprise": f"ntfy://{server}/topic?mode=private"}}}),
    "mail": lambda server: (
        PLAIN,
        {"channels": {"ops": {"apprise": f"mailtos://{server}?from=a@example.org&to=b@example.org"}}},
    ),
    "model": lambda server: (PLAIN, {"model": {"base_url": f"http://{server}/v1", "name": "any"}}),
    "proxy": lambda server: (PLAIN, {"proxy": f"socks5://{server}"}),
}


def obstacles(world, task, settings):
    world.write({"Task": task}, **settings)
    checklist = parse(world.runtime, world.runtime.source.read())
    assert not checklist.problems
    return checklist_obstacles(world.runtime, checklist, allow_commands=False, local_timezone="UTC")


@pytest.mark.parametrize("use", USES)
def test_tasks_watches_channels_and_the_model_agree_on_what_is_out_of_reach(world, use):
    def kind(server):
        said = obstacles(world, *USES[use](server))
        return next((words for words in (LOCAL, IPV6, PORT_25) if words in " ".join(said)), said or None)

    assert {server: kind(server) for server in SERVERS} == SERVERS


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("ntfy://my-topic", None),
        ("slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ", None),
        ("tgram://123456789:abcdefg_hijklmnop/12345", None),
        ("mailto://me:secret@gmail.com", None),  # Apprise knows its server and port
        ("mailto://me:secret@example.org", PORT_25),
        ("mailtos://me:secret@example.org?smtp=relay.lan", LOCAL),
    ],
)
def test_an_apprise_url_is_judged_by_the_server_that_it_leads_to(world, url, words):
    said = obstacles(world, PLAIN, {"channels": {"ops": {"apprise": url}}})
    assert [words in each for each in said] == ([True] if words else [])
    assert "secret" not in " ".join(said)


def test_icmp_is_out_of_reach_and_a_public_proxy_brings_a_private_site_within_it(world):
    assert "ICMP" in obstacles(world, {"type": "icmp", "host": "example.org"}, {})[0]
    site, proxy = {"type": "http", "url": "http://nas/"}, {"proxy": "http://proxy.example.org:3128"}
    assert obstacles(world, site, proxy) == []
    assert LOCAL in obstacles(world, site | {"proxy": "none"}, proxy)[0]


@pytest.fixture
def lambdas_resolver(monkeypatch):
    """It knows no name, and says so as Lambda's does."""

    def busy(*_, **__):
        raise OSError(errno.EBUSY, "Device or resource busy")

    monkeypatch.setattr(socket, "getaddrinfo", busy)


@pytest.mark.parametrize(
    ("type", "config"),
    [
        ("http", {"url": "https://gone.invalid/"}),
        ("tcp", {"host": "gone.invalid", "port": 22}),
        ("email", {"imap_host": "gone.invalid", "imap_user": "someone", "imap_pass": "hunter2"}),
        ("calendar", {"source": "https://gone.invalid/a.ics"}),
        ("watch", {"page": "https://gone.invalid/"}),
    ],
)
def test_an_unknown_host_name_reads_as_that_on_lambda_too(world, lambdas_resolver, type, config):
    assert "DNS lookup of" in world.evaluate(type, config).summary


@pytest.mark.parametrize(
    "channel",
    [
        {"webhook": "https://gone.invalid/"},
        {"apprise": "json://gone.invalid/"},
        {"apprise": "mailtos://gone.invalid?from=a@example.org&to=b@example.org"},
    ],
)
def test_and_so_does_a_channel_s(world, lambdas_resolver, channel):
    world.write({"Task": PLAIN}, channels={"ops": channel})
    assert "DNS lookup of" in world.cli("notify-test", "ops").stdout
