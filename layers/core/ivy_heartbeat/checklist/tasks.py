"""Reads tasks: applies the defaults, validates each task's keys, then its check type's config."""

import json
import re
from collections.abc import Container, Iterator
from functools import cache
from typing import Any, get_args

from ivy_heartbeat.checklist import values
from ivy_heartbeat.checklist.keys import Keys, Reader, as_key_map, read, read_each, report_unknown
from ivy_heartbeat.checklist.outline import (
    DependsOn,
    Groups,
    RawGroup,
    RawTask,
    clean_notes,
    group_name,
    parent_names,
)
from ivy_heartbeat.checklist.problems import ParseError, Problems, UnusableType, shown_key, suggestion
from ivy_heartbeat.checklist.settings import Channels, channel_names
from ivy_heartbeat.checklist.task_config import (
    CheckTypes,
    ConfigDefaults,
    ValidatorCrashed,
    config_keys,
    config_with_defaults,
    missing_key,
    mistakes_in,
)
from ivy_heartbeat.checklist.tree import KeyMap, Located, plain
from ivy_heartbeat.checklist.values import (
    FREQUENCY_KEYS,
    INTERVALS,
    check_one_frequency,
    cron,
    days,
    hours,
    in_zone,
    typed_windows,
    zone,
)
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.config import CheckConfig
from ivy_heartbeat.model.record import Frozen, JsonObject, replace
from ivy_heartbeat.model.task import (
    MAX_INTERVAL,
    MAX_TIMEOUT,
    MIN_INTERVAL,
    Schedule,
    Severity,
    TaskDefinition,
)
from ivy_heartbeat.model.text import nearest, printable, shorten
from ivy_heartbeat.model.times import parse_date_and_time

MAX_DESCRIPTION_LENGTH = 2000

READERS: dict[str, Reader] = {
    "description": lambda value: shorten(printable(values.text(value or "")).strip(), MAX_DESCRIPTION_LENGTH),
    "enabled": values.flag,
    "severity": values.one_of(get_args(Severity), "severity", "severities"),
    "channels": channel_names,
    "instruction": values.instruction,
    **INTERVALS,
    "cron": cron,
    "active_hours": values.or_nothing(hours, "always"),
    "days": lambda value: () if value is None else days(value),
    "timezone": zone,
    "timeout_seconds": values.seconds(MAX_TIMEOUT),
    "alert_after": values.failures,
    "recover_after": values.count(1, 10_000),
    "retry_interval": values.or_nothing(values.duration(MIN_INTERVAL, MAX_INTERVAL), "never"),
    "hold_flapping": values.flag,
    "depends_on": parent_names,
    "maintenance": typed_windows,
    "group": group_name,
    "public": values.flag,
    "notes": lambda value: clean_notes(values.text(value)),
    "send_notes": values.flag,
    "remind_every": values.or_nothing(values.duration(MIN_INTERVAL, MAX_INTERVAL), "never"),
}
MAY_BE_EMPTY = frozenset(("description", "active_hours", "days", "remind_every"))
FIELDS = {
    "timeout_seconds": "timeout_ms",
    "remind_every": "remind_every_ms",
    "retry_interval": "retry_interval_ms",
}
FIELDS |= dict.fromkeys(INTERVALS, "interval_ms")
SCHEDULE_FIELDS = ("interval_ms", "cron", "at", "timezone", "active_hours", "days")

TASK_KEYS = Keys(("type", *READERS, "config"))
# Plug-ins for the first release may declare these names. For a type that does, the key is its config.
YIELDING_KEYS = (
    *("instruction", "recover_after", "retry_interval", "hold_flapping", "depends_on"),
    *("maintenance", "group", "public", "notes", "send_notes"),
)


def as_fields(typed: dict[str, Any], table: KeyMap, name: str, channels: Channels) -> dict[str, Any]:
    """Turns validated keys into fields of `TaskDefinition` and `Schedule`. `name` is empty for `defaults`."""
    fields = {FIELDS.get(key, key): value for key, value in typed.items()}
    if "interval_ms" in fields:
        fields["cron"] = None
    if "alert_after" in fields:
        fields["alert_after"], fields["alert_window"] = fields["alert_after"]
    if "depends_on" in fields:
        fields["depends_on"] = DependsOn(fields["depends_on"], table["depends_on"].line, name)
    if "channels" in fields:
        fields["channels"] = channels.used(fields["channels"], name, table["channels"].line)
    return fields


