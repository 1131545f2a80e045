"""Requests a URL, and compares the response with what the task expects."""

import threading
import time
from collections.abc import Iterator
from contextlib import nullcontext
from tempfile import SpooledTemporaryFile
from typing import IO, TYPE_CHECKING, Any

from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.checks.http.body import Fault, body_faults
from ivy_heartbeat.checks.http.config import HttpConfig, listed, status_range
from ivy_heartbeat.checks.http.request import (
    build_request,
    request_obstacles,
)
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.net.errors import FetchError

if TYPE_CHECKING:
    from ivy_heartbeat.net.fetch import Response

# Longer bodies are kept on disk and checked one at a time, so that hundreds of them take little memory.
_SMALL_BODY_BYTES = 64_000
_one_large_body = threading.Lock()

_DAY_MS = 86_400_000


def evaluate(config: HttpConfig, context: CheckContext) -> Result:
    from ivy_heartbeat.net.fetch import fetch

    if not config.url:
        return Result.error("no url is set. Add one, like 'url: https://example.org/health'")
    if config.looks_at_body and config.method == "HEAD":
        return Result.error("a HEAD request gets no body to look at. Use 'method: GET'")
    started = time.monotonic()
    with SpooledTemporaryFile(_SMALL_BODY_BYTES) as body:
        try:
            sink = body.write if config.looks_at_body else len
            response = fetch(build_request(config, config.url, context), context.deadline, sink)
        except FetchError as failure:
            return _no_answer(failure, round((time.monotonic() - started) * 1000), context)
        faults = list(_faults(config, response, body, context))
    return _result(response, faults, context)


def _no_answer(failure: FetchError, elapsed_ms: int, context: CheckContext) -> Result:
    for phrase in failure.own_words:
        context.secrets.own_words(phrase)
    if failure.cause == "request":
        return Result.error(str(failure))
    # An expiring certificate already has the cause "certificate". Adding "unreachable" when it expires
    # makes sure that the user is told again.
    causes = ("unreachable", "certificate") if failure.cause == "certificate" else ("unreachable",)
    return Result.alert(str(failure), statusCode=None, responseMs=elapsed_ms, finalUrl=None).because(*causes)


def _faults(
    config: HttpConfig, response: "Response", body: IO[bytes], context: CheckContext
) -> Iterator[Fault]:
    expected = listed(config.expect_status)
    if not any(response.status in status_range(status) for status in expected):
        yield "status", f"HTTP {response.status}, expected {' or '.join(map(str, expected))}"
    elif config.looks_at_body:
        with _one_large_body if body.tell() > _SMALL_BODY_BYTES else nullcontext():
            body.seek(0)
            yield from body_faults(config, response, body.read(), context)
    if config.max_response_ms and response.elapsed_ms > config.max_response_ms:
        yield "slow", f"took {response.elapsed_ms} ms, over the limit of {config.max_response_ms} ms"
    has_none_to_check = response.cert_expires_at is None and context.task.takes_default("min_cert_days")
    if config.min_cert_days is not None and not has_none_to_check:
        if response.cert_expires_at is None:
            yield None, "there is no certificate for min_cert_days to look at. Use an https:// url"
        elif (days := _days_left(response.cert_expires_at, context.now)) < config.min_cert_days:
            yield (
                "certificate",
                "the certificate " + ("has expired" if days < 0 else f"expires in {counted(days, 'day')}"),
            )


def _days_left(expires_at: int, now: int) -> int:
    return (expires_at - now) // _DAY_MS


def _result(response: "Response", faults: list[Fault], context: CheckContext) -> Result:
    own_words = context.secrets.own_words
    own_words(response.final_url.partition("//")[0] + "//")
    details: dict[str, Any] = {
        "statusCode": response.status,
        "responseMs": response.elapsed_ms,
        "finalUrl": response.final_url,
    }
    if response.cert_expires_at is not None:
        details["certDaysLeft"] = _days_left(response.cert_expires_at, context.now)
    if not faults:
        return Result.ok(own_words(f"HTTP {response.status} in {response.elapsed_ms} ms"), **details)
    causes = tuple(cause for cause, _ in faults if cause)
    summary = own_words("; ".join(phrase for _, phrase in faults))
    result = Result("alert" if causes else "error", summary, details, causes)
    return result.as_warning() if causes == ("certificate",) else result  # it still answers


CHECK = CheckType(
    HttpConfig,
    evaluate,
    imports=("ivy_heartbeat.net.fetch", "ivy_heartbeat.net.text", "jmespath"),
    lambda_obstacles=request_obstacles,
)
