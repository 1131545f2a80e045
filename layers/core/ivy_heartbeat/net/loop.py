"""A thread that carries any number of HTTP requests.

Each hop of a transfer has its host looked up, waits for its turn, and is then libcurl's until it ends.
Nothing on this thread may wait for anything else, since every response time would include that.
"""

import logging
import math
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

import pycurl
from msgspec import Struct, field

from ivy_heartbeat.model.errors import OutOfResources
from ivy_heartbeat.model.threads import in_background
from ivy_heartbeat.net import errors, switching
from ivy_heartbeat.net.hosts import addresses_of, as_ip_address
from ivy_heartbeat.net.multi import Multi
from ivy_heartbeat.net.transfer import Outcome, Transfer
from ivy_heartbeat.net.turns import HANDSHAKES_PER_SERVER, Turns

# Once a round has taken this long, it opens no further connection but one. Those that are open come first,
# because their response times are running.
_ROUND_SECONDS = 0.005
_HELD_UP_SECONDS = 0.05  # a round that takes longer has kept the open connections waiting
# With more handshakes than this under way, they may queue in the network, or at a machine with many sites.
_CROWD = 2 * HANDSHAKES_PER_SERVER
_PATIENCE_SHARE = 0.1  # of its remaining time, the most that a hop waits behind handshakes that hang
_UNFAIR_WAIT_SHARE = 0.25  # of its time limit, or of a second; after a longer wait, a timeout is our fault

logger = logging.getLogger(__name__)

_Lookup = tuple[list[str], float]  # the addresses, none if it failed, and the milliseconds that it took


class _Progress(Struct, eq=False):
    """Where a transfer stands in the loop."""

    transfer: Transfer
    waiting_since: float | None = field(default_factory=time.monotonic)  # for this thread, or for its turn
    waited_seconds: float = 0  # that were taken from its deadline
    postponed_seconds: float = 0
    held_up_before: float = 0  # the loop's count when the present hop connected
    is_in_crowd: bool = False  # the present hop connected beside very many handshakes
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
    """Other threads call only `len`, `start` and `look_at_deadlines`."""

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

    def __len__(self) -> int:
        """About how many transfers it has yet to finish."""
        return len(self._active) + len(self._inbox)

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
        if not self._active:
            switching.speed_up(self)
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
        progress.is_in_crowd = self._turns.handshakes > _CROWD
        progress.handle = transfer.open(
            progress.addresses, partial(self._turns.handshake_ended, progress, completed=True)
        )
        self._by_handle[progress.handle] = progress
        self._multi.add(progress.handle, transfer.authorities)

    def _hop_ended(self, progress: _Progress, code: int, text: str) -> None:
        assert progress.handle
        held_up = self._held_up_seconds() - progress.held_up_before
        if progress.is_in_crowd:
            held_up = max(held_up, progress.handle.getinfo(pycurl.APPCONNECT_TIME))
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
        if not self._active:
            switching.slow_down(self)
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
