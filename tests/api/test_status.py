import pytest

from ivy_heartbeat.app.api import schemas
from ivy_heartbeat.model.result import Result
from tests.api.client import HEARTBEAT, EventClient
from tests.support import at

STATUS, LOG, TASKS = (f"{HEARTBEAT}/{name}" for name in ("status", "log", "tasks"))


def with_results(world, **statuses):
    world.add_type("told", lambda config, context: Result(statuses[context.task.name], "as told"))
    world.write({name: {"type": "told", "enabled": bool(status)} for name, status in statuses.items()})
    world.beat()


def names(pages, key="name"):
    return [[entry[key] for entry in page] for page in pages]


def test_an_empty_blackboard_is_not_running(api):
    status = api.get(STATUS)
    assert (status["running"], status["beatCount"], status["lastBeat"], status["tasks"]) == (
        False,
        0,
        None,
        [],
    )


def test_the_status_puts_trouble_first_and_the_list_keeps_the_checklists_order(either_world):
    with_results(either_world, z="ok", off=None, a="ok", down="alert", blind="error")
    api = EventClient(either_world.runtime)
    assert names(api.pages(STATUS, "tasks")) == [["blind", "down", "z", "a", "off"]]
    assert names(api.pages(STATUS, "tasks", limit=2)) == [["blind", "down"], ["z", "a"], ["off"]]
    assert names(api.pages(TASKS, "tasks")) == [["z", "off", "a", "down", "blind"]]
    assert sorted(sum(names(api.pages(TASKS, "tasks", limit=2)), [])) == ["a", "blind", "down", "off", "z"]  # noqa: RUF017
    status = api.get(STATUS, limit=1)
    assert (status["taskCount"], status["enabledCount"]) == (5, 4)


def test_an_idle_tick_changes_neither_the_beat_count_nor_the_heart_prompts_results(world, api):
    with_results(world, a="alert")
    status, prompt = api.get(STATUS), api.get(f"{HEARTBEAT}/prompt")
    assert (status["beatCount"], status["lastBeat"]) == (1, at("2026-02-03T09:00:00"))
    assert "as told" in prompt["prompt"]
    world.clock.advance(400)
    assert world.ran() == []
    assert (api.get(STATUS), api.get(f"{HEARTBEAT}/prompt")) == (status, prompt)


def test_the_heartbeat_is_running_until_three_minutes_after_its_last_tick(world, api):
    with_results(world, a="ok")
    world.clock.advance("3m")
    assert api.get(STATUS)["running"] is True
    world.clock.advance("1s")
    assert api.get(STATUS)["running"] is False


def test_the_status_names_the_checklist_and_its_problems(world, api):
    world.write({"Odd": {"type": "telepathy"}})
    world.beat()
    status = api.get(STATUS)
    assert status["checklistSource"] == str(world.path)
    assert [(problem["name"], "telepathy" in problem["message"]) for problem in status["problems"]] == [
        ("Odd", True)
    ]


def test_the_log_is_newest_first_and_can_be_filtered_and_paged(either_world):
    api = EventClient(either_world.runtime)
    for status in ("error", "alert", "ok"):
        with_results(either_world, **{"a, b": status, "a": "ok"})
        either_world.clock.advance("1h")
    assert names(api.pages(LOG, "entries", checkName="a, b", limit=2), "status") == [
        ["ok", "alert"],
        ["error"],
    ]
    for status in ("error", "alert"):
        assert names(api.pages(LOG, "entries", status=status), "checkName") == [["a, b"]]
    times = [entry["ranAt"] for page in api.pages(LOG, "entries", limit=4) for entry in page]
    assert times == [at(f"2026-02-03T{hour}:00:00") for hour in ("11", "11", "10", "10", "09", "09")]


def test_a_page_too_large_for_one_reply_comes_in_parts(world, api, monkeypatch):
    with_results(world, **dict.fromkeys("abcdefg", "ok"))
    monkeypatch.setattr(schemas, "MAX_PAGE_BYTES", 1300)
    assert names(api.pages(TASKS, "tasks")) == [["a", "b", "c"], ["d", "e"], ["f", "g"]]


@pytest.mark.parametrize(
    ("name", "value"),
    [("limit", 0), ("limit", 1001), ("limit", "ten"), ("cursor", "abc"), ("cursor", "é"), ("status", "fine")],
)
def test_a_wrong_parameter_is_named(api, name, value):
    assert api.send("GET", LOG, **{name: value}).refusal(400).startswith(f"{name}: ")
