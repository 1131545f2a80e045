"""A thread that carries any number of HTTP requests.

Each hop of a transfer has its host looked up, waits for its turn, and is then libcurl's until it ends.
Nothing on this thread may wait for anything else, since every response time would include that.
"""

import atexit
import contextlib
import logging
import math
import os
import select
import socket
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from functools import cache, partial
from typing import Generic, TypeVar

import pycurl
from msgspec import Struct, field

from ivy_heartbeat.model.errors import OutOfResources, raise_if_out_of_resources, require_free_descriptor
from ivy_heartbeat.net import errors
from ivy_heartbeat.net.addresses import addresses_of, as_ip_address
from ivy_heartbeat.net.deadline import in_background
from ivy_heartbeat.net.transfer import Outcome, Transfer

T = TypeVar("T")
_Lookup = tuple[list[str], float]  # the addresses, none if it failed, and the milliseconds that it took

HANDSHAKES_PER_SERVER = 32

_MAX_IDLE_MULTIS = 4
_LONGEST_WAIT_MS = 3_600_000
_RETRY_SECONDS = 0.02
_POLL_EVENTS = {
    pycurl.POLL_IN: select.POLLIN,
    pycurl.POLL_OUT: select.POLLOUT,
    pycurl.POLL_INOUT: select.POLLIN | select.POLLOUT,
}

# Once a round has taken this long, it opens no further connection but one. Those that are open come first,
# because their response times are running.
_ROUND_SECONDS = 0.005
_HELD_UP_SECONDS = 0.05  # a round that takes longer has kept the open connections waiting
_PATIENCE_SHARE = 0.1  # of its remaining time, the most that a hop waits behind handshakes that hang
_UNFAIR_WAIT_SHARE = 0.25  # of its time limit, or of a second; after a longer wait, a timeout is our fault


logger = logging.getLogger(__name__)


class _Line(Struct, Generic[T]):
    waiting: deque[tuple[T, float]] = field(default_factory=deque)  # each with its patience in seconds
    moved_at: float = field(default_factory=time.monotonic)  # when its server last completed a handshake


class Turns(Generic[T]):
    """Decides which waiting transfer connects next.

    Hundreds of TLS handshakes at once would queue at a healthy server, and make it look slow. So only a few
    go to one server at a time. The others wait here, where the wait counts in nobody's response time.
    """

    def __init__(self) -> None:
        self._lines: dict[Hashable, _Line[T]] = {}
        self._handshakes: dict[T, Hashable] = {}  # those under way, each with its server
        self._busy: Counter[Hashable] = Counter()

    def add(self, item: T, tls_server: Hashable | None, patience_seconds: float) -> None:
        """Lines an item up. If its server completes no handshake for that long, it gets its turn anyway."""
        self._lines.setdefault(tls_server, _Line()).waiting.append((item, patience_seconds))

    def seconds_until_next(self) -> float:
        """Gives 0 if an item may connect now, and infinity if none waits."""
        return max(0, min(map(self._next_turn_at, self._lines), default=math.inf) - time.monotonic())

    def take(self) -> T | None:
        """Gives an item that may connect now. Call `handshake_ended` for it later."""
        now = time.monotonic()
        for server in self._lines:
            if self._next_turn_at(server) <= now:
                break
        else:
            return None
        line = self._lines.pop(server)
        item, _ = line.waiting.popleft()
        if line.waiting:
            self._lines[server] = line  # at the back, so that servers take turns
        if server is not None:
            self._handshakes[item] = server
            self._busy[server] += 1
        return item

    def handshake_ended(self, item: T, *, completed: bool = False) -> None:
        """Frees the item's place at its server, if it holds one."""
        if (server := self._handshakes.pop(item, None)) is None:
            return
        self._busy[server] -= 1
        if not self._busy[server]:
            del self._busy[server]
        if completed and server in self._lines:
            self._lines[server].moved_at = time.monotonic()

    def _next_turn_at(self, server: Hashable) -> float:
        line = self._lines[server]
        return 0 if self._busy[server] < HANDSHAKES_PER_SERVER else line.moved_at + line.waiting[0][1]


