"""Each kind of condition keeps its meaning: against real servers, a task passes and fails as it should."""

import time
from datetime import timedelta

import pytest
from aiosmtpd.controller import Controller

from ivy_heartbeat.model.clock import to_datetime
from tests.gatus.porting import port_fully, status
from tests.servers.dns import DnsServer
from tests.servers.http import HttpServer, Reply, unused_url
from tests.servers.tcp import TcpServer, server_context
from tests.support import free_port

INSECURE = {"insecure": True}


@pytest.fixture
def server():
    with HttpServer() as server:
        yield server


def outcomes(world, server, replies):
    found = []
    for reply in replies:
        server.routes["/"] = reply
        found.append(status(world))
    return found


@pytest.mark.parametrize(
    ("conditions", "passing", "failing"),
    [
        (["[STATUS] == 200"], [200], [201, 500]),
        (["[STATUS] == 999"], [999], [200]),
        (["[STATUS] != 500"], [200, 404, 501], [500]),
        (["[STATUS] >= 200", "[STATUS] < 300"], [200, 299], [300, 404]),
        (["299 >= [status]"], [299], [300]),
        (["[STATUS] == any(200, 429)"], [200, 429], [201, 428]),
        (["[STATUS] != any(502,503)", "[STATUS] > 200"], [201, 504], [200, 502, 503]),
        (["[STATUS] == pat(4*)"], [400, 499], [200, 500]),
        (["[STATUS] == 200 || [STATUS] > 400 && [STATUS] <= 403"], [200, 401, 403], [400, 404]),
        (["[CONNECTED] == true"], [200, 404, 503], []),
    ],
    ids=str,
)
def test_status(world, server, conditions, passing, failing):
    port_fully(world, server.url(), *conditions)
    found = outcomes(world, server, map(Reply, passing + failing))
    assert found == ["ok"] * len(passing) + ["alert"] * len(failing)


BODIES = [
    ("[BODY] == OK", ["OK", " OK\n"], ["NOT OK", "ok", ""]),
    ("[BODY] == 1.0 (a+b)", ["1.0 (a+b)"], ["1x0 aab"]),
    ("[BODY] != down", ["shutdown", ""], ["down\n"]),
    ("[BODY] == any(up, fine)", ["up", "fine"], ["upfine", "up, fine"]),
    ("[BODY] == pat(*<h1>Hi</h1>*)", ["a\n<h1>Hi</h1>\nb"], ["<h1>Ho</h1>"]),
    ("[BODY] != pat(*error*)", ["fine"], ["an\nerror here"]),
    ("[BODY] == pat(v?.[0-3]*end)", ["v1.2\nend\n"], ["v1.4 end", "xv1.2end", "v1.2 end."]),
    (r"[BODY] == pat(*a\*b*)", ["a*b"], ["aab"]),
    ("[BODY] != pat(*db*down*)", ["down db"], ["db\nis down!"]),
    ("len([BODY]) > 0", ["x", [0]], ["", []]),
    ("has([BODY]) == true", ["x"], [" \n"]),
    ("[BODY].status == UP", [{"status": "UP"}], [{"status": "up"}, {}, "UP"]),
    ('[BODY].status == "UP"', [{"status": "UP"}], [{"status": "DOWN"}]),
    ("[BODY].status != DOWN", [{"status": "UP"}, {}], [{"status": "DOWN"}]),
    ("[BODY].say == it's a `\\`", [{"say": "it's a `\\`"}], [{"say": "it"}]),
    ("[BODY].ok == true", [{"ok": True}, {"ok": "true"}], [{"ok": False}, {"ok": 1}, {}]),
    ("[BODY].n == 0", [{"n": 0}, {"n": "0"}, {"n": 0.0}], [{"n": 1}, {"n": False}, {}]),
    ("[BODY].v == 1.10", [{"v": "1.10"}], [{"v": "1.1"}]),
    ("[BODY].n > 5", [{"n": 6}, {"n": "10"}], [{"n": 5}, {"n": "x"}, {}]),
    ("[BODY].n <= -1", [{"n": -1}], [{"n": 0}]),
    ("[BODY].a[1].b-c == x", [{"a": [0, {"b-c": "x"}]}], [{"a": [{"b-c": "x"}]}]),
    ("[BODY][0][1].id == 7", [[[0, {"id": 7}]]], [[], {}]),
    ('[BODY]["a.b"].c == x', [{"a.b": {"c": "x"}}], [{"a": {"b": {"c": "x"}}}]),
    ("[BODY].s == any(up, 1)", [{"s": "up"}, {"s": 1}], [{"s": "down"}]),
    ("[BODY].s != any(down, off)", [{"s": "up"}], [{"s": "off"}]),
    ("[BODY].s == pat(jo*)", [{"s": "john"}], [{"s": "ajo"}, {}]),
    ("[BODY].s == pat(*ul*)", [{"s": "mule"}], [{"s": "x"}, {}]),
    ("[BODY].s == pat(ab*ba)", [{"s": "abba"}], [{"s": "aba"}]),
    ("[BODY].s != pat(*.old)", [{"s": "a.new"}], [{"s": "a.old"}]),
    ("[BODY].errors == []", [{"errors": []}], [{"errors": [1]}, {}]),
    ("[BODY].ready == [BODY].wanted", [{"ready": 2, "wanted": 2}], [{"ready": 1, "wanted": 2}, {}]),
    ("[BODY].used < [BODY].limit", [{"used": 9, "limit": 10}], [{"used": 10, "limit": 10}]),
    ("has([BODY].errors) == false", [{}, {"errors": None}], [{"errors": []}, {"errors": False}]),
    ("has([BODY].a.b) == true", [{"a": {"b": 0}}], [{"a": {}}]),
    ("len([BODY].items) > 1", [{"items": [1, 2]}, {"items": "ab"}, {"items": 10}], [{"items": [1]}, {}]),
    ("len([BODY].items) == 0", [{"items": []}, {"items": ""}], [{"items": [0]}, {}]),
    ("len([BODY].items) == [BODY].n", [{"items": [1], "n": 1}], [{"items": [], "n": 1}]),
]


