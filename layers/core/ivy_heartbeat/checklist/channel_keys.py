"""Reads the definition of one channel."""

import re
from typing import Any, get_args

from ivy_heartbeat.checklist import values
from ivy_heartbeat.checklist.keys import Keys, Reader, read
from ivy_heartbeat.checklist.problems import ParseError
from ivy_heartbeat.checklist.tree import KeyMap
from ivy_heartbeat.model.checklist import NO_TELEGRAM_CHAT, Channel
from ivy_heartbeat.model.job import NoticeKind
from ivy_heartbeat.model.references import REFERENCE
from ivy_heartbeat.model.task import MAX_TIMEOUT, Severity

# With each reference as `$`. One at the very end, or in the query, may hold the chat's id.
_TELEGRAM_WITHOUT_CHAT = re.compile(
    r"(?:tgram|telegram)://[^/?]*(?:/+|(?<!\$))(?:\?(?!.*(?:\bto=|\$)).*)?", re.I
)


def _apprise(value: Any) -> str:
    typed = values.address(r"[\w+]+://", "an Apprise URL, like ntfy://host/topic")(value)
    if _TELEGRAM_WITHOUT_CHAT.fullmatch(REFERENCE.sub("$", typed)):
        raise ValueError(NO_TELEGRAM_CHAT)
    return typed


def _command(value: Any) -> str | tuple[str, ...]:
    parts = value if isinstance(value, list) else [value]
    if not all(isinstance(part, str) for part in parts):
        raise ValueError("expected a shell line or a list of arguments. Quote what holds ': ' or brackets")
    if not parts or not parts[0].strip():
        raise ValueError("names no program. Write it like [my-agent, --once]")
    for part in parts:
        values.check_references(part, has_own_placeholders=True)
    return tuple(value) if isinstance(value, list) else value


def _kinds(value: Any) -> tuple[str, ...]:
    listed = value if isinstance(value, list) else values.text(value).split(",")
    if not listed:
        raise ValueError("is empty, so nothing would be sent. Name some, or remove the line to get all")
    kinds = set(map(values.one_of(get_args(NoticeKind), "kind", "kinds"), listed))
    return tuple(kind for kind in get_args(NoticeKind) if kind in kinds)


_TARGETS: dict[str, Reader] = {
    "webhook": values.web_address,
    "apprise": _apprise,
    "sns": values.address(
        r"arn:[\w-]+:sns:", "a topic's ARN, like arn:aws:sns:eu-west-1:123456789012:alerts"
    ),
    "command": _command,
}
_OPTIONS: dict[str, Reader] = {
    "headers": values.headers,
    "proxy": values.proxy,
    "kinds": _kinds,
    "min_severity": values.one_of(get_args(Severity), "severity", "severities"),
    "format": values.one_of(("notice", "agent"), "format", "formats"),
    "timeout_seconds": values.seconds(MAX_TIMEOUT),
}
_ONLY_FOR = {"headers": "webhook", "proxy": "webhook", "timeout_seconds": "command"}
_FIELDS = {"timeout_seconds": "timeout_ms"}

CHANNEL_KEYS = Keys((*_TARGETS, *_OPTIONS))


def read_channel(table: KeyMap, line: int) -> Channel:
    """Reads a channel's known keys. Any mistake raises `ParseError`: a guess could misdirect a notice."""
    kinds = [key for key in table if key in _TARGETS]
    if len(kinds) != 1:
        raise ParseError(
            line, "give it exactly one of webhook, apprise, sns and command, like `webhook: URL`"
        )
    [kind] = kinds
    target = read(kind, table[kind]._replace(value=table[kind].value or ""), _TARGETS[kind])
    fields: dict[str, Any] = {"kind": kind, "target": target}
    if isinstance(target, tuple):
        fields |= {"target": "", "arguments": target}
    for key, entry in table.items():
        if key == kind:
            continue
        if _ONLY_FOR.get(key, kind) != kind:
            raise ParseError(entry.line, f"'{key}' is only for a {_ONLY_FOR[key]}. Remove it")
        if entry.value is None:
            raise ParseError(entry.line, f"'{key}' has no value. Give it one, or remove the line")
        fields[_FIELDS.get(key, key)] = read(key, entry, _OPTIONS[key])
    if kind == "command" and fields.get("format") == "notice":
        raise ParseError(table["format"].line, "a command always gets an agent's prompt. Remove 'format'")
    return Channel(**fields)
