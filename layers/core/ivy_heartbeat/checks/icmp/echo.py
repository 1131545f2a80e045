"""Sends ICMP echo requests and times their replies, within a deadline."""

import contextlib
import errno
import secrets
import socket
import time

import icmplib
from icmplib.sockets import ICMPSocket

from ivy_heartbeat.model.errors import IvyError, raise_if_out_of_resources
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.hosts import Address
from ivy_heartbeat.net.sockets import for_address, seconds_left

_INTERVAL_SECONDS = 0.2  # between pings
_ECHO_REPLY = {socket.AF_INET: 0, socket.AF_INET6: 129}


def ping(address: Address, count: int, wait_seconds: float, deadline: Deadline) -> tuple[int, list[float]]:
    """Gives the number of pings sent, and the milliseconds that each answered one took.

    Raises `OSError` if they cannot be sent, and `IvyError` if ICMP is not permitted.
    """
    # With a short deadline the pings come closer together, so that half of it is left for the replies.
    interval = min(_INTERVAL_SECONDS, seconds_left(deadline) / 2 / count)
    try:
        with _open(address) as icmp:
            pings = _Pings(icmp, address)
            for _ in range(count - 1):
                pings.send()
                pings.collect(interval, deadline, until_answered=False)
                if not deadline.remaining():
                    break
            else:
                pings.send()
                pings.collect(wait_seconds, deadline, until_answered=True)
    except icmplib.ICMPLibError as error:  # it wraps the system's error
        cause = error.__context__
        if isinstance(cause, OSError):
            raise for_address(cause, address) from None
        raise
    except OSError as error:
        raise for_address(error, address) from None
    return len(pings.sent_at), list(pings.times.values())


def _open(address: Address) -> ICMPSocket:
    """Opens the kind of socket that needs no privilege or, failing that, a raw one."""
    kind = icmplib.ICMPv6Socket if address.family == socket.AF_INET6 else icmplib.ICMPv4Socket
    for privileged in (False, True):
        try:
            icmp = kind(privileged=privileged)
        except icmplib.ICMPSocketError as error:
            raise_if_out_of_resources(error)
            if getattr(error.__context__, "errno", None) == errno.EAFNOSUPPORT:
                raise
            continue
        if privileged:  # or it would get a copy of every other task's replies, and drop its own among them
            icmp.sock.connect(address.sockaddr)
        return icmp
    raise IvyError(
        "ICMP is not permitted here. On Linux, allow it with "
        "sysctl -w net.ipv4.ping_group_range='0 2147483647', or use 'type: tcp'"
    )


class _Pings:
    """The pings of one run. A reply counts once, whenever it comes and in whatever order."""

    def __init__(self, icmp: ICMPSocket, address: Address) -> None:
        self.sent_at: list[float] = []  # by sequence number
        self.times: dict[int, float] = {}
        self._icmp = icmp
        self._address = address
        self._id = secrets.randbits(16)

    def send(self) -> None:
        request = icmplib.ICMPRequest(self._address.ip, self._id, len(self.sent_at))
        self.sent_at.append(time.monotonic())
        self._icmp.send(request)
        self._id = request.id  # Linux chooses its own

    def collect(self, seconds: float, deadline: Deadline, *, until_answered: bool) -> None:
        end = time.monotonic() + seconds
        while (wait := min(end - time.monotonic(), deadline.remaining())) > 0:
            if until_answered and len(self.times) == len(self.sent_at):
                return
            # A router's "unreachable" can arrive as an error. The ping then counts as lost.
            with contextlib.suppress(icmplib.TimeoutExceeded, icmplib.ICMPSocketError):
                self._note(self._icmp.receive(timeout=min(wait, _INTERVAL_SECONDS)))

    def _note(self, reply: icmplib.ICMPReply) -> None:
        if (
            reply.type == _ECHO_REPLY[self._address.family]
            and reply.id == self._id
            and reply.source.partition("%")[0] == self._address.sockaddr[0]
            and reply.sequence < len(self.sent_at)
        ):
            self.times.setdefault(reply.sequence, (time.monotonic() - self.sent_at[reply.sequence]) * 1000)
