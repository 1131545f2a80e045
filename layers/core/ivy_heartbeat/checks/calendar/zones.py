"""Finds the time zone that a name stands for, in the many ways that calendar programs write one."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from ivy_heartbeat.model.errors import raise_if_out_of_resources

_MAX_NAME_LENGTH = 200
_UTC_NAMES = ("z", "coordinated universal time", "universal time", "tzone://microsoft/utc")
# GMT+0100, UTC-5, +05:30, or (UTC+01:00) Amsterdam, Berlin
_STATED_OFFSET = re.compile(
    r"\(?(?:(?:utc|gmt)? ?(?P<sign>[+\u2212-]) ?(?P<hours>\d\d?)(?:[:.]?(?P<minutes>[0-5]\d))?|utc|gmt)"
    r"(?:\)(?P<places>.*)|(?: \([^()]*\))?)",
    re.ASCII,
)
_MAX_OFFSET = timedelta(hours=14)
# A winter's and a summer's day, far enough ahead that each zone follows its present rules.
_SEASONS = (datetime(2100, 1, 15, tzinfo=UTC), datetime(2100, 7, 15, tzinfo=UTC))


def well_known(name: str) -> tzinfo | None:
    """Looks up an IANA or Windows zone name."""
    try:
        return ZoneInfo(WINDOWS_TO_OLSON.get(name, name)) if 0 < len(name) < 100 else None
    except (KeyError, ValueError, OSError) as error:
        raise_if_out_of_resources(error)
        return None


def plain_name(name: str) -> str:
    """Gives a name without the letter case, quotes, escapes and spacing in which its uses may differ."""
    return " ".join(re.sub(r'["\\]', "", name).casefold().replace("_", " ").split())


def described_by(name: str) -> tzinfo | None:
    """Works out a zone that its feed does not define, from what its name says."""
    plain = plain_name(name)
    if not 0 < len(plain) <= _MAX_NAME_LENGTH:
        return None
    if plain in _UTC_NAMES:
        return UTC
    if stated := _STATED_OFFSET.fullmatch(plain):
        return _with_offset(stated)
    # A name like /mozilla.org/20070129_1/Europe/Berlin ends in the zone's usual one.
    tails = ["/".join(plain.split("/")[-count:]) for count in (3, 2) if plain.startswith("/")]
    return next((well_known(_names()[each]) for each in (plain, *tails) if each in _names()), None)


def _with_offset(stated: re.Match[str]) -> tzinfo | None:
    """Prefers a place that the name lists, because the offset before it holds only in winter."""
    offset = timedelta(hours=int(stated["hours"] or 0), minutes=int(stated["minutes"] or 0))
    if offset > _MAX_OFFSET:
        return None
    offset = offset if stated["sign"] == "+" else -offset
    for zone in filter(None, map(well_known, _zones_of(stated["places"] or ""))):
        if offset == min(moment.astimezone(zone).utcoffset() or timedelta() for moment in _SEASONS):
            return zone
    return timezone(offset)


def _zones_of(places: str) -> Iterator[str]:
    """Gives the zones that a list like "Amsterdam, Berlin" or "Eastern Time (US & Canada)" may mean."""
    for listed in re.split("[,/;:]", re.sub(r"\([^()]*\)", "", places)):
        if place := listed.strip().removesuffix(" time").removesuffix(" standard"):
            for name, zone in _names().items():
                if name == f"{place} standard time" or name.endswith(f"/{place}"):
                    yield zone


@cache
def _names() -> dict[str, str]:
    """Maps the plain form of each Windows and IANA name to its IANA name."""
    iana = {name: name for name in files("tzdata").joinpath("zones").read_text().split()}
    return {plain_name(name): zone for name, zone in (WINDOWS_TO_OLSON | iana).items()}
