"""The keys that every task has, whatever its check type. They may also stand in `defaults`."""

from collections.abc import Container
from typing import Any, get_args

from ivy_heartbeat.checklist import times, values
from ivy_heartbeat.checklist.channels import Channels, channel_names
from ivy_heartbeat.checklist.dependencies import DependsOn, parent_names
from ivy_heartbeat.checklist.keys import Keys, Reader
from ivy_heartbeat.checklist.maintenance import typed_windows
from ivy_heartbeat.checklist.notes import clean_notes
from ivy_heartbeat.checklist.outline import group_name
from ivy_heartbeat.checklist.problems import Problems
from ivy_heartbeat.checklist.tree import KeyMap, plain
from ivy_heartbeat.model.schedule import MAX_INTERVAL, MIN_INTERVAL
from ivy_heartbeat.model.task import MAX_TIMEOUT, Severity
from ivy_heartbeat.model.text import printable, shorten

MAX_DESCRIPTION_LENGTH = 2000

READERS: dict[str, Reader] = {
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
FIELDS |= dict.fromkeys(times.INTERVALS, "interval_ms")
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
        rivals = [
            each
            for each in (times.FREQUENCY_KEYS if key in times.FREQUENCY_KEYS else [key])
            if each in beside
        ]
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
