"""CalDAV servers that want another kind of login, or keep an account on another host."""

import hashlib
from urllib.request import parse_http_list, parse_keqv_list

import pytest
from pydantic import ValidationError

from ivy_heartbeat.checks.calendar.caldav import may_get_password
from ivy_heartbeat.checks.calendar.config import CalendarConfig
from ivy_heartbeat.net.addresses import Url
from tests.checks.ics import CLASH
from tests.servers.http import HttpServer, Reply

LOGIN = {"username": "ada", "password": "hunter22"}


def multistatus(href, properties):
    response = f"<response><href>{href}</href><propstat><prop>{properties}</prop></propstat></response>"
    return f'<multistatus xmlns="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav">{response}</multistatus>'


def calendar_home(request, events=CLASH):
    if request.method == "REPORT":
        return Reply(207, multistatus("/home/office/a.ics", f"<c:calendar-data>{events}</c:calendar-data>"))
    return Reply(207, multistatus("/home/office/", "<resourcetype><c:calendar/></resourcetype>"))


def behind_digest(route, algorithm):
    def digest(*parts):
        return hashlib.new(algorithm.replace("-", ""), ":".join(parts).encode()).hexdigest()

    def guarded(request):
        scheme, _, rest = request.headers.get("Authorization", "").partition(" ")
        if scheme == "Digest":
            sent = parse_keqv_list(parse_http_list(rest))
            secret, asked = digest("ada", "dav", "hunter22"), digest(request.method, request.path)
            if sent["response"] == digest(secret, "n", sent["nc"], sent["cnonce"], "auth", asked):
                return route(request)
        challenge = f'Digest realm="dav", nonce="n", qop="auth", algorithm={algorithm}'
        return Reply(401, "<error>Log in</error>", {"WWW-Authenticate": challenge})

    return guarded


@pytest.mark.parametrize("algorithm", ["MD5", "SHA-256"])
def test_a_server_that_takes_only_digest_is_read(world, algorithm):
    feed = behind_digest(lambda request: Reply(body=CLASH), algorithm)
    with HttpServer({"*": behind_digest(calendar_home, algorithm), "/a.ics": feed}) as server:
        account = {"caldav_url": server.url("/home/office/")}
        assert world.evaluate("calendar", account | LOGIN).summary.startswith("1 conflict")
        source = server.url("/a.ics").replace("//", "//ada:hunter22@")
        assert world.evaluate("calendar", {"source": source}).summary.startswith("1 conflict")
        wrong = world.evaluate("calendar", account | LOGIN | {"password": "wrong"})
        assert "Check username and password" in wrong.summary
        assert "Add username and password" in world.evaluate("calendar", account).summary


@pytest.mark.parametrize("challenge", ["Negotiate", "NTLM", 'Bearer realm="basic plan"'])
def test_another_kind_of_login_is_not_blamed_on_the_password(world, challenge):
    with HttpServer({"*": Reply(401, headers={"WWW-Authenticate": challenge})}) as server:
        result = world.evaluate("calendar", {"caldav_url": server.url(), **LOGIN})
    assert result.status == "error" and "no other kind is supported" in result.summary


@pytest.mark.parametrize("pointer", ["home set", "redirect"])
def test_an_account_on_another_host_is_read_once_that_host_is_trusted(world, pointer):
    with HttpServer({"*": calendar_home}, host="localhost") as sibling, HttpServer() as front:
        home = f"<c:calendar-home-set><href>{sibling.url('/home/')}</href></c:calendar-home-set>"
        front.routes["*"] = {
            "home set": Reply(207, multistatus("/", home)),
            "redirect": Reply(301, headers={"Location": sibling.url("/home/office/")}),
        }[pointer]
        account = {"caldav_url": front.url(), **LOGIN}
        assert "add 'trusted_hosts: localhost'" in world.evaluate("calendar", account).summary
        assert not sibling.requests
        trusting = world.evaluate("calendar", account | {"trusted_hosts": "LocalHost"})
    assert trusting.summary.startswith("1 conflict")
    assert all(request.headers["Authorization"] for request in sibling.requests)


def test_trusted_hosts_that_redirect_to_each_other_are_an_error(world):
    with HttpServer() as first, HttpServer() as second:
        first.routes["*"] = Reply(307, headers={"Location": second.url("/dav/")})
        second.routes["*"] = Reply(307, headers={"Location": first.url("/dav/")})
        result = world.evaluate("calendar", {"caldav_url": first.url("/dav/"), "trusted_hosts": first.host})
    assert result.status == "error" and "more than 5 times" in result.summary


@pytest.mark.parametrize(
    ("caldav_url", "trusted", "pointer", "allowed"),
    [
        ("https://caldav.icloud.com", [], "https://p42-caldav.icloud.com:443/1/calendars/", True),
        ("https://caldav.icloud.com.cn", [], "https://p204-caldav.icloud.com.cn/1/", True),
        ("https://caldav.icloud.com", [], "http://p42-caldav.icloud.com/", False),
        ("https://caldav.icloud.com", [], "https://p42-caldav.icloud.com.example.test/", False),
        ("https://caldav.icloud.com", [], "https://p42-caldav.icloud.com.cn/", False),
        ("https://dav.example.test", [], "https://p42-caldav.icloud.com/", False),
        ("https://dav.example.test", [], "https://dav2.example.test/", False),
        ("https://dav.example.test", ["*.example.test"], "https://dav2.example.test:8443/", True),
        ("https://dav.example.test", ["*.example.test"], "https://notexample.test/", False),
        ("https://dav.example.test", ["*.example.test"], "http://dav2.example.test/", False),
    ],
)
def test_where_the_password_may_go(caldav_url, trusted, pointer, allowed):
    assert may_get_password(Url.parse(pointer), Url.parse(caldav_url), trusted) is allowed


@pytest.mark.parametrize("host", ["*", "*.org", "dav.*.org", "https://dav.example.test"])
def test_a_trusted_host_cannot_be_everyone(host):
    with pytest.raises(ValidationError, match="should be"):
        CalendarConfig.normalize({"trusted_hosts": host})


@pytest.mark.parametrize("declared_in", ["header", "document"])
def test_an_answer_is_read_in_the_charset_that_it_declares(world, declared_in):
    def in_shift_jis(request):
        text = calendar_home(request, CLASH.replace("Review", "会議")).body
        if declared_in == "header":
            return Reply(207, text.encode("shift_jis"), {"Content-Type": "text/xml; charset=Shift_JIS"})
        return Reply(207, f'<?xml version="1.0" encoding="Shift_JIS"?>{text}'.encode("shift_jis"))

    with HttpServer({"*": in_shift_jis}) as server:
        assert '"会議"' in world.evaluate("calendar", {"caldav_url": server.url("/home/office/")}).summary
