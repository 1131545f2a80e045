import gzip
import itertools
import subprocess
import sys
import time
import zlib
from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from ivy_heartbeat.checks.http import CHECK, MAX_BODY_BYTES
from ivy_heartbeat.checks.http.config import HttpConfig
from ivy_heartbeat.model.config import Mark
from tests.servers.http import HttpServer, Raw, Reply, unused_url

HEALTH = {"status": "ok", "errors": 0, "up": True, "ready": 2, "desired": 2, "checks": [{"state": "up"}]}
GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture
def server():
    with HttpServer() as server:
        yield server


@pytest.fixture
def ask(world, server):
    def ask(reply, timeout_ms=30_000, **config):
        server.routes["/"] = reply
        return world.evaluate("http", {"url": server.url(), **config}, timeout_ms=timeout_ms)

    return ask


def verdict(result):
    return (result.status, *result.causes)


def test_a_healthy_url_is_ok(ask, server):
    result = ask(Reply(204))
    assert (result.status, result.summary) == ("ok", f"HTTP 204 in {result.details['responseMs']} ms")
    assert (result.details["statusCode"], result.details["finalUrl"]) == (204, server.url())


def test_a_task_without_a_url_says_what_to_set(world):
    result = world.evaluate("http", {})
    assert result.status == "error"
    assert "url: https://" in result.summary


@pytest.mark.parametrize(
    ("expected", "passes", "fails"),
    [
        ("2xx", 299, 304),
        ("401", 401, 200),
        (401, 401, 200),
        ("4XX", 404, 500),
        ("999", 999, 200),
        ("200 - 399", 399, 400),
        ("200, 503", 503, 500),
        (["200", "5xx"], 502, 404),
    ],
)
def test_the_status_must_be_one_of_those_expected(ask, expected, passes, fails):
    assert verdict(ask(Reply(passes), expect_status=expected)) == ("ok",)
    assert verdict(ask(Reply(fails), expect_status=expected)) == ("alert", "status")


def test_an_error_page_is_one_cause_and_not_also_a_missing_text(ask):
    result = ask(Reply(503), expect_text="fine")
    assert (result.summary, result.causes) == ("HTTP 503, expected 2xx", ("status",))


def test_the_method_headers_and_body_are_sent(ask, server):
    ask(Reply(), method="post", headers={"X-Key": "k"}, body='{"é": 1}')
    ask(Reply(), method="PUT", headers={"content-type": "text/plain"}, body="[x")
    first, second = server.requests
    assert (first.method, first.headers["X-Key"], first.json()) == ("POST", "k", {"é": 1})
    assert first.headers["Content-Type"] == "application/json"
    assert second.headers.get_all("Content-Type") == ["text/plain"]


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        ("Grüße".encode(), {}),
        ("Grüße".encode(), {"Content-Type": "text/html; charset=utf8mb4"}),
        ("Grüße".encode("latin-1"), {"Content-Type": 'text/html; Charset="ISO-8859-1"'}),
        ("Grüße".encode("utf-16"), {"Content-Type": "text/plain;charset=utf-16"}),
        (gzip.compress("Grüße".encode()), GZIP),
        (zlib.compress("Grüße".encode()), {"Content-Encoding": "deflate"}),
        (b"\xff" * 500_000 + "Grüße".encode(), {"Content-Type": "text/plain; charset=utf-8"}),
    ],
    ids=["utf-8", "unknown charset", "latin-1", "utf-16", "gzip", "deflate", "long"],
)
def test_text_is_found_however_the_body_is_encoded(ask, body, headers):
    assert verdict(ask(Reply(200, body, headers), expect_text="Grüße")) == ("ok",)
    assert verdict(ask(Reply(200, body, headers), expect_text="Größe")) == ("alert", "text")


@pytest.mark.parametrize(
    ("expression", "holds"),
    [
        ("status == 'ok'", True),
        ("status == 'down'", False),
        ("errors == `0` && up == `true`", True),
        ("length(checks[?state != 'up']) == `0`", True),
        ("checks[?state == 'down']", False),
        ("ready == desired", True),
        ("up", True),
        ("errors", False),
        ("missing", False),
        ("status != down", False),
        ("length(missing) > `0`", False),
        ("status > `1`", False),
    ],
)
def test_a_json_expression_must_hold(ask, expression, holds):
    assert verdict(ask(Reply(body=HEALTH), expect_json=expression)) == (
        ("ok",) if holds else ("alert", "json")
    )


