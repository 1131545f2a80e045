"""The keys, wording and results that `http`, `tcp`, `dns` and `icmp` share.

Importing it does not load pydantic, which takes longer than sending a hundred requests. So `Before`, `After`
and `Bounded` stand in for pydantic's annotations, through its hook for custom types.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.model.checklist import Mark
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.record import Frozen, JsonObject
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.net.addresses import valid_host, valid_proxy
from ivy_heartbeat.net.errors import FetchError


class Before(Frozen):
    validate: Callable[[Any], object]

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_before_validator_function(self.validate, handler(source))


class After(Frozen):
    validate: Callable[[Any], object]

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(self.validate, handler(source))


class Bounded(Frozen):
    comparison: str  # "gt" or "ge"
    limit: int

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return handler(source) | {self.comparison: self.limit}


HostName = Annotated[str, After(valid_host)]
Proxy = Annotated[str, After(valid_proxy), Mark.SECRET]  # pass its value through `CheckContext.proxy`
MaxResponseMs = Annotated[Annotated[int, Bounded("gt", 0)] | None, Mark.EDITABLE]
MinCertDays = Annotated[Annotated[int, Bounded("ge", 0)] | None, Mark.EDITABLE]

# What is wrong, as a cause and a phrase for the summary. Without a cause, it could not be checked at all.
Fault = tuple[str | None, str]


def elapsed_ms(started: float) -> int:
    """Gives the milliseconds since a reading of `time.monotonic`."""
    return round((time.monotonic() - started) * 1000)


def slowness(response_ms: float, limit: int | None) -> Iterator[Fault]:
    if limit and response_ms > limit:
        yield "slow", f"took {response_ms:.10g} ms, over the limit of {limit} ms"


def days_left(expires_at: int | None, now: int) -> int | None:
    return None if expires_at is None else (expires_at - now) // DAY


def expiry(days: int | None, min_days: int | None, context: CheckContext, remedy: str) -> Iterator[Fault]:
    """Compares a certificate's days left with `min_cert_days`. `remedy` is for a task with no certificate."""
    if min_days is None:
        return
    if days is None and not context.task.takes_default("min_cert_days"):
        yield None, f"there is no certificate for min_cert_days to look at. {remedy}"
    elif days is not None and days < min_days:
        when = "has expired" if days < 0 else f"expires in {counted(days, 'day')}"
        yield "certificate", f"the certificate {when}"


def verdict(faults: Iterable[Fault], all_well: str, details: JsonObject) -> Result:
    """Gives `ok` with the summary `all_well` if there is no fault, and `error` if no fault has a cause."""
    faults = list(faults)
    if not faults:
        return Result.ok(all_well, **details)
    causes = tuple(cause for cause, _ in faults if cause)
    result = Result("alert" if causes else "error", "; ".join(text for _, text in faults), details, causes)
    return result.as_warning() if causes == ("certificate",) else result  # it still answers


def no_answer(failure: FetchError, **details: Any) -> Result:
    """Gives an `alert` for a host that did not answer, or an `error` if this machine could not ask."""
    if failure.cause in ("request", "proxy"):
        return Result.error(str(failure))
    # An expiring certificate already has the cause "certificate". Adding "unreachable" when it expires
    # makes sure that the user is told again.
    causes = ("unreachable", "certificate") if failure.cause == "certificate" else ("unreachable",)
    return Result.alert(str(failure), **details).because(*causes)
