"""The keys that say how to request a URL. The `http` check and a watch's `page` and `feed` share them."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from ivy_heartbeat.checks.base import CheckContext, Proxy
from ivy_heartbeat.model.config import CheckConfig, Secret
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.net.messages import Request
from ivy_heartbeat.net.reach import ca_file_obstacles, url_obstacles

MAX_BODY_BYTES = 2_000_000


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


def build_request(
    config: RequestConfig, url: str, context: CheckContext, max_bytes: int = MAX_BODY_BYTES
) -> Request:
    """Gives the request that the config describes, to pass to `fetch`."""
    if config.client_key and not config.client_cert:
        raise InvalidInput("client_key is set without client_cert. Add the certificate's file")

    def path(typed: str | None) -> Path | None:
        return context.host.path(typed) if typed else None

    is_json = config.body and config.body.lstrip().startswith(("{", "["))
    return Request(
        url,
        config.method,
        {"Content-Type": "application/json", **config.headers} if is_json else config.headers,
        None if config.body is None else config.body.encode(errors="replace"),
        follow_redirects=config.follow_redirects,
        verify_tls=config.verify_tls,
        ca_file=path(config.ca_file),
        max_bytes=max_bytes,
        proxy=context.proxy(config.proxy),
        client_cert=path(config.client_cert),
        client_key=path(config.client_key),
    )


def request_obstacles(config: JsonObject, url_key: str = "url") -> list[str]:
    """Says what would keep the request from working on Lambda."""
    return url_obstacles(url_key, str(config.get(url_key, "")), config.get("proxy")) + ca_file_obstacles(
        config
    )
