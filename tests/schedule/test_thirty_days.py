"""Thirty days of ticks, each up to 59 seconds late and some doubled, across a clock change."""

import random

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ivy_heartbeat.beat.claim import Claim
from ivy_heartbeat.beat.evaluate import Evaluated
from ivy_heartbeat.beat.record import state_after
from ivy_heartbeat.model.clock import DAY, HOUR, MINUTE, SECOND, to_datetime
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.schedule import is_due, rescheduled
from ivy_heartbeat.model.task import Schedule, Task, TaskDefinition, TaskState
from tests.support import at

ZONE = "Europe/Copenhagen"
STARTS = [at("2026-03-15T00:00"), at("2026-10-10T00:00")]
SPAN = 30 * DAY


def ticks(start, seed):
    chance = random.Random(seed)
    for minute in range(start, start + SPAN, MINUTE):
        count = 2 if chance.random() < 0.1 else 1
        yield from sorted(minute + chance.randint(0, 59 * SECOND) for _ in range(count))


def minutes_run(schedule, start, seed):
    definition = TaskDefinition(name="Task", type="probe", schedule=schedule)
    task = Task(definition, TaskState(name="Task", first_seen_at=start))
    task = replace(task, state=rescheduled(task, start))
    runs = []
    for now in ticks(start, seed):
        if is_due(task, now):
            runs.append(now - now % MINUTE)
            ran = Task(
                definition, state_after(task, Evaluated(Claim(task, now), Result.ok("fine"), 0), task.state)
            )
            task = Task(definition, rescheduled(ran, now))
    return runs


@settings(max_examples=10)
@given(
    interval=st.integers(60, 3600).map(lambda seconds: seconds * SECOND)
    | st.sampled_from([HOUR, DAY, 7 * DAY]),
    start=st.sampled_from(STARTS),
    seed=st.integers(0, 2**32),
)
@example(MINUTE, STARTS[0], 1)
@example(100 * SECOND, STARTS[1], 2)
@example(5 * MINUTE, STARTS[1], 3)
@example(DAY, STARTS[0], 4)
def test_a_task_runs_once_for_each_slot_in_the_first_minute_that_reaches_it(interval, start, seed):
    slots = range(start, start + SPAN - MINUTE + 1, interval)
    expected = [slot + -slot % MINUTE for slot in slots]
    assert minutes_run(Schedule(interval_ms=interval, timezone=ZONE), start, seed) == expected


@pytest.mark.parametrize("start", STARTS)
def test_cron_tasks_keep_to_the_wall_clock(start):
    daily = [
        to_datetime(run, ZONE) for run in minutes_run(Schedule(cron="15 7 * * *", timezone=ZONE), start, 5)
    ]
    assert {f"{run:%H:%M}" for run in daily} == {"07:15"}
    assert len({run.date() for run in daily}) == len(daily) == 30
    often = minutes_run(Schedule(cron="*/20 * * * *", timezone=ZONE), start, 6)
    assert often == list(range(start, start + SPAN, 20 * MINUTE))