@pytest.mark.parametrize(("condition", "passing", "failing"), BODIES, ids=[each[0] for each in BODIES])
def test_body(world, server, condition, passing, failing):
    port_fully(world, server.url(), condition)
    found = outcomes(world, server, (Reply(body=body) for body in passing + failing))
    assert found == ["ok"] * len(passing) + ["alert"] * len(failing)


def test_every_condition_must_hold(world, server):
    conditions = ["[BODY] == pat(*one*)", "[BODY] == pat(*two*)", "[BODY].a == any(1, 2)", "[BODY].b != 1"]
    port_fully(world, server.url(), *conditions)
    good = {"one": 0, "two": 0, "a": 1, "b": 2}
    bad = [{"one": 0, "a": 1}, {"two": 0, "a": 1}, good | {"a": 3}, good | {"b": 1}]
    assert outcomes(world, server, (Reply(body=body) for body in [good, *bad])) == ["ok"] + ["alert"] * 4


@pytest.mark.parametrize(("limit", "expected"), [("< 8s", "ok"), ("<= 20", "alert")])
def test_response_time(world, server, limit, expected):
    port_fully(world, server.url(), f"[RESPONSE_TIME] {limit}")
    assert outcomes(world, server, [lambda _: time.sleep(0.05) or Reply()]) == [expected]


@pytest.mark.parametrize("scheme", ["https", "tls"])
@pytest.mark.parametrize(("hours", "expected"), [(49, "ok"), (47, "alert")])
def test_certificate_expiration(world, scheme, hours, expected):
    expiry = to_datetime(world.clock()) + timedelta(hours=hours)
    with HttpServer({"/": Reply()}, tls=True, certificate={"not_after": expiry}) as server:
        url = f"{scheme}://127.0.0.1:{server.port}"
        port_fully(world, url, "[CERTIFICATE_EXPIRATION] > 48h", client=INSECURE)
        assert status(world) == expected


@pytest.mark.parametrize(
    ("hours", "client", "expected"),
    [(49, INSECURE, "ok"), (47, INSECURE, "alert"), (49, {}, "alert"), (None, INSECURE, "alert")],
)
def test_starttls(world, hours, client, expected):
    expiry = to_datetime(world.clock()) + timedelta(hours=hours or 0)
    context = server_context(world.folder / "ca.pem", not_after=expiry) if hours else None
    smtp = Controller(
        object(),
        hostname="127.0.0.1",
        port=free_port(),
        tls_context=context,
        server_hostname="mail.test",
        ready_timeout=60,
    )
    smtp.start()
    try:
        port_fully(
            world, f"starttls://127.0.0.1:{smtp.port}", "[CERTIFICATE_EXPIRATION] > 48h", client=client
        )
        assert status(world) == expected
    finally:
        smtp.stop()


