"""The keys of the `http` check: a request, and what to expect of its response."""

import re
from collections.abc import Collection, Iterator
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from ivy_heartbeat.checks.http import BODY_KEYS, compiled, json_body, listed, status_range
from ivy_heartbeat.checks.probe_keys import MaxResponseMs, MinCertDays, Proxy
from ivy_heartbeat.model.config import CheckConfig, Editable, Secret
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.net.addresses import port_mistakes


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


WebAddress = Annotated[str, AfterValidator(_url)]


class RequestConfig(CheckConfig):
    """Everything about a request but its URL, for which each check type has a key of its own."""

    method: Annotated[str, AfterValidator(_method)] = "GET"
    headers: Secret[dict[str, str]] = Field(default_factory=dict)
    body: Secret[Annotated[str | None, BeforeValidator(_body)]] = None
    follow_redirects: bool = True
    verify_tls: bool = True
    ca_file: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    proxy: Proxy = ""

    @classmethod
    def is_secret(cls, key: str, text: str) -> bool:
        return key != "proxy" or "@" in text  # a proxy without a login may be shown

    @classmethod
    def mistakes(cls, config: JsonObject) -> Iterator[str]:
        yield from super().mistakes(config)
        yield from port_mistakes(config, "url", "page", "feed")
        if config.get("client_key") and not config.get("client_cert"):
            yield "client_key is set without client_cert. Add the certificate's file"


def _statuses(typed: object) -> int | str | list[int | str]:
    parts = typed if isinstance(typed, list) and typed else str(typed).split(",")
    words = [str(part).strip().lower() for part in parts]
    statuses: list[int | str] = [
        int(word) if len(status_range(word)) == 1 and word.isdigit() else word for word in words
    ]
    return statuses if isinstance(typed, list) or len(statuses) > 1 else statuses[0]


def _patterns(typed: str | list[str] | None) -> str | list[str] | None:
    for pattern in listed(typed):
        compiled(pattern)
    return typed


def _one_or_more_texts(typed: object) -> object:
    if typed is not None and not all(isinstance(each, str) for each in listed(typed)):
        raise ValueError("should be text, or a list of texts. Put it in single quotes")
    return typed


_Texts = Annotated[str | list[str] | None, BeforeValidator(_one_or_more_texts)]


class HttpConfig(RequestConfig):
    needs_one_of = ("url",)

    url: WebAddress = ""
    expect_status: Editable[Annotated[int | str | list[int | str], BeforeValidator(_statuses)]] = "2xx"
    expect_text: Editable[str | None] = None
    reject_text: Editable[_Texts] = None
    expect_regex: Editable[Annotated[_Texts, AfterValidator(_patterns)]] = None
    reject_regex: Editable[Annotated[_Texts, AfterValidator(_patterns)]] = None
    expect_json: Editable[Annotated[str | None, BeforeValidator(json_body.expression)]] = None
    max_response_ms: MaxResponseMs = None
    min_cert_days: MinCertDays = None

    @classmethod
    def mistakes(cls, config: JsonObject) -> Iterator[str]:
        yield from super().mistakes(config)
        if expression := config.get("expect_json"):
            yield from (f"expect_json: {each}" for each in json_body.bad_calls(expression))

    @classmethod
    def skipped_defaults(cls, own: JsonObject, defaults: JsonObject) -> Collection[str]:
        """A HEAD request gets no body, so whichever of the two is only a default gives way."""
        if str(own.get("method")).upper() == "HEAD":
            return BODY_KEYS
        if str(defaults.get("method")).upper() == "HEAD" and any(own.get(key) for key in BODY_KEYS):
            return ("method",)
        return ()
