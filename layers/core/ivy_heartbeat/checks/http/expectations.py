"""Reads the keys that say what to expect of a response."""

import functools
import re
from operator import attrgetter
from typing import Any

BODY_KEYS = ("expect_text", "reject_text", "expect_regex", "reject_regex", "expect_json")
_body_values = attrgetter(*BODY_KEYS)
_STATUS = re.compile(r"([1-9])xx|([1-9]\d\d)(?: *- *([1-9]\d\d))?")


@functools.lru_cache(maxsize=256)
def status_range(typed: int | str) -> range:
    found = _STATUS.fullmatch(str(typed))
    if found and found[1]:
        return range(int(found[1]) * 100, int(found[1]) * 100 + 100)
    if found and (statuses := range(int(found[2]), int(found[3] or found[2]) + 1)):
        return statuses
    raise ValueError("should be a status like 200, a class like 2xx, a range like 200-399, or a list of them")


def listed(value: Any) -> list[Any]:
    """Gives the values of a key that takes one or a list. An empty text counts as not set."""
    return [each for each in (value if isinstance(value, list) else [value]) if each not in (None, "")]


def looks_at_body(config: object) -> bool:
    return any(_body_values(config))
