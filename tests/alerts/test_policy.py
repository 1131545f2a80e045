import pytest

from ivy_heartbeat.model.checklist import Problem
from ivy_heartbeat.model.clock import HOUR, MINUTE, SECOND
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.task import Task, TaskDefinition, TaskState
from ivy_heartbeat.notices.policy import MAX_CAUSES, follow_incident, notice_of_problems

OK, BAD, BLIND = Result.ok("fine"), Result.alert("down"), Result.error("cannot look")
EXPIRING, DOWN = BAD.because("certificate"), BAD.because("refused")


def told(results, times=None, **keys):
    task = Task(TaskDefinition(name="Site", type="http", **keys), TaskState(name="Site", first_seen_at=0))
    kinds = []
    for result, now in zip(results, times or range(0, len(results) * MINUTE, MINUTE), strict=True):
        step = follow_incident(task, result, now)
        task = replace(task, state=replace(step.state, recent=task.state.recent + result.status[0]))
        kinds.append(step.tell or "-")
    return " ".join(kinds)


@pytest.mark.parametrize(
    ("results", "keys", "expected"),
    [
        ([OK, BAD, BAD, OK, OK, BAD], {}, "- alert - recovered - alert"),
        ([Result.alert("disk 91%"), Result.alert("disk 92%")], {}, "alert -"),
        ([BAD, BAD, OK, BAD, BLIND, BAD, OK], {"alert_after": 3}, "- - - - - alert recovered"),
        ([BAD, BLIND, BAD, BLIND], {}, "alert alert - -"),
        ([EXPIRING, DOWN, EXPIRING, DOWN, OK, DOWN], {}, "alert alert - - recovered alert"),
        ([BAD.because("a", "b"), BAD.because("b"), BAD.because("b", "c")], {}, "alert - alert"),
        ([BLIND.because("feed", "clash"), BAD.because("clash")], {}, "alert -"),
        ([BAD] * 6, {"remind_every_ms": 2 * MINUTE}, "alert - reminder - reminder -"),
        ([EXPIRING, DOWN, DOWN, DOWN], {"remind_every_ms": 2 * MINUTE}, "alert alert - reminder"),
    ],
)
def test_an_incident_is_told_at_each_end_and_when_there_is_news(results, keys, expected):
    assert told(results, **keys) == expected


def test_a_cause_is_news_again_once_it_has_been_seen_to_be_gone_for_a_day():
    times = [0, HOUR, 26 * HOUR, 27 * HOUR]
    assert told([DOWN, EXPIRING, EXPIRING, DOWN], times) == "alert alert - alert"
    assert told([DOWN, BLIND, BLIND, DOWN], times) == "alert alert - -"
    assert told([DOWN] * 4, times) == "alert - - -"


def test_a_tick_that_comes_a_little_early_does_not_put_a_reminder_off():
    times = [40 * SECOND, 60 * MINUTE + SECOND]
    assert told([BAD, BAD], times, remind_every_ms=60 * MINUTE) == "alert reminder"


def test_more_causes_than_an_incident_keeps_are_not_news_at_every_run():
    crowded = BAD.because(*map(str, range(MAX_CAUSES + 50)))
    assert told([crowded] * 3) == "alert - -"


def test_only_a_new_problem_that_stops_something_is_told():
    old = Problem(name="A", line=3, message="also set on line 2", stops="task")
    moved = Problem(name="A", line=9, message="also set on line 8", stops="task")
    harmless = Problem(name="B", line=5, message="unknown key")
    new = Problem(name="C", line=7, message="unknown type", stops="task")

    assert notice_of_problems([old], [moved, harmless], 0) is None
    assert notice_of_problems([old], [moved, harmless, new], 0).message == 'checklist:7  "C": unknown type'
