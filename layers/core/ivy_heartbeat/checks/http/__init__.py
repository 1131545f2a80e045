"""Requests a URL, and compares the response with what the task expects."""

import functools
import re
from collections.abc import Iterator, Mapping
from functools import partial
from operator import attrgetter
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from ivy_heartbeat.checks import probing
from ivy_heartbeat.checks.base import CheckContext, CheckType, Probe, loaded_on_use
from ivy_heartbeat.checks.http import json_body
from ivy_heartbeat.checks.probing import Fault
from ivy_heartbeat.model.errors import InvalidInput, IvyError
from ivy_heartbeat.model.host import IMPORTING
from ivy_heartbeat.model.record import Frozen, JsonObject
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.net.addresses import ca_file_obstacles, url_obstacles
from ivy_heartbeat.net.errors import FetchError
from ivy_heartbeat.net.messages import Request, Response

if TYPE_CHECKING:
    from ivy_heartbeat.checks.http.config import HttpConfig, RequestConfig

MAX_BODY_BYTES = 2_000_000


def build_request(
    config: "RequestConfig | PlainHttpConfig",
    url: str,
    context: CheckContext,
    max_bytes: int = MAX_BODY_BYTES,
) -> Request:
    """Gives the request that the config describes, to pass to `fetch`."""
    if config.client_key and not config.client_cert:
        raise InvalidInput("client_key is set without client_cert. Add the certificate's file")

    path = context.host.path
    is_json = config.body and config.body.lstrip().startswith(("{", "["))
    return Request(
        url,
        config.method,
        {"Content-Type": "application/json", **config.headers} if is_json else config.headers,
        None if config.body is None else config.body.encode(errors="replace"),
        follow_redirects=config.follow_redirects,
        verify_tls=config.verify_tls,
        ca_file=path(config.ca_file) if config.ca_file else None,
        max_bytes=max_bytes,
        proxy=context.proxy(config.proxy),
        client_cert=path(config.client_cert) if config.client_cert else None,
        client_key=path(config.client_key) if config.client_key else None,
    )


def request_obstacles(config: JsonObject, url_key: str = "url") -> list[str]:
    """Says what would keep the request from working on Lambda."""
    return url_obstacles(url_key, str(config.get(url_key, "")), config.get("proxy")) + ca_file_obstacles(
        config
    )


# The stored config of an `http` task that has no secret key, read without pydantic. `HttpConfig` validated it
# when the checklist was parsed. Loading pydantic to do that again would take longer than sending a hundred
# requests.


AnyHttpConfig: TypeAlias = "HttpConfig | PlainHttpConfig"


class PlainHttpConfig(Frozen, forbid_unknown_fields=True):
    """Has the attributes and defaults of `HttpConfig`."""

    url: str = ""
    method: str = "GET"
    follow_redirects: bool = True
    verify_tls: bool = True
    ca_file: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    expect_status: int | str | list[int | str] = "2xx"
    expect_text: str | None = None
    reject_text: str | list[str] | None = None
    expect_regex: str | list[str] | None = None
    reject_regex: str | list[str] | None = None
    expect_json: str | None = None
    max_response_ms: int | None = None
    min_cert_days: int | None = None

    # The secret keys are no fields, so a config that sets one is not plain.
    headers: ClassVar[Mapping[str, str]] = MappingProxyType({})
    body: ClassVar[str | None] = None
    proxy: ClassVar[str] = ""


# `expect_regex`: regular expressions that cannot hang the process. Python's `re` can take exponential time,
# and holds the interpreter while it does. RE2's time grows in step with the text, and other threads run
# meanwhile.


MAX_PATTERN_LENGTH = 1000
# At worst, each character of the body costs one step for each instruction of the compiled pattern.
_MAX_INSTRUCTIONS = 5000
_UNSUPPORTED = re.compile(r"\(\?(?:<?[=!]|P=)|\\[1-9k]")


def compiled(pattern: str) -> Any:
    """Raises `ValueError`, for pydantic, if the pattern cannot be used."""
    import re2

    if len(pattern) > MAX_PATTERN_LENGTH:
        raise ValueError(f"is over the limit of {MAX_PATTERN_LENGTH} characters. Shorten it")
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    try:
        regex = re2.compile(pattern, options)
    except (re2.error, UnicodeError) as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else "not text"
        advice = (
            "Look-ahead, look-behind and back-references are not supported"
            if _UNSUPPORTED.search(pattern)
            else "Put a backslash before a sign like ( or * that stands for itself"
        )
        raise ValueError(
            f"is not a regular expression in RE2's syntax ({reason.partition(':')[0]}). {advice}"
        ) from None
    if regex.programsize > _MAX_INSTRUCTIONS:
        raise ValueError("is too complex. Use smaller counts in {...}")
    return regex


