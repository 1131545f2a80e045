"""Drives libcurl's multi interface: many connections, with one thread waiting on all their sockets."""

import contextlib
import os
import select
import time
from collections.abc import Hashable, Iterator
from functools import partial

import pycurl

from ivy_heartbeat.model.errors import OutOfResources, require_free_descriptor

_MAX_IDLE_MULTIS = 4
_LONGEST_WAIT_MS = 3_600_000
_RETRY_SECONDS = 0.02
_POLL_EVENTS = {
    pycurl.POLL_IN: select.POLLIN,
    pycurl.POLL_OUT: select.POLLOUT,
    pycurl.POLL_INOUT: select.POLLIN | select.POLLOUT,
}


class Multi:
    """Only `wake` may be called from another thread.

    A multi handle caches one parsed file of authorities, and parsing the system's takes many milliseconds.
    So connections that trust a file of their own get a multi handle of their own.
    """

    def __init__(self) -> None:
        self._multis: dict[Hashable, pycurl.CurlMulti] = {}
        self._handles: dict[pycurl.Curl, pycurl.CurlMulti] = {}
        self._sockets: dict[int, pycurl.CurlMulti] = {}
        self._poll = select.poll()
        self._wake_reader, self._wake_writer = os.pipe()
        os.set_blocking(self._wake_writer, False)
        self._poll.register(self._wake_reader, select.POLLIN)

    def wake(self) -> None:
        """Ends the present or the next `wait`."""
        with contextlib.suppress(BlockingIOError):  # it has been woken many times already
            os.write(self._wake_writer, b".")

    def add(self, handle: pycurl.Curl, authorities: Hashable) -> None:
        """Starts to connect at once."""
        multi = self._handles[handle] = self._multis.get(authorities) or self._new_multi(authorities)
        multi.add_handle(handle)
        multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)

    def remove(self, handle: pycurl.Curl) -> None:
        """Closes the handle and its connection."""
        if multi := self._handles.pop(handle, None):
            multi.remove_handle(handle)
        handle.close()

    def wait(self, seconds: float) -> list[int]:
        """Waits until libcurl has work, but no longer than this. Gives the sockets that are ready."""
        timers = [ms for multi in self._multis.values() if (ms := multi.timeout()) >= 0]
        limit_ms = min([_LONGEST_WAIT_MS, seconds * 1000, *timers])
        try:
            ready = self._poll.poll(max(0, limit_ms))
        except OSError:  # no memory, or the limit on open files was lowered to fewer than are being watched
            time.sleep(_RETRY_SECONDS)
            return list(self._sockets)
        return [each for each, _ in ready]

    def serve(self, sockets: list[int]) -> None:
        """Lets libcurl read and write on these sockets, and act on its timers."""
        for each in sockets:
            if each == self._wake_reader:
                os.read(each, 65_536)
            elif multi := self._sockets.get(each):
                multi.socket_action(each, 0)
        for multi in self._multis.values():
            if multi.timeout() == 0:
                multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)

    def ended(self) -> Iterator[tuple[pycurl.Curl, int, str]]:
        """Gives each handle that has ended, with libcurl's error code and text. The code 0 is success."""
        for multi in list(self._multis.values()):
            _, succeeded, failed = multi.info_read()
            yield from ((handle, 0, "") for handle in succeeded)
            yield from failed

    def _new_multi(self, authorities: Hashable) -> pycurl.CurlMulti:
        in_use = set(self._handles.values())
        for key in [key for key, multi in self._multis.items() if multi not in in_use][_MAX_IDLE_MULTIS:]:
            idle = self._multis.pop(key)
            idle.close()
            for socket in [each for each, owner in self._sockets.items() if owner is idle]:
                self._on_socket(idle, pycurl.POLL_REMOVE, socket)  # it was still closing its TLS session
        try:
            multi = pycurl.CurlMulti()
        except pycurl.error:
            require_free_descriptor()
            raise OutOfResources("ivy-heartbeat has run out of file descriptors or memory") from None
        multi.setopt(pycurl.M_SOCKETFUNCTION, partial(self._on_socket, multi))
        self._multis[authorities] = multi
        return multi

    def _on_socket(self, multi: pycurl.CurlMulti, wanted: int, socket: int, *_: object) -> None:
        if wanted in _POLL_EVENTS:
            self._sockets[socket] = multi
            self._poll.register(socket, _POLL_EVENTS[wanted])
        elif self._sockets.pop(socket, None) is not None:
            self._poll.unregister(socket)
