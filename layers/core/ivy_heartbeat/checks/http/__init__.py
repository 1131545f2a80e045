"""Requests a URL, and compares the response with what the task expects."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import nullcontext
from tempfile import SpooledTemporaryFile
from typing import IO, TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.checks.http import json_body
from ivy_heartbeat.model.config import CheckConfig, Editable, Secret
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.net.errors import FetchError
from ivy_heartbeat.net.reach import ca_file_obstacles, is_local_url

if TYPE_CHECKING:
    from ivy_heartbeat.net.fetch import Request, Response

MAX_BODY_BYTES = 2_000_000
# Longer bodies are kept on disk and checked one at a time, so that hundreds of them take little memory.
_SMALL_BODY_BYTES = 64_000
_one_large_body = threading.Lock()

_DAY_MS = 86_400_000
_STATUS = re.compile(r"([1-5])xx|([1-5]\d\d)(?: *- *([1-5]\d\d))?")
_CHARSET = re.compile(r'charset="?([\w-]+)', re.IGNORECASE)


def _status_range(typed: int | str) -> range:
    found = _STATUS.fullmatch(str(typed))
    if found and found[1]:
        return range(int(found[1]) * 100, int(found[1]) * 100 + 100)
    if found and (statuses := range(int(found[2]), int(found[3] or found[2]) + 1)):
        return statuses
    raise ValueError("should be a status like 200, a class like 2xx, a range like 200-399, or a list of them")


def _statuses(typed: object) -> int | str | list[int | str]:
    parts = typed if isinstance(typed, list) and typed else str(typed).split(",")
    words = [str(part).strip().lower() for part in parts]
    statuses: list[int | str] = [
        int(word) if len(_status_range(word)) == 1 and word.isdigit() else word for word in words
    ]
    return statuses if isinstance(typed, list) or len(statuses) > 1 else statuses[0]


def _url(typed: str) -> str:
    if typed.strip() and not re.match(r"https?://[^/\s]", typed.strip(), re.IGNORECASE):
        raise ValueError("should start with https:// or http:// and a host")
    return typed.strip()


def _method(typed: str) -> str:
    if not re.fullmatch(r"[A-Za-z-]+", typed):
        raise ValueError("should be one word, like GET or POST")
    return typed.upper()


def _body(typed: object) -> object:
    if isinstance(typed, dict | list):
        raise ValueError("""should be text. Put JSON in single quotes: '{"ping": 1}'""")
    return typed


class HttpConfig(CheckConfig):
    needs_one_of = ("url",)

    url: Annotated[str, AfterValidator(_url)] = ""
    method: Annotated[str, AfterValidator(_method)] = "GET"
    headers: Secret[dict[str, str]] = Field(default_factory=dict)
    body: Secret[Annotated[str | None, BeforeValidator(_body)]] = None
    expect_status: Editable[Annotated[int | str | list[int | str], BeforeValidator(_statuses)]] = "2xx"
    expect_text: Editable[str | None] = None
    expect_json: Editable[Annotated[str | None, BeforeValidator(json_body.expression)]] = None
    max_response_ms: Editable[Annotated[int, Field(gt=0)] | None] = None
    min_cert_days: Editable[Annotated[int, Field(ge=0)] | None] = None
    follow_redirects: bool = True
    verify_tls: bool = True
    ca_file: str | None = None

    @property
    def looks_at_body(self) -> bool:
        return bool(self.expect_text or self.expect_json)


# What is wrong, as a cause and a phrase for the summary. Without a cause, it could not be checked at all.
# The phrase must hold no secret: scrub whatever it quotes.
_Finding = tuple[str | None, str]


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
            response = fetch(_request(config, context), context.deadline, sink)
        except FetchError as failure:
            return _no_answer(failure, round((time.monotonic() - started) * 1000), context)
        findings = list(_findings(config, response, body, context))
    return _result(response, findings, context)


def _request(config: HttpConfig, context: CheckContext) -> "Request":
    from ivy_heartbeat.net.fetch import Request

    is_json = config.body and config.body.lstrip().startswith(("{", "["))
    return Request(
        config.url,
        config.method,
        {"Content-Type": "application/json", **config.headers} if is_json else config.headers,
        None if config.body is None else config.body.encode(errors="replace"),
        follow_redirects=config.follow_redirects,
        verify_tls=config.verify_tls,
        ca_file=context.host.path(config.ca_file) if config.ca_file else None,
        max_bytes=MAX_BODY_BYTES,
    )


def _no_answer(failure: FetchError, elapsed_ms: int, context: CheckContext) -> Result:
    for phrase in failure.own_words:
        context.secrets.own_words(phrase)
    if failure.cause == "request":
        return Result.error(str(failure))
    # An expiring certificate already has the cause "certificate". Adding "unreachable" when it expires
    # makes sure that the user is told again.
    causes = ("unreachable", "certificate") if failure.cause == "certificate" else ("unreachable",)
    return Result.alert(str(failure), statusCode=None, responseMs=elapsed_ms, finalUrl=None).because(*causes)


def _findings(
    config: HttpConfig, response: "Response", body: IO[bytes], context: CheckContext
) -> Iterator[_Finding]:
    expected = config.expect_status if isinstance(config.expect_status, list) else [config.expect_status]
    if not any(response.status in _status_range(status) for status in expected):
        yield "status", f"HTTP {response.status}, expected {' or '.join(map(str, expected))}"
    elif config.looks_at_body:
        with _one_large_body if body.tell() > _SMALL_BODY_BYTES else nullcontext():
            body.seek(0)
            yield from _body_findings(config, response, body.read(), context)
    if config.max_response_ms and response.elapsed_ms > config.max_response_ms:
        yield "slow", f"took {response.elapsed_ms} ms, over the limit of {config.max_response_ms} ms"
    if config.min_cert_days is not None:
        if response.cert_expires_at is None:
            yield None, "there is no certificate for min_cert_days to look at. Use an https:// url"
        elif (days := _days_left(response.cert_expires_at, context.now)) < config.min_cert_days:
            yield (
                "certificate",
                "the certificate " + ("has expired" if days < 0 else f"expires in {counted(days, 'day')}"),
            )


def _body_findings(
    config: HttpConfig, response: "Response", body: bytes, context: CheckContext
) -> Iterator[_Finding]:
    limit = f"the limit of {MAX_BODY_BYTES // 1_000_000} MB"
    scrub = context.secrets.scrub
    text = _decode(body, response.headers.get("Content-Type", ""))
    if config.expect_text and config.expect_text not in text:
        wanted = repr(scrub(config.expect_text)) if context.may_repeat("expect_text") else "the expected text"
        if response.truncated:
            yield None, f"the body goes on past {limit}, and {wanted} is not in that part"
        else:
            yield "text", f"the body lacks {wanted}"
    if config.expect_json and response.truncated:
        yield None, f"the body goes on past {limit}, so it cannot be read as JSON"
    elif config.expect_json:
        in_full = context.may_repeat("expect_json")
        try:
            if fault := json_body.fault(config.expect_json, text, scrub):
                yield "json", fault if in_full else "the body fails expect_json"
        except IvyError as unusable:
            yield None, scrub(str(unusable)) if in_full else "expect_json misuses a function. Correct it"


def _decode(body: bytes, content_type: str) -> str:
    charset = _CHARSET.search(content_type)
    try:
        return body.decode(charset[1] if charset else "utf-8", errors="replace")
    except (LookupError, ValueError):  # servers name charsets that do not exist
        return body.decode(errors="replace")


def _days_left(expires_at: int, now: int) -> int:
    return (expires_at - now) // _DAY_MS


def _result(response: "Response", findings: list[_Finding], context: CheckContext) -> Result:
    own_words = context.secrets.own_words
    own_words(response.final_url.partition("//")[0] + "//")
    details: dict[str, Any] = {
        "statusCode": response.status,
        "responseMs": response.elapsed_ms,
        "finalUrl": response.final_url,
    }
    if response.cert_expires_at is not None:
        details["certDaysLeft"] = _days_left(response.cert_expires_at, context.now)
    if not findings:
        return Result.ok(own_words(f"HTTP {response.status} in {response.elapsed_ms} ms"), **details)
    causes = tuple(cause for cause, _ in findings if cause)
    summary = own_words("; ".join(phrase for _, phrase in findings))
    return Result("alert" if causes else "error", summary, details, causes)


def lambda_obstacles(config: JsonObject) -> list[str]:
    obstacles = []
    if is_local_url(str(config.get("url", ""))):
        obstacles.append("its url is on this machine or its network, which Lambda cannot reach")
    return obstacles + ca_file_obstacles(config)


CHECK = CheckType(
    HttpConfig, evaluate, imports=("ivy_heartbeat.net.fetch", "jmespath"), lambda_obstacles=lambda_obstacles
)
