"""One connection on which every wait, from the DNS lookup on, ends with the deadline.

A socket's own timeout starts again with each byte, so a server that sends very slowly could hold it for ever.
"""

import contextlib
import io
import re
import socket
import ssl
from collections.abc import Iterator
from typing import Any

from ivy_heartbeat.net.deadline import Deadline

_IP_ADDRESS = re.compile(r"(?:\d{1,3}\.){3}\d{1,3}|.*:.*")
_SEND_BYTES = 64 * 1024
# A host's next address is tried after this long, so a dead IPv6 route does not use up the deadline.
_SECONDS_PER_ADDRESS = 3.0

_Address = tuple[socket.AddressFamily, socket.SocketKind, int, str, Any]


class AnswerTooLong(Exception):
    """The server sent more than `Connection.bytes_allowed`."""


class Connection(io.RawIOBase):
    """Has as much of a socket's interface as `http.client` uses."""

    def __init__(self, deadline: Deadline) -> None:
        self.bytes_allowed = 0  # how many more bytes may be read
        self._deadline = deadline
        self._socket: socket.socket | None = None

    @contextlib.contextmanager
    def connected(self, host: str, port: int) -> Iterator[None]:
        try:
            with self._deadline.stopping(self._interrupt):
                self._connect(host, port)
                yield
        finally:
            if self._socket:
                self._socket.close()

    def start_tls(self, context: ssl.SSLContext, host: str) -> bytes:
        """Gives the server's certificate."""
        self._socket = secured = context.wrap_socket(
            self._timed(), server_hostname=host.rstrip("."), do_handshake_on_connect=False
        )
        self._timed()
        secured.do_handshake()
        return secured.getpeercert(binary_form=True) or b""

    def sendall(self, data: bytes) -> None:
        unsent = memoryview(data)
        while unsent:
            unsent = unsent[self._timed().send(unsent[:_SEND_BYTES]) :]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.bytes_allowed <= 0:
            raise AnswerTooLong
        count = self._timed().recv_into(buffer)
        if not count:
            self._seconds_left()  # an interrupt looks like the end of the body
        self.bytes_allowed -= count
        return count

    def _connect(self, host: str, port: int) -> None:
        *others, last = self._look_up(host, port)
        for address in others:
            with contextlib.suppress(OSError):
                return self._connect_to(address, min(_SECONDS_PER_ADDRESS, self._seconds_left() / 2))
        return self._connect_to(last, self._seconds_left())

    def _connect_to(self, address: _Address, seconds: float) -> None:
        family, kind, protocol, _, place = address
        if self._socket:
            self._socket.close()
        self._socket = socket.socket(family, kind, protocol)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.settimeout(seconds)
        self._socket.connect(place)

    def _look_up(self, host: str, port: int) -> list[_Address]:
        if _IP_ADDRESS.fullmatch(host):
            return [
                (socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM, 0, "", (host, port))
            ]
        answer: list[_Address] = [
            *self._deadline.run(lambda: socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        ]
        # IPv4 last: the last address's failure is the one reported, and many machines have no IPv6 route.
        ipv4 = [address for address in answer if address[0] == socket.AF_INET]
        return answer if not ipv4 or answer[-1] in ipv4 else [*answer, ipv4[0]]

    def _timed(self) -> socket.socket:
        assert self._socket
        self._socket.settimeout(self._seconds_left())
        return self._socket

    def _seconds_left(self) -> float:
        if seconds := self._deadline.remaining():
            return seconds
        raise TimeoutError

    def _interrupt(self) -> None:
        if self._socket:
            # An SSLSocket's own `shutdown` would take the TLS state away from under the reading thread.
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)
