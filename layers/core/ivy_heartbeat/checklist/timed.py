"""The schedule of a timed task, such as a reminder: it is the task's own, and may be a single `at`."""

from typing import Any

from ivy_heartbeat.checklist import times, values
from ivy_heartbeat.checklist.keys import Keys, read
from ivy_heartbeat.checklist.problems import ParseError
from ivy_heartbeat.checklist.tree import KeyMap
from ivy_heartbeat.schedule.typed_time import parse_date_and_time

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
    frequency = next((key for key in times.FREQUENCY_KEYS if key in table), None)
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
