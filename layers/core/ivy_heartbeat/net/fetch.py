"""The one HTTP client: one deadline for everything, and bounded memory whatever the server sends.

Each request has a connection of its own. A kept one could have gone stale, and would show neither today's
DNS nor today's certificate.
"""

import contextlib
import errno
import http.client
import io
import logging
import re
import socket
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import urllib3
from urllib3.exceptions import DecodeError, HTTPError, ProtocolError, ReadTimeoutError, SSLError

from ivy_heartbeat.model.errors import raise_if_out_of_resources, require_free_descriptor
from ivy_heartbeat.net import tls
from ivy_heartbeat.net.connection import AnswerTooLong, Connection
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.errors import FetchError
from ivy_heartbeat.net.url import Url

__all__ = ["FetchError", "Request", "Response", "explain", "fetch"]

MAX_REDIRECTS = 10
MAX_HEADER_BYTES = 128 * 1024
_PIECE_BYTES = 32 * 1024
# What one piece may take on the network, with the framing of the smallest chunks.
_PIECE_WIRE_BYTES = 16 * _PIECE_BYTES
_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_DEFAULT_HEADERS = {
    "User-Agent": "ivy-heartbeat",
    "Accept": "*/*",
    "Accept-Encoding": "gzip",
    "Connection": "close",
}
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
# The sink has nowhere to write.
_LOCAL_FAULTS = frozenset({errno.ENOSPC, errno.EDQUOT, errno.ENOENT})

logger = logging.getLogger(__name__)

Sink = Callable[[bytes], object]


@dataclass(frozen=True, repr=False)
class Request:
    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None
    # As in a browser, a 301, 302 or 303 turns a POST into a GET: turn this off to deliver something.
    follow_redirects: bool = True
    verify_tls: bool = True
    ca_file: Path | None = None
    max_bytes: int = 1_000_000  # of the body, once unpacked


@dataclass(frozen=True, repr=False)
class Response:
    status: int
    headers: http.client.HTTPMessage  # looked up in any letter case
    body: bytes
    truncated: bool  # the body went on past `max_bytes`
    final_url: str  # without credentials
    elapsed_ms: int
    cert_expires_at: int | None  # the earliest among the certificates met on the way


def fetch(request: Request, deadline: Deadline, sink: Sink | None = None) -> Response:
    """Sends the request and gives the response, whatever its status. Raises `FetchError` if none comes.

    With a `sink`, the body is passed to it in pieces and `Response.body` is empty.

    Headers and credentials go only to the origin they were meant for. So does a body: a redirect that would
    take it elsewhere is given back as the response.
    """
    started = time.monotonic()
    first = url = Url.parse(request.url)
    pieces: list[bytes] = []
    expiries: list[int] = []
    for _ in range(MAX_REDIRECTS + 1):
        context = tls.client_context(request.verify_tls, request.ca_file) if url.scheme == "https" else None
        headers = _headers(request, url, first)
        connection = Connection(deadline)
        try:
            with connection.connected(url.host, url.port):
                if (
                    context
                    and (expiry := tls.expires_at(connection.start_tls(context, url.host))) is not None
                ):
                    expiries.append(expiry)
                with _exchange(connection, request, url, headers) as reply:
                    if redirect := _redirect(request, reply, url, first):
                        request, url = redirect
                        continue
                    truncated = _read_body(connection, reply, request.max_bytes, sink or pieces.append)
        except (
            OSError,
            ValueError,
            AnswerTooLong,
            http.client.HTTPException,
            HTTPError,
        ) as error:
            raise explain(error, url.authority, deadline) from None
        elapsed_ms = round((time.monotonic() - started) * 1000)
        logger.debug("%s to %s: %d in %d ms", request.method, url.authority, reply.status, elapsed_ms)
        body = b"".join(pieces)
        return Response(
            reply.status, reply.headers, body, truncated, str(url), elapsed_ms, min(expiries, default=None)
        )
    raise FetchError("redirects", f"{first.authority} redirects more than {MAX_REDIRECTS} times")


def _headers(request: Request, url: Url, first: Url) -> dict[str, bytes]:
    if not _TOKEN.fullmatch(request.method):
        raise FetchError("request", "the method must be one word, like GET")
    trusted = first.trusts(url)
    headers = {"Host": url.authority, **_DEFAULT_HEADERS}
    if authorization := url.authorization or (trusted and first.authorization):
        headers["Authorization"] = authorization
    for name, value in request.headers.items() if trusted else ():
        if not _TOKEN.fullmatch(name):
            raise FetchError("request", "a header's name must be one word, like X-Api-Key")
        if _CONTROL_CHARACTER.search(value.strip()):
            raise FetchError(
                "request", f"the header {name} holds a line break or control character. Remove it"
            )
        headers = {known: text for known, text in headers.items() if known.lower() != name.lower()}
        headers[name] = value.strip()
    return {name: value.encode(errors="replace") for name, value in headers.items()}


