import contextlib
import errno
import socket
import ssl
import threading
import time
from datetime import timedelta

import pytest
import trustme
from pydantic import ValidationError

from ivy_heartbeat.checks.tcp import CHECK, MAX_REPLY_BYTES, TcpConfig
from ivy_heartbeat.model.clock import to_datetime
from ivy_heartbeat.model.config import Mark
from tests.servers.tcp import TcpServer, has_ipv6, server_context
from tests.support import free_port


@pytest.fixture
def server():
    with TcpServer() as server:
        yield server


@pytest.fixture
def ask(world, server):
    def ask(talk=None, timeout_ms=30_000, **config):
        server.talk = talk or server.talk
        config = {"host": server.host, "port": server.port, **config}
        return world.evaluate("tcp", config, timeout_ms=timeout_ms)

    return ask


@pytest.fixture
def names(monkeypatch):
    """Stands in for the system's resolver: maps a name to its addresses, or to a function that gives them."""
    known, real = {}, socket.getaddrinfo

    def look_up(host, port, **options):
        found = known.get(host.decode(), [])
        addresses = found() if callable(found) else found
        if not addresses:
            return real(host, port, flags=socket.AI_NUMERICHOST, **options)
        return [entry for address in addresses for entry in real(address, port, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return known


def verdict(result):
    return (result.status, *result.causes)


def test_an_open_port_is_ok_and_gives_its_times(ask):
    result = ask()
    assert (result.status, result.summary) == ("ok", f"connected in {result.details['responseMs']} ms")
    assert set(result.details) == {"dnsMs", "connectMs", "responseMs", "address"}


def test_a_closed_port_is_an_alert(ask):
    result = ask(port=(port := free_port()))
    assert verdict(result) == ("alert", "unreachable")
    assert result.summary == f"127.0.0.1:{port} refused the connection"


def test_only_a_result_with_no_connection_is_marked_offline(ask, names):
    assert ask(port=free_port()).is_offline
    assert ask(host="unknown.test").is_offline
    for config in ({"tls": True}, {"expect_text": "220"}):
        result = ask(lambda connection: connection.sendall(b"no"), **config)
        assert (result.status, result.is_offline) == ("alert", False)


def test_text_from_a_checklist_is_sent_with_its_line_ends(world, server):
    server.talk = lambda connection: connection.sendall(b"+PONG" * (connection.recv(99) == b"PING\r\n"))
    keys = f'type: tcp\nhost: 127.0.0.1\nport: {server.port}\nsend: "PING\\r\\n"\nexpect_text: +PONG'
    world.path.write_text(f"## Redis\n```yaml\n{keys}\n```\n")
    assert "answered as expected" in world.cli("check").stdout


def test_the_text_is_found_across_packets_without_waiting_for_a_close(ask, server):
    def talk(connection):
        for byte in b"\xff\x00" + "220 Grüße".encode():
            connection.sendall(bytes([byte]))
            time.sleep(0.002)
        server.closing.wait()

    assert verdict(ask(talk, expect_text="Grüße")) == ("ok",)


def test_another_reply_is_an_alert_that_does_not_quote_it(ask):
    result = ask(lambda connection: connection.sendall(b"-ERR hunter2"), expect_text="+PONG")
    assert verdict(result) == ("alert", "text")
    assert result.summary == "the reply lacks '+PONG': 12 bytes came before the server closed the connection"


@pytest.mark.parametrize("piece", [b"", b"x"], ids=["silent", "dripping"])
def test_waiting_for_text_ends_at_the_deadline_and_is_not_also_slow(ask, server, piece):
    def talk(connection):
        while not server.closing.wait(0.02):
            connection.sendall(piece)

    result = ask(talk, timeout_ms=300, expect_text="220", max_response_ms=100)
    assert verdict(result) == ("alert", "text")
    assert result.summary.endswith("came within 0.3 s")


def test_a_reply_too_long_to_search_is_an_error(ask):
    result = ask(lambda connection: connection.sendall(b"x" * MAX_REPLY_BYTES + b"end"), expect_text="end")
    assert result.status == "error" and "64 KB" in result.summary


def test_a_slow_reply_is_an_alert(ask):
    result = ask(lambda each: time.sleep(0.05) or each.sendall(b"220"), expect_text="220", max_response_ms=10)
    assert verdict(result) == ("alert", "slow")


def test_a_certificate_is_verified_and_its_days_are_counted(ask, server, world):
    server.tls_context = server_context(world.folder / "ca.pem")
    trusted = ask(tls=True, ca_file="ca.pem", min_cert_days=14)
    assert trusted.status == "ok" and {"tlsMs", "certDaysLeft"} <= set(trusted.details)
    assert verdict(ask(tls=True)) == ("alert", "unreachable", "certificate")
    assert verdict(ask(tls=True, verify_tls=False)) == ("ok",)


@pytest.mark.parametrize(("days", "words"), [(5, "expires in 5 days"), (-3, "has expired")])
def test_expiry_is_told_as_by_http_even_without_verifying(ask, server, world, days, words):
    now = to_datetime(world.clock())
    validity = {"not_before": now - timedelta(days=90), "not_after": now + timedelta(days=days, hours=1)}
    server.tls_context = server_context(world.folder / "ca.pem", **validity)
    keys = {"verify_tls": False, "min_cert_days": 14}
    result = ask(tls=True, **keys)
    assert (verdict(result), result.summary) == (("alert", "certificate"), f"the certificate {words}")


def test_a_certificate_for_another_name_is_an_alert(ask, server, world):
    server.tls_context = server_context(world.folder / "ca.pem", "other.test")
    result = ask(tls=True, ca_file="ca.pem")
    assert verdict(result) == ("alert", "unreachable", "certificate")
    assert result.summary.startswith(f"the certificate of 127.0.0.1:{server.port} is not valid")


def test_a_server_with_only_rsa_key_exchange_is_ok(ask, server, world):
    server.tls_context = server_context(world.folder / "ca.pem", key_type=trustme.KeyType.RSA)
    server.tls_context.maximum_version = ssl.TLSVersion.TLSv1_2
    server.tls_context.set_ciphers("AES128-GCM-SHA256")
    assert verdict(ask(tls=True, verify_tls=False)) == verdict(ask(tls=True, ca_file="ca.pem")) == ("ok",)


def test_a_default_min_cert_days_is_skipped_without_tls(world, server):
    task = {"type": "tcp", "host": server.host, "port": server.port}
    world.write({"Port": task}, defaults={"min_cert_days": 14})
    assert [result["status"] for result in world.cli_json("check")["results"]] == ["ok"]


def test_a_handshake_that_fails_or_stalls_is_an_alert(ask, server):
    plain = ask(lambda connection: connection.sendall(b"220 ready\r\n") or server.closing.wait(), tls=True)
    assert verdict(plain) == ("alert", "unreachable") and plain.summary.startswith("TLS with")
    stalled = ask(lambda connection: server.closing.wait(), timeout_ms=300, tls=True)
    assert verdict(stalled) == ("alert", "unreachable") and "within 0.3 s" in stalled.summary


def test_what_cannot_be_looked_at_is_an_error(ask):
    assert "tls: true" in ask(min_cert_days=14).summary
    assert [ask(min_cert_days=14).status, ask(tls=True, ca_file="absent.pem").status] == ["error", "error"]


def test_an_international_name_is_looked_up_and_verified_in_its_dns_spelling(ask, server, world, names):
    names["xn--strae-oqa.test"] = ["127.0.0.1"]
    server.tls_context = server_context(world.folder / "ca.pem", "xn--strae-oqa.test")
    assert verdict(ask(host="Straße.test", tls=True, ca_file="ca.pem")) == ("ok",)


@pytest.mark.skipif(not has_ipv6(), reason="this machine has no IPv6")
@pytest.mark.parametrize("host", ["::1", "[::1]"])
def test_an_ipv6_address_works(ask, world, host):
    with TcpServer(host="::1", tls_context=server_context(world.folder / "ca.pem", "::1")) as server:
        assert verdict(ask(host=host, port=server.port, tls=True, ca_file="ca.pem")) == ("ok",)
    assert ask(host=host, port=server.port).summary == f"[::1]:{server.port} refused the connection"


def test_the_next_address_is_tried_when_one_refuses(ask, names):
    names["db.test"] = ["::1", "127.0.0.1"]
    assert ask(host="db.test").details["address"] == "127.0.0.1"


@contextlib.contextmanager
def port_that_drops_packets(host, port):
    """Linux ignores new connections while a listener's queue is full."""
    with socket.socket() as listener, socket.socket() as filler:
        try:
            listener.bind((host, port))
        except OSError:
            pytest.skip(f"{host} is not a loopback address here")
        listener.listen(0)
        filler.connect((host, port))
        yield


def test_an_address_that_never_answers_does_not_hold_up_the_next(ask, server, names):
    names["db.test"] = ["127.0.0.2", "127.0.0.1"]
    with port_that_drops_packets("127.0.0.2", server.port):
        assert ask(host="db.test").details["address"] == "127.0.0.1"
        alone = ask(host="127.0.0.2", timeout_ms=300)
    assert verdict(alone) == ("alert", "unreachable") and "within 0.3 s" in alone.summary


@pytest.mark.parametrize("fault", ["unknown", "unknown on Lambda", "hangs"])
def test_a_failed_lookup_is_an_alert_within_the_deadline(ask, server, names, fault):
    def busy():
        raise OSError(errno.EBUSY, "Device or resource busy")

    released = threading.Event()
    names["db.test"] = {"unknown": [], "unknown on Lambda": busy, "hangs": released.wait}[fault]
    result = ask(host="db.test", timeout_ms=300)
    released.set()
    assert verdict(result) == ("alert", "unreachable")
    assert result.summary == f"the DNS lookup of db.test:{server.port} failed"


@pytest.mark.parametrize(
    ("host", "words"),
    [
        ("tcp://db.test", "no scheme, port or path"),
        ("db.test:5432", "no scheme, port or path"),
        ("10.0.1", "not a valid IP address"),
        ("192.168.001.010", "not a valid IP address"),
        ("my server", "should be a name"),
        ("a..test", "should be a name"),
        ("", "should be a name"),
    ],
)
def test_a_host_that_is_no_host_is_refused(host, words):
    with pytest.raises(ValidationError, match=words):
        TcpConfig.normalize({"host": host, "port": 1})


def test_the_api_can_edit_only_expectations_and_cannot_see_what_is_sent():
    assert TcpConfig.keys_marked(Mark.EDITABLE) == {"expect_text", "max_response_ms", "min_cert_days"}
    assert TcpConfig.keys_marked(Mark.SECRET) == {"send"}


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"host": "example.org", "port": 443}, ""),
        ({"host": "${env:HOST}", "port": "${env:PORT}"}, ""),
        ({"host": "postgres", "port": 5432}, "its network"),
        ({"host": "100.64.0.7", "port": 22}, "its network"),
        ({"host": "fd00::7", "port": 22}, "its network"),
        ({"host": "2a00::7", "port": 22}, "only IPv4"),
        ({"host": "example.org", "port": 25}, "port 25"),
        ({"host": "example.org", "port": 993, "ca_file": "ca.pem"}, "ca_file"),
    ],
)
def test_what_lambda_cannot_reach_is_named(config, words):
    obstacles = CHECK.lambda_obstacles(TcpConfig.normalize(config))
    assert [words in each for each in obstacles] == ([True] if words else [])
