"""Slots: the times at which a task should run, whenever the ticks happen to come."""

from itertools import chain, islice

from ivy_heartbeat.model.clock import MINUTE, to_datetime, to_millis
from ivy_heartbeat.model.schedule import Schedule
from ivy_heartbeat.schedule.hours import is_active

_MINUTES_IN_A_WEEK = 7 * 24 * 60


def next_slot(schedule: Schedule, first_run_at: int, last_run_at: int) -> int:
    """Gives the time at which a task is due again. One late run makes up for all missed slots."""
    if schedule.cron:
        return next_cron_slot(schedule, last_run_at)
    interval = schedule.interval_ms
    # Work in whole minutes, since a tick may come at any second of its minute.
    grain = min(interval, MINUTE)
    origin, ran_at = _round_down(first_run_at, grain), _round_down(last_run_at, grain)
    slot = origin + _round_down(ran_at - origin, interval) + interval
    # After a late run, return to the old phase in steps and not with two runs in a row.
    rested = ran_at + _round_down(interval * 2 // 3, grain)
    return max(-_round_down(-slot, grain), rested)


def next_cron_slot(schedule: Schedule, after: int) -> int:
    """Gives the first cron time after `after`, skipping those on a day that `days` leaves out.

    A time outside the active hours is not skipped: the task waits for them.
    """
    from cronsim import CronSim

    assert schedule.cron
    moments = (
        moment
        for moment in CronSim(schedule.cron, to_datetime(after, schedule.timezone))
        if to_millis(moment) > after  # the hour that a clock change repeats gives earlier times
    )
    first = next(moments)
    for moment in chain([first], islice(moments, _MINUTES_IN_A_WEEK)):
        if moment.weekday() in schedule.days or not schedule.days or is_active(schedule, to_millis(moment)):
            return to_millis(moment)
    return to_millis(first)  # `days` rules out every cron time; the task then waits for an allowed day


def _round_down(value: int, step: int) -> int:
    return value - value % step
