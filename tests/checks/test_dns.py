import time

import dns.flags
import dns.message
import dns.rcode
import pytest
from pydantic import ValidationError

from ivy_heartbeat.checks import dns as client
from ivy_heartbeat.checks.dns import CHECK, DnsConfig
from ivy_heartbeat.model.config import Mark
from tests.servers.dns import DnsServer
from tests.servers.tcp import has_ipv6

ZONE = """
example.test. A 192.0.2.1
example.test. A 192.0.2.2
example.test. AAAA 2001:db8::1
example.test. MX 10 mail.example.test.
example.test. TXT "v=spf1 mx; " "-all"
example.test. CAA 0 issue "ca.test"
www.example.test. CNAME example.test.
shop.example.test. CNAME xn--bcher-kva.test.
loop.example.test. CNAME loop.example.test.
_sip._tcp.example.test. SRV 1 2 5060 sip.example.test.
xn--strae-oqa.test. A 192.0.2.9
1.2.0.192.in-addr.arpa. PTR example.test.
. NS root.test.
""" + "".join(f"many.test. A 198.51.100.{number}\n" for number in range(200))


@pytest.fixture
def server():
    with DnsServer(ZONE) as server:
        yield server


@pytest.fixture
def ask(world, server, monkeypatch):
    monkeypatch.setattr(client, "RESEND_SECONDS", 0.1)

    def ask(host="example.test", timeout_ms=30_000, **config):
        config = {"host": host, "server": server.address, **config}
        return world.evaluate("dns", config, timeout_ms=timeout_ms)

    return ask


def verdict(result):
    return (result.status, *result.causes)


def with_rcode(rcode):
    def reply(query):
        response = dns.message.make_response(query)
        response.set_rcode(rcode)
        return [response.to_wire()]

    return reply


def test_a_name_that_resolves_is_ok(ask):
    result = ask()
    took = result.details["responseMs"]
    assert (result.status, result.summary) == ("ok", f"A 192.0.2.1, 192.0.2.2 in {took} ms")
    assert (result.details["rcode"], result.details["answers"]) == ("NOERROR", ["192.0.2.1", "192.0.2.2"])


@pytest.mark.parametrize(
    ("host", "record", "present", "absent"),
    [
        ("example.test", "a", "192.0.2.2", "192.0.2.22"),
        ("EXAMPLE.test.", "A", ["192.0.2.2", "192.0.2.1"], ["192.0.2.1", "192.0.2.3"]),
        ("www.example.test", "A", "192.0.2.1", "192.0.2.3"),
        ("Straße.test", "A", "192.0.2.9", "192.0.2.1"),
        ("example.test", "AAAA", "2001:DB8:0:0::1", "2001:db8::10"),
        ("www.example.test", "CNAME", "Example.Test", "ample.test"),
        ("shop.example.test", "CNAME", "bücher.test", "bucher.test"),
        ("example.test", "MX", "mail.example.test", "example.test"),
        ("example.test", "MX", "10  MAIL.example.test", "20 mail.example.test"),
        ("example.test", "TXT", "v=spf1 mx; -all", "v=spf1"),
        ("example.test", "TXT", '"v=spf1 mx; " "-all"', '"v=spf1'),
        ("example.test", "CAA", "0 issue ca.test", "ca"),
        ("_sip._tcp.example.test", "SRV", "sip.example.test.", "1 2 5061 sip.example.test."),
        ("192.0.2.1", "PTR", "example.test", "www.example.test"),
        (".", "NS", "root.test", "."),
    ],
)
def test_an_expected_answer_is_compared_by_its_meaning(ask, host, record, present, absent):
    assert verdict(ask(host, record=record, expect_answer=present)) == ("ok",)
    assert verdict(ask(host, record=record, expect_answer=absent)) == ("alert", "answer")


def test_a_wrong_answer_is_shown_beside_the_expected_one(ask):
    summary = ask(expect_answer="192.0.2.7").summary
    assert summary == "example.test lacks 192.0.2.7: it has A 192.0.2.1, 192.0.2.2"


