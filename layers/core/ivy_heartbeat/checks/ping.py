"""`ping`: a job reports in, and silence is the alarm."""

from typing import Annotated

from pydantic import Field

from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.model.clock import MINUTE, format_age, format_duration, wall_time
from ivy_heartbeat.model.config import CheckConfig, Duration, Editable, Secret
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.result import MAX_RUNS, Result
from ivy_heartbeat.model.schedule import is_active, lies_ahead, next_active, next_cron_slot
from ivy_heartbeat.model.task import MAX_INTERVAL, MAX_NAME_LENGTH, Pings, Schedule

FAILED = -1  # stands for the exit status of a job that called /fail
MAX_EXIT_STATUS = 255
_WAITS = "a 'ping' task contacts nothing, but waits for a job to report in"


class PingConfig(CheckConfig):
    mistaken_keys = {  # noqa: RUF012
        **dict.fromkeys(
            ("host", "hostname", "address", "ip", "target"), f"{_WAITS}. To ping a host, use 'type: icmp'"
        ),
        "url": f"{_WAITS}. To request a URL, use 'type: http'",
    }

    token: Secret[Annotated[str, Field(max_length=MAX_NAME_LENGTH)]] = ""
    grace: Editable[Annotated[Duration, Field(le=MAX_INTERVAL)]] = 5 * MINUTE


def evaluate(config: PingConfig, context: CheckContext) -> Result:
    """Reads the job's reports. The result's `runs` is how many runs of the job it is the first to cover."""
    task, now = context.task, context.now
    pings, schedule = task.state.pings, task.schedule
    details = {"lastPingAt": pings.finished_at} | ({} if pings.job_ms is None else {"jobMs": pings.job_ms})
    if lies_ahead(pings.finished_at, now):
        result = Result.error(
            "the last ping lies in the future, so a clock was wrong. The next ping mends it"
        )
        next_look = _expected_after(schedule, now - config.grace) + config.grace
        return replace(result, details=details, check_again_at=next_look)

    expected = _expected_after(schedule, max(pings.finished_at or 0, task.state.first_seen_at))
    expected = min(expected, expected if pings.started_at is None else pings.started_at)
    deadline, looked_at = expected + config.grace, task.state.last_run_at or 0
    new_failures = _new_failures(context)
    if pings.last_failure and new_failures and not pings.exit_status:
        result = Result.alert(f"{_failure(pings.last_failure)}, and has succeeded since").because("failed")
        next_look = now
    elif now < deadline:
        is_new_success = not pings.exit_status and (pings.finished_at or 0) > looked_at
        result = replace(_in_time(pings, deadline, schedule.timezone), runs=is_new_success)
        next_look = deadline
    else:
        result = _overdue(config, pings, wall_time(deadline, schedule.timezone), now)
        is_new_miss = (
            _first_expected(schedule, expected, after=looked_at - config.grace) + config.grace <= now
        )
        result = replace(result, runs=is_new_miss)
        if new_failures:
            result = Result.alert(_failure(pings.exit_status)).because("failed")
        next_look = _first_expected(schedule, expected, after=now - config.grace) + config.grace
        if pings.started_at is not None and now < pings.started_at + config.grace:
            next_look = pings.started_at + config.grace
    if new_failures:
        result = replace(result, runs=new_failures).keeping({"failuresSeen": pings.failure_count})
    is_reported = result.causes == ("failed",)
    return replace(result, details=details, check_again_at=next_look, is_certain=is_reported)


def _new_failures(context: CheckContext) -> int:
    """How many failures the job has reported since the last result."""
    pings = context.task.state.pings
    if not pings.last_failure:
        return 0
    seen = context.state.get("failuresSeen")
    if seen == pings.failure_count:
        return 0
    return min(max(1, pings.failure_count - (seen or 0)), MAX_RUNS)


def _first_expected(schedule: Schedule, first: int, *, after: int) -> int:
    """The first of the job's runs after a time, in the series of runs that begins at `first`."""
    if first > after:
        return first
    return _expected_after(
        schedule, after if schedule.cron else after - (after - first) % schedule.interval_ms
    )


def _in_time(pings: Pings, deadline: int, timezone: str) -> Result:
    """The result while nothing is overdue. It gives times, not ages: it is shown until the next ping."""
    due = wall_time(deadline, timezone)
    if pings.exit_status:
        return Result.alert(_failure(pings.exit_status)).because("failed")
    if pings.started_at is not None:
        return Result.ok(f"started {wall_time(pings.started_at, timezone)}, due to finish by {due}")
    if pings.finished_at is None:
        return Result.ok(f"waiting for the first ping, due by {due}")
    return Result.ok(f"pinged {wall_time(pings.finished_at, timezone)}, next due by {due}")


def _overdue(config: PingConfig, pings: Pings, due: str, now: int) -> Result:
    if pings.started_at is not None and now >= pings.started_at + config.grace:
        age, grace = format_age(now - pings.started_at), format_duration(config.grace)
        return Result.alert(f"started {age} ago and has not finished (grace: {grace})").because("unfinished")
    silence = "yet" if pings.finished_at is None else f"for {format_age(now - pings.finished_at)}"
    hint = "" if config.token or pings.finished_at else ". To ping over HTTP, set `token`"
    return Result.alert(f"no ping {silence}; one was due by {due}{hint}").because("silent")


def _failure(exit_status: int) -> str:
    return "the job reported failure" + ("" if exit_status == FAILED else f" (exit status {exit_status})")


def _expected_after(schedule: Schedule, at: int) -> int:
    """When the job should next report. Runs that would fall outside its hours and days are not expected."""
    if schedule.cron:
        return next_cron_slot(schedule, at)
    expected = at + schedule.interval_ms
    for _ in range(7):
        if is_active(schedule, expected):
            return expected
        pause = next_active(schedule, expected) - expected
        expected += pause + -pause % schedule.interval_ms
    return at + schedule.interval_ms  # the job never runs in these hours, so they only say when to look


def _lambda_obstacles(config: dict[str, object]) -> list[str]:
    return [] if config.get("token") else ["it has no `token`, so no job can ping it over HTTP. Set one"]


CHECK = CheckType(
    PingConfig, evaluate, imports=("cronsim",), lambda_obstacles=_lambda_obstacles, sets_own_time=True
)
