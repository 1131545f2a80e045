"""Reads times that come again and again, like "every two weeks" or "never before noon". Pure."""

import re

from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.schedule import Hours
from ivy_heartbeat.persona.learning.spoken_time import PARTS, UNITS, WEEKDAYS, length_of, time_of_day
from ivy_heartbeat.persona.learning.time_words import in_time_words

_UNIT = "|".join(UNITS)
_ADVERBS = {"daily": 1, "weekly": 7, "fortnight": 14, "biweekly": 14, "monthly": 30}  # in days
_CLOCK = r"(\d\d?(?::\d\d)?(?: ?[ap]m)?)\b"
_NIGHT_ENDS = 6 * 60


def find_period(text: str) -> int | None:
    """Gives the time between two messages that "twice a week" or "every other day" asks for.

    Of several it takes the longest, as in "not every day, once a week is enough".
    """
    words = in_time_words(text)
    periods = [days * DAY for adverb, days in _ADVERBS.items() if re.search(rf"\b{adverb}", words)]
    periods += [length_of(each) for each in re.findall(rf"\b(?:every|once) (\d{{1,3}} (?:{_UNIT}))", words)]
    periods += [2 * UNITS[unit] for unit in re.findall(rf"\bevery (?:other|second) ({_UNIT})", words)]
    per_unit = (
        rf"(?:\b(twice|[1-9]\d?)\b[a-z -]{{0,14}}? )?\b(?:an?|per|every|pro|im|par|al|la|por) ({_UNIT})"
    )
    for count, unit in re.findall(per_unit, words):
        periods.append(UNITS[unit] // (2 if count == "twice" else int(count or 1)))
    return max(periods, default=0) or None


def repeats(text: str) -> bool:
    """Whether the text speaks of a time that comes again, like "every Monday"."""
    each = "|".join([*WEEKDAYS, *PARTS, "weekday", "weekend"])
    pattern = (
        rf"\bevery (?:other |\d+ )?(?:{each}|{_UNIT})|\bon (?:{each})s\b|\bme (?:daily|weekly|monthly)\b"
    )
    return bool(re.search(pattern, in_time_words(text)))


def find_weekly_hours(text: str) -> tuple[Hours | None, tuple[int, ...]]:
    """Gives the hours and the weekdays of a standing wish, like "not before noon" or "never on Sundays"."""
    words = in_time_words(text)
    days = {number for number, name in enumerate(WEEKDAYS) if f"{name}s" in words}
    days |= {5, 6} if "weekends" in words else set(range(5)) if "weekdays" in words else set()
    try:
        return _hours(words), tuple(sorted(days))
    except ValueError:
        return None, tuple(sorted(days))


def _hours(words: str) -> Hours | None:
    def minute(clock: str, part: str = "") -> int:
        moment = time_of_day(clock, part)
        return moment.hour * 60 + moment.minute

    if found := re.search(rf"\b(?:between|from) {_CLOCK} (?:and|to|until) {_CLOCK}", words):
        return Hours(minute(found[1]), minute(found[2]))
    before, after = (re.search(rf"\b{word} {_CLOCK}(?! (?:{_UNIT}))", words) for word in ("before", "after"))
    if before or after:
        return Hours(
            minute(after[1], "evening") if after else 0, minute(before[1]) if before else _NIGHT_ENDS
        )
    for part, (start, _, end) in PARTS.items():
        if re.search(rf"\b{part}s\b|\b(?:in the|at) {part}\b", words):
            return Hours(0 if part == "morning" else start * 60, _NIGHT_ENDS if end == 24 else end * 60)
    return None
