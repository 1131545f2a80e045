"""Reads tasks: applies the defaults, validates each task's keys, then its check type's config."""

import re
from collections.abc import Container
from functools import cache
from typing import Any

from ivy_heartbeat.checklist import times
from ivy_heartbeat.checklist.channels import Channels
from ivy_heartbeat.checklist.check_types import CheckTypes
from ivy_heartbeat.checklist.config_defaults import config_with_defaults
from ivy_heartbeat.checklist.defaults import Defaults
from ivy_heartbeat.checklist.dependencies import DependsOn
from ivy_heartbeat.checklist.groups import Groups
from ivy_heartbeat.checklist.keys import Keys, as_key_map, read, report_unknown
from ivy_heartbeat.checklist.maintenance import in_zone
from ivy_heartbeat.checklist.outline import RawTask
from ivy_heartbeat.checklist.problems import ParseError, Problems, UnusableType, shown_key, suggestion
from ivy_heartbeat.checklist.task_config import ValidatorCrashed, config_keys, missing_key, mistakes_in
from ivy_heartbeat.checklist.task_keys import (
    FIELDS,
    READERS,
    SCHEDULE_FIELDS,
    TASK_KEYS,
    YIELDING_KEYS,
    as_fields,
    drop_empty,
    move_task_keys,
)
from ivy_heartbeat.checklist.timed import take_own_time, timed_defaults
from ivy_heartbeat.checklist.tree import KeyMap, plain
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.config import CheckConfig
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.schedule import Schedule
from ivy_heartbeat.model.task import TaskDefinition
from ivy_heartbeat.model.text import nearest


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
        times.check_one_frequency(table)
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
