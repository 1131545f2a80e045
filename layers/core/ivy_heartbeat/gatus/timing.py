"""Ports what says when an endpoint is checked and when its failure is told."""

import math
import re
from typing import Any

from ivy_heartbeat.checklist import times
from ivy_heartbeat.checklist.maintenance import MAX_WINDOWS
from ivy_heartbeat.gatus.draft import Draft
from ivy_heartbeat.gatus.source import (
    Table,
    Unportable,
    as_typed,
    flag,
    listed,
    milliseconds,
    table,
    text,
    whole_number,
)
from ivy_heartbeat.model.clock import DAY, MINUTE, SECOND, format_duration
from ivy_heartbeat.model.schedule import MAX_INTERVAL, MIN_INTERVAL, Hours
from ivy_heartbeat.model.task import MAX_TIMEOUT

# Gatus's key, the task's key, and Gatus's default.
_THRESHOLDS = (("failure-threshold", "alert_after", 3), ("success-threshold", "recover_after", 2))
_MAX_THRESHOLD = 10_000
_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MINUTES_A_DAY = DAY // MINUTE


def add_interval(draft: Draft, typed: Any, default_ms: int) -> None:
    interval = default_ms
    with draft.porting("interval"):
        interval = _within(draft, "interval", typed, MIN_INTERVAL, MAX_INTERVAL) or default_ms
    draft.keys["interval"] = format_duration(interval)


def add_timeout(draft: Draft, typed: Any) -> None:
    draft.keys["timeout_seconds"] = 10
    with draft.porting("client.timeout"):
        if timeout := _within(draft, "client.timeout", typed, SECOND // 10, MAX_TIMEOUT):
            draft.keys["timeout_seconds"] = timeout / SECOND if timeout % SECOND else timeout // SECOND


def _within(draft: Draft, key: str, typed: Any, least: int, most: int) -> int:
    """Reads a duration and brings it within a task's limits. Gives 0 if it is not set."""
    wanted = round(milliseconds(typed or "0"))
    allowed = wanted and min(max(wanted, least), most)
    if allowed != wanted:
        draft.remark(
            key, f"{format_duration(wanted)} is past a task's limit, so it is {format_duration(allowed)}"
        )
    return allowed


def add_alerts(draft: Draft, typed: Any, providers: Table) -> None:
    """A task has one set of thresholds, so of several alerts it takes the lowest. Raises `Unportable`."""
    alerts = [_with_default_alert(table(each), providers) for each in listed(typed)]
    alerts = [alert for alert in alerts if flag(alert.get("enabled", "true"))]
    if description := next(filter(None, (as_typed(alert.get("description")) for alert in alerts)), ""):
        draft.keys.setdefault("description", description)
    for key, ours, default in _THRESHOLDS if alerts else ():
        with draft.porting(key):
            counts = {max(0, whole_number(alert.get(key, "0"))) or default for alert in alerts}
            draft.keys[ours] = min(*counts, _MAX_THRESHOLD)
            if len(counts) > 1:
                draft.remark(key, "its alerts differ in this, and the task takes the lowest")
    key = "minimum-reminder-interval"
    with draft.porting(key):
        waits = [_within(draft, key, alert.get(key), MIN_INTERVAL, MAX_INTERVAL) for alert in alerts]
        if any(waits):
            draft.keys["remind_every"] = format_duration(min(filter(None, waits)))


def _with_default_alert(alert: Table, providers: Table) -> Table:
    provider = providers.get(text(alert.get("type")))
    default = table(provider.get("default-alert")) if isinstance(provider, dict) else {}
    return {key: each for layer in (default, alert) for key, each in layer.items() if each not in (None, "0")}


def maintenance_windows(typed: Any) -> list[Table]:
    """Ports one of Gatus's windows or a list of them. Raises `Unportable`."""
    enabled = [each for each in map(table, listed(typed)) if each and flag(each.get("enabled") or "true")]
    windows = [ours for each in enabled for ours in _windows(each)]
    if len(windows) > MAX_WINDOWS:
        raise Unportable(f"it has more than {MAX_WINDOWS} windows")
    return windows


def _windows(window: Table) -> list[Table]:
    time = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", text(window.get("start")).strip())
    minutes = math.ceil(milliseconds(window.get("duration")) / MINUTE)
    if not time or not 0 < minutes <= _MINUTES_A_DAY:
        raise Unportable("a window needs a start like 23:00, and a duration of at most 24h")
    try:
        zone = times.zone(as_typed(window.get("timezone")) or "UTC")
        days = times.days([as_typed(day) for day in listed(window.get("every"))] or "all")
    except ValueError as error:
        raise Unportable(str(error)) from None
    start = int(time[1]) * 60 + int(time[2])
    if start and minutes == _MINUTES_A_DAY:  # a range cannot end at the time at which it starts
        parts = [
            (days, Hours(start, _MINUTES_A_DAY)),
            (tuple((day + 1) % 7 for day in days), Hours(0, start)),
        ]
    else:
        parts = [(days, Hours(start, (start + minutes) % _MINUTES_A_DAY or _MINUTES_A_DAY))]
    return [
        ({"days": [_DAYS[day] for day in on]} if on else {}) | {"hours": str(hours), "timezone": zone}
        for on, hours in parts
    ]