def test_json_may_start_with_a_byte_order_mark(ask):
    assert ask(Reply(body='\ufeff{"up": true}'), expect_json="up").status == "ok"


@pytest.mark.parametrize("body", ["", "<html>", "[" * 100_000], ids=["empty", "html", "nested"])
def test_a_body_that_is_not_json_is_an_alert(ask, body):
    result = ask(Reply(body=body), expect_json="up")
    assert (result.status, result.summary) == ("alert", "the body is not JSON")


def test_a_result_never_repeats_the_body(ask):
    assert "hunter2" not in str(ask(Reply(body={"key": "hunter2"}), expect_json="abs(key)"))


@pytest.mark.parametrize(
    "config",
    [{"expect_json": "lenght(checks)"}, {"min_cert_days": "7"}, {"method": "HEAD", "expect_text": "ok"}],
)
def test_an_expectation_that_cannot_be_looked_at_is_an_error(ask, config):
    assert ask(Reply(body=HEALTH), **config).status == "error"


@pytest.mark.parametrize(
    ("config", "remedy"),
    [
        ({"url": "example.org"}, "https://"),
        ({"method": "GET /"}, "one word"),
        ({"body": {"n": "1"}}, "single quotes"),
        *(({"expect_status": bad}, "like 200") for bad in ("fine", "20", "399-200", [])),
        *(({"expect_json": bad}, "JMESPath") for bad in ("a ==", "n == 5", {"status": "ok"}, "(" * 499)),
        *(({"expect_json": bad}, "field named") for bad in ('a != "down"', "up == true", 'c[?s == "x"]')),
        ({"expect_text": "${env:KEY}"}, "reference"),
        ({"max_response_ms": "0"}, "greater than 0"),
    ],
)
def test_a_bad_value_is_refused_with_its_remedy(config, remedy):
    with pytest.raises(ValidationError) as caught:
        HttpConfig.normalize(config)
    assert remedy in caught.value.errors()[0]["msg"]


def test_a_slow_answer_is_an_alert_beside_any_other_cause(ask):
    def slow(_):
        time.sleep(0.05)
        return Reply(500)

    assert verdict(ask(slow, max_response_ms="20")) == ("alert", "status", "slow")
    assert verdict(ask(Reply(), max_response_ms="20000")) == ("ok",)


def test_a_closed_port_is_an_alert(world):
    result = world.evaluate("http", {"url": unused_url()})
    assert verdict(result) == ("alert", "unreachable")
    assert result.summary.endswith("refused the connection")


def test_silence_or_a_dripping_answer_is_an_alert_at_the_deadline(ask, server):
    dripping_headers = Raw(itertools.chain([b"HTTP/1.1 200 OK\r\nA: "], server.drip()))
    for reply in (server.stall, dripping_headers, Reply(body=server.drip())):
        result = ask(reply, timeout_ms=200)
        assert verdict(result) == ("alert", "unreachable")
        assert "within 0.2 s" in result.summary


@pytest.mark.parametrize(
    ("config", "status"),
    [
        ({}, "ok"),
        ({"expect_text": "11"}, "ok"),
        ({"expect_text": "2"}, "error"),
        ({"expect_json": "@"}, "error"),
    ],
)
@pytest.mark.parametrize("packed", [False, True])
def test_an_endless_body_is_judged_only_as_far_as_it_was_read(ask, config, status, packed):
    piece = b"1" * 1_000_000
    reply = (
        Reply(200, itertools.repeat(gzip.compress(piece)), GZIP)
        if packed
        else Reply(200, itertools.repeat(piece))
    )
    result = ask(reply, **config)
    assert result.status == status
    assert status == "ok" or "2 MB" in result.summary