def test_the_response_code_must_be_the_expected_one(ask):
    result = ask("gone.test")
    assert verdict(result) == ("alert", "rcode")
    assert result.summary == "NXDOMAIN (no such name) for gone.test, expected NOERROR"
    assert verdict(ask("gone.test", expect_rcode="nxdomain")) == ("ok",)
    assert verdict(ask("shop.example.test", expect_rcode="NXDOMAIN")) == ("ok",)
    assert verdict(ask(expect_rcode="NXDOMAIN")) == ("alert", "rcode")


@pytest.mark.parametrize("rcode", [dns.rcode.SERVFAIL, dns.rcode.REFUSED, dns.rcode.FORMERR, 12])
def test_a_failing_server_is_an_alert(ask, server, rcode):
    server.reply = with_rcode(rcode)
    assert verdict(ask()) == ("alert", "rcode")


@pytest.mark.parametrize("host", ["example.test", "www.example.test"])
def test_a_name_without_that_record_is_an_alert(ask, host):
    result = ask(host, record="SRV")
    assert (verdict(result), result.summary) == (("alert", "no record"), f"{host} has no SRV record")


def test_aliases_in_a_circle_are_an_alert(ask):
    assert verdict(ask("loop.example.test")) == ("alert", "reply")


@pytest.mark.parametrize("cut", ["between records", "inside a record", "after the header"])
def test_a_truncated_reply_is_fetched_again_over_tcp(ask, server, cut):
    def cut_short(query):
        response = server.answer(query)
        response.flags |= dns.flags.TC
        return [response.to_wire(max_size=65_535)[: 12 if cut == "after the header" else 500]]

    server.reply = server.reply if cut == "between records" else cut_short
    result = ask("many.test", expect_answer=[f"198.51.100.{number}" for number in range(200)])
    assert (result.status, result.details["protocol"], len(result.details["answers"])) == ("ok", "tcp", 20)
    assert "and 197 more" in result.summary


def test_a_truncated_reply_is_not_judged_when_tcp_fails(ask, server):
    server.tcp.talk = lambda connection: None
    result = ask("many.test")
    assert verdict(result) == ("alert", "reply") and "over TCP" in result.summary


def test_a_server_that_does_not_know_edns_is_asked_without_it(ask, server):
    server.reply = lambda query: (with_rcode(1) if query.edns >= 0 else server.reply_over_udp)(query)
    assert verdict(ask()) == ("ok",)


def test_a_lost_query_is_sent_again(ask, server):
    server.reply = lambda query: server.reply_over_udp(query) if len(server.queries) > 1 else []
    assert verdict(ask()) == ("ok",)


def test_a_reply_that_comes_after_the_query_was_sent_again_counts_and_is_slow(ask, server):
    def late(query):
        return [] if len(server.queries) > 1 else time.sleep(0.25) or server.reply_over_udp(query)

    server.reply = late
    assert verdict(ask(max_response_ms=200)) == ("alert", "slow")


def test_a_stray_packet_is_passed_over(ask, server):
    server.reply = lambda query: [b"", (query.id ^ 1).to_bytes(2) + b"junk", *server.reply_over_udp(query)]
    assert verdict(ask()) == ("ok",)


def test_a_reply_that_is_not_dns_or_is_for_another_name_is_an_alert(ask, server):
    server.reply = lambda query: [query.id.to_bytes(2) + b"junk"]
    assert verdict(ask()) == ("alert", "reply")
    server.reply = lambda query: server.reply_over_udp(dns.message.make_query("many.test", "MX", id=query.id))
    assert verdict(ask()) == ("alert", "reply")


