"""Pings a host, and alerts when too many pings are lost or the replies are slow."""

import contextlib
import errno
import secrets
import socket
import time
from statistics import fmean
from typing import Annotated

import icmplib
from icmplib.sockets import ICMPSocket
from pydantic import Field

from ivy_heartbeat.checks import probing
from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.checks.probing import HostName, MaxResponseMs
from ivy_heartbeat.model.config import CheckConfig, Editable, Percent
from ivy_heartbeat.model.errors import IvyError, raise_if_out_of_resources
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.net.addresses import NO_ICMP, Address, look_up
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.sockets import explain, for_address, seconds_left

_INTERVAL_SECONDS = 0.2  # between pings
_ECHO_REPLY = {socket.AF_INET: 0, socket.AF_INET6: 129}


_WAIT_SECONDS = 2.0  # for replies, after the last ping


class IcmpConfig(CheckConfig):
    host: HostName
    count: Annotated[int, Field(ge=1, le=100)] = 3
    max_loss_percent: Editable[Percent] = 50
    max_response_ms: MaxResponseMs = None


def evaluate(config: IcmpConfig, context: CheckContext) -> Result:
    if context.host.on_lambda:
        return Result.error(NO_ICMP)
    # A reply that is within the task's limit must not count as lost.
    wait_seconds = _WAIT_SECONDS + (config.max_response_ms or 0) / 1000
    started = time.monotonic()
    try:
        address = look_up(config.host, 0, context.deadline)[0]
        dns_ms = probing.elapsed_ms(started)
        sent, times = ping(address, config.count, wait_seconds, context.deadline)
    except OSError as error:
        failure = explain(error, config.host, context.deadline)
        return probing.no_answer(failure, responseMs=None).offline()
    average = round(fmean(times), 1) if times else None
    details: JsonObject = {
        "address": address.ip,
        "sent": sent,
        "received": len(times),
        "lossPercent": round(100 * (sent - len(times)) / sent, 1),
        "dnsMs": dns_ms,
        "responseMs": average,
    }
    if average is None:
        silence = f"{config.host} did not answer {counted(sent, 'ping')}"
        return Result.alert(silence, **details).because("unreachable").offline()
    details |= {"minMs": round(min(times), 1), "maxMs": round(max(times), 1)}
    faults: list[probing.Fault] = []
    if 100 * (lost := sent - len(times)) > config.max_loss_percent * sent:
        loss = f"{lost} of {sent} pings lost ({lost / sent:.0%})"
        faults.append(("loss", f"{loss}, over the limit of {config.max_loss_percent:g}%"))
    faults += probing.slowness(average, config.max_response_ms)
    summary = f"{len(times)} of {counted(sent, 'ping')} answered in {average:g} ms"
    return probing.verdict(faults, summary, details)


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
    except (icmplib.ICMPLibError, OSError) as error:
        cause = error if isinstance(error, OSError) else error.__context__  # icmplib wraps the system's error
        if isinstance(cause, OSError):
            raise for_address(cause, address) from None
        raise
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


CHECK = CheckType(IcmpConfig, evaluate, lambda_obstacles=lambda config: [NO_ICMP])
