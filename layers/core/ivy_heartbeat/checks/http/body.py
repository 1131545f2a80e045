"""Compares a response's body with what the task expects of it."""

from collections.abc import Iterator

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.http import json_body, patterns
from ivy_heartbeat.checks.http.expectations import listed
from ivy_heartbeat.checks.http.plain_config import AnyHttpConfig
from ivy_heartbeat.checks.http.request import MAX_BODY_BYTES
from ivy_heartbeat.checks.probing import Fault
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.lazy import load
from ivy_heartbeat.net.messages import Response

_TRUNCATED = f"the body goes on past the limit of {MAX_BODY_BYTES // 1_000_000} MB"


def body_faults(config: AnyHttpConfig, response: Response, context: CheckContext) -> Iterator[Fault]:
    text = load("ivy_heartbeat.net.text:decode")(response.body, response.headers.get("Content-Type", ""))
    yield from _text_faults(config, text, response.truncated, context)
    if config.expect_json and response.truncated:
        yield None, f"{_TRUNCATED}, so it cannot be read as JSON"
    elif config.expect_json:
        yield from _json_faults(config.expect_json, text, context)


def _text_faults(config: AnyHttpConfig, text: str, truncated: bool, context: CheckContext) -> Iterator[Fault]:
    def quoted(key: str, value: str, otherwise: str) -> str:
        return _in_quotes(context.secrets.scrub(value)) if context.may_repeat(key) else otherwise

    def lacks(cause: str, wanted: str) -> Fault:
        if truncated:
            return None, f"{_TRUNCATED}, and {wanted} is not in that part"
        return cause, f"the body lacks {wanted}"

    if config.expect_text and config.expect_text not in text:
        yield lacks("text", quoted("expect_text", config.expect_text, "the expected text"))
    for pattern in listed(config.expect_regex):
        if not patterns.matches(pattern, text, truncated=truncated):
            yield lacks("regex", "a match for " + quoted("expect_regex", pattern, "expect_regex"))
    if rejected := [each for each in listed(config.reject_text) if each in text]:
        yield "rejected text", "the body holds " + quoted("reject_text", rejected[0], "the rejected text")
    elif matched := [
        each for each in listed(config.reject_regex) if patterns.matches(each, text, truncated=truncated)
    ]:
        yield "rejected text", "the body matches " + quoted("reject_regex", matched[0], "reject_regex")
    elif truncated and (
        keys := [key for key in ("reject_text", "reject_regex") if listed(getattr(config, key))]
    ):
        yield None, f"{_TRUNCATED}, so {keys[0]} cannot be ruled out"


def _in_quotes(text: str) -> str:
    """Quotes text as it was typed, unless it holds a line break or the like. `repr` doubles backslashes."""
    return f"'{text}'" if text.isprintable() else repr(text)


def _json_faults(expression: str, text: str, context: CheckContext) -> Iterator[Fault]:
    scrub, in_full = context.secrets.scrub, context.may_repeat("expect_json")
    try:
        if fault := json_body.fault(expression, text, context.secrets):
            yield "json", fault if in_full else "the body fails expect_json"
    except IvyError as unusable:
        yield None, scrub(str(unusable)) if in_full else "expect_json misuses a function. Correct it"
