"""One bad record or check type spoils only its own row, in the dashboard and in the API."""

import json
import sqlite3
from contextlib import closing, suppress

import pytest

from ivy_heartbeat.app.dashboard.rendering import digest
from ivy_heartbeat.blackboard.activity import RESULT_EVENT, new_event
from ivy_heartbeat.blackboard.table import Key, Put, StoreUnavailable
from ivy_heartbeat.model.config import CheckConfig, Secret
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.result import Result
from tests.api.client import HEARTBEAT, EventClient
from tests.dashboard.visitor import TASKS

LISTS = ("/", TASKS, f"{TASKS}&edit={digest('Bad')}", "/security?tab=events")
FAR_FUTURE = 10**17  # a valid number, but past the last date that Python has


class OddConfig(CheckConfig):
    password: Secret[str] = ""


@pytest.fixture(autouse=True)
def tasks(world):
    world.add_type("odd", lambda config, context: Result("ok", "fine"), OddConfig)
    world.write({"Bad": {"type": "odd", "password": "hunter2"}, "Good": {"type": "says"}})
    world.beat()


def overwrite(world, key, change):
    item = world.board.table.get_many([key])[key]
    world.board.commit(Put(replace(item, data=change(item.data), revision="changed"), item.revision))


def problems(world):
    api = EventClient(world.runtime)
    listed = api.get(f"{HEARTBEAT}/tasks")["tasks"]
    assert api.get(f"{HEARTBEAT}/status")["taskCount"] == len(listed)
    assert "hunter2" not in json.dumps(listed)
    return {task["name"]: task["problem"] for task in listed}


def assert_the_lists_open(visitor):
    for address in LISTS:
        page = visitor.get(address)
        assert (page.status, "Good" in page.text, "hunter2" in page.html) == (200, True, False), address


@pytest.mark.parametrize("partition", ["task", "state"])
def test_a_damaged_task_is_marked_and_the_others_are_listed(world, visitor, partition):
    overwrite(world, Key(partition, "Bad"), lambda data: data[:10])
    assert_the_lists_open(visitor)
    assert "No task is failing" not in visitor.get("/").text
    for address in (TASKS, "/task?name=Bad"):
        assert "Its stored record is damaged" in visitor.get(address).text
    found = problems(world)
    assert found["Good"] is None and "damaged" in found["Bad"]


def test_a_task_whose_check_type_has_gone_says_so_and_shows_no_config(world, visitor):
    del world.runtime.checks["odd"]
    assert_the_lists_open(visitor)
    page = visitor.get("/task?name=Bad")
    assert "Cannot load the check type 'odd'" in page.text and "hunter2" not in page.html
    assert "is saved" in visitor.submit(page, "/task/edit", {"interval": "7m"}).text
    stale_form = {"config.password": "new", "was.config.password": "old"}
    assert visitor.submit(page, "/task/edit", stale_form).status == 409
    found = problems(world)
    assert found["Good"] is None and "cannot load the check type 'odd'" in found["Bad"]


def test_a_check_type_that_raises_spoils_only_its_config_and_logs_the_stack(world, visitor, caplog):
    class Broken(OddConfig):
        @classmethod
        def keys_marked(cls, mark):
            raise ZeroDivisionError

    world.add_type("odd", None, Broken)
    assert_the_lists_open(visitor)
    assert "Its config cannot be shown" in visitor.get("/task?name=Bad").text
    assert "ZeroDivisionError" in problems(world)["Bad"]
    assert "in keys_marked" in caplog.text


def test_a_row_that_cannot_be_drawn_gives_way_to_a_note(world, visitor, caplog):
    overwrite(world, Key("state", "Bad"), lambda data: json.dumps(json.loads(data) | {"due_at": FAR_FUTURE}))
    assert_the_lists_open(visitor)
    assert "Bad cannot be shown" in visitor.get(TASKS).text
    assert "task_parts.html" in caplog.text
    page = visitor.get("/task?name=Bad")
    assert page.status == 500 and "log says where" in page.text and "task_parts" not in page.html


def test_a_damaged_result_is_left_out_of_the_history(world, visitor):
    overwrite(world, world.board.events.key(world.events(task="Bad")[0]), lambda data: "{")
    without_status = new_event(RESULT_EVENT, "odd", world.clock(), actor="test", task="Good")
    world.board.events.save(without_status)
    assert_the_lists_open(visitor)
    assert "Duration of the last 1 result:" in visitor.get("/task?name=Good").html
    entries = EventClient(world.runtime).get(f"{HEARTBEAT}/log")["entries"]
    assert [entry["checkName"] for entry in entries] == ["Good"]


def test_failing_ticks_are_shown_with_their_reason_until_one_works(world, visitor, monkeypatch):
    def full(commits):
        raise StoreUnavailable("the <b>disk</b> is full")

    api = EventClient(world.runtime)
    with monkeypatch.context() as patch, suppress(StoreUnavailable):
        patch.setattr(world.board.table, "commit_each", full)
        world.tick()
    for address in ("/", TASKS, "/task?name=Good"):
        text = visitor.get(address).text
        assert "Ticks are failing" in text and "The <b>disk</b> is full." in text, address
        assert "Running" not in text and "No task is failing" not in text, address
    status = api.get(f"{HEARTBEAT}/status")
    assert (status["running"], status["failure"]) == (False, "the <b>disk</b> is full")

    world.beat()
    assert "No task is failing" in visitor.get("/").text
    status = api.get(f"{HEARTBEAT}/status")
    assert (status["running"], status["failure"]) == (True, None)


def test_when_the_database_cannot_be_read_every_page_says_why(world, visitor):
    with closing(sqlite3.connect(world.db)) as db:
        db.execute("ALTER TABLE items RENAME TO elsewhere")
    for address in (*LISTS, "/task?name=Good", "/brain", "/personalities"):
        page = visitor.get(address)
        assert page.status == 503, address
        assert "Cannot use the database" in page.text and "no such table" in page.text
