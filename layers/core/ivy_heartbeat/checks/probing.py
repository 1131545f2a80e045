"""The wording and results that the probes share: `http`, `tcp`, `dns` and `icmp`."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.net.errors import FetchError

_DAY_MS = 86_400_000

# What is wrong, as a cause and a phrase for the summary. Without a cause, it could not be checked at all.
# The phrase must hold no secret: scrub whatever it quotes.
Fault = tuple[str | None, str]


def elapsed_ms(started: float) -> int:
    """Gives the milliseconds since a reading of `time.monotonic`."""
    return round((time.monotonic() - started) * 1000)


def slowness(response_ms: float, limit: int | None) -> Iterator[Fault]:
    if limit and response_ms > limit:
        yield "slow", f"took {response_ms:.10g} ms, over the limit of {limit} ms"


def days_left(expires_at: int, now: int) -> int:
    return (expires_at - now) // _DAY_MS


def certificate_expiry(days: int, min_days: int) -> Iterator[Fault]:
    if days < min_days:
        when = "has expired" if days < 0 else f"expires in {counted(days, 'day')}"
        yield "certificate", f"the certificate {when}"


def verdict(faults: Iterable[Fault], all_well: str, details: JsonObject, context: CheckContext) -> Result:
    """Gives `ok` with the summary `all_well` if there is no fault, and `error` if no fault has a cause."""
    faults = list(faults)
    if not faults:
        return Result.ok(context.secrets.own_words(all_well), **details)
    causes = tuple(cause for cause, _ in faults if cause)
    summary = context.secrets.own_words("; ".join(phrase for _, phrase in faults))
    result = Result("alert" if causes else "error", summary, details, causes)
    return result.as_warning() if causes == ("certificate",) else result  # it still answers


def no_answer(failure: FetchError, context: CheckContext, **details: Any) -> Result:
    """Gives an `alert` for a host that did not answer, or an `error` if this machine could not ask."""
    for phrase in failure.own_words:
        context.secrets.own_words(phrase)
    if failure.is_on_this_side:
        return Result.error(str(failure))
    # An expiring certificate already has the cause "certificate". Adding "unreachable" when it expires
    # makes sure that the user is told again.
    causes = ("unreachable", "certificate") if failure.cause == "certificate" else ("unreachable",)
    return Result.alert(str(failure), **details).because(*causes)
