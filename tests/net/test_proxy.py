import socket
import sys

import pytest

from ivy_heartbeat.net.deadline import Deadline
from tests.net.asking import failure, get
from tests.servers.http import HttpServer, Reply, unused_url
from tests.servers.proxy import Proxy

KINDS = ["http", "socks5", "socks5h"]


@pytest.fixture(params=[False, True], ids=["http site", "https site"])
def site(request):
    with HttpServer({"/": Reply(body="fine")}, tls=request.param) as server:
        yield server


@pytest.mark.parametrize("kind", KINDS)
def test_a_request_goes_through_the_proxy_which_looks_up_the_name_and_alone_gets_its_login(site, kind):
    with Proxy(kind, login="ada:p@ss") as proxy:
        url = site.url().replace("127.0.0.1", "inside.invalid")
        response = get(url, proxy=proxy.url("ada:p%40ss"), verify_tls=False)
    assert (response.status, response.body) == (200, b"fine")
    assert proxy.asked == [f"inside.invalid:{site.port}"]
    assert not {"Authorization", "Proxy-Authorization"} & set(site.requests[0].headers)


def test_the_proxy_sees_no_header_of_an_https_request_and_the_certificate_is_the_sites(tls_server):
    direct = get(tls_server.url(), ca_file=tls_server.ca_file)
    with Proxy() as proxy:
        options = {"proxy": proxy.url(), "headers": {"X-Key": "hunter2"}}
        assert (
            get(tls_server.url(), ca_file=tls_server.ca_file, **options).cert_expires_at
            == direct.cert_expires_at
        )
        assert failure(tls_server.url(), **options).cause == "certificate"
    assert b"hunter2" not in b"".join(proxy.heads)


def test_a_proxy_that_speaks_tls_must_be_trusted_by_the_system(site, monkeypatch):
    with HttpServer(tls=True) as issued, Proxy("https", tls_context=issued.tls_context) as proxy:
        assert failure(site.url(), proxy=proxy.url(), verify_tls=False).cause == "proxy"
        monkeypatch.setenv("SSL_CERT_FILE", str(issued.ca_file))
        assert get(site.url(), proxy=proxy.url(), ca_file=site.ca_file).body == b"fine"


@pytest.mark.parametrize("kind", KINDS[:2])
def test_a_proxy_that_is_down_or_refuses_the_login_is_blamed_and_not_bypassed(site, kind):
    with Proxy(kind, login="ada:right") as proxy:
        failures = [
            failure(site.url(), proxy=proxy.url("ada:hunter2"), verify_tls=False),
            failure(site.url(), proxy=unused_url("").replace("http", kind), verify_tls=False),
        ]
    assert [each.cause for each in failures] == ["proxy", "proxy"]
    assert "login" in str(failures[0]) and "hunter2" not in str(failures[0])
    assert site.requests == []


@pytest.mark.parametrize("kind", KINDS[:2])
def test_a_site_that_is_down_or_silent_behind_a_sound_proxy_is_blamed_itself(site, kind):
    site.routes["/"] = site.stall
    with Proxy(kind) as proxy:
        assert failure(unused_url().replace("http", "https"), proxy=proxy.url()).cause == "unreachable"
        assert failure(site.url(), Deadline(0.5), proxy=proxy.url(), verify_tls=False).cause == "timeout"


@pytest.mark.parametrize("kind", KINDS[:2])
def test_a_silent_handshake_behind_a_sound_proxy_is_the_sites_fault(kind):
    with Proxy(kind) as proxy, socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}/"
        assert failure(url, Deadline(0.3), proxy=proxy.url()).cause == "timeout"


@pytest.mark.skipif(sys.platform != "linux", reason="relies on how Linux treats a full backlog")
@pytest.mark.parametrize("kind", KINDS[:2])
def test_a_timeout_is_the_proxys_only_if_it_never_accepted_the_connection(kind):
    with socket.create_server(("127.0.0.1", 0), backlog=0) as silent:
        options = {"proxy": f"{kind}://127.0.0.1:{silent.getsockname()[1]}"}
        # The first connection is accepted, as by a proxy that waits for the site. It also fills the backlog.
        causes = [failure("https://inside.invalid/", Deadline(0.2), **options).cause for _ in range(2)]
    assert causes == ["timeout", "proxy"]


def test_proxy_variables_in_the_environment_are_not_read(server, monkeypatch):
    with Proxy() as proxy:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url())
        get(server.url())
        get(server.url(), proxy="None")
        assert proxy.asked == []
        monkeypatch.setenv("no_proxy", "*")
        get(server.url(), proxy=proxy.url())
        assert len(proxy.asked) == 1


@pytest.mark.parametrize(
    "proxy", ["hunter2:3128", "ftp://hunter2", "http://a:hunter2/x@b", "http://a/hunter2.pac"]
)
def test_a_bad_proxy_is_refused_without_being_repeated(server, proxy):
    error = failure(server.url(), proxy=proxy)
    assert (error.cause, "hunter2" in str(error), server.requests) == ("request", False, [])