def test_a_silent_or_stopped_server_is_an_alert(ask, server):
    server.reply = lambda query: []
    silent = ask(timeout_ms=300)
    assert silent.summary == f"the DNS server {server.address} did not answer within 0.3 s"
    with DnsServer() as gone:
        pass
    stopped = ask(server=gone.address)
    assert "refused" in stopped.summary
    assert verdict(silent) == verdict(stopped) == ("alert", "unreachable")
    assert silent.is_offline and stopped.is_offline


def test_a_server_that_answers_with_a_failure_is_not_marked_offline(ask, server):
    server.reply = with_rcode(dns.rcode.SERVFAIL)
    result = ask()
    assert (verdict(result), result.is_offline) == (("alert", "rcode"), False)


@pytest.mark.skipif(not has_ipv6(), reason="this machine has no IPv6")
def test_a_server_can_have_an_ipv6_address(ask):
    with DnsServer(ZONE, host="::1") as server:
        assert ask("many.test", server=server.address).details["server"] == "::1"


def test_a_server_can_have_a_name(ask, server):
    assert verdict(ask(server=f"localhost:{server.port}")) == ("ok",)


@pytest.fixture
def resolv_conf(world, server, monkeypatch):
    monkeypatch.setattr(client, "RESOLV_CONF", str(path := world.folder / "resolv.conf"))
    monkeypatch.setattr(client, "DNS_PORT", server.port)
    return path


@pytest.mark.parametrize("first", ["silent", "refusing"])
def test_the_systems_servers_are_asked_in_turn(ask, server, resolv_conf, first):
    resolv_conf.write_text("search lan\nnameserver 127.0.0.2\nnameserver 127.0.0.1\n")
    try:
        broken = DnsServer(host="127.0.0.2", port=server.port)
    except OSError:
        pytest.skip("127.0.0.2 is not a loopback address here")
    with broken:
        broken.reply = with_rcode(dns.rcode.REFUSED) if first == "refusing" else lambda query: []
        result = ask(server=None)
    assert (result.status, result.details["server"], len(broken.queries)) == ("ok", "127.0.0.1", 1)


def test_a_machine_without_a_dns_server_gives_an_error(ask, resolv_conf):
    missing = ask(server=None)
    resolv_conf.write_text("# offline\n")
    for result in (missing, ask(server=None)):
        assert result.status == "error" and "Add 'server'" in result.summary and result.is_offline


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"host": "192.0.2.1"}, "Put the server to ask in 'server'"),
        ({"host": "https://example.test"}, "no scheme"),
        ({"server": "192.0.2.1:99999"}, "a host and a port"),
        ({"server": "https://dns.test/query"}, "a host and a port"),
        ({"expect_answer": "cdn.example.test"}, "IPv4 address"),
        ({"expect_answer": "192.0.2.1, 192.0.2.2"}, "a list"),
        ({"expect_answer": "192.0.2.1", "expect_rcode": "NXDOMAIN"}, "cannot be met"),
        ({"record": "AXFR"}, "'A', 'AAAA'"),
    ],
)
def test_keys_that_cannot_work_are_refused(config, words):
    with pytest.raises(ValidationError, match=words):
        DnsConfig.normalize({"host": "example.test", **config})


def test_the_api_can_edit_only_expectations():
    assert DnsConfig.keys_marked(Mark.EDITABLE) == {
        "expect_answer",
        "expect_any_answer",
        "expect_rcode",
        "max_response_ms",
    }


@pytest.mark.parametrize(
    ("config", "count"),
    [
        ({"host": "example.org"}, 0),
        ({"host": "com", "record": "NS"}, 0),
        ({"host": "nas.lan", "server": "ns.example.org:5353"}, 0),
        ({"host": "${env:NAME}", "server": "${env:SERVER}", "record": "${env:RECORD}"}, 0),
        ({"host": "example.org", "server": "192.168.1.2:53"}, 1),
        ({"host": "nas.lan"}, 1),
    ],
)
def test_what_lambda_cannot_reach_is_named(config, count):
    assert len(CHECK.lambda_obstacles(DnsConfig.normalize(config))) == count
