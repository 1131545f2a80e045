"""Makes what a check returned fit to store: well-formed, of bounded size, and without secrets.

A check may be a plug-in, and what it quotes may come from a stranger, so nothing in a result is trusted.
"""

import json
import math
from collections.abc import Callable
from typing import Any, get_args

from ivy_heartbeat.checks.base import MAX_STATE_BYTES, CheckContext
from ivy_heartbeat.model.brain import Memory
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.job import Finding, Job
from ivy_heartbeat.model.record import JsonObject, replace
from ivy_heartbeat.model.result import MAX_MESSAGE_LENGTH, MAX_RUNS, Result, Status
from ivy_heartbeat.model.task import MAX_INTERVAL
from ivy_heartbeat.model.text import one_line, printable, shorten
from ivy_heartbeat.system.secrets import Secrets

MAX_ATTACHED = 50  # memories and jobs of one result; with its notices they must fit one transaction
_FURTHEST = 25 * MAX_INTERVAL  # from now; a time given in seconds by mistake is further than this
_STATUSES = get_args(Status)
MAX_DETAILS_BYTES = 16_000
_MAX_DEPTH = 6
_SIMPLE_TYPES = frozenset({str, int, bool, type(None)})
_SHORT_DETAILS = 1000  # characters; as JSON, one takes at most 12 bytes
# Longest text and longest list, tried in turn until the details fit.
_LIMITS = ((2000, 100), (300, 20), (80, 5))


def well_formed(result: object, context: CheckContext, max_state_bytes: int) -> Result:
    """Gives the result, with its state as it will read back. Raises `IvyError` if it cannot be stored."""
    if flaw := _flaw(result, context.now):
        raise IvyError(f"the check type {context.task.definition.type!r} returned {flaw}")
    assert isinstance(result, Result)
    if result.state is None:
        return result
    return result.keeping(_plain_state(result.state, min(max_state_bytes, MAX_STATE_BYTES)))


def _flaw(result: object, now: int) -> str:
    """Says what is wrong with the value that a check returned, or nothing if it is a sound result."""
    if not isinstance(result, Result):
        return f"{type(result).__name__} instead of a Result"
    again = result.check_again_at
    rules = {
        "status is not ok, alert or error": result.status in _STATUSES,
        "summary is not text": isinstance(result.summary, str),
        "details are not a dict": isinstance(result.details, dict),
        "causes are not all text": _all_are(result.causes, str),
        "memories are not all Memory": _all_are(result.memories, Memory),
        "jobs are not all Job": _all_are(result.jobs, Job),
        "message is not text": isinstance(result.message, str),
        "findings are not all Finding": _all_are(result.findings, Finding),
        "runs is no count": isinstance(result.runs, int) and 0 <= result.runs <= MAX_RUNS,
        "state is not a dict": result.state is None or isinstance(result.state, dict),
        "check_again_at is no time in milliseconds": again is None
        or (isinstance(again, int) and abs(again - now) <= _FURTHEST),
    }
    if not all(rules.values()):
        return "a Result whose " + next(rule for rule, holds in rules.items() if not holds)
    if len(result.memories) + len(result.jobs) > MAX_ATTACHED:
        return f"a Result whose memories and jobs are over the limit of {MAX_ATTACHED}"
    return ""


def _all_are(values: object, kind: type) -> bool:
    return isinstance(values, (tuple, list)) and (
        not values or all(isinstance(each, kind) for each in values)
    )


def _plain_state(state: JsonObject, max_bytes: int) -> JsonObject:
    try:
        encoded = json.dumps(state, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise IvyError(f"the state that the check wants to keep is not plain JSON: {error}") from None
    if len(encoded) > max_bytes:
        raise IvyError(f"the check wants to keep {len(encoded):,} bytes, over the limit of {max_bytes:,}")
    plain: JsonObject = json.loads(encoded)
    return plain


def sanitize(result: Result, secrets: Secrets, *, message_is_typed: bool = False) -> Result:
    """Masks secrets and cuts long texts. A message that the user typed may be meant to hold a password."""
    scrub_message = secrets.scrub_own if message_is_typed else secrets.scrub_result
    # Scrubbed before anything is cut, since half a secret would not be recognised.
    summary = one_line(_clean(result.summary, secrets.scrub_result)) or result.status
    details = result.details
    if not _needs_no_cleaning(details, secrets):
        details = _bounded(_plain(details, secrets, _MAX_DEPTH))
    return replace(
        result,
        summary=summary,
        details=dict(details),
        message=result.message and shorten(_clean(result.message, scrub_message), MAX_MESSAGE_LENGTH),
        findings=result.findings and tuple(_clean_finding(each, secrets) for each in result.findings),
    )


def _clean_finding(finding: Finding, secrets: Secrets) -> Finding:
    """A watch has scrubbed its findings, but a plug-in may not have, or a secret was read since."""
    return replace(
        finding,
        title=_clean(finding.title, secrets.scrub_result),
        link=finding.link if secrets.scrub(finding.link) == finding.link else "",
        excerpt=_clean(finding.excerpt, secrets.scrub_result),
    )


def _needs_no_cleaning(details: JsonObject, secrets: Secrets) -> bool:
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
