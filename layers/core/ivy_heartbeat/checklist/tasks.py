"""Reads tasks: applies the defaults, validates each task's keys, then its check type's config."""

import json
from collections.abc import Callable, Collection, Container
from typing import Any, get_args

from ivy_heartbeat.checklist import times, values
from ivy_heartbeat.checklist.channels import Channels, channel_names
from ivy_heartbeat.checklist.dependencies import DependsOn, parent_names
from ivy_heartbeat.checklist.keys import Keys, Reader, as_key_map, read, read_each, report_unknown
from ivy_heartbeat.checklist.maintenance import in_zone, typed_windows
from ivy_heartbeat.checklist.outline import group_name
from ivy_heartbeat.checklist.problems import ParseError, Problems, UnusableType, shown, shown_key, suggestion
from ivy_heartbeat.checklist.settings import section
from ivy_heartbeat.checklist.task_config import ValidatorCrashed, config_keys, missing_key, read_config
from ivy_heartbeat.checklist.timed import take_own_time, timed_defaults
from ivy_heartbeat.checklist.tree import KeyMap, Located, plain
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.config import CheckConfig
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.schedule import MAX_INTERVAL, MIN_INTERVAL, Schedule, Window
from ivy_heartbeat.model.task import MAX_TIMEOUT, Severity, TaskDefinition
from ivy_heartbeat.model.text import printable, shorten

MAX_DESCRIPTION_LENGTH = 2000
MAX_DEFAULT_CONFIG_BYTES = 4000  # it is copied into every task

_READERS: dict[str, Reader] = {
    "description": lambda value: shorten(printable(values.text(value or "")).strip(), MAX_DESCRIPTION_LENGTH),
    "enabled": values.flag,
    "severity": values.one_of(get_args(Severity), "severity", "severities"),
    "channels": channel_names,
    "instruction": values.instruction,
    **times.INTERVALS,
    "cron": times.cron,
    "active_hours": values.or_nothing(times.hours, "always"),
    "days": lambda value: () if value is None else times.days(value),
    "timezone": times.zone,
    "timeout_seconds": values.seconds(MAX_TIMEOUT),
    "alert_after": values.failures,
    "recover_after": values.count(1, 10_000),
    "retry_interval": values.or_nothing(values.duration(MIN_INTERVAL, MAX_INTERVAL), "never"),
    "hold_flapping": values.flag,
    "depends_on": parent_names,
    "maintenance": typed_windows,
    "group": group_name,
    "public": values.flag,
    "send_notes": values.flag,
    "remind_every": values.or_nothing(values.duration(MIN_INTERVAL, MAX_INTERVAL), "never"),
}
_MAY_BE_EMPTY = frozenset(("description", "active_hours", "days", "remind_every"))
_FIELDS = {
    "timeout_seconds": "timeout_ms",
    "remind_every": "remind_every_ms",
    "retry_interval": "retry_interval_ms",
}
_FIELDS |= dict.fromkeys(times.INTERVALS, "interval_ms")
_SCHEDULE_FIELDS = ("interval_ms", "cron", "at", "timezone", "active_hours", "days")

TASK_KEYS = Keys(("type", *_READERS, "config"))