def move_task_keys(
    nested: KeyMap, table: KeyMap, name: str, problems: Problems, own_keys: Container[str] = ()
) -> KeyMap:
    """Moves task keys that stand under `config` into `table`, and gives the keys that are left.

    Checklists are often written as `config: {interval_minutes: 5}`. A key that the check type declares
    itself (`own_keys`) stays config, and a value beside `type` wins.
    """
    found, rest = TASK_KEYS.split({key: each for key, each in nested.items() if key not in own_keys})
    beside = {key: entry for key, entry in table.items() if entry.value is not None}
    for key, entry in found.items():
        rivals = [each for each in (FREQUENCY_KEYS if key in FREQUENCY_KEYS else [key]) if each in beside]
        if key in ("type", "config") and not rivals:
            problems.add(name, entry.line, f"'{key}' has no effect under 'config'. Move it up")
        elif not rivals:
            table[key] = entry
        elif rivals != [key] or plain(entry.value) != plain(beside[key].value):
            message = f"'{key}' under 'config' has no effect, since '{rivals[0]}' is set too. Keep one"
            problems.add(name, entry.line, message)
    return rest | {key: each for key, each in nested.items() if key in own_keys}


def drop_empty(table: KeyMap, name: str, problems: Problems) -> None:
    """Removes keys that have no value, and reports them: to YAML, `expect_text: #1` has none either."""
    for key in [key for key, entry in table.items() if entry.value is None and key not in MAY_BE_EMPTY]:
        line = table.pop(key).line
        if key != "config":
            advice = "Give it one, in quotes if it starts with # or is the word null, or remove the line"
            problems.add(name, line, f"'{key}' has no value and is ignored. {advice}")


# The fields that `defaults` do not give to a timed task. Its `timezone` is not among them.
_OWN_FIELDS = ("interval_ms", "cron", "active_hours", "days", "retry_interval_ms")
_LAST_YEAR = 2200  # stored times sort correctly until 2286
_AT = Keys(["at"])


def timed_defaults(defaults: dict[str, Any]) -> dict[str, Any]:
    return {field: value for field, value in defaults.items() if field not in _OWN_FIELDS}


def take_own_time(table: KeyMap, config_tables: list[KeyMap], line: int) -> dict[str, Any]:
    """Takes `at` out of the task's config, and gives the fields that a timed task has besides the usual ones.

    `table` holds the task keys. Raises `ParseError` unless exactly one key says when the task runs.
    """
    entry = _AT.split(*config_tables)[0].get("at")
    for config in config_tables:
        for key in [key for key in config if key in _AT]:
            del config[key]
    frequency = next((key for key in FREQUENCY_KEYS if key in table), None)
    if entry is None or entry.value is None:
        if frequency is None:
            raise ParseError(
                line,
                "it has no time of its own, and takes none from 'defaults'. "
                'Add one, like `cron: "0 9 * * *"`, `at: 2027-01-01 09:00` or `interval: 2h`',
            )
        return {"is_timed": True}
    if frequency:
        raise ParseError(entry.line, f"'at' and '{frequency}' both say when. Keep one")
    return {"is_timed": True, "at": read("at", entry, _single_time)}


def _single_time(value: Any) -> str:
    try:
        moment = parse_date_and_time(values.text(value))
    except ValueError as error:
        raise ValueError(f"{error}. For a time that repeats, use 'cron'") from None
    if moment.year > _LAST_YEAR:
        raise ValueError(f"give a year up to {_LAST_YEAR}")
    return moment.isoformat(" ", "seconds" if moment.second else "minutes")


MAX_DEFAULT_CONFIG_BYTES = 4000  # it is copied into every task


class Defaults(Frozen):
    """What a task takes from the settings and from the groups around it."""

    fields: dict[str, Any]  # of `TaskDefinition` and `Schedule`
    config: tuple[ConfigDefaults, ...] = ()  # from the inside out
    depends_on: tuple[DependsOn, ...] = ()  # the same


