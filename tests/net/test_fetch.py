import errno
import gzip
import itertools
import socket
import threading
import tracemalloc
import zlib
from base64 import b64encode

import pytest

from ivy_heartbeat.net.addresses import Url
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.fetch import FetchError, Request, fetch
from tests.net.asking import HEAD, failure, get, moved
from tests.servers.http import HttpServer, Raw, Reply, unused_url


def test_a_request_arrives_as_given_and_any_status_is_a_response(server):
    server.routes["/dav"] = Reply(507, "full", {"ETag": "7"})
    response = get(server.url("/dav"), method="REPORT", headers={"user-agent": "Zoë"}, body=b"<q/>")
    assert (response.status, response.body, response.headers["etag"]) == (507, b"full", "7")
    [seen] = server.requests
    assert (seen.method, seen.body) == ("REPORT", b"<q/>")
    assert seen.headers.get_all("User-Agent") == ["Zoë".encode().decode("latin-1")]


def test_a_body_of_many_megabytes_is_sent_whole(server):
    get(server.url(), method="PUT", body=b"ab" * 2_000_000)
    assert server.requests[0].body == b"ab" * 2_000_000


def test_credentials_in_a_url_are_sent_and_left_out_of_the_final_url(server):
    response = get(server.url().replace("//", "//zoë:p%2Fa@ss@"))
    assert server.requests[0].headers["Authorization"] == "Basic " + b64encode("zoë:p/a@ss".encode()).decode()
    assert response.final_url == server.url()


def test_a_url_in_any_script_is_encoded_once(server):
    get(server.url("/日 é?q=ü") + "#part")
    get(server.url("/%C3%A9%2F"))
    assert [seen.path for seen in server.requests] == ["/%E6%97%A5%20%C3%A9?q=%C3%BC", "/%C3%A9%2F"]
    assert str(Url.parse(" HTTPS://Bücher.example:443 ")) == "https://xn--bcher-kva.example/"
    assert Url.parse("http://[::1]:81")[1:4] == ("::1", 81, "[::1]:81")


def test_a_redirect_written_in_raw_utf8_is_followed(server):
    server.routes["/old"] = Raw(["HTTP/1.1 302 Found\r\nLocation: /é\r\n\r\n".encode()])
    assert get(server.url("/old")).final_url == server.url("/%C3%A9")


def test_a_head_request_expects_no_body(server):
    server.routes["/"] = Reply(200, gzip.compress(b"fine"), {"Content-Encoding": "gzip"})
    assert get(server.url(), method="HEAD").body == b""


def test_a_body_may_be_both_packed_and_chunked(server):
    chunks = b"".join(b"1\r\n%c\r\n" % byte for byte in gzip.compress(b"fine")) + b"0\r\n\r\n"
    server.routes["/"] = Raw(
        [HEAD + b"Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks]
    )
    assert get(server.url()).body == b"fine"


def test_early_hints_are_not_taken_for_the_answer(server):
    server.routes["/"] = Raw([b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + HEAD + b"\r\nfine"])
    response = get(server.url())
    assert (response.status, response.body) == (200, b"fine")


@pytest.mark.parametrize(
    ("status", "method", "then"),
    [(302, "POST", "GET"), (303, "PUT", "GET"), (307, "POST", "POST"), (301, "PROPFIND", "PROPFIND")],
)
def test_a_redirect_changes_the_method_as_a_browser_does(server, status, method, then):
    server.routes["/old"] = moved("/", status)
    get(server.url("/old"), method=method, body=b"data", headers={"X-Key": "k"})
    last = server.requests[-1]
    assert (last.method, last.body, last.headers["X-Key"]) == (then, b"" if then == "GET" else b"data", "k")


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2"])
def test_headers_and_credentials_do_not_follow_to_another_host_or_port(server, host):
    with HttpServer({"/": Reply()}, host=host) as other:
        server.routes["/"] = moved(other.url())
        get(server.url().replace("//", "//me:hunter2@"), headers={"X-Key": "k", "Cookie": "c"})
    assert {"X-Key", "Cookie", "Authorization"} <= set(server.requests[0].headers)
    assert not {"X-Key", "Cookie", "Authorization"} & set(other.requests[0].headers)


def test_a_body_does_not_follow_to_another_origin(server):
    with HttpServer() as other:
        server.routes["/"] = moved(other.url(), 307)
        assert get(server.url(), method="POST", body=b"password").status == 307
    assert other.requests == []


def test_credentials_follow_a_move_to_https_but_not_back():
    plain, secure = Url.parse("http://a.example/"), Url.parse("https://a.example/x")
    assert plain.trusts(secure)
    assert not secure.trusts(plain)


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        (moved("/private?word=hunter2"), "redirects"),
        (moved("file:///private"), "redirects"),
        (Raw(), "broken"),
        (Raw([b"hunter2 is not HTTP\r\n"]), "broken"),
        (Raw([HEAD + b"Content-Length: 9\r\n\r\nshort"]), "broken"),
        (Raw([HEAD + b"Transfer-Encoding: chunked\r\n\r\n5\r\nshort\r\n"]), "broken"),
        (
            Reply(
                200,
                gzip.compress(b"short"),
                {"Content-Encoding": "gzip", "Content-Length": 99, "Connection": "close"},
            ),
            "broken",
        ),
        (Reply(body="not packed", headers={"Content-Encoding": "gzip"}), "broken"),
        (Raw(itertools.chain([HEAD], itertools.repeat(b"A: " + b"a" * 60_000 + b"\r\n"))), "broken"),
        (Raw(itertools.repeat(b"HTTP/1.1 100 Continue\r\n\r\n" * 100)), "broken"),
    ],
)
def test_a_bad_answer_names_its_cause_and_only_the_host(server, route, cause):
    server.routes["*"] = route
    error = failure(server.url("/private?word=hunter2").replace("//", "//me:hunter2@"))
    assert error.cause == cause
    assert f"127.0.0.1:{server.port}" in str(error)
    assert "hunter2" not in str(error) and "private" not in str(error)


