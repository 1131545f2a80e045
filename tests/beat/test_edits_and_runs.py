"""A task is edited, switched off or asked to run, while it runs or fails."""

from typing import Annotated

import pytest

from ivy_heartbeat.app.operations.task_edits import edit_task, run_now
from ivy_heartbeat.beat.reconcile import reconcile
from ivy_heartbeat.beat.runtime import Budget
from ivy_heartbeat.checks import CheckConfig, Result
from ivy_heartbeat.model.checklist import Mark

DAILY = {"type": "words", "interval": "1d", "text": "old"}


class Words(CheckConfig):
    text: Annotated[str, Mark.EDITABLE] = ""


class Job:
    """A task that notes the text of each run, and can do something in the middle of its next one."""

    def __init__(self, world):
        self.world, self.runs, self.meanwhile = world, [], []
        world.add_type("words", self._evaluate, Words)

    def _evaluate(self, config, _context):
        self.runs.append(config.text)
        while self.meanwhile:
            self.meanwhile.pop(0)()
        return (Result.alert if config.text == "fail" else Result.ok)(config.text)

    def run_now(self):
        run_now(self.world.runtime, "Job", actor="test")

    def edit(self, way, **keys):
        if way == "api":
            enabled = keys.pop("enabled", None)
            edit_task(self.world.runtime, "Job", actor="test", enabled=enabled, config=keys)
        else:
            self.world.write({"Job": DAILY | keys})
            reconcile(self.world.runtime, Budget())


@pytest.fixture
def job(either_world):
    job = Job(either_world)
    either_world.write({"Job": DAILY})
    return job


@pytest.fixture(params=["api", "checklist"])
def way(request):
    return request.param


def test_run_now_an_edit_and_run_now_again_during_the_run_give_a_second_run(job, way):
    job.world.beat()
    job.meanwhile = [lambda: job.edit(way, text="new"), job.run_now]
    job.run_now()
    job.world.work()
    assert job.runs == ["old", "old", "new"]
    assert (job.world.task("Job").state.last_summary, job.world.ran()) == ("new", [])


def test_an_edit_during_a_run_has_the_task_run_again(job, way):
    job.meanwhile = [lambda: job.edit(way, text="new")]
    for _ in range(3):
        job.world.beat()
    assert job.runs == ["old", "new"]


def test_an_edit_during_a_run_that_a_dependent_asked_for_has_the_task_run_again(job):
    job.world.add_type("down", lambda config, context: Result.alert("down"))
    job.world.beat()
    job.world.write({"Job": DAILY, "Site": {"type": "down", "depends_on": "Job"}})
    job.meanwhile = [lambda: job.edit("api", text="fail")]
    job.world.beat()
    assert job.runs == ["old", "old", "fail"]


def test_an_edit_that_does_not_change_what_is_checked_repeats_no_run(job):
    job.meanwhile = [lambda: job.edit("checklist", interval="2d", severity="high")]
    job.world.beat(), job.world.beat()
    assert job.runs == ["old"]


@pytest.mark.parametrize(("wait", "runs"), [("1s", 1), ("10s", 2)])
def test_run_now_during_a_requested_run_is_another_run_unless_it_is_a_double_click(job, wait, runs):
    job.world.beat()
    job.meanwhile = [lambda: job.world.clock.advance(wait), job.run_now]
    job.run_now()
    job.world.work()
    assert len(job.runs) == 1 + runs


@pytest.mark.parametrize("alert_after", [1, 2])
def test_a_failing_task_that_is_switched_off_and_on_runs_at_once(job, way, alert_after):
    world, keys = job.world, {"text": "fail", "alert_after": alert_after}
    world.write({"Job": DAILY | keys})
    world.beat()
    for enabled in (False, True):
        world.clock.advance("1m")
        job.edit(way, enabled=enabled, **({} if way == "api" else keys))
        assert world.ran() == ["Job"] * enabled
    assert world.task("Job").state.incident
    assert world.ran() == []


def test_a_failing_task_that_is_back_after_its_incident_was_closed_runs_at_once(job):
    world, other = job.world, {"Other": DAILY}
    for tasks in ({"Job": DAILY | {"text": "fail"}}, {}, {}, {"Job": DAILY | {"text": "fail"}}):
        world.clock.advance("15m")
        world.write(other | tasks)
        world.beat()
    assert job.runs.count("fail") == 2
    assert world.task("Job").state.incident


def test_a_passing_task_that_is_switched_off_and_on_waits_for_its_slot(job, way):
    job.world.beat()
    for enabled in (False, True):
        job.edit(way, enabled=enabled)
        assert job.world.ran() == []
