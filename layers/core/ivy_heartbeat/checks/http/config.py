"""The keys of the `http` check: a request, and what to expect of its response."""

from collections.abc import Collection, Iterator
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from ivy_heartbeat.checks.http import json_body, patterns
from ivy_heartbeat.checks.http.expectations import BODY_KEYS, listed, status_range
from ivy_heartbeat.checks.http.request_config import RequestConfig, WebAddress
from ivy_heartbeat.checks.probe_keys import MaxResponseMs, MinCertDays
from ivy_heartbeat.model.config import Editable
from ivy_heartbeat.model.record import JsonObject


def _statuses(typed: object) -> int | str | list[int | str]:
    parts = typed if isinstance(typed, list) and typed else str(typed).split(",")
    words = [str(part).strip().lower() for part in parts]
    statuses: list[int | str] = [
        int(word) if len(status_range(word)) == 1 and word.isdigit() else word for word in words
    ]
    return statuses if isinstance(typed, list) or len(statuses) > 1 else statuses[0]


def _patterns(typed: str | list[str] | None) -> str | list[str] | None:
    for pattern in listed(typed):
        patterns.compiled(pattern)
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
