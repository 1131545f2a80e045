"""Makes pydantic configs of the `http` check's keys, with the rules that span several keys."""

from collections.abc import Collection, Iterator
from typing import Annotated

from pydantic import AfterValidator

from ivy_heartbeat.checks.http import BODY_KEYS, HttpKeys, RequestKeys, json_body, valid_url
from ivy_heartbeat.model.config import CheckConfig
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.net.addresses import port_mistakes

WebAddress = Annotated[str, AfterValidator(valid_url)]


class RequestConfig(CheckConfig, RequestKeys):
    @classmethod
    def is_secret(cls, key: str, text: str) -> bool:
        return key != "proxy" or "@" in text  # a proxy without a login may be shown

    @classmethod
    def mistakes(cls, config: JsonObject) -> Iterator[str]:
        yield from super().mistakes(config)
        yield from port_mistakes(config, "url", "page", "feed")
        if config.get("client_key") and not config.get("client_cert"):
            yield "client_key is set without client_cert. Add the certificate's file"


class HttpConfig(RequestConfig, HttpKeys):
    needs_one_of = ("url",)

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