class _Replies:
    """Hands `http.client` the same buffer for each reply on a connection."""

    def __init__(self, connection: Connection) -> None:
        self._reader = io.BufferedReader(connection)

    def makefile(self, _mode: str) -> io.BufferedIOBase:
        return self._reader


@contextlib.contextmanager
def _exchange(
    connection: Connection, request: Request, url: Url, headers: dict[str, bytes]
) -> Iterator[http.client.HTTPResponse]:
    client = http.client.HTTPConnection(url.host, url.port)
    client.sock = connection
    client.request(request.method, url.target, request.body, headers)
    connection.bytes_allowed = MAX_HEADER_BYTES
    replies: Any = _Replies(connection)
    while True:
        # Closed here: left to the garbage collector, it would print a traceback on Python 3.13.
        with http.client.HTTPResponse(replies, method=request.method) as reply:
            reply.begin()
            if reply.status not in (102, 103):
                yield reply
                return
            reply.fp = io.BufferedReader(io.BytesIO())  # an interim reply must not close the real buffer


def _redirect(
    request: Request, reply: http.client.HTTPResponse, url: Url, first: Url
) -> tuple[Request, Url] | None:
    if not (request.follow_redirects and reply.status in _REDIRECTS and reply.headers.get("Location")):
        return None
    destination = url.redirected_to(reply.headers["Location"])
    if (reply.status == 303 and request.method != "HEAD") or (
        reply.status < 303 and request.method == "POST"
    ):
        kept = {
            name: value for name, value in request.headers.items() if not name.lower().startswith("content-")
        }
        request = replace(request, method="GET", body=None, headers=kept)
    return None if request.body and not first.trusts(destination) else (request, destination)


def _read_body(connection: Connection, reply: http.client.HTTPResponse, max_bytes: int, sink: Sink) -> bool:
    """Passes the body to the sink, and returns true if it was longer than `max_bytes`."""
    read: Callable[[int], bytes] = reply.read
    if packing := reply.headers["Content-Encoding"]:
        read = urllib3.HTTPResponse(reply, {"Content-Encoding": packing}, preload_content=False).read
    room = max_bytes
    while True:
        connection.bytes_allowed = _PIECE_WIRE_BYTES
        piece = read(min(_PIECE_BYTES, room + 1))
        if not piece and reply.length:
            raise ConnectionResetError
        if not piece:
            return False
        sink(piece[:room])
        room -= len(piece)
        if room < 0:
            return True


def explain(error: Exception, server: str, deadline: Deadline) -> FetchError:
    """Rewords a library's error, which may repeat the URL or what the server sent.

    Raises `OutOfResources` instead if the fault lies with this process.
    """
    raise_if_out_of_resources(error)
    if isinstance(error, socket.gaierror | ssl.SSLCertVerificationError):
        require_free_descriptor()
    logger.debug("no answer from %s: %s", server, type(error).__name__)
    failure = _reworded(error, server, deadline)
    failure.own_words = str(failure).partition(": ")[0].split(server)
    return failure


def _reworded(error: Exception, server: str, deadline: Deadline) -> FetchError:
    if not deadline.remaining() or isinstance(error, ReadTimeoutError):
        return FetchError("timeout", f"{server} did not finish answering within {deadline.seconds:g} s")
    match error:
        case ssl.SSLCertVerificationError():
            return FetchError(
                "certificate", f"the certificate of {server} is not valid: {error.verify_message}"
            )
        case ssl.SSLError():
            reason = (error.reason or "closed").lower().replace("_", " ")
            return FetchError("tls", f"TLS with {server} failed: {reason}")
        case socket.gaierror() | UnicodeError():
            return FetchError("dns", f"the DNS lookup of {server} failed")
        case ConnectionRefusedError():
            return FetchError("refused", f"{server} refused the connection")
        case ConnectionError() | http.client.IncompleteRead() | ProtocolError() | SSLError():
            return FetchError("broken", f"{server} closed the connection before the end of its answer")
        case OSError() if error.errno in _LOCAL_FAULTS:
            return FetchError("request", f"this machine could not ask {server}: {error.strerror}")
        case OSError():
            return FetchError("unreachable", f"cannot reach {server}: {error.strerror or 'timed out'}")
        case DecodeError():
            return FetchError("broken", f"{server} sent a body that cannot be unpacked")
        case _:
            return FetchError("broken", f"{server} did not answer in valid HTTP, or its headers are too long")
