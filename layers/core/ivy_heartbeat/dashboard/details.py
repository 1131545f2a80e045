"""Puts the details of a result into words: `lastPingAt: 1798213200276` becomes a label and a time."""

import re
from typing import Any, Literal

from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.structs import Frozen

MAX_DETAILS = 20

_SHOWN_ELSEWHERE = ("checkName", "checkType", "status", "severity")
_ACRONYMS = re.compile(r"\b(dns|tls|url|cpu|ip|id|ttl|json)\b")
_TIMES = range(10**11, 10**14)  # in epoch milliseconds, from 1973 to the year 5138


class Detail(Frozen):
    label: str
    kind: Literal["time", "duration", "other"]
    value: Any


def details_in_words(details: JsonObject) -> list[Detail]:
    shown = [(key, value) for key, value in details.items() if key not in _SHOWN_ELSEWHERE]
    return [_detail(key, value) for key, value in shown[:MAX_DETAILS]]


def _detail(key: str, value: object) -> Detail:
    if key.endswith("At") and (value is None or (type(value) is int and value in _TIMES)):
        return Detail(_label(key.removesuffix("At")), "time", value)
    if key.endswith("Ms") and isinstance(value, int | float):
        return Detail(_label(key.removesuffix("Ms")), "duration", round(value))
    if isinstance(value, bool):
        value = "yes" if value else "no"
    elif isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = ", ".join(value) or None
    return Detail(_label(key), "other", "none" if value is None else value)


def _label(key: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", key).lower()
    words = _ACRONYMS.sub(lambda found: found[0].upper(), words)
    return words[:1].upper() + words[1:]
