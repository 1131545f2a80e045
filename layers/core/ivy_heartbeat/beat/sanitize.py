"""Makes a result fit to store: no secrets, no control characters, plain JSON, bounded size."""

import json
import math
from collections.abc import Callable
from typing import Any

from ivy_heartbeat.model.finding import Finding
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.result import MAX_MESSAGE_LENGTH, Result
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.text import one_line, printable, shorten
from ivy_heartbeat.secrets import Secrets

MAX_DETAILS_BYTES = 16_000
_MAX_DEPTH = 6
_SIMPLE_TYPES = frozenset({str, int, bool, type(None)})
_SHORT_DETAILS = 1000  # characters; as JSON, one takes at most 12 bytes
# Longest text and longest list, tried in turn until the details fit.
_LIMITS = ((2000, 100), (300, 20), (80, 5))


def sanitize(result: Result, secrets: Secrets, *, message_is_typed: bool = False) -> Result:
    """With `message_is_typed`, the message is the user's own, and may well be meant to hold a password."""
    scrub_message = secrets.scrub_own if message_is_typed else secrets.scrub_result
    # Scrubbed before anything is cut, since half a secret would not be recognised.
    summary = one_line(_clean(result.summary, secrets.scrub_result)) or result.status
    details = result.details
    if not _is_fit(details, secrets):
        details = _bounded(_plain(details, secrets, _MAX_DEPTH))
    return replace(
        result,
        summary=summary,
        details=dict(details),
        message=result.message and shorten(_clean(result.message, scrub_message), MAX_MESSAGE_LENGTH),
        findings=result.findings and tuple(_clean_finding(each, secrets) for each in result.findings),
    )


def _clean_finding(finding: Finding, secrets: Secrets) -> Finding:
    """A watch has scrubbed its findings, but a plug-in may not, and a secret may have been read since."""
    return replace(
        finding,
        title=_clean(finding.title, secrets.scrub_result),
        link=finding.link if secrets.scrub(finding.link) == finding.link else "",
        excerpt=_clean(finding.excerpt, secrets.scrub_result),
    )


def _is_fit(details: JsonObject, secrets: Secrets) -> bool:
    """True for a few whole numbers and short, clean texts. Most details are that, and this is quick."""
    if not (_SIMPLE_TYPES.issuperset(map(type, details.values())) and set(map(type, details)) <= {str}):
        return False
    text = " ".join([*details, *map(str, details.values())])
    return len(text) <= _SHORT_DETAILS and text.isprintable() and secrets.scrub(text) == text


def _clean(text: str, scrub: Callable[[str], str]) -> str:
    cleaned = printable(scrubbed := scrub(text))
    # Taking out an escape can join the two halves of a secret.
    return cleaned if cleaned == scrubbed else scrub(cleaned)


def _plain(value: object, secrets: Secrets, depth: int) -> Any:
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict | list | tuple) and depth == 0:
        return "…"
    if isinstance(value, dict):
        return {
            _clean(str(key), secrets.scrub_key): _plain(inner, secrets, depth - 1)
            for key, inner in value.items()
        }
    if isinstance(value, list | tuple):
        return [_plain(inner, secrets, depth - 1) for inner in value]
    return _clean(str(value), secrets.scrub_result)


def _bounded(details: JsonObject) -> JsonObject:
    for longest_text, longest_list in _LIMITS:
        cut: JsonObject = _cut(details, longest_text, longest_list)
        if len(json.dumps(cut)) <= MAX_DETAILS_BYTES:
            return cut if cut == details else cut | {"truncated": True}
    return {"truncated": True}


def _cut(value: Any, longest_text: int, longest_list: int) -> Any:
    if isinstance(value, str):
        return shorten(value, longest_text)
    if isinstance(value, dict):
        return {key: _cut(inner, longest_text, longest_list) for key, inner in value.items()}
    if isinstance(value, list):
        return [_cut(inner, longest_text, longest_list) for inner in value[:longest_list]]
    return value
