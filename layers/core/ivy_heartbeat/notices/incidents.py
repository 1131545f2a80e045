"""Follows a task's incident from result to result, and says when there is something to tell. Pure."""

from datetime import timedelta
from itertools import islice

from ivy_heartbeat.model.clock import DAY, HOUR, MINUTE, start_of_minute, to_datetime, to_millis
from ivy_heartbeat.model.job import NoticeKind
from ivy_heartbeat.model.record import Frozen, new_id, replace
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.schedule import maintenance_until, next_cron_slot
from ivy_heartbeat.model.task import Incident, Task, TaskState, cause_digest


def is_reminder_due(task: Task, told_at: int, now: int) -> bool:
    """Whether `remind_every` has passed since the last notice, or since the slot that its run was for.

    A daily task that ran late yesterday, or before the clocks went forward, runs again in under 24 hours.
    By elapsed time alone, its daily reminder would skip a day.
    """
    every = task.definition.remind_every_ms
    if not every:
        return False
    minute = start_of_minute(now)
    elapsed = abs(minute - start_of_minute(told_at))  # the last notice may be from a clock that was ahead
    if elapsed >= every:
        return True
    if elapsed < every // 3:  # the last run was so late that a reminder now would nag
        return False
    # If the first slot of the past period came after the last notice, that notice was for an earlier slot.
    slot = _first_slot_within(task, minute, every, told_at)
    return slot is not None and told_at < slot <= now


def _first_slot_within(task: Task, now: int, period: int, told_at: int) -> int | None:
    """The first slot of the period that ends now. For cron, the search starts no later than `told_at`."""
    schedule, first_run_at = task.schedule, task.state.first_run_at
    if schedule.cron:  # cron follows the local clock, so the period is counted on that clock too
        start = to_millis(to_datetime(now, schedule.timezone) - timedelta(milliseconds=period))
        return next_cron_slot(schedule, min(start, told_at))
    if first_run_at is None:
        return None
    start = now - period
    return start - (start - start_of_minute(first_run_at)) % schedule.interval_ms + schedule.interval_ms


MAX_CAUSES = 2000
FORGET_CAUSE_AFTER = DAY
# A task flaps when this many of its incidents open within the period. It must then pass for a while.
FLAPPING_OPENINGS = 3
FLAPPING_PERIOD = HOUR
STEADY_FOR = 30 * MINUTE


class Verdict(Frozen):
    state: TaskState  # with its failures, its incident and its recent openings brought up to date
    tell: NoticeKind | None = None


def judge(task: Task, result: Result, now: int) -> Verdict:
    """Works out what this result does to the task's incident, and which notice that calls for, if any."""
    state = task.state
    if not task.enabled:  # it was disabled while it ran
        return Verdict(state)
    if state.openings:
        state = replace(
            state, openings=tuple(at for at in state.openings if abs(now - at) <= FLAPPING_PERIOD)
        )
    runs = runs_counted(state, result)
    state = replace(state, is_warning=result.status == "alert" and result.is_warning)
    if result.status == "ok":
        return _after_pass(task, replace(state, failures=0, confirm_at=None), runs, now)

    incident = state.incident and replace(state.incident, passes=0, passing_since=None)
    state = replace(state, failures=state.failures + runs, incident=incident)
    if maintenance_until(task.definition.maintenance, now):
        return Verdict(state)
    causes = dict.fromkeys(_digests(result), now)
    if incident is None:
        if result.confirm_after_ms and not task.definition.alert_after_is_own:
            latest = start_of_minute(now) + result.confirm_after_ms
            state = replace(state, confirm_at=min(state.confirm_at or latest, latest))
            if now < (state.confirm_at or 0):
                return Verdict(state)
        return (
            _opened(task, state, causes, now) if _has_failed_enough(task, state, result) else Verdict(state)
        )

    has_new_cause = not causes.keys() <= incident.causes.keys()
    incident = replace(
        incident, causes=_remembered(incident.causes, causes, result, now), is_warning=state.is_warning
    )
    if has_new_cause:
        return Verdict(replace(state, incident=replace(incident, told_at=now)), "alert")
    if incident.acknowledged_at is None and is_reminder_due(task, incident.told_at, now):
        return Verdict(replace(state, incident=replace(incident, told_at=now)), "reminder")
    return Verdict(replace(state, incident=incident))


def runs_counted(state: TaskState, result: Result) -> int:
    """How many runs the result counts as. A turn from passing to failing, or back, is at least one."""
    has_turned = (result.status != "ok") != (state.failures > 0)
    return max(result.runs, has_turned)


def _after_pass(task: Task, state: TaskState, runs: int, now: int) -> Verdict:
    incident = state.incident
    if incident is None:
        return Verdict(state)
    since = min(now, now if incident.passing_since is None else incident.passing_since)
    is_unsteady = start_of_minute(now) - start_of_minute(since) < STEADY_FOR
    is_held = incident.is_flapping and task.definition.hold_flapping and is_unsteady
    passes = min(incident.passes + runs, task.definition.recover_after)
    if is_held or passes < task.definition.recover_after:
        return Verdict(replace(state, incident=replace(incident, passes=passes, passing_since=since)))
    return Verdict(replace(state, incident=None), "recovered")


def _has_failed_enough(task: Task, state: TaskState, result: Result) -> bool:
    definition = task.definition
    if result.is_certain and not definition.alert_after_is_own:
        return True
    if definition.alert_window is None:
        return state.failures >= definition.alert_after
    window = (state.recent + "a" * runs_counted(task.state, result))[-definition.alert_window :]
    return len(window) - window.count("o") >= definition.alert_after


def _opened(task: Task, state: TaskState, causes: dict[str, int], now: int) -> Verdict:
    definition, openings = task.definition, (*state.openings, now)
    incident = Incident(
        id=new_id(now),
        opened_at=now,
        told_at=now,
        causes=causes,
        channels=definition.channels,
        is_warning=state.is_warning,
        is_flapping=definition.hold_flapping and len(openings) >= FLAPPING_OPENINGS,
    )
    openings = openings[1 - FLAPPING_OPENINGS :]
    return Verdict(replace(state, incident=incident, openings=openings, confirm_at=None), "alert")


def _digests(result: Result) -> list[str]:
    """A short hash of each of the result's causes, or of its status if it names none."""
    return [cause_digest(cause) for cause in result.causes[:MAX_CAUSES] or (result.status,)]


def _remembered(known: dict[str, int], present: dict[str, int], result: Result, now: int) -> dict[str, int]:
    """The causes to remember. Past ones stay for a day, so that alternating causes are each told once."""
    # An `error` result could not look, so it is no evidence that an earlier cause has gone.
    # After a warning the task works, so an outage that comes back once it has worked for a while is news.
    kept_for = STEADY_FOR if result.is_warning else FORGET_CAUSE_AFTER
    oldest = now - kept_for if result.status == "alert" else 0
    past = (
        (cause, seen_at) for cause, seen_at in known.items() if cause not in present and seen_at >= oldest
    )
    return present | dict(islice(past, MAX_CAUSES - len(present)))