class TaskReader:
    def __init__(
        self,
        config_of: Callable[[str], type[CheckConfig]],
        type_names: Collection[str],
        channels: Channels,
        problems: Problems,
        was_in_use: Callable[[str], bool],
    ) -> None:
        self._type_names = type_names
        self._was_in_use = was_in_use
        self._unusable: dict[str, str] = {}  # by type name, why it cannot be loaded
        self._config_of = config_of
        self._models: dict[str, type[CheckConfig]] = {}
        self._readers = {"type": self._type_name, **_READERS}
        self._channels = channels
        self._problems = problems
        self._enabled = True
        self._defaults: dict[str, Any] = {}
        self._default_config: KeyMap = {}
        self._maintenance: tuple[Window, ...] = ()
        self.depends_on: dict[str, list[DependsOn]] = {}  # by task name; linked once all tasks are read

    @property
    def default_channels(self) -> tuple[str, ...]:
        return tuple(self._defaults.get("channels", ("terminal",)))

    def set_defaults(self, settings: Settings, entry: Located | None) -> None:
        table, flat = TASK_KEYS.split(section("defaults", entry, "severity: high", self._problems))
        nested = section("defaults: config", table.get("config"), "verify_tls: false", self._problems)
        try:
            nested = self._move_task_keys(nested, table, "")
            times.check_one_frequency(table)
        except ParseError as error:
            self._problems.add("", error.line, f"defaults: {error}")
            table = {key: each for key, each in table.items() if key not in times.FREQUENCY_KEYS}
        fields = self._as_fields(read_each(table, self._readers, self._problems, "defaults: "), table, "")
        self._enabled, self._maintenance = settings.enabled, settings.maintenance
        self._defaults = {"timezone": settings.timezone, "interval_ms": settings.interval_ms} | fields
        config = flat | nested
        typed = read_each(config, dict.fromkeys(config, json.dumps), self._problems, "defaults: ")
        if entry and sum(len(key) + len(value) for key, value in typed.items()) > MAX_DEFAULT_CONFIG_BYTES:
            limit = f"{MAX_DEFAULT_CONFIG_BYTES:,} bytes"
            self._problems.add(
                "", entry.line, f"defaults: its config is over the limit of {limit}. Shorten it"
            )
        else:
            self._default_config = {key: config[key] for key in typed}

    def report_unused_defaults(self) -> None:
        """Reports the config keys in `defaults` that no task's check type has."""
        if self._unusable:  # they may be the keys of the type that did not load
            return
        in_use = [config_keys(model) for model in self._models.values()]
        unused = {
            key: each for key, each in self._default_config.items() if not any(key in keys for keys in in_use)
        }
        known = dict.fromkeys(name for keys in (TASK_KEYS, *in_use) for name in keys.names)
        report_unknown(unused, known, self._problems, within="defaults: ")

    def read(self, name: str, line: int, typed: KeyMap, position: int) -> TaskDefinition:
        """Reads one task. Raises `ParseError` for a mistake that stops it, and reports the others."""
        table, flat = TASK_KEYS.split(typed)
        for entry in flat.values():
            plain(entry.value)
        problems_before = self._problems.count
        self._drop_empty(table, name)
        check_type = (
            read("type", table.pop("type"), self._type_name)
            if "type" in table
            else self._defaults.get("type")
        )
        if check_type is None:
            raise _no_type(flat, line)
        model = self._model(check_type, name, line)
        nested = as_key_map("config", table.get("config"), "url: https://example.org")
        nested = self._move_task_keys(nested, table, name, config_keys(model) if model else ())
        self._drop_empty(table, name)
        times.check_one_frequency(table)
        own = {key: read(key, entry, self._readers[key]) for key, entry in table.items() if key != "config"}
        defaults = self._defaults
        if model and model.is_timed:
            defaults = timed_defaults(defaults) | take_own_time(table, [flat, nested], line)
        fields: dict[str, Any] = defaults | self._as_fields(own, table, name) | {"type": check_type}
        # Without its model, nothing says which keys are secret, so none is stored.
        config = self._config(model, [flat, nested], name, line) if model else {}
        # An earlier problem, such as a misspelt key, may be the reason, and a disabled task may be a draft.
        worth_telling = self._problems.count == problems_before and fields.get("enabled", True)
        if (
            model
            and worth_telling
            and (missing := missing_key(model, config | {"instruction": fields.get("instruction")}))
        ):
            message = f"{missing} is missing, so each run is an error. Add it"
            self._problems.add(name, line, message, shown_in_result=True)
        schedule = Schedule(**{key: fields.pop(key) for key in _SCHEDULE_FIELDS if key in fields})
        fields["maintenance"] = in_zone(fields.get("maintenance", ()), schedule.timezone) + self._maintenance
        fields["alert_after_is_own"] = "alert_after" in own
        if "depends_on" in fields:
            self.depends_on[name] = [fields.pop("depends_on")]
        fields["enabled"] = self._enabled and fields.get("enabled", True)
        return TaskDefinition(name=name, position=position, schedule=schedule, config=config, **fields)

    def _as_fields(self, typed: dict[str, Any], table: KeyMap, name: str) -> dict[str, Any]:
        """Turns validated checklist keys into fields of `TaskDefinition` and `Schedule`."""
        fields = {_FIELDS.get(key, key): value for key, value in typed.items()}
        if "interval_ms" in fields:
            fields["cron"] = None
        if "alert_after" in fields:
            fields["alert_after"], fields["alert_window"] = fields["alert_after"]
        if "depends_on" in fields:
            fields["depends_on"] = DependsOn(fields["depends_on"], table["depends_on"].line, name)
        if "channels" in fields:
            fields["channels"] = self._channels.used(fields["channels"], name, table["channels"].line)
        return fields

    def _type_name(self, value: Any) -> str:
        """Also accepts the name of a plug-in that was in use and is gone, so that its tasks give `error`."""
        name = values.choice_name(value)
        if name in self._type_names or (name and self._was_in_use(name)):
            return name
        raise ValueError(self._unknown_type(value))

    def _unknown_type(self, value: Any) -> str:
        advice = suggestion(value, list(self._type_names), "types")
        advice += "" if advice.endswith("?") else "."
        return f"{shown(value)} is not a known check type. {advice} If it is a plug-in, install its package"

    def _model(self, check_type: str, name: str, line: int) -> type[CheckConfig] | None:
        """Gives the type's config class. If it cannot be loaded, reports that and gives None."""
        if check_type not in self._models and check_type not in self._unusable:
            try:
                self._models[check_type] = self._config_of(check_type)
            except UnusableType as failure:
                is_installed = check_type in self._type_names
                self._unusable[check_type] = str(failure) if is_installed else self._unknown_type(check_type)
        if check_type in self._unusable:
            self._problems.add(name, line, f"type: {self._unusable[check_type]}")
        return self._models.get(check_type)

    def _config(self, model: type[CheckConfig], typed: list[KeyMap], name: str, line: int) -> JsonObject:
        """Reads the config keys, which may stand beside `type` or under `config`."""
        keys = config_keys(model)
        table, others = keys.split(*typed)
        for entry in others.values():
            plain(entry.value)
        report_unknown(others, (*keys.names, *TASK_KEYS.names), self._problems, name)
        self._drop_empty(table, name)
        try:
            return read_config(model, keys.split(self._default_config)[0] | table, line)
        except ValidatorCrashed as crash:
            message = f"its check type raised {crash} while reading this config, so each run is an error"
            self._problems.add(name, line, f"{message}. Correct the config, or update the plug-in")
            # Stored as typed: each run validates it again, and gives the error's text without secrets.
            return crash.typed

    def _move_task_keys(
        self, nested: KeyMap, table: KeyMap, name: str, own_keys: Container[str] = ()
    ) -> KeyMap:
        """Moves task keys that stand under `config` into `table`, and gives the keys that are left.

        Checklists are often written as `config: {interval_minutes: 5}`. A key that the check type declares
        itself (`own_keys`) stays config, and a value beside `type` wins.
        """
        found, rest = TASK_KEYS.split({key: each for key, each in nested.items() if key not in own_keys})
        beside = {key: entry for key, entry in table.items() if entry.value is not None}
        for key, entry in found.items():
            rivals = [
                each
                for each in (times.FREQUENCY_KEYS if key in times.FREQUENCY_KEYS else [key])
                if each in beside
            ]
            if key in ("type", "config") and not rivals:
                self._problems.add(name, entry.line, f"'{key}' has no effect under 'config'. Move it up")
            elif not rivals:
                table[key] = entry
            elif rivals != [key] or plain(entry.value) != plain(beside[key].value):
                message = f"'{key}' under 'config' has no effect, since '{rivals[0]}' is set too. Keep one"
                self._problems.add(name, entry.line, message)
        return rest | {key: each for key, each in nested.items() if key in own_keys}

    def _drop_empty(self, table: KeyMap, name: str) -> None:
        """Removes keys that have no value, and reports them: to YAML, `expect_text: #1` has none either."""
        for key in [key for key, entry in table.items() if entry.value is None and key not in _MAY_BE_EMPTY]:
            line = table.pop(key).line
            if key != "config":
                advice = "Give it one, in quotes if it starts with # or is the word null, or remove the line"
                self._problems.add(name, line, f"'{key}' has no value and is ignored. {advice}")


def _no_type(others: KeyMap, line: int) -> ParseError:
    """Describes a missing `type`, and points to a misspelt one if there is one."""
    for key in list(others)[:20]:
        if (advice := suggestion(key, ["type"], "keys")).endswith("?"):
            return ParseError(
                others[key].line, f"'type' is missing, and {shown_key(key)} is unknown. {advice}"
            )
    return ParseError(
        line, "'type' is missing. Add one, like `type: http`. A note in Markdown is fenced as ```text"
    )