@pytest.mark.parametrize(
    "url",
    ["hunter2", "ftp://127.0.0.1/hunter2", "http://", "http://me:hunter2/x@127.0.0.1", "http://[hunter2"],
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    error = failure(url)
    assert error.cause == "request"
    assert "hunter2" not in str(error)


@pytest.mark.parametrize(
    "options",
    [{"headers": {"A": "x\r\nB: y"}}, {"headers": {"A: x\r\nB": "y"}}, {"method": "GET / HTTP/1.1\r\n"}],
)
def test_a_line_break_cannot_add_to_the_request(server, options):
    assert failure(server.url(), **options).cause == "request"
    assert server.requests == []


def test_a_closed_port_is_refused():
    assert failure(unused_url()).cause == "refused"


def test_a_full_disk_here_is_not_blamed_on_the_server(server):
    def write(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(FetchError, match="this machine") as caught:
        fetch(Request(server.url()), Deadline(30), write)
    assert caught.value.cause == "request"


def test_a_name_that_does_not_resolve_is_a_dns_failure(monkeypatch):
    def unknown(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "unknown")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    assert failure("http://nowhere.invalid/").cause == "dns"


def test_a_resolver_that_hangs_does_not_hold_the_request(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: released.wait() and [])
    assert failure("http://nowhere.invalid/", Deadline(0.1)).cause == "timeout"
    released.set()


def test_a_lookup_that_was_given_up_on_does_not_hold_the_next_request(server, monkeypatch):
    url = f"http://stuck.invalid:{server.port}/"
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: server.closing.wait() and [])
    assert failure(url, Deadline(0.3)).cause == "timeout"
    found = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", 0))]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: found)
    assert get(url).body == b"fine"


def test_the_next_address_of_a_host_is_tried(server, monkeypatch):
    addresses = [
        (socket.AF_INET, socket.SOCK_STREAM, 0, "", (ip, server.port)) for ip in ("127.0.0.9", "127.0.0.1")
    ]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: addresses)
    assert get(f"http://two.invalid:{server.port}/").body == b"fine"


SLOW_ANSWERS = {
    "silence": lambda server: server.stall,
    "headers": lambda server: Raw(itertools.chain([HEAD + b"A: "], server.drip())),
    "body": lambda server: Reply(body=server.drip()),
    "chunks": lambda server: Raw(
        itertools.chain([HEAD + b"Transfer-Encoding: chunked\r\n\r\n"], server.drip(b"1\r\nx\r\n"))
    ),
}


@pytest.mark.parametrize("secure", [False, True])
@pytest.mark.parametrize("answer", SLOW_ANSWERS)
def test_a_slow_answer_ends_at_the_deadline_with_nobody_watching(answer, secure):
    with HttpServer(tls=secure) as server:
        server.routes["/"] = SLOW_ANSWERS[answer](server)
        assert failure(server.url(), Deadline(0.25), ca_file=server.ca_file).cause == "timeout"


@pytest.mark.parametrize("secure", [False, True])
@pytest.mark.parametrize("sent", [b"", HEAD, HEAD + b"\r\npart of a body"])
def test_an_interrupt_ends_a_request_and_is_not_taken_for_the_end_of_the_answer(sent, secure):
    deadline = Deadline(3600)

    def answer():
        yield sent
        threading.Timer(0.05, deadline.expire).start()
        server.closing.wait()

    with HttpServer({"/": Raw(answer())}, tls=secure) as server:
        assert failure(server.url(), deadline, ca_file=server.ca_file).cause == "timeout"


def test_a_handshake_that_is_never_answered_ends_at_the_deadline():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}/"
        assert failure(url, Deadline(0.2), verify_tls=False).cause == "timeout"


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(("size", "truncated"), [(0, False), (100_000, False), (100_001, True)])
def test_a_body_is_cut_only_past_the_limit(server, size, truncated, packed):
    body = b"x" * size
    server.routes["/"] = (
        Reply(200, gzip.compress(body), {"Content-Encoding": "gzip"}) if packed else Reply(200, body)
    )
    response = get(server.url(), max_bytes=100_000)
    assert (response.body, response.truncated) == (body[:100_000], truncated)


def test_a_body_that_unpacks_to_a_gigabyte_is_cut_in_little_memory(server):
    packer = zlib.compressobj(wbits=31)
    first, more = (packer.compress(bytes(1_000_000)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    server.routes["/"] = Reply(200, first + more * 999, {"Content-Encoding": "gzip"})
    tracemalloc.start()
    response = get(server.url(), max_bytes=100_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(response.body), response.truncated) == (100_000, True)
    assert peak < 5_000_000