class DefaultsReader:
    def __init__(
        self,
        settings: Settings,
        entry: Located | None,
        types: CheckTypes,
        channels: Channels,
        problems: Problems,
    ) -> None:
        self._types = types
        self._channels = channels
        self._problems = problems
        base = Defaults(
            {
                "timezone": settings.timezone,
                "interval_ms": settings.interval_ms,
                "channels": settings.default_channels,
            }
        )
        self._read: dict[RawGroup | None, Defaults] = {None: self._over(base, entry, "defaults: ")}

    def of(self, group: RawGroup | None) -> Defaults:
        """Gives the defaults inside a group, or with None those outside any."""
        if group is not None and group not in self._read:
            outer = self.of(group.outer)
            # The group's name takes the place of a `group` key further out.
            outer = replace(outer, fields={key: each for key, each in outer.fields.items() if key != "group"})
            self._read[group] = self._over(outer, group.defaults, f"defaults of '{group.name}': ")
        return self._read[group]

    def stopped_tasks(self) -> Iterator[tuple[str, ParseError]]:
        """Gives the tasks that a bad value in `defaults` stops. It is known only once all are read."""
        for defaults in self._read.values():
            yield from defaults.config[0].stopped_tasks()

    def report_unused(self) -> None:
        """Reports the config keys that no task's check type has."""
        if self._types.any_unusable:  # they may be the keys of the type that did not load
            return
        in_use = self._types.keys_in_use()
        for layer in (defaults.config[0] for defaults in self._read.values()):
            for key, entry in layer.table.items():
                if key in in_use:
                    continue
                if key in self._types.built_in_keys():
                    message = f"{layer.within}{shown_key(key)} is skipped, since no task's type has this key"
                    self._problems.warn("", entry.line, message)
                else:
                    known = dict.fromkeys((*TASK_KEYS.names, *in_use.names))
                    report_unknown({key: entry}, known, self._problems, within=layer.within)

    def _over(self, outer: Defaults, entry: Located | None, within: str) -> Defaults:
        table, flat = TASK_KEYS.split(self._keys(within.removesuffix(": "), entry, "severity: high"))
        nested = self._keys(f"{within}config", table.get("config"), "verify_tls: false")
        try:
            nested = move_task_keys(nested, table, "", self._problems)
            check_one_frequency(table)
        except ParseError as error:
            self._problems.add("", error.line, f"{within}{error}")
            table = {key: each for key, each in table.items() if key not in FREQUENCY_KEYS}
        typed = read_each(table, {"type": self._types.name, **READERS}, self._problems, within)
        fields = as_fields(typed, table, "", self._channels)
        depends_on = [fields.pop("depends_on")] if "depends_on" in fields else []
        config = ConfigDefaults(
            self._config(flat | nested, entry, within),
            within,
            also_task_keys={key: table[key] for key in YIELDING_KEYS if key in typed},
        )
        return Defaults(outer.fields | fields, (config, *outer.config), (*depends_on, *outer.depends_on))

    def _keys(self, key: str, entry: Located | None, example: str) -> KeyMap:
        try:
            return as_key_map(key, entry, example)
        except ParseError as error:
            self._problems.add("", error.line, str(error))
            return {}

    def _config(self, table: KeyMap, entry: Located | None, within: str) -> KeyMap:
        typed = read_each(table, dict.fromkeys(table, json.dumps), self._problems, within)
        if entry and sum(len(key) + len(value) for key, value in typed.items()) > MAX_DEFAULT_CONFIG_BYTES:
            limit = f"{MAX_DEFAULT_CONFIG_BYTES:,} bytes"
            self._problems.add("", entry.line, f"{within}its config is over the limit of {limit}. Shorten it")
            return {}
        return {key: table[key] for key in typed}


