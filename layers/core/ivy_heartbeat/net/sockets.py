"""TCP connections for protocols other than HTTP, and plain words for a socket's errors.

Every wait ends with the deadline. A socket's own timeout would start again with each byte, so a server that
sends very slowly could hold it for ever.
"""

import contextlib
import errno
import logging
import os
import selectors
import socket
import ssl
from collections.abc import Iterator

from ivy_heartbeat.model.errors import raise_if_out_of_resources, require_free_descriptor
from ivy_heartbeat.net import errors
from ivy_heartbeat.net.addresses import Address, ascii_host
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.errors import FetchError

_PIECE_BYTES = 64 * 1024
_HEAD_START_SECONDS = 0.2  # how long an address is tried alone before the host's next one joins in
# This machine may not send, has no port left, or lacks the protocol.
_LOCAL_FAULTS = frozenset(
    {errno.EPERM, errno.EACCES, errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT, errno.EPROTONOSUPPORT}
)

logger = logging.getLogger(__name__)


class Stream:
    """An open TCP connection. Its methods raise `OSError`, and `TimeoutError` at the deadline."""

    def __init__(self, connected: socket.socket, address: Address, deadline: Deadline) -> None:
        self.address = address
        self._socket = connected
        self._deadline = deadline

    def start_tls(self, context: ssl.SSLContext, host: str) -> bytes:
        """Encrypts the connection from here on, and gives the server's certificate in DER."""
        name = ascii_host(host).removesuffix(".").partition("%")[0]
        secured = context.wrap_socket(self._timed(), server_hostname=name, do_handshake_on_connect=False)
        self._socket = secured
        secured.do_handshake()
        return secured.getpeercert(binary_form=True) or b""

    def send(self, data: bytes) -> None:
        unsent = memoryview(data)
        while unsent:
            unsent = unsent[self._timed().send(unsent[:_PIECE_BYTES]) :]

    def receive(self, max_bytes: int = _PIECE_BYTES) -> bytes:
        """Waits for some bytes. Gives none once the server has closed the connection."""
        data = self._timed().recv(max_bytes)
        if not data:
            seconds_left(self._deadline)  # an interrupt looks like a close
        return data

    def interrupt(self) -> None:
        # An SSLSocket's own `shutdown` would take the TLS state away from under the reading thread.
        socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()

    def _timed(self) -> socket.socket:
        self._socket.settimeout(seconds_left(self._deadline))
        return self._socket


@contextlib.contextmanager
def connect(addresses: list[Address], deadline: Deadline) -> Iterator[Stream]:
    """Connects to whichever of a host's addresses accepts first. Raises `OSError` if none does."""
    stream = Stream(*_first_to_accept(addresses, deadline), deadline)
    with contextlib.closing(stream), deadline.stopping(stream.interrupt):
        yield stream


def _first_to_accept(addresses: list[Address], deadline: Deadline) -> tuple[socket.socket, Address]:
    """Lets the attempts overlap, so that a dead IPv6 route neither fails a check nor makes it slow."""
    untried = list(addresses)
    failures: list[OSError] = []
    attempts: dict[int, tuple[socket.socket, Address]] = {}
    selector = selectors.PollSelector()
    try:
        while untried or attempts:
            if untried:
                address = untried.pop(0)
                try:
                    attempt = _start_connecting(address)
                except OSError as error:
                    raise_if_out_of_resources(error)
                    failures.append(for_address(error, address))
                    continue
                attempts[selector.register(attempt, selectors.EVENT_WRITE).fd] = attempt, address
            for key, _ in selector.select(min(_HEAD_START_SECONDS, seconds_left(deadline))):
                selector.unregister(key.fd)
                attempt, address = attempts.pop(key.fd)
                if not (number := attempt.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)):
                    return attempt, address
                attempt.close()
                failures.append(OSError(number, os.strerror(number)))
    finally:
        for attempt, _ in attempts.values():
            attempt.close()
    raise most_telling(failures)


def _start_connecting(address: Address) -> socket.socket:
    attempt = socket.socket(address.family, socket.SOCK_STREAM)
    attempt.setblocking(False)
    attempt.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if (number := attempt.connect_ex(address.sockaddr)) not in (0, errno.EINPROGRESS):
        attempt.close()
        raise OSError(number, os.strerror(number))
    return attempt


def seconds_left(deadline: Deadline) -> float:
    """Gives a timeout for a socket, or raises `TimeoutError` if the time is up."""
    if seconds := deadline.remaining():
        return seconds
    raise TimeoutError


def for_address(error: OSError, address: Address) -> OSError:
    """Turns "no route" for an IPv6 address into a fault of this machine, since many have no IPv6 at all."""
    if address.family == socket.AF_INET6 and error.errno == errno.ENETUNREACH:
        return OSError(errno.EAFNOSUPPORT, "it has no IPv6 route")
    return error


def most_telling(failures: list[OSError]) -> OSError:
    """Picks the failure to report for a host with several addresses: one about the host, if there is any."""
    return min(failures, key=lambda error: error.errno in _LOCAL_FAULTS)


def explain(error: OSError, server: str, deadline: Deadline) -> FetchError:
    """Words a socket's error for the user. Raises `OutOfResources` instead if that is what it means."""
    raise_if_out_of_resources(error)
    if isinstance(error, ssl.SSLCertVerificationError):
        require_free_descriptor()
    logger.debug("no answer from %s: %s", server, type(error).__name__)
    match error:
        case socket.gaierror():
            return errors.lookup_failed(server)
        case _ if not deadline.remaining():
            return FetchError("timeout", f"{server} did not answer within {deadline.seconds:g} s")
        case ssl.SSLCertVerificationError():
            return errors.bad_certificate(server, error.verify_message)
        case ssl.SSLError():
            return errors.tls_failed(server, (error.reason or "closed").lower().replace("_", " "))
        case ConnectionRefusedError():
            return errors.cannot_connect(server, errno.ECONNREFUSED)
        case ConnectionError():
            return errors.closed_early(server)
        case _ if error.errno in _LOCAL_FAULTS:
            return errors.failed_here(server, error)
        case _:
            return FetchError("unreachable", f"cannot reach {server}: {error.strerror or 'timed out'}")
