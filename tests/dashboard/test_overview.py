"""The overview says all is well only when it knows so."""

import pytest

from ivy_heartbeat.app.operations.task_edits import edit_task
from ivy_heartbeat.beat.upkeep import note_tick
from ivy_heartbeat.persona.conversation import add_message
from ivy_heartbeat.persona.directory import MessageInput, PersonaInput, personas
from tests.dashboard.visitor import TASKS
from tests.servers.http import unused_url

ALL_CLEAR = "No task is failing"
FINE, BROKEN = {"type": "says"}, {"type": "says", "status": "alert", "summary": "disk 92%"}


def test_before_the_first_tick_it_says_how_to_start(visitor):
    text = visitor.get("/").text
    assert "has not started" in text and "Stopped" in text and "No checklist has been read yet" in text


def test_a_checklist_that_has_gone_is_named_as_the_cause(world, visitor):
    world.write({"A": FINE})
    world.beat()
    world.path.unlink()
    world.beat()
    assert ALL_CLEAR not in visitor.get("/").text
    world.clock.advance("4m")
    assert "Its checklist cannot be read" in visitor.get("/").text


@pytest.mark.parametrize(
    ("tasks", "settings", "verdict"),
    [
        ({"A": FINE}, {}, ALL_CLEAR),
        ({"A": FINE, "B": BROKEN}, {}, "1 task needs attention"),
        ({"A": FINE | {"status": "error"}}, {}, "1 error: the check could not look"),
        ({"A": FINE, "B": {"type": "nonsense"}}, {}, "The checklist needs fixing"),
        ({"A": FINE, "B": FINE | {"cron": "0 3 * * *"}}, {}, "Waiting for first results"),
        ({"A": FINE | {"enabled": False}}, {}, "Nothing is being checked"),
        ({"A": FINE}, {"enabled": False}, "The checklist is switched off"),
    ],
)
def test_the_headline_is_all_clear_only_when_all_is(world, visitor, tasks, settings, verdict):
    world.write(tasks, **settings)
    world.beat()
    text = visitor.get("/").text
    assert verdict in text
    assert (ALL_CLEAR in text) == (verdict == ALL_CLEAR)


def test_a_task_that_has_never_run_is_noticed_far_down_the_list(world, visitor):
    world.write({f"Task {number}": FINE for number in range(30)} | {"Zebra": FINE | {"cron": "0 3 * * *"}})
    world.beat()
    assert "Waiting for first results" in visitor.get("/").text


def test_one_task_that_has_not_run_is_seen_among_many_that_are_ok(world, visitor):
    world.write({f"Task {number}": FINE for number in range(60)} | {"Zebra": FINE | {"cron": "0 3 * * *"}})
    world.beat()
    assert "Waiting for first results" in visitor.get("/").text


def test_old_results_are_marked_on_every_page_once_ticks_cease(world, visitor):
    world.write({"A": FINE})
    world.beat()
    world.clock.advance("4m")
    assert "The heartbeat has stopped" in visitor.get("/").text
    for address in (TASKS, "/task?name=A"):
        assert "The heartbeat is stopped" in visitor.get(address).text


def test_ticks_that_get_no_work_done_are_not_all_clear(world, visitor):
    world.write({"A": FINE})
    world.beat()
    world.clock.advance("90m")
    note_tick(world.board)
    assert "1 task overdue" in visitor.get("/").text
    assert "30m overdue" in visitor.get(TASKS).text


def test_it_lists_incidents_problems_and_notices_that_wait(world, visitor):
    tasks = {
        "Disk": BROKEN | {"channels": ["ops"]},
        "Flaky": BROKEN | {"alert_after": 3},
        "Typo": {"type": "htp"},
    }
    world.write(tasks, channels={"ops": {"webhook": unused_url()}})
    world.beat()
    text = visitor.get("/").text
    assert "Disk disk 92% open for 0s" in text
    assert "Flaky disk 92% opens after 3 failures" in text
    assert "Checklist problems" in text and "htp" in text
    assert "Disk alert To ops" in text and "refused the connection" in text


def test_the_incident_of_a_disabled_task_is_no_longer_on_show(world, visitor):
    world.write({"A": FINE, "Disk": BROKEN})
    world.beat()
    edit_task(world.runtime, "Disk", actor="test", enabled=False)
    assert "open for" not in visitor.get("/").text


def test_a_list_that_is_cut_short_says_so(world, visitor):
    world.write({f"Task {number}": BROKEN for number in range(110)})
    world.tick()
    text = visitor.get("/").text
    assert "110 tasks need attention" in text
    assert "This list is not complete" in text and "More may be waiting" in text


def test_it_shows_what_personas_said_last_and_not_what_the_human_did(world, visitor):
    personas(world.board).create(PersonaInput(id="ivy", name="Ivy"))
    for role, content in [("persona", "How was the run?"), ("persona", "Still there?"), ("human", "Wet.")]:
        world.clock.advance("1m")
        add_message(
            world.runtime.board,
            world.runtime.host,
            world.runtime.message_queue,
            "ivy",
            MessageInput(role=role, content=content),
        )
    assert "Ivy 1m ago Still there? Ivy 2m ago How was the run? As of" in visitor.get("/").text


def test_times_are_in_the_checklists_zone(world, visitor):
    world.write({"A": FINE}, timezone="Asia/Tokyo")
    world.beat()
    assert (
        "fine 3 Feb, 18:00 As of 3 Feb, 18:00. Times are in Asia/Tokyo"
        in visitor.get("/security?tab=events").text
    )