class TaskReader:
    def __init__(
        self,
        settings: Settings,
        types: CheckTypes,
        channels: Channels,
        groups: Groups,
        problems: Problems,
        *,
        host_has_model: bool,
    ) -> None:
        self._has_model = host_has_model or settings.model is not None
        self._settings = settings
        self._types = types
        self._channels = channels
        self._groups = groups
        self._problems = problems
        self.depends_on: dict[str, list[DependsOn]] = {}  # by task name; linked once all tasks are read

    def read(self, task: RawTask, typed: KeyMap, defaults: Defaults, position: int) -> TaskDefinition:
        """Reads one task. Raises `ParseError` for a mistake that stops it, and reports the others."""
        name, line = task.name, task.line
        table, flat = TASK_KEYS.split(typed)
        for entry in flat.values():
            plain(entry.value)
        problems_before = self._problems.count
        drop_empty(table, name, self._problems)
        check_type = (
            read("type", table.pop("type"), self._types.name)
            if "type" in table
            else defaults.fields.get("type")
        )
        if check_type is None:
            raise _no_type(flat, line)
        model = self._model(check_type, name, line)
        declared: Container[str] = config_keys(model) if model else ()
        yielded = _yielding_keys(model)
        flat |= {key: table.pop(key) for key in yielded if key in table}
        nested = as_key_map("config", table.get("config"), "url: https://example.org")
        nested = move_task_keys(nested, table, name, self._problems, declared)
        drop_empty(table, name, self._problems)
        check_one_frequency(table)
        own = {key: read(key, entry, READERS[key]) for key, entry in table.items() if key != "config"}
        fields: dict[str, Any] = _inherited(defaults, yielded) | ({"notes": task.notes} if task.notes else {})
        if model and model.is_timed:
            fields = timed_defaults(fields) | take_own_time(table, [flat, nested], line)
        fields |= as_fields(own, table, name, self._channels)
        fields |= {"type": check_type, "alert_after_is_own": "alert_after" in own}
        if model:  # without it, nothing says which keys are secret, so none is stored
            fields["config"], fields["default_keys"] = self._config(model, [flat, nested], defaults, task)
            # An earlier problem, such as a misspelt key, may be why a key is missing.
            if self._problems.count == problems_before:
                self._report_missing_key(model, fields, task)
            if timeout_ms := model.default_timeout_ms(
                self._settings.model.base_url if self._settings.model else ""
            ):
                fields.setdefault("timeout_ms", timeout_ms)
        own_parents = [fields.pop("depends_on")] if "depends_on" in fields else []
        if parents := own_parents + ([] if "depends_on" in yielded else list(defaults.depends_on)):
            self.depends_on[name] = parents
        definition = self._definition(task, position, fields)
        if own.get("instruction"):
            self._channels.warn_of_unused_instruction(definition, table["instruction"].line)
        if own.get("remind_every"):
            self._report_idle_reminder(definition, table["remind_every"].line)
        return self._channels.without_idle_agents(definition, table.get("channels"), line)

    def _report_idle_reminder(self, task: TaskDefinition, line: int) -> None:
        """Reports a `remind_every` that repeats nothing, and warns of one that repeats less than it seems."""
        if task.type == "reminder" or task.schedule.at:
            advice = "it repeats only alerts. To repeat this task, give it 'cron' or 'interval'"
        elif not self._channels.take_reminders(task.channels):
            advice = "none of the task's channels takes the kind 'reminder'. Name one that does"
        else:
            if task.type in ("watch", "briefing", "persona"):
                message = "remind_every repeats only the notice that this task fails, and not its messages"
                self._problems.warn(task.name, line, message)
            return
        self._problems.add(task.name, line, f"remind_every does nothing here: {advice}")

    def _report_missing_key(self, model: type[CheckConfig], fields: dict[str, Any], task: RawTask) -> None:
        missing = missing_key(model, {"instruction": fields.get("instruction")} | fields["config"])
        if missing and fields.get("enabled", True):  # a disabled task may be a draft
            message = f"{missing} is missing, so each run is an error. Add it"
            self._problems.add(task.name, task.line, message, shown_in_result=True)
        elif model.needs_model(fields["config"]) and not self._has_model and fields.get("enabled", True):
            message = (
                "it asks a model and no model is set, so each run is an error. "
                "In the front matter, add `model:` with provider, base_url and name"
            )
            self._problems.add(task.name, task.line, message, shown_in_result=True)

    def _definition(self, task: RawTask, position: int, fields: dict[str, Any]) -> TaskDefinition:
        """Adds what the task's fields have from the settings and from its groups."""
        schedule = Schedule(**{key: fields.pop(key) for key in SCHEDULE_FIELDS if key in fields})
        own_windows = in_zone(fields.get("maintenance", ()), schedule.timezone)
        fields["maintenance"] = own_windows + self._settings.maintenance
        fields["keep_results_ms"] = self._settings.keep_results_ms
        fields["enabled"] = self._settings.enabled and fields.get("enabled", True)
        fields |= self._groups.fields(task.group, fields.pop("group", None))
        return TaskDefinition(name=task.name, position=position, schedule=schedule, **fields)

    def _model(self, check_type: str, name: str, line: int) -> type[CheckConfig] | None:
        """Gives the type's config class. If it cannot be loaded, reports that and gives None."""
        try:
            return self._types.model(check_type)
        except UnusableType as failure:
            self._problems.add(name, line, f"type: {failure}")
            return None

    def _config(
        self, model: type[CheckConfig], typed: list[KeyMap], defaults: Defaults, task: RawTask
    ) -> tuple[JsonObject, tuple[str, ...]]:
        """Reads the config keys, beside `type` or under `config`. Also names those from `defaults`."""
        keys = config_keys(model)
        table, others = keys.split(*typed)
        for entry in others.values():
            plain(entry.value)
        _refuse_unread_selection(model, table, others)
        if others:
            _refuse_keys_of_another_type(model, others)
            report_unknown(others, (*keys.names, *TASK_KEYS.names), self._problems, task.name)
        drop_empty(table, task.name, self._problems)
        try:
            config, inherited = config_with_defaults(model, table, defaults.config, task.name, task.line)
        except ValidatorCrashed as crash:
            message = f"its check type raised {crash} while reading this config, so each run is an error"
            self._problems.add(task.name, task.line, f"{message}. Correct the config, or update the plug-in")
            # Stored as typed: each run validates it again, and gives the error's text without secrets.
            return crash.typed, ()
        for mistake in mistakes_in(model, config):
            at_fault = table.get(re.split(r"\W", mistake)[0])  # it starts with its key
            self._problems.add(task.name, at_fault.line if at_fault else task.line, mistake)
        return config, inherited


