"""A site that works in a browser is not called down."""

import gzip
import hashlib
import itertools
import zlib
from urllib.request import parse_http_list, parse_keqv_list

import brotli
import pytest

from tests.net.asking import HEAD, failure, get, moved
from tests.servers.http import HttpServer, Raw, Reply

FINE = b"Content-Length: 4\r\n\r\nfine"
ANSWERS = {
    "120 headers": HEAD + b"".join(b"X-%d: y\r\n" % n for n in range(120)) + FINE,
    "a header of 70 KB": HEAD + b"Content-Security-Policy: " + b"a" * 70_000 + b"\r\n" + FINE,
    "a space before a colon": b"HTTP/1.1 302 Found\r\nName : value\r\nLocation: /\r\n\r\n",
    "a space after chunked": HEAD + b"Transfer-Encoding: chunked \r\n\r\n4\r\nfine\r\n0\r\n\r\n",
    "a trailer": HEAD + b"Transfer-Encoding: chunked\r\n\r\n4\r\nfine\r\n0\r\nA: b\r\n\r\n",
    "a folded header": HEAD + b"A: b\r\n c\r\n" + FINE,
    "bare line feeds": b"HTTP/1.0 200\nA: b\n\nfine",
    "a lower-case status line": b"http/1.1 200 OK\r\n" + FINE,
    "a repeated length": HEAD + b"Content-Length: 4\r\n" + FINE,
    "Latin-1 in a header": HEAD + b"Server: caf\xe9\r\n" + FINE,
    "headers that end with the connection": b"HTTP/1.1 302 Found\r\nLocation: /\r\n",
}


@pytest.mark.parametrize("answer", ANSWERS)
def test_sloppy_http_is_understood(server, answer):
    server.routes["/odd"] = Raw([ANSWERS[answer]])
    response = get(server.url("/odd"))
    assert (response.status, response.body) == (200, b"fine")


def test_a_body_may_end_without_the_closing_message_of_tls(tls_server):
    tls_server.routes["/"] = Raw([HEAD + b"\r\nfine"])
    assert get(tls_server.url(), verify_tls=False).body == b"fine"
    tls_server.routes["/"] = Raw([HEAD + b"Content-Length: 9\r\n\r\nfine"])
    assert failure(tls_server.url(), verify_tls=False).cause == "broken"


TEXT = b"".join(b"%d " % n for n in range(50_000))
PACKED = {
    "br": brotli.compress(TEXT, quality=1),
    "deflate": zlib.compress(TEXT, wbits=-15),
    "GZIP": gzip.compress(TEXT) + b"\r\n",
    "x-gzip": gzip.compress(TEXT[:9]) + gzip.compress(TEXT[9:]),
    "gzip, br": brotli.compress(gzip.compress(TEXT), quality=1),
    "UTF-8": TEXT,
    "identity": TEXT,
}


@pytest.mark.parametrize("encoding", PACKED)
def test_a_body_is_unpacked_up_to_the_limit(server, encoding):
    server.routes["/"] = Reply(200, PACKED[encoding], {"Content-Encoding": encoding})
    whole, cut = (get(server.url(), method="POST", max_bytes=len(TEXT) - less) for less in (0, 1))
    assert (whole.body == TEXT, whole.truncated) == (True, False)
    assert (cut.body == TEXT[:-1], cut.truncated) == (True, True)
    assert len(server.requests) == 2


def test_brotli_that_unpacks_to_far_too_much_is_cut(server):
    server.routes["/"] = Reply(200, brotli.compress(bytes(50_000_000), quality=1), {"Content-Encoding": "br"})
    response = get(server.url(), max_bytes=100_000)
    assert (len(response.body), response.truncated) == (100_000, True)


def test_the_body_of_a_redirect_is_not_waited_for(server):
    server.routes["/old"] = Reply(302, itertools.chain([b""], server.drip(every=60)), {"Location": "/"})
    assert get(server.url("/old")).body == b"fine"


def test_a_cookie_from_a_redirect_is_sent_back_and_lasts_for_one_request(server):
    def door(request):
        has_cookie = "seen=1" in request.headers.get("Cookie", "")
        return Reply() if has_cookie else moved("/", **{"Set-Cookie": "seen=1; Max-Age=9999"})

    server.routes["/"] = door
    assert get(server.url()).status == 200
    assert get(server.url(), headers={"Cookie": "mine=2"}).status == 200
    sent = [request.headers.get_all("Cookie") for request in server.requests]
    assert sent == [None, ["seen=1"], ["mine=2"], ["seen=1; mine=2"]]


def test_a_cookie_does_not_follow_to_another_host(server):
    with HttpServer({"/": Reply()}, host="127.0.0.2") as other:
        server.routes["/"] = moved(other.url(), **{"Set-Cookie": "session=1"})
        get(server.url())
    assert "Cookie" not in other.requests[0].headers


def digest_only(request):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    scheme, _, rest = request.headers.get("Authorization", "").partition(" ")
    if scheme == "Digest":
        sent = parse_keqv_list(parse_http_list(rest))
        proof = md5("ada", "home", "s3:cret"), "n1", sent["nc"], sent["cnonce"], "auth"
        if sent["response"] == md5(*proof, md5(request.method, request.path)):
            return Reply(207, request.body)
    return Reply(401, "who?", {"WWW-Authenticate": 'Digest realm="home", nonce="n1", qop="auth"'})


def test_a_login_is_sent_as_digest_to_a_server_that_asks_for_it(server):
    server.routes |= {"/dav": digest_only, "/old": moved("/dav", 307)}
    response = get(server.url("/old"), method="REPORT", body=b"<q/>", login=("ada", "s3:cret"))
    assert (response.status, response.body) == (207, b"<q/>")
    assert get(server.url("/dav").replace("//", "//ada:s3%3Acret@")).status == 207
    assert get(server.url("/dav"), login=("ada", "wrong")).status == 401


def test_another_origin_gets_no_digest_of_the_login(server):
    with HttpServer({"/": digest_only}) as other:
        server.routes["/"] = moved(other.url())
        assert get(server.url(), login=("ada", "s3:cret")).status == 401
    assert [request.headers["Authorization"] for request in other.requests] == [None]


def test_only_the_headers_that_were_asked_for_are_added(server):
    get(server.url(), method="POST", body=b"\0" * 2_000_000, headers={"X-Empty": ""})
    get(server.url(), method="POST")
    large, empty = server.requests
    usual = {"Host", "User-Agent", "Accept", "Accept-Encoding", "Connection", "Content-Length"}
    assert set(large.headers) == usual | {"X-Empty"}
    assert (large.body == b"\0" * 2_000_000, empty.headers["Content-Length"]) == (True, "0")
