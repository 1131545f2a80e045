"""Pings a host, and alerts when too many pings are lost or the replies are slow."""

import time
from collections.abc import Iterator
from statistics import fmean
from typing import Annotated

from pydantic import Field

from ivy_heartbeat.checks import probing
from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.checks.probe_keys import HostName, MaxResponseMs
from ivy_heartbeat.model.config import CheckConfig, Editable, Percent
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.net.hosts import look_up
from ivy_heartbeat.net.reach import NO_ICMP

_WAIT_SECONDS = 2.0  # for replies, after the last ping


class IcmpConfig(CheckConfig):
    host: HostName
    count: Annotated[int, Field(ge=1, le=100)] = 3
    max_loss_percent: Editable[Percent] = 50
    max_response_ms: MaxResponseMs = None


def evaluate(config: IcmpConfig, context: CheckContext) -> Result:
    from ivy_heartbeat.checks.icmp.echo import ping
    from ivy_heartbeat.net.sockets import explain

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
        return probing.no_answer(failure, context, responseMs=None).offline()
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
        silence = context.secrets.own_words(f" did not answer {counted(sent, 'ping')}")
        return Result.alert(config.host + silence, **details).because("unreachable").offline()
    details |= {"minMs": round(min(times), 1), "maxMs": round(max(times), 1)}
    faults = [
        *_loss(sent - len(times), sent, config.max_loss_percent),
        *probing.slowness(average, config.max_response_ms),
    ]
    summary = f"{len(times)} of {counted(sent, 'ping')} answered in {average:g} ms"
    return probing.verdict(faults, summary, details, context)


def _loss(lost: int, sent: int, max_percent: float) -> Iterator[probing.Fault]:
    if 100 * lost > max_percent * sent:
        yield "loss", f"{lost} of {sent} pings lost ({lost / sent:.0%}), over the limit of {max_percent:g}%"


CHECK = CheckType(
    IcmpConfig,
    evaluate,
    imports=("ivy_heartbeat.checks.icmp.echo",),
    lambda_obstacles=lambda config: [NO_ICMP],
)