def _refuse_unread_selection(model: type[CheckConfig], table: KeyMap, unknown: KeyMap) -> None:
    """Stops a task whose `include` is misspelt or blank: without it, it would tell of every task."""
    for key in model.task_name_keys:
        if key in table and table[key].value is None:
            raise ParseError(
                table[key].line, f"'{key}' has no value. Name tasks or groups, or remove the line"
            )
        for typed, entry in unknown.items():
            if key not in table and nearest(typed, [key]):
                raise ParseError(entry.line, f"unknown key {shown_key(typed)}. Did you mean '{key}'?")


def _inherited(defaults: Defaults, yielded: list[str]) -> dict[str, Any]:
    left_out = [FIELDS.get(key, key) for key in yielded]
    return {field: value for field, value in defaults.fields.items() if field not in left_out}


@cache
def _yielding_keys(model: type[CheckConfig] | None) -> list[str]:
    """Gives the task keys that are config for this type, since it declares them itself."""
    return [key for key in YIELDING_KEYS if model and key in config_keys(model)]


def _refuse_keys_of_another_type(model: type[CheckConfig], unknown: KeyMap) -> None:
    for key, entry in Keys(model.mistaken_keys).split(unknown)[0].items():
        raise ParseError(entry.line, f"{key}: {model.mistaken_keys[key]}")


def _no_type(others: KeyMap, line: int) -> ParseError:
    """Describes a missing `type`, and points to a misspelt `type` or `defaults` if there is one."""
    for key in list(others)[:20]:
        if (advice := suggestion(key, ["type", "defaults"], "keys")).endswith("?"):
            return ParseError(
                others[key].line, f"'type' is missing, and {shown_key(key)} is unknown. {advice}"
            )
    return ParseError(
        line, "'type' is missing. Add one, like `type: http`. A note in Markdown is fenced as ```text"
    )
