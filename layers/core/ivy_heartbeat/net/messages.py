"""An HTTP request and its response. Importing them loads no HTTP library."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, field

from ivy_heartbeat.model.record import Confidential

if TYPE_CHECKING:
    from email.message import Message

Sink = Callable[[bytes], object]  # takes a body, piece by piece


class Request(Confidential):
    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None
    # As in a browser, a 301, 302 or 303 turns a POST into a GET: turn this off to deliver something.
    follow_redirects: bool = True
    verify_tls: bool = True
    ca_file: Path | None = None
    max_bytes: int = 1_000_000  # of the body, once unpacked
    # A user and a password, in place of those in the URL. They are sent as basic authentication, and then
    # as Digest if the server asks for that.
    login: tuple[str, str] | None = None
    proxy: str = ""  # its URL, with references resolved; empty or "none" for a direct connection
    client_cert: Path | None = None  # PEM
    client_key: Path | None = None  # PEM; not needed if the key is in `client_cert`
    user_agent: str = "ivy-heartbeat"  # unlike `headers`, it follows a redirect to another host
    conditions: Mapping[str, str] = field(default_factory=dict)  # headers like If-None-Match, which do too


class Timings(Struct):
    """How long each phase took, in milliseconds, added up over redirects.

    Time spent waiting for a turn to connect is in none of them.
    """

    dns: float = 0
    connect: float = 0
    tls: float = 0
    first_byte: float = 0  # from being connected to the first byte of the response
    total: float = 0  # all of the above, and reading the response
    held_up: float = 0  # how much of `total` this process may have added, by doing too much at once


class Response(Confidential, dict=True):
    status: int
    header_lines: list[bytes]
    body: bytes
    truncated: bool  # the body went on past `max_bytes`
    final_url: str  # without credentials
    timings: Timings
    cert_expires_at: int | None  # the earliest among the certificates met on the way

    @property
    def elapsed_ms(self) -> int:
        return round(self.timings.total)

    def header(self, name: str) -> str:
        """Gives the first value of a header that is named in lower case, or "". It imports nothing."""
        start = f"{name}:".encode()
        return next(
            (split_header(line)[1] for line in self.header_lines if line.lower().startswith(start)), ""
        )

    @cached_property
    def headers(self) -> "Message":
        """The headers, which are looked up in any letter case."""
        from email.message import Message

        headers = Message()
        for name, value in map(split_header, self.header_lines):
            headers[name] = value
        return headers


def split_header(line: bytes) -> tuple[str, str]:
    name, _, value = line.partition(b":")
    return name.strip().decode("latin-1"), value.strip().decode("latin-1")
