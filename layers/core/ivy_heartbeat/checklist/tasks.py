"""Reads one task: its own keys over the defaults, then its check type's config."""

import json
from collections.abc import Callable, Collection
from typing import Any, get_args

from ivy_heartbeat.checklist import times, values
from ivy_heartbeat.checklist.channels import Channels, channel_names
from ivy_heartbeat.checklist.keys import Keys, Reader, as_key_map, read, read_each, report_unknown
from ivy_heartbeat.checklist.problems import Fault, Problems, shown_key, suggestion
from ivy_heartbeat.checklist.settings import section
from ivy_heartbeat.checklist.task_config import config_keys, read_config
from ivy_heartbeat.checklist.tree import KeyMap, Located, plain
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.config import CheckConfig
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.schedule import MAX_INTERVAL, MIN_INTERVAL, Schedule
from ivy_heartbeat.model.task import MAX_TIMEOUT, Severity, TaskDefinition
from ivy_heartbeat.model.text import printable, shorten

MAX_DESCRIPTION_LENGTH = 2000
MAX_DEFAULT_CONFIG_BYTES = 4000  # it is copied into every task

_READERS: dict[str, Reader] = {
    "description": lambda value: shorten(printable(values.text(value or "")).strip(), MAX_DESCRIPTION_LENGTH),
    "enabled": values.flag,
    "severity": values.one_of(get_args(Severity), "severity", "severities"),
    "channels": channel_names,
    **times.INTERVALS,
    "cron": times.cron,
    "active_hours": values.or_nothing(times.hours, "always"),
    "days": lambda value: () if value is None else times.days(value),
    "timezone": times.zone,
    "timeout_seconds": values.seconds(MAX_TIMEOUT),
    "alert_after": values.count(1, 10_000),
    "remind_every": values.or_nothing(values.span(MIN_INTERVAL, MAX_INTERVAL), "never"),
}
_MAY_BE_EMPTY = frozenset(("description", "active_hours", "days", "remind_every"))
_FIELDS = {"timeout_seconds": "timeout_ms", "remind_every": "remind_every_ms"}
_FIELDS |= dict.fromkeys(times.INTERVALS, "interval_ms")
_SCHEDULE_FIELDS = ("interval_ms", "cron", "timezone", "active_hours", "days")

TASK_KEYS = Keys(("type", *_READERS, "config"))


class TaskReader:
    def __init__(
        self,
        config_of: Callable[[str], type[CheckConfig]],
        type_names: Collection[str],
        channels: Channels,
        problems: Problems,
    ) -> None:
        self._config_of = config_of
        self._models: dict[str, type[CheckConfig]] = {}
        self._readers = {"type": values.one_of(tuple(type_names), "check type", "types"), **_READERS}
        self._channels = channels
        self._problems = problems
        self._enabled = True
        self._defaults: dict[str, Any] = {}
        self._default_config: KeyMap = {}

    @property
    def default_channels(self) -> tuple[str, ...]:
        return tuple(self._defaults.get("channels", ("terminal",)))

    def set_defaults(self, settings: Settings, entry: Located | None) -> None:
        table, flat = TASK_KEYS.split(section("defaults", entry, "severity: high", self._problems))
        try:
            times.check_one_cadence(table)
        except Fault as fault:
            self._problems.add("", fault.line, f"defaults: {fault}")
            table = {key: each for key, each in table.items() if key != "cron" and key not in times.INTERVALS}
        fields = self._as_fields(read_each(table, self._readers, self._problems, "defaults: "), table, "")
        self._enabled = settings.enabled
        self._defaults = {"timezone": settings.timezone, "interval_ms": settings.interval_ms} | fields
        config = flat | section("defaults: config", table.get("config"), "verify_tls: false", self._problems)
        typed = read_each(config, dict.fromkeys(config, json.dumps), self._problems, "defaults: ")
        if entry and sum(len(key) + len(value) for key, value in typed.items()) > MAX_DEFAULT_CONFIG_BYTES:
            limit = f"{MAX_DEFAULT_CONFIG_BYTES:,} bytes"
            self._problems.add(
                "", entry.line, f"defaults: its config is over the limit of {limit}. Shorten it"
            )
        else:
            self._default_config = {key: config[key] for key in typed}

    def report_unused_defaults(self) -> None:
        in_use = [config_keys(model) for model in self._models.values()]
        unused = {
            key: each for key, each in self._default_config.items() if not any(key in keys for keys in in_use)
        }
        known = dict.fromkeys(name for keys in (TASK_KEYS, *in_use) for name in keys.names)
        report_unknown(unused, known, self._problems, within="defaults: ")

    def read(self, name: str, line: int, typed: KeyMap, position: int) -> TaskDefinition:
        """Raises `Fault` for what stops the task. Lesser problems are reported here."""
        table, flat = TASK_KEYS.split(typed)
        for entry in flat.values():
            plain(entry.value)
        self._drop_empty(table, name)
        times.check_one_cadence(table)
        own = {key: read(key, entry, self._readers[key]) for key, entry in table.items() if key != "config"}
        fields = self._defaults | self._as_fields(own, table, name)
        if "type" not in fields:
            raise _no_type(flat, line)
        config = self._config(fields["type"], flat, table.get("config"), name, line)
        schedule = Schedule(**{key: fields.pop(key) for key in _SCHEDULE_FIELDS if key in fields})
        fields["enabled"] = self._enabled and fields.get("enabled", True)
        return TaskDefinition(name=name, position=position, schedule=schedule, config=config, **fields)

    def _as_fields(self, typed: dict[str, Any], table: KeyMap, name: str) -> dict[str, Any]:
        fields = {_FIELDS.get(key, key): value for key, value in typed.items()}
        if "interval_ms" in fields:
            fields["cron"] = None
        if "channels" in fields:
            fields["channels"] = self._channels.used(fields["channels"], name, table["channels"].line)
        return fields

    def _config(
        self, check_type: str, flat: KeyMap, entry: Located | None, name: str, line: int
    ) -> JsonObject:
        if check_type not in self._models:
            self._models[check_type] = self._config_of(check_type)
        model = self._models[check_type]
        keys = config_keys(model)
        table, others = keys.split(flat, as_key_map("config", entry, "url: https://example.org"))
        for key in list(others):
            plain(others[key].value)
            if key in TASK_KEYS:
                message = f"{shown_key(key)} has no effect under 'config'. Put it beside 'type'"
                self._problems.add(name, others.pop(key).line, message)
        report_unknown(others, (*keys.names, *TASK_KEYS.names), self._problems, name)
        self._drop_empty(table, name)
        return read_config(model, keys.split(self._default_config)[0] | table, line)

    def _drop_empty(self, table: KeyMap, name: str) -> None:
        """Worth a word, since `expect_text: #1` is empty too."""
        for key in [key for key, entry in table.items() if entry.value is None and key not in _MAY_BE_EMPTY]:
            line = table.pop(key).line
            if key != "config":
                advice = "Give it one, in quotes if it starts with # or is the word null, or remove the line"
                self._problems.add(name, line, f"'{key}' has no value and is ignored. {advice}")


def _no_type(others: KeyMap, line: int) -> Fault:
    for key in list(others)[:20]:
        if (advice := suggestion(key, ["type"], "keys")).endswith("?"):
            return Fault(others[key].line, f"'type' is missing, and {shown_key(key)} is unknown. {advice}")
    return Fault(
        line, "'type' is missing. Add one, like `type: http`. A note in Markdown is fenced as ```text"
    )
