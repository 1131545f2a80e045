"""The keys of a `calendar` task."""

import re
from collections.abc import Collection, Iterator
from typing import Annotated

from pydantic import AfterValidator, Field

from ivy_heartbeat.checks.probe_keys import Proxy
from ivy_heartbeat.model.addresses import Addresses
from ivy_heartbeat.model.config import CheckConfig, Editable, OneOrMany, Secret
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.net.hosts import valid_host
from ivy_heartbeat.net.url import port_mistakes

MAX_SOURCES = 50
MAX_LOOKAHEAD_HOURS = 366 * 24
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
_PLAIN_PATH = re.compile(r"(?:[~./][^:?]*|[^:?/]*|[^:?/.]*/[^:?]*)\.ics", re.IGNORECASE)


def scheme_of(source: str) -> str:
    """Gives the URL scheme in lower case, or an empty text for a file's path."""
    found = _SCHEME.match(source)
    return found[1].lower() if found else ""


def _source(typed: str) -> str:
    if scheme_of(typed.strip()) not in ("", "http", "https", "webcal", "webcals", "s3"):
        raise ValueError("should be a file's path, or start with https://, http://, webcal:// or s3://")
    return typed.strip()


def _caldav_url(typed: str) -> str:
    if typed.strip() and scheme_of(typed.strip()) not in ("http", "https"):
        raise ValueError("should start with https:// or http://")
    return typed.strip()


def _trusted_host(typed: str) -> str:
    host = valid_host(typed)
    if "*" in host and not re.fullmatch(r"\*(?:\.[^.*]+){2,}", host):
        raise ValueError("should be a host like dav2.example.org, or a domain's hosts like '*.example.org'")
    return host


def _without_blanks(texts: list[str]) -> list[str]:
    return [text.strip() for text in texts if text.strip()]


_Names = Annotated[OneOrMany[str], AfterValidator(_without_blanks)]


class CalendarConfig(CheckConfig):
    needs_one_of = ("source", "caldav_url")

    source: Secret[OneOrMany[Annotated[str, AfterValidator(_source)]]] = Field(
        default_factory=list, max_length=MAX_SOURCES
    )
    caldav_url: Annotated[str, AfterValidator(_caldav_url)] = ""
    username: str = ""
    password: Secret[str] = ""
    headers: Secret[dict[str, str]] = Field(default_factory=dict)
    trusted_hosts: OneOrMany[Annotated[str, AfterValidator(_trusted_host)]] = Field(default_factory=list)
    ca_file: str | None = None
    proxy: Proxy = ""
    lookahead_hours: Editable[Annotated[float, Field(gt=0, le=MAX_LOOKAHEAD_HOURS)]] = 24
    conflict_threshold: Editable[Annotated[int, Field(ge=1)]] = 1
    calendar_name: Editable[_Names] = Field(default_factory=list)
    me: Editable[Addresses] = Field(default_factory=list)
    include_free: Editable[bool] = False
    ignore_titles: Editable[_Names] = Field(default_factory=list)

    @classmethod
    def mistakes(cls, config: JsonObject) -> Iterator[str]:
        yield from super().mistakes(config)
        yield from port_mistakes(config, "source", "caldav_url")

    @classmethod
    def skipped_defaults(cls, own: JsonObject, defaults: JsonObject) -> Collection[str]:
        """Default headers are meant for `http` tasks, and may hold a token that no calendar should get."""
        return ("headers",)

    @classmethod
    def is_secret(cls, key: str, text: str) -> bool:
        if key == "proxy":
            return "@" in text
        # File paths and S3 addresses may be shown. Anything else may be a feed's private URL, even without
        # a scheme.
        return key != "source" or not (scheme_of(text) == "s3" or _PLAIN_PATH.fullmatch(text))