def matches(pattern: str, text: str, *, truncated: bool) -> bool:
    """True if the pattern matches anywhere in the text.

    If the text was truncated, a match that reaches its end does not count: `$` would match at the cut.
    """
    encoded = text.encode(errors="replace")
    found = compiled(pattern).search(encoded)
    return found is not None and not (truncated and found.end() == len(encoded))


BODY_KEYS = ("expect_text", "reject_text", "expect_regex", "reject_regex", "expect_json")
_body_values = attrgetter(*BODY_KEYS)
_STATUS = re.compile(r"([1-9])xx|([1-9]\d\d)(?: *- *([1-9]\d\d))?")


@functools.lru_cache(maxsize=256)
def status_range(typed: int | str) -> range:
    found = _STATUS.fullmatch(str(typed))
    if found and found[1]:
        return range(int(found[1]) * 100, int(found[1]) * 100 + 100)
    if found and (statuses := range(int(found[2]), int(found[3] or found[2]) + 1)):
        return statuses
    raise ValueError("should be a status like 200, a class like 2xx, a range like 200-399, or a list of them")


def listed(value: Any) -> list[Any]:
    """Gives the values of a key that takes one or a list. An empty text counts as not set."""
    return [each for each in (value if isinstance(value, list) else [value]) if each not in (None, "")]


def looks_at_body(config: object) -> bool:
    return any(_body_values(config))


_TRUNCATED = f"the body goes on past the limit of {MAX_BODY_BYTES // 1_000_000} MB"


def body_faults(config: AnyHttpConfig, response: Response, context: CheckContext) -> Iterator[Fault]:
    with IMPORTING:
        from ivy_heartbeat.net.text import decode

    text = decode(response.body, response.headers.get("Content-Type", ""))
    yield from _text_faults(config, text, response.truncated, context)
    if config.expect_json and response.truncated:
        yield None, f"{_TRUNCATED}, so it cannot be read as JSON"
    elif config.expect_json:
        yield from _json_faults(config.expect_json, text, context)


def _text_faults(config: AnyHttpConfig, text: str, truncated: bool, context: CheckContext) -> Iterator[Fault]:
    def quoted(key: str, value: str, otherwise: str) -> str:
        return _in_quotes(context.secrets.scrub(value)) if context.may_repeat(key) else otherwise

    def lacks(cause: str, wanted: str) -> Fault:
        if truncated:
            return None, f"{_TRUNCATED}, and {wanted} is not in that part"
        return cause, f"the body lacks {wanted}"

    if config.expect_text and config.expect_text not in text:
        yield lacks("text", quoted("expect_text", config.expect_text, "the expected text"))
    for pattern in listed(config.expect_regex):
        if not matches(pattern, text, truncated=truncated):
            yield lacks("regex", "a match for " + quoted("expect_regex", pattern, "expect_regex"))
    if rejected := [each for each in listed(config.reject_text) if each in text]:
        yield "rejected text", "the body holds " + quoted("reject_text", rejected[0], "the rejected text")
    elif matched := [
        each for each in listed(config.reject_regex) if matches(each, text, truncated=truncated)
    ]:
        yield "rejected text", "the body matches " + quoted("reject_regex", matched[0], "reject_regex")
    elif truncated and (
        keys := [key for key in ("reject_text", "reject_regex") if listed(getattr(config, key))]
    ):
        yield None, f"{_TRUNCATED}, so {keys[0]} cannot be ruled out"


def _in_quotes(text: str) -> str:
    """Quotes text as it was typed, unless it holds a line break or the like. `repr` doubles backslashes."""
    return f"'{text}'" if text.isprintable() else repr(text)


def _json_faults(expression: str, text: str, context: CheckContext) -> Iterator[Fault]:
    scrub, in_full = context.secrets.scrub, context.may_repeat("expect_json")
    try:
        if fault := json_body.fault(expression, text, context.secrets):
            yield "json", fault if in_full else "the body fails expect_json"
    except IvyError as unusable:
        yield None, scrub(str(unusable)) if in_full else "expect_json misuses a function. Correct it"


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


def _config_class() -> "type[HttpConfig]":
    from ivy_heartbeat.checks.http.config import HttpConfig

    return HttpConfig


CHECK = CheckType(
    loaded_on_use(_config_class),
    evaluate,
    lambda_obstacles=request_obstacles,
    is_probe=True,
    plain_config=PlainHttpConfig,
)
