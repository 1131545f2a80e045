"""Looks for meetings that overlap."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.model.addresses import Addresses
from ivy_heartbeat.model.config import CheckConfig, Editable, OneOrMany, Secret, has_reference
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.net.reach import ca_file_obstacles, is_local_url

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


def evaluate(config: CalendarConfig, context: CheckContext) -> Result:
    from ivy_heartbeat.checks.calendar.verdict import look_for_conflicts

    if not any(config.source) and not config.caldav_url:
        return Result.error(
            "no calendar is set. Add 'source' with an .ics file or URL, "
            "or 'caldav_url', 'username' and 'password'"
        ).because("config")
    return look_for_conflicts(config, context)


def lambda_obstacles(config: JsonObject) -> list[str]:
    typed = config.get("source", [])
    sources = [str(source) for source in (typed if isinstance(typed, list) else [typed])]
    obstacles = []
    if any(not scheme_of(source) and not has_reference(source) for source in sources):
        obstacles.append("its source is a local file, which is not on Lambda. Use an https:// or s3:// URL")
    urls = [re.sub("(?i)^webcal", "http", url) for url in (*sources, str(config.get("caldav_url", "")))]
    if any(map(is_local_url, urls)):
        obstacles.append("its calendar is on this machine or its network, which Lambda cannot reach")
    return obstacles + ca_file_obstacles(config)


CHECK = CheckType(
    CalendarConfig,
    evaluate,
    imports=("ivy_heartbeat.checks.calendar.verdict",),
    lambda_obstacles=lambda_obstacles,
)