class Multi:
    """Drives libcurl's multi handles with `poll`. Only `wake` may be called from another thread.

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
            for descriptor in [each for each, owner in self._sockets.items() if owner is idle]:
                self._on_socket(idle, pycurl.POLL_REMOVE, descriptor)  # it was still closing TLS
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


class _Progress(Struct, eq=False):
    """Where a transfer stands in the loop."""

    transfer: Transfer
    waiting_since: float | None = field(default_factory=time.monotonic)  # for this thread, or for its turn
    waited_seconds: float = 0  # that were taken from its deadline
    postponed_seconds: float = 0
    held_up_before: float = 0  # the loop's count when the present hop connected
    lookup_started_at: float | None = None
    addresses: list[str] = field(default_factory=list)
    handle: pycurl.Curl | None = None

    def wait_for_turn(self) -> None:
        """Postpones the deadline by all of the free wait. `stop_waiting` takes back what was not used."""
        self.waiting_since = time.monotonic()
        self.postponed_seconds = self.transfer.free_wait_seconds
        self.transfer.deadline.postpone(self.postponed_seconds)

    def stop_waiting(self) -> None:
        if self.waiting_since is None:
            return
        waited = time.monotonic() - self.waiting_since
        free = min(waited, self.postponed_seconds)
        self.transfer.deadline.postpone(free - self.postponed_seconds)
        self.transfer.free_wait_seconds -= free
        self.waited_seconds += waited - free
        self.waiting_since, self.postponed_seconds = None, 0


class Loop:
    """Other threads call only `start` and `look_at_deadlines`."""

    def __init__(self) -> None:
        self._multi = Multi()
        self._inbox: deque[Callable[[], object]] = deque()  # calls that other threads ask this one to make
        self._woken = False
        self._active: set[_Progress] = set()
        self._lookups: dict[str, list[_Progress]] = {}  # those under way, with who waits for each
        self._turns: Turns[_Progress] = Turns()
        self._by_handle: dict[pycurl.Curl, _Progress] = {}
        self._next_deadline = math.inf
        self._round_started_at = 0.0
        self._held_up_in_past_rounds = 0.0
        self.working = threading.Lock()  # held while this thread may be inside libcurl

    def start(self, transfer: Transfer) -> None:
        """Returns at once. The transfer's `on_done` is called exactly once, by its deadline."""
        self._ask(partial(self._accept, _Progress(transfer)))

    def look_at_deadlines(self) -> None:
        """Ends the transfers that were abandoned, or whose deadline was ended early."""
        self._ask(self._end_overdue)

    def run_for_ever(self) -> None:
        while True:
            try:
                ready = self._multi.wait(
                    min(self._turns.seconds_until_next(), self._next_deadline - time.monotonic())
                )
                with self.working:
                    self._round(ready)
            except Exception as error:  # such as a MemoryError; the requests that come later need this thread
                logger.exception("the HTTP loop failed")
                for progress in list(self._active):
                    self._end(progress, error)

    def _ask(self, call: Callable[[], object]) -> None:
        self._inbox.append(call)
        if not self._woken:
            self._woken = True
            self._multi.wake()

    def _round(self, ready: list[int]) -> None:
        self._round_started_at = time.monotonic()
        ends_at = self._round_started_at + _ROUND_SECONDS
        self._multi.serve(ready)
        self._woken = False
        while self._inbox:
            self._inbox.popleft()()
        while progress := self._turns.take():
            self._contained(progress, self._connect)
            if time.monotonic() > ends_at:
                break
        for handle, code, text in self._multi.ended():
            self._contained(self._by_handle[handle], partial(self._hop_ended, code=code, text=text))
        if time.monotonic() >= self._next_deadline:
            self._end_overdue()
        self._held_up_in_past_rounds = self._held_up_seconds()

    def _held_up_seconds(self) -> float:
        """Adds up the rounds that took too long, the present one included."""
        seconds = time.monotonic() - self._round_started_at
        return self._held_up_in_past_rounds + (seconds if seconds > _HELD_UP_SECONDS else 0)

    def _contained(self, progress: _Progress, step: Callable[[_Progress], object]) -> None:
        """Takes a step unless the transfer has ended. A step that raises ends that transfer alone."""
        if progress not in self._active:
            self._turns.handshake_ended(progress)
            return
        try:
            step(progress)
        except Exception as error:
            self._end(progress, error)

    def _accept(self, progress: _Progress) -> None:
        self._active.add(progress)
        self._next_deadline = min(self._next_deadline, progress.transfer.deadline.at)
        self._contained(progress, self._begin_hop)

    def _begin_hop(self, progress: _Progress) -> None:
        host = progress.transfer.hop.peer.host
        progress.stop_waiting()
        progress.addresses = []
        if as_ip_address(host):
            self._line_up(progress)
            return
        progress.lookup_started_at = time.monotonic()
        # A lookup that everyone has given up on may be stuck, or date from before Lambda froze the process.
        if not any(each in self._active for each in self._lookups.get(host, ())):
            lookup = in_background(partial(_look_up, host))
            waiting = self._lookups[host] = []
            lookup.add_done_callback(lambda _: self._ask(partial(self._lookup_ended, host, lookup, waiting)))
        self._lookups[host].append(progress)

    def _lookup_ended(self, host: str, lookup: Future[_Lookup], waiting: list[_Progress]) -> None:
        if self._lookups.get(host) is waiting:
            del self._lookups[host]
        for progress in waiting:
            self._contained(progress, partial(self._take_addresses, lookup=lookup))

    def _take_addresses(self, progress: _Progress, lookup: Future[_Lookup]) -> None:
        transfer = progress.transfer
        progress.addresses, elapsed_ms = lookup.result()
        progress.lookup_started_at = None
        transfer.timings.dns += elapsed_ms
        transfer.timings.total += elapsed_ms
        if not progress.addresses:
            failure = errors.lookup_failed(transfer.hop.peer.authority)
            raise errors.of_proxy(failure) if transfer.hop.proxy else failure
        self._line_up(progress)

    def _line_up(self, progress: _Progress) -> None:
        hop, deadline = progress.transfer.hop, progress.transfer.deadline
        tls_server = (hop.url.host, hop.url.port) if hop.uses_tls else None
        self._turns.add(progress, tls_server, deadline.remaining() * _PATIENCE_SHARE)
        progress.wait_for_turn()

    def _connect(self, progress: _Progress) -> None:
        transfer = progress.transfer
        progress.stop_waiting()
        if transfer.abandoned or not transfer.deadline.remaining():
            self._time_out(progress)
            return
        self._next_deadline = min(self._next_deadline, transfer.deadline.at)
        progress.held_up_before = self._held_up_seconds()
        progress.handle = transfer.open(
            progress.addresses, partial(self._turns.handshake_ended, progress, completed=True)
        )
        self._by_handle[progress.handle] = progress
        self._multi.add(progress.handle, transfer.authorities)

    def _hop_ended(self, progress: _Progress, code: int, text: str) -> None:
        assert progress.handle
        held_up = self._held_up_seconds() - progress.held_up_before
        progress.transfer.timings.held_up += held_up * 1000
        if response := progress.transfer.hop_ended(progress.handle, code, text):
            self._end(progress, response)
        else:
            self._disconnect(progress)
            self._begin_hop(progress)

    def _end_overdue(self) -> None:
        for progress in list(self._active):
            if progress.transfer.abandoned or not progress.transfer.deadline.remaining():
                self._contained(progress, self._time_out)
        self._next_deadline = min((each.transfer.deadline.at for each in self._active), default=math.inf)

    def _time_out(self, progress: _Progress) -> None:
        transfer = progress.transfer
        progress.stop_waiting()
        if progress.waited_seconds > _UNFAIR_WAIT_SHARE * max(1, transfer.deadline.seconds):
            raise OutOfResources("ivy-heartbeat was too busy to send the request in time")
        if progress.lookup_started_at is not None:
            transfer.timings.total += (time.monotonic() - progress.lookup_started_at) * 1000
        raise transfer.timeout(progress.handle)

    def _disconnect(self, progress: _Progress) -> None:
        self._turns.handshake_ended(progress)
        if handle := progress.handle:
            progress.handle = None
            del self._by_handle[handle]
            self._multi.remove(handle)

    def _end(self, progress: _Progress, outcome: Outcome) -> None:
        self._active.discard(progress)
        if isinstance(outcome, errors.FetchError):
            outcome.elapsed_ms = round(progress.transfer.timings.total)
            logger.debug("no answer from %s: %s", progress.transfer.hop.url.authority, outcome.cause)
        try:
            self._disconnect(progress)
        finally:
            progress.transfer.on_done(outcome)


def _look_up(host: str) -> _Lookup:
    """Runs on a thread of its own.

    libcurl could look hosts up itself, but on a pool of 20 threads whose size pycurl cannot set. Twenty names
    whose DNS is down would then time out the checks of every healthy site.
    """
    started = time.monotonic()
    try:
        addresses = [each.sockaddr[0] for each in addresses_of(host, 0)]
    except socket.gaierror:
        addresses = []
    return addresses, (time.monotonic() - started) * 1000


_starting = threading.Lock()


def shared_loop() -> Loop:
    """Gives this process's loop, which the first call starts. Raises `OutOfResources` if it cannot."""
    with _starting:
        return _loop_of(os.getpid())


@cache
def _loop_of(_process_id: int) -> Loop:
    try:
        loop = Loop()
    except OSError as error:
        raise_if_out_of_resources(error)
        raise
    in_background(loop.run_for_ever)
    # OpenSSL frees its memory at exit, so the thread must be kept out of it from then on.
    atexit.register(loop.working.acquire, timeout=1)
    return loop