@pytest.mark.parametrize("scheme", ["http", "tcp"])
def test_connected_with_the_address_in_a_variable(world, server, scheme, monkeypatch):
    port_fully(world, f"{scheme}://${{TARGET}}", "[CONNECTED] == true")
    monkeypatch.setenv("TARGET", f"127.0.0.1:{server.port}")
    assert status(world) == "ok"
    monkeypatch.setenv("TARGET", unused_url("").removeprefix("http://"))
    assert status(world) == "alert"


@pytest.mark.parametrize(("reply", "expected"), [(b"+PONG\r\n", "ok"), (b"-ERR\r\n", "alert")])
def test_a_tcp_reply(world, reply, expected):
    with TcpServer(lambda peer: peer.recv(99) == b"PING\r\n" and peer.sendall(reply)) as server:
        port_fully(world, f"tcp://127.0.0.1:{server.port}", "[BODY] == pat(*PONG*)", body="PING\r\n")
        assert status(world) == expected


@pytest.mark.parametrize(("greeting", "expected"), [(b"SSH-2.0-x\r\n", "ok"), (b"220 mail\r\n", "alert")])
def test_an_ssh_greeting(world, greeting, expected):
    with TcpServer(lambda peer: peer.sendall(greeting)) as server:
        port_fully(world, f"ssh://127.0.0.1:{server.port}", "[CONNECTED] == true", "[STATUS] == 0")
        assert status(world) == expected


def test_a_websocket_handshake(world, server):
    port_fully(world, f"ws://127.0.0.1:{server.port}/?v=1", client={"timeout": "1s"})
    assert outcomes(world, server, [Reply(101), Reply(404, headers={"Connection": "close"})]) == [
        "ok",
        "alert",
    ]
    assert (server.requests[0].path, server.requests[0].headers["Upgrade"]) == ("/?v=1", "websocket")


@pytest.mark.parametrize(
    ("name", "record", "condition", "expected"),
    [
        ("a.test", "A", "[DNS_RCODE] == NOERROR", "ok"),
        ("gone.test", "A", "[DNS_RCODE] == NOERROR", "alert"),
        ("gone.test", "A", "[DNS_RCODE] == NXDOMAIN", "ok"),
        ("a.test", "A", "[DNS_RCODE] == NXDOMAIN", "alert"),
        ("a.test.", "A", "[BODY] == 192.0.2.1", "ok"),
        ("a.test", "A", "[BODY] == 192.0.2.2", "alert"),
        ("a.test", "A", "[BODY] == any(192.0.2.2, 192.0.2.1)", "ok"),
        ("a.test", "A", "[BODY] == any(192.0.2.2, 192.0.2.3)", "alert"),
        ("a.test", "MX", "[BODY] == mail.a.test.", "ok"),
        ("a.test", "MX", "[BODY] == mx.a.test.", "alert"),
    ],
)
def test_dns(world, name, record, condition, expected):
    with DnsServer("a.test. IN A 192.0.2.1\na.test. IN MX 10 mail.a.test.") as server:
        port_fully(world, server.address, condition, dns={"query-name": name, "query-type": record})
        assert status(world) == expected


def test_icmp(world):
    port_fully(world, "icmp://127.0.0.1", "[CONNECTED] == true", "[RESPONSE_TIME] < 5000")
    [evaluated] = world.beat().results
    assert evaluated.claim.task.config == {"host": "127.0.0.1", "count": 1, "max_response_ms": 4999}
    assert evaluated.result.status == "ok" or "not permitted" in evaluated.result.summary


def test_the_request_is_the_one_that_gatus_sends(world, server, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret")
    request = {"method": "POST", "graphql": True, "body": '{ a(b: "[ENDPOINT_NAME] $$5") }'}
    headers = {"Authorization": "Bearer $TOKEN", "Host": "shop.test"}
    port_fully(
        world, server.url(), "[STATUS] == 302", headers=headers, client={"ignore-redirect": True}, **request
    )
    assert outcomes(world, server, [Reply(302, headers={"Location": "/next"})]) == ["ok"]
    [sent] = server.requests
    assert (sent.method, sent.json()) == ("POST", {"query": '{ a(b: "Site $5") }'})
    assert [sent.headers[name] for name in (*headers, "Content-Type")] == [
        "Bearer s3cret",
        "shop.test",
        "application/json",
    ]
    assert "s3cret" not in world.path.read_text()
