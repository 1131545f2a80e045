"""The keys of a `calendar` task."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from ivy_heartbeat.model.addresses import Addresses
from ivy_heartbeat.model.config import CheckConfig, Editable, OneOrMany, Secret

MAX_SOURCES = 50
MAX_LOOKAHEAD_HOURS = 366 * 24
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
_PLAIN_PATH = re.compile(r"(?:[~./][^:?]*|[^:?/]*|[^:?/.]*/[^:?]*)\.ics", re.IGNORECASE)


def scheme_of(source: str) -> str:
    """Empty for a file."""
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


def _filled(texts: list[str]) -> list[str]:
    return [text.strip() for text in texts if text.strip()]


_Names = Annotated[OneOrMany[str], AfterValidator(_filled)]


class CalendarConfig(CheckConfig):
    needs_one_of = ("source", "caldav_url")

    source: Secret[OneOrMany[Annotated[str, AfterValidator(_source)]]] = Field(
        default_factory=list, max_length=MAX_SOURCES
    )
    caldav_url: Annotated[str, AfterValidator(_caldav_url)] = ""
    username: str = ""
    password: Secret[str] = ""
    ca_file: str | None = None
    lookahead_hours: Editable[Annotated[float, Field(gt=0, le=MAX_LOOKAHEAD_HOURS)]] = 24
    conflict_threshold: Editable[Annotated[int, Field(ge=1)]] = 1
    calendar_name: Editable[_Names] = Field(default_factory=list)
    me: Editable[Addresses] = Field(default_factory=list)
    include_free: Editable[bool] = False
    ignore_titles: Editable[_Names] = Field(default_factory=list)

    @classmethod
    def is_secret(cls, key: str, text: str) -> bool:
        # A feed's URL typed without its scheme is no plain path: it starts with a host.
        return key != "source" or not (scheme_of(text) == "s3" or _PLAIN_PATH.fullmatch(text))
