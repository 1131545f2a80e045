"""Requests a URL, and compares the response with what the task expects."""

import re
from collections.abc import Iterator
from functools import partial

from ivy_heartbeat.checks import probing
from ivy_heartbeat.checks.base import CheckContext, CheckType, Probe, loaded_on_use
from ivy_heartbeat.checks.http.body import body_faults
from ivy_heartbeat.checks.http.expectations import listed, looks_at_body, status_range
from ivy_heartbeat.checks.http.plain_config import AnyHttpConfig, PlainHttpConfig
from ivy_heartbeat.checks.http.request import build_request, request_obstacles
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.net.errors import FetchError
from ivy_heartbeat.net.messages import Response

_SIGN_IN = re.compile(r"/(?:log[_-]?[io]n|sign[_-]?in|sso|saml2?|oauth2?|authorize|auth)(?![\w-])", re.I)
_HEALTH = re.compile(r"[^/]/_?(?:health\w*|readyz?|livez?|ping)(?:[/?.]|$)", re.I)
_LOGIN_HEADERS = frozenset({"authorization", "cookie", "x-api-key"})


def evaluate(config: AnyHttpConfig, context: CheckContext) -> Probe | Result:
    if not config.url:
        return Result.error("no url is set. Add one, like 'url: https://example.org/health'")
    needs_body = looks_at_body(config)
    if needs_body and config.method == "HEAD":
        return Result.error("a HEAD request gets no body to look at. Use 'method: GET'")
    request = build_request(config, config.url, context)
    return Probe(request, partial(_assess, config, context), needs_body)


def _assess(config: AnyHttpConfig, context: CheckContext, answer: Response | FetchError) -> Result:
    if isinstance(answer, FetchError):
        result = probing.no_answer(
            answer, context, statusCode=None, responseMs=answer.elapsed_ms, finalUrl=None
        )
        return result.offline() if answer.is_offline else result
    context.secrets.own_words(answer.final_url.partition("//")[0] + "//")
    all_well = f"HTTP {answer.status} in {answer.elapsed_ms} ms"
    return probing.verdict(_faults(config, answer, context), all_well, _details(answer, context.now), context)


def _faults(config: AnyHttpConfig, response: Response, context: CheckContext) -> Iterator[probing.Fault]:
    expected = listed(config.expect_status)
    if not any(response.status in status_range(status) for status in expected):
        yield "status", f"HTTP {response.status}, expected {' or '.join(map(str, expected))}"
    elif looks_at_body(config):
        yield from body_faults(config, response, context)
    elif _is_turned_away(config, response):
        yield None, "it redirects to a sign-in page, so it was not checked. Give it a valid login in headers"
    yield from probing.slowness(response.elapsed_ms, config.max_response_ms)
    if config.min_cert_days is None:
        return
    if response.cert_expires_at is not None:
        days = probing.days_left(response.cert_expires_at, context.now)
        yield from probing.certificate_expiry(days, config.min_cert_days)
    elif not context.task.takes_default("min_cert_days"):
        yield None, "there is no certificate for min_cert_days to look at. Use an https:// url"


def _is_turned_away(config: AnyHttpConfig, response: Response) -> bool:
    """True if a health URL, or a request with a login, has ended at a sign-in page.

    For any other request that is how a working site answers a stranger.
    """
    reached = response.final_url.partition("?")[0]
    if not _SIGN_IN.search(reached) or _SIGN_IN.search(config.url) or _HEALTH.search(reached):
        return False
    has_login = "@" in config.url.split("/")[2] or not _LOGIN_HEADERS.isdisjoint(
        map(str.lower, config.headers)
    )
    return has_login or bool(_HEALTH.search(config.url))


def _details(response: Response, now: int) -> JsonObject:
    timings = response.timings
    details: JsonObject = {
        "statusCode": response.status,
        "responseMs": response.elapsed_ms,
        "dnsMs": round(timings.dns),
        "connectMs": round(timings.connect),
        "firstByteMs": round(timings.first_byte),
        "finalUrl": response.final_url,
    }
    if response.cert_expires_at is not None:
        details["tlsMs"] = round(timings.tls)
        details["certDaysLeft"] = probing.days_left(response.cert_expires_at, now)
    return details


CHECK = CheckType(
    loaded_on_use(f"{__name__}.config:HttpConfig"),
    evaluate,
    lambda_obstacles=request_obstacles,
    is_probe=True,
    plain_config=PlainHttpConfig,
)
