"""Reads the settings. A bad one is reported and keeps its default, and the others still apply."""

import json
import re
from collections.abc import Collection
from typing import Any, get_args

from ivy_heartbeat.checklist import values
from ivy_heartbeat.checklist.keys import Keys, Reader, as_key_map, read, read_each, report_unknown
from ivy_heartbeat.checklist.problems import ParseError, Problems, shown_key, suggestion
from ivy_heartbeat.checklist.tree import KeyMap, Located, given_twice, plain
from ivy_heartbeat.checklist.values import INTERVALS, check_one_frequency, hours, in_zone, typed_windows, zone
from ivy_heartbeat.model.checklist import NO_TELEGRAM_CHAT, REFERENCE, Channel, ModelSettings, Settings
from ivy_heartbeat.model.clock import DAY, HOUR, SECOND
from ivy_heartbeat.model.job import NoticeKind
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.task import MAX_CHANNELS, MAX_TIMEOUT, Severity, TaskDefinition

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
_CHANNEL_FIELDS = {"timeout_seconds": "timeout_ms"}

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
        fields[_CHANNEL_FIELDS.get(key, key)] = read(key, entry, _OPTIONS[key])
    if kind == "command" and fields.get("format") == "notice":
        raise ParseError(table["format"].line, "a command always gets an agent's prompt. Remove 'format'")
    return Channel(**fields)


MAX_DEFINED_CHANNELS = 100
MAX_CHANNEL_BYTES = 64_000  # all together; the settings are stored as one record

_NAME = re.compile(r"[\w#@][\w .#@+-]{0,63}")


def channel_names(value: Any) -> tuple[str, ...]:
    listed = value if isinstance(value, list) else values.text(value).split(",")
    names = tuple(dict.fromkeys(name for item in listed if (name := values.text(item).strip())))
    if len(names) > MAX_CHANNELS:
        raise ValueError(f"over the limit of {MAX_CHANNELS} channels for one task. Name fewer")
    return names