def test_a_body_of_exactly_the_limit_is_judged_whole(ask):
    assert verdict(ask(Reply(body=b"x" * MAX_BODY_BYTES), expect_text="y")) == ("alert", "text")


def test_a_redirect_to_a_login_page_shows_or_alerts(ask, server):
    server.routes["/login"] = Reply()
    redirect = Reply(302, headers={"Location": "/login"})
    assert ask(redirect).details["finalUrl"] == server.url("/login")
    assert verdict(ask(redirect, follow_redirects="false")) == ("alert", "status")


def test_secrets_reach_neither_another_host_nor_the_result(ask, server, world):
    world.set_host(environ={"KEY": "hunter2"})
    with HttpServer({"*": Reply()}, host="127.0.0.2") as other:
        redirect = Reply(302, headers={"Location": other.url("/echo/hunter2")})
        result = ask(redirect, headers={"X-Key": "${env:KEY}"})
    assert server.requests[0].headers["X-Key"] == "hunter2"
    assert "X-Key" not in other.requests[0].headers
    assert result.details["finalUrl"] == other.url("/echo/********")


def test_a_certificate_alerts_before_it_expires(world):
    expiry = datetime(2060, 1, 15, 12, tzinfo=UTC)
    with HttpServer({"/": Reply()}, tls=True, certificate={"not_after": expiry}) as server:
        (world.folder / "ca.pem").write_bytes(server.ca_file.read_bytes())
        config = {"url": server.url(), "ca_file": "ca.pem", "min_cert_days": "14"}
        world.clock.set("2060-01-01T12:00:00")
        assert verdict(world.evaluate("http", config)) == ("ok",)
        world.clock.advance("1m")
        result = world.evaluate("http", config)
    assert verdict(result) == ("alert", "certificate")
    assert (result.summary, result.details["certDaysLeft"]) == ("the certificate expires in 13 days", 13)


def test_an_expired_certificate_is_news_and_is_seen_without_verifying(world):
    validity = {"not_before": datetime(2020, 1, 1, tzinfo=UTC), "not_after": datetime(2021, 1, 1, tzinfo=UTC)}
    with HttpServer({"/": Reply()}, tls=True, certificate=validity) as server:
        verified = world.evaluate("http", {"url": server.url(), "ca_file": str(server.ca_file)})
        lax = {"url": server.url(), "verify_tls": "no"}
        assert verdict(world.evaluate("http", lax)) == ("ok",)
        assert world.evaluate("http", lax | {"min_cert_days": "0"}).summary == "the certificate has expired"
    assert verdict(verified) == ("alert", "unreachable", "certificate")
    assert "has expired" in verified.summary


@pytest.mark.parametrize("name", ["missing.pem", "empty.pem"])
def test_an_unusable_ca_file_is_an_error_that_names_it(world, name):
    (world.folder / "empty.pem").touch()
    result = world.evaluate("http", {"url": unused_url().replace("http", "https"), "ca_file": name})
    assert result.status == "error"
    assert name in result.summary


def test_the_api_may_change_only_expectations():
    editable = {"expect_status", "expect_text", "expect_json", "max_response_ms", "min_cert_days"}
    editable |= {"expect_regex", "reject_text", "reject_regex"}
    assert HttpConfig.keys_marked(Mark.EDITABLE) == editable
    assert HttpConfig.keys_marked(Mark.SECRET) == {"headers", "body", "proxy"}


@pytest.mark.parametrize(
    ("config", "count"),
    [
        ({"url": "https://localhost.example.org/"}, 0),
        ({"url": "${env:URL}", "ca_file": "/opt/ca.pem"}, 0),
        ({"url": "http://me:pw@192.168.1.5:8080/x"}, 1),
        ({"url": "http://nas.local", "ca_file": "ca.pem"}, 2),
    ],
)
def test_push_is_told_of_what_lambda_cannot_reach(config, count):
    assert len(CHECK.lambda_obstacles(config)) == count


def test_reading_a_checklist_loads_no_http_library():
    script = (
        "import sys; from ivy_heartbeat.checks.http.config import HttpConfig;"
        "HttpConfig.normalize({'url': 'http://a'});"
        "print({'pycurl', 'jmespath', 're2', 'w3lib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
