"""One request from start to end: its redirects, its body limit and its timings.

Redirects are followed here and not by libcurl, which would take custom headers and the body to any host.
"""

import contextlib
import functools
import logging
import re
import ssl
import time
from collections.abc import Callable

import pycurl

from ivy_heartbeat.model.errors import raise_if_out_of_resources
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.net import curl_errors, errors
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.errors import FetchError
from ivy_heartbeat.net.hop import Hop, Options
from ivy_heartbeat.net.messages import Request, Response, Sink, Timings, split_header
from ivy_heartbeat.net.unpacking import CannotUnpack, Unpacker

MAX_REDIRECTS = 10
_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_STATUS_LINE = re.compile(rb"HTTP/[\d.]+\s+(\d{3})", re.IGNORECASE)
_DIGEST = re.compile(r"(?:^|,)\s*digest\s", re.IGNORECASE)
_NO_CLOSING_MESSAGE = re.compile(r"unexpected (?:tls )?eof", re.IGNORECASE)
_STOP = -1  # a callback gives this to make libcurl end the hop

Outcome = Response | Exception

logger = logging.getLogger(__name__)


class Transfer:
    """Once it is started, only the loop's thread uses it. That thread calls `sink` and `on_done`."""

    def __init__(
        self, request: Request, deadline: Deadline, sink: Sink, on_done: Callable[[Outcome], object]
    ) -> None:
        """Raises `FetchError` if the request cannot be sent as it is."""
        self.deadline = deadline
        self.on_done = on_done
        self.timings = Timings()
        self.free_wait_seconds = 0.0  # how long it may yet wait for its turn without using up its deadline
        self.abandoned = False  # nobody waits for the outcome any more
        self._sink = sink
        self._cert_expiries: list[int] = []
        # Cookies last for this transfer alone, and so do the addresses that libcurl is given.
        self._share = pycurl.CurlShare()
        self._share.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_COOKIE)
        self._share.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_DNS)
        self._begin(Hop.first(request))

    def _begin(self, hop: Hop) -> None:
        self.hop = hop
        self.authorities = hop.authorities()
        self._options: Options = hop.options(self.authorities)
        self._opened_at: float | None = None
        self._connected = not hop.uses_tls  # until then, any headers are a proxy's answer to CONNECT
        self._status = 0
        self._header_lines: list[bytes] = []
        self._headers_complete = False
        self._unpacker: Unpacker | None = None
        self._room = hop.request.max_bytes  # below zero once the body is over the limit
        self._next: Hop | Exception | None = None  # why a callback has ended the hop

    def open(self, addresses: list[str], on_secured: Callable[[], object]) -> pycurl.Curl:
        """Gives the handle for the present hop. `on_secured` is called when a TLS handshake has ended.

        `addresses` are those of the hop's peer, or none if its host is an address already.
        """
        handle = pycurl.Curl()
        for option, value in self._options.items():
            handle.setopt(option, value)
        handle.setopt(pycurl.SHARE, self._share)
        handle.setopt(pycurl.COOKIEFILE, "")  # turns cookies on, and reads no file
        handle.setopt(pycurl.HEADERFUNCTION, self._on_header)
        handle.setopt(pycurl.WRITEFUNCTION, self._on_body)
        # The loop enforces the deadline. This only keeps libcurl's own limit of 5 minutes from coming first.
        handle.setopt(pycurl.CONNECTTIMEOUT, int(min(self.deadline.remaining(), 86_400)) + 2)
        if addresses:
            peer = self.hop.peer
            listed = ",".join(f"[{each}]" if ":" in each else each for each in addresses)
            handle.setopt(pycurl.RESOLVE, [f"{peer.host}:{peer.port}:{listed}"])
        if self.hop.uses_tls:

            def on_connected(*_: object) -> int:
                self._connected = True
                on_secured()
                return pycurl.PREREQFUNC_OK

            handle.setopt(pycurl.PREREQFUNCTION, on_connected)
        self._opened_at = time.monotonic()
        return handle

    def hop_ended(self, handle: pycurl.Curl, code: int, text: str) -> Response | None:
        """Gives the response, or None if there is a further hop to make. Raises if the hop has failed."""
        self._measure(handle)
        hop, following = self.hop, self._next
        if not code and not self._headers_complete:  # the server hung up in place of the blank line
            following = self._hop_asked_for()
        if isinstance(following, Exception):
            raise following
        if following:
            self._begin(following)
            return None
        if code and self._room >= 0 and not self._ended_by_hanging_up(text):
            raise curl_errors.explain(handle, code, text, hop)
        if self._status < 200 and self._status != 101:  # only an interim response came
            raise errors.closed_early(hop.url.authority)
        if self._status == 407 and hop.proxy and not hop.uses_tls:
            raise errors.proxy_wants_login(hop.proxy.authority)
        logger.debug(
            "%s to %s: %d in %d ms", hop.request.method, hop.url.authority, self._status, self.timings.total
        )
        expiry = min(self._cert_expiries, default=None)
        return Response(
            self._status, self._header_lines, b"", self._room < 0, str(hop.url), self.timings, expiry
        )

    def timeout(self, handle: pycurl.Curl | None) -> FetchError:
        """Gives the error for a deadline that has passed. `handle` is None if the hop has not started."""
        if self._opened_at is not None:
            self.timings.total += (time.monotonic() - self._opened_at) * 1000
        has_connected = bool(handle and curl_errors.reached_peer(handle))
        peer = self.hop.url if has_connected else self.hop.peer
        failure = errors.timed_out(peer.authority, self.deadline.seconds, has_connected=has_connected)
        return errors.of_proxy(failure) if self.hop.proxy and not has_connected else failure

    def _on_header(self, line: bytes) -> int | None:
        if not self._connected:
            return None
        if found := _STATUS_LINE.match(line):
            # An interim response, or the challenge that libcurl has answered, may have come before.
            self._status, self._header_lines, self._headers_complete = int(found[1]), [], False
        elif self._headers_complete:
            pass  # a trailer, after the body
        elif line.strip():
            self._header_lines.append(line)
        else:
            self._headers_complete = True
            try:
                self._next = self._hop_asked_for()
            except FetchError as error:
                self._next = error
        return _STOP if self._next else None

    def _hop_asked_for(self) -> Hop | None:
        """Gives the hop that the headers call for. The body of such a response is not read."""
        hop = self.hop
        if self._status == 401 and hop.login and not hop.digest:
            wants_digest = any(map(_DIGEST.search, self._header_values("www-authenticate")))
            return replace(hop, digest=True) if wants_digest else None
        if self._status not in _REDIRECTS or not hop.request.follow_redirects:
            return None
        location = next(filter(None, self._header_values("location")), None)
        following = hop.redirected(self._status, location) if location else None
        if following and following.redirects > MAX_REDIRECTS:
            raise FetchError(
                "redirects", f"{hop.first_url.authority} redirects more than {MAX_REDIRECTS} times"
            )
        return following

    def _on_body(self, piece: bytes) -> int | None:
        server = self.hop.url.authority
        try:
            self._unpacker = self._unpacker or Unpacker(",".join(self._header_values("content-encoding")))
            piece = self._unpacker.unpack(piece, self._room + 1) if self.hop.request.max_bytes else piece
            self._sink(piece[: self._room])
        except CannotUnpack:
            self._next = errors.about(server, "broken", f"{server} sent a body that cannot be unpacked")
            return _STOP
        except Exception as error:  # pycurl would print it, and report only that writing failed
            self._next = sink_failure(error, server)
            return _STOP
        self._room -= len(piece)
        return _STOP if self._room < 0 else None

    def _header_values(self, wanted: str) -> list[str]:
        return [value for name, value in map(split_header, self._header_lines) if name.lower() == wanted]

    def _ended_by_hanging_up(self, error_text: str) -> bool:
        """True if a body of no stated length ended without TLS's closing message, which browsers accept."""
        return (
            _NO_CLOSING_MESSAGE.search(error_text) is not None
            and self._headers_complete
            and not self._header_values("content-length")
            and not self._header_values("transfer-encoding")
        )

    def _measure(self, handle: pycurl.Curl) -> None:
        connected = handle.getinfo(pycurl.CONNECT_TIME)
        secured = handle.getinfo(pycurl.APPCONNECT_TIME) or connected
        self.timings.connect += connected * 1000
        self.timings.tls += max(0, secured - connected) * 1000
        self.timings.first_byte += max(0, handle.getinfo(pycurl.STARTTRANSFER_TIME) - secured) * 1000
        self.timings.total += handle.getinfo(pycurl.TOTAL_TIME) * 1000
        self._opened_at = None
        if self.hop.uses_tls and (chain := handle.getinfo_raw(pycurl.INFO_CERTINFO)):
            with contextlib.suppress(KeyError, ValueError):
                self._cert_expiries.append(_certificate_time(dict(chain[0])[b"Expire date"]))


@functools.lru_cache(maxsize=1024)
def _certificate_time(printed: bytes) -> int:
    return int(ssl.cert_time_to_seconds(printed.decode())) * 1000


def sink_failure(error: Exception, server: str) -> Exception:
    """Gives the error to raise when a sink has failed, as on a full disk. The server is not to blame."""
    try:
        raise_if_out_of_resources(error)
    except Exception as shortage:
        return shortage
    return errors.failed_here(server, error) if isinstance(error, OSError) else error