class Channels:
    def __init__(self, entry: Located | None, builtin: Collection[str], problems: Problems) -> None:
        self.defined: dict[str, Channel] = {}
        self._problems = problems
        self._builtin = builtin
        # Maps a lower-case name to its spelling. Unknown names are added too, so none is reported twice.
        self._spellings = {name.lower(): name for name in builtin}
        self._bytes = 0
        for name, definition in self._definitions(entry).items():
            self._spellings.setdefault(name.lower(), name)
            try:
                self.defined[self._spellings[name.lower()]] = self._channel(name, definition)
            except ParseError as error:
                problems.add("", error.line, f"channel {shown_key(name)}: {error}", "channel")

    def used(self, names: tuple[str, ...], task: str, line: int) -> tuple[str, ...]:
        """Gives a task's channel names as the settings spell them. An unknown name is reported only once."""
        for name in names:
            if name.lower() not in self._spellings:
                self._spellings[name.lower()] = name
                self._problems.add(task, line, self._why_unusable(name), "channel")
        return tuple(dict.fromkeys(self._spellings[name.lower()] for name in names if _NAME.fullmatch(name)))

    def for_people(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """Leaves out the channels of agents. If there were only those, it gives the terminal."""
        people = tuple(name for name in names if not self._is_agent(name))
        return ("terminal",) if names and not people else people

    def without_idle_agents(self, task: TaskDefinition, own: Located | None, line: int) -> TaskDefinition:
        """Reports and removes the agents' channels that the task names and cannot set to work.

        `own` is the task's key `channels`, or None if it has them from `defaults`.
        """
        agents = [name for name in task.channels if self._is_agent(name)]
        if not agents or (task.instruction and task.type != "persona"):
            return task
        source, remedy = (
            ("", "remove the channel") if own else (", from defaults,", "give the task its own 'channels'")
        )
        cause = "A persona cannot give one, so" if task.type == "persona" else "Add one, or"
        message = (
            f"the channel '{agents[0]}'{source} is an agent's, and needs an 'instruction'. {cause} {remedy}"
        )
        self._problems.add(task.name, own.line if own else line, message, "channel")
        return replace(task, channels=self.for_people(task.channels))

    def warn_of_unused_instruction(self, task: TaskDefinition, line: int) -> None:
        """Warns if all the task's channels are for people, who are never sent its instruction."""
        usable = [name for name in task.channels if name in self.defined or name == "terminal"]
        if usable and len(usable) == len(task.channels) and not any(map(self._is_agent, usable)):
            message = (
                "its 'instruction' goes to no one, since none of its channels is an agent's. "
                "Name a channel that has `format: agent` or a `command`"
            )
            self._problems.warn(task.name, line, message)

    def take_reminders(self, names: tuple[str, ...]) -> bool:
        """True if the `kinds` of any of these channels let through what `remind_every` sends."""
        kinds = (self.defined[name].kinds if name in self.defined else () for name in names)
        return any(not each or "reminder" in each for each in kinds)

    def _is_agent(self, name: str) -> bool:
        return name in self.defined and self.defined[name].is_agent

    def _why_unusable(self, name: str) -> str:
        if not _NAME.fullmatch(name):
            return "channels: takes names, not addresses. Set the channel under 'channels' in the settings"
        others = "" if self._problems.full else suggestion(name, [*self._builtin, *self.defined], "channels")
        return (
            f"the channel '{name}' is not set, so nothing reaches it. "
            f"Give it a webhook, apprise, sns or command under 'channels' in the settings. {others}"
        )

    def _definitions(self, entry: Located | None) -> dict[str, Located]:
        try:
            table = as_key_map("channels", entry, "phone: {apprise: ntfy://host/topic}")
        except ParseError as error:
            self._problems.add("", error.line, f"{error}. To choose channels, use 'defaults'", "channel")
            return {}
        definitions: dict[str, Located] = {}
        spellings: dict[str, str] = {}
        for typed, definition in table.items():
            name = spellings.setdefault(typed.lower(), typed)
            definitions[name] = definition if name == typed else given_twice(name, table[name], definition)
        return definitions

    def _channel(self, name: str, entry: Located) -> Channel:
        plain(entry.value)
        if not _NAME.fullmatch(name):
            raise ParseError(entry.line, "a name is up to 64 letters, digits, spaces and -_.#@+. Rename it")
        table, others = CHANNEL_KEYS.split(entry.value if isinstance(entry.value, dict) else {})
        report_unknown(others, CHANNEL_KEYS.names, self._problems, within=f"channel '{name}': ")
        channel = read_channel(table, entry.line)
        self._bytes += len(
            json.dumps([name, channel.target, channel.arguments, channel.headers, channel.proxy])
        )
        if len(self.defined) >= MAX_DEFINED_CHANNELS or self._bytes > MAX_CHANNEL_BYTES:
            limit = f"{MAX_DEFINED_CHANNELS} channels and {MAX_CHANNEL_BYTES:,} bytes in all"
            raise ParseError(entry.line, f"over the limit of {limit}. Remove some")
        return channel


_READERS: dict[str, Reader] = {
    "enabled": values.flag,
    "timezone": zone,
    **INTERVALS,
    "tick": values.duration(SECOND, DAY),
    "url": values.link_base,
    "proxy": values.proxy,
    "quiet_hours": values.or_nothing(hours, "never"),
    "maintenance": typed_windows,
    "keep_results": values.duration(HOUR, 400 * DAY),
}
_MAX_MODEL_HEADERS = 10
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


def _model_headers(value: Any) -> dict[str, str]:
    if len(headers := values.headers(value)) > _MAX_MODEL_HEADERS:
        raise ValueError(f"over the limit of {_MAX_MODEL_HEADERS} headers. Remove some")
    return headers


_MODEL_READERS: dict[str, Reader] = {
    "provider": values.one_of(("openai", "bedrock"), "provider", "providers"),
    "name": values.setting_text,
    "base_url": values.web_address,
    "api_key": values.setting_text,
    "proxy": values.proxy,
    "context_tokens": values.count(2048, 10_000_000),
    "max_output_tokens": values.count(1, 1_000_000),
    "reasoning_effort": values.one_of(_EFFORTS, "effort", "efforts"),
    "headers": _model_headers,
    "daily_call_limit": values.count(0, 1_000_000),
    "timeout_seconds": values.seconds(MAX_TIMEOUT),
}
_SYNC_READERS: dict[str, Reader] = {
    "path": values.address(r"s3://[^/]|(?!\w+://).", "a folder or s3://bucket/prefix")
}
_FIELDS = {"tick": "tick_ms", "timeout_seconds": "timeout_ms", "keep_results": "keep_results_ms"}
_FIELDS |= dict.fromkeys(INTERVALS, "interval_ms")

SETTING_KEYS = Keys((*_READERS, "defaults", "channels", "model", "sync"))


def read_settings(table: KeyMap, timezone: str, problems: Problems) -> Settings:
    """Reads every setting except `channels` and `defaults`. The keys of `table` are in standard spelling."""
    try:
        check_one_frequency(table)
    except ParseError as error:
        problems.add("", error.line, str(error))
        table = {key: entry for key, entry in table.items() if key not in INTERVALS}
    fields = _as_fields({"timezone": timezone, **read_each(table, _READERS, problems)})
    fields["maintenance"] = in_zone(fields.get("maintenance", ()), fields["timezone"])
    return Settings(
        **fields,
        model=_model(table.get("model"), problems),
        sync_path=_sync_path(table.get("sync"), problems),
    )


def section(key: str, entry: Located | None, example: str, problems: Problems) -> KeyMap:
    """Gives the keys nested under a setting. If it holds something else, reports that and gives none."""
    try:
        return as_key_map(key, entry, example)
    except ParseError as error:
        problems.add("", error.line, str(error))
        return {}


def _as_fields(typed: dict[str, Any]) -> dict[str, Any]:
    return {_FIELDS.get(key, key): value for key, value in typed.items()}


def _known(key: str, table: KeyMap, readers: dict[str, Reader], problems: Problems) -> KeyMap:
    known, others = Keys(readers).split(table)
    report_unknown(others, readers, problems, within=f"{key}: ")
    return {key: entry for key, entry in known.items() if entry.value is not None}


def _model(entry: Located | None, problems: Problems) -> ModelSettings | None:
    table = _known("model", section("model", entry, "provider: openai", problems), _MODEL_READERS, problems)
    if entry is None or not table:
        return None
    model = read_each(table, _MODEL_READERS, problems, "model: ")
    if "base_url" in table and "provider" not in table:
        model["provider"] = "openai"
    needed = ("provider", "base_url", "name") if model.get("provider") == "openai" else ("provider",)
    missing = [key for key in needed if not model.get(key)]
    for key in missing:
        if key not in table or key in model:  # otherwise its bad value has been reported
            problems.add("", entry.line, f"model: '{key}' is missing, so this model is not used. Add it")
    return None if missing else ModelSettings(**_as_fields(model))


def _sync_path(entry: Located | None, problems: Problems) -> str | None:
    if entry is None:
        return None
    typed = (
        {"path": entry} if isinstance(entry.value, str) else section("sync", entry, "path: ~/vault", problems)
    )
    table = _known("sync", typed, _SYNC_READERS, problems)
    if typed and not table:
        problems.add("", entry.line, "sync: 'path' is missing. Give a folder or s3://bucket/prefix")
    return read_each(table, _SYNC_READERS, problems, "sync: ").get("path")
