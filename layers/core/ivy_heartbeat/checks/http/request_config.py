"""The keys that say how to request a URL. The `http` check and a watch's `page` and `feed` share them."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from ivy_heartbeat.checks.probe_keys import Proxy
from ivy_heartbeat.model.config import CheckConfig, Secret
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.net.url import port_mistakes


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
