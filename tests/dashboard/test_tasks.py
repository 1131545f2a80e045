"""The list of tasks, a task's page and the event log."""

import re
from urllib.parse import quote

import pytest

from ivy_heartbeat.app.dashboard.rendering import digest
from ivy_heartbeat.app.operations.task_edits import edit_task
from ivy_heartbeat.beat.check_types import NAMES
from ivy_heartbeat.model.result import Result
from tests.dashboard.visitor import TASKS

FINE = {"type": "says"}
PAGE = "/task?name=Job"
EDIT = "/task/edit"


def load(world, keys):
    """Stores the task without running it."""
    world.write({"Job": keys | {"enabled": False}})
    world.beat()


def names_in(page):
    return re.findall(r'<a class="name"[^>]*>([^<]*)', page.html)


def test_the_list_keeps_the_checklists_order_and_is_filtered_and_paged(world, visitor):
    tasks = {f"Site {number:02}": FINE for number in range(42)}
    world.write(tasks | {"Yak": FINE | {"status": "alert"}, "Zoo": FINE | {"status": "error"}})
    world.beat()
    pages = [names_in(visitor.get(f"{TASKS}&page={number}")) for number in (1, 2, 3)]
    assert [name for page in pages for name in page] == [*tasks, "Yak", "Zoo"]
    assert "41–44 of 44 tasks" in visitor.get(f"{TASKS}&page=9").text
    assert names_in(visitor.get(f"{TASKS}&show=trouble")) == ["Yak", "Zoo"]
    assert names_in(visitor.get(f"{TASKS}&q=41+SITE")) == ["Site 41"]
    assert "No task matches" in visitor.get(f"{TASKS}&q=nothing").text
    assert visitor.get(f"{TASKS}&edit={digest('Site 41')}").typed(EDIT)["name"] == "Site 41"


@pytest.mark.parametrize("name", ["..", "a/b #1", "Disk 90%", "a+b&c=d?", 'Say "hi"', "日本語"])
def test_a_task_of_any_name_can_be_opened_and_edited(world, visitor, name):
    world.write({name: FINE})
    world.beat()
    [link] = [link for link in visitor.get(TASKS).links if link.startswith("/task?")]
    page = visitor.submit(visitor.get(link), EDIT, {"interval": "2 hours"})
    assert f"“{name}” is saved" in page.text
    assert world.task(name).schedule.interval_ms == 7_200_000


@pytest.mark.parametrize("type", NAMES)
def test_saving_an_untouched_form_overrides_nothing(world, visitor, type):
    needed = {
        "http": {"url": "http://127.0.0.1:9"},
        "tcp": {"host": "127.0.0.1", "port": 9},
        "icmp": {"host": "127.0.0.1"},
        "dns": {"host": "ivy.test"},
        "watch": {"file": "notes.txt"},
    }
    load(world, {"type": type, "cron": "0 3 * * *"} | needed.get(type, {}))
    assert "is unchanged" in visitor.submit(visitor.get(PAGE), EDIT).text
    assert not world.task("Job").overridden


@pytest.mark.parametrize(
    ("type", "key", "typed", "stored"),
    [
        ("calendar", "ignore_titles", "Lunch, late\r\n\r\n Gym ", ["Lunch, late", "Gym"]),
        ("calendar", "include_free", "true", True),
        ("email", "senders", "@example.org", ["@example.org"]),
        ("email", "max_unread", "0", 0),
        ("ping", "grace", "10 minutes", "10m"),
        ("reflective_task", "prompt", "One?\r\nTwo?", "One?\nTwo?"),
        ("system_health", "max_disk_percent", "80%", 80),
    ],
)
def test_each_kind_of_config_is_edited_emptied_and_reset(world, visitor, type, key, typed, stored):
    load(world, {"type": type})
    model = world.runtime.checks[type].config
    page = visitor.submit(visitor.get(PAGE), EDIT, {f"config.{key}": typed})
    assert world.task("Job").config == {key: stored}
    assert "is unchanged" in visitor.submit(page, EDIT).text

    page = visitor.submit(page, EDIT, {f"config.{key}": ""})
    assert model.model_validate(world.task("Job").config).model_dump() == model().model_dump()
    visitor.submit(page, "/task/reset")
    assert not world.task("Job").overridden


@pytest.mark.parametrize("address", [PAGE, f"{TASKS}&edit={digest('Job')}"])
@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ({"interval": "soon"}, "is not a duration"),
        ({"interval": "5s"}, "“Interval”: should be at least 30s"),
        ({"config.max_errors": "many"}, "max_errors"),
    ],
)
def test_a_refused_edit_says_why_keeps_what_was_typed_and_can_be_fixed(world, visitor, address, typed, why):
    load(world, {"type": "log_anomalies"})
    good = {"interval": "2m", "config.max_errors": "7"}
    page = visitor.submit(visitor.get(address), EDIT, good | typed)
    assert page.status == 400 and why in page.text
    assert (good | typed).items() <= page.typed(EDIT).items()
    assert not world.task("Job").overridden

    visitor.submit(page, EDIT, {key: good[key] for key in typed})
    assert (world.task("Job").schedule.interval_ms, world.task("Job").config) == (120_000, {"max_errors": 7})


def test_a_form_that_was_open_meanwhile_does_not_undo_another_edit(world, visitor):
    load(world, {"type": "log_anomalies"})
    page = visitor.get(PAGE)
    edit_task(world.runtime, "Job", actor="api", config={"max_errors": 3})
    visitor.submit(page, EDIT, {"interval": "2m"})
    assert world.task("Job").config == {"max_errors": 3}


def test_secrets_are_on_no_page(world, visitor):
    url = "http://me:hunter2@127.0.0.1:9/?token=hunter2"
    load(world, {"type": "http", "url": url, "headers": {"X-Key": "hunter2"}})
    assert "X-Key" in visitor.get(PAGE).text
    for address in (PAGE, f"{TASKS}&edit={digest('Job')}", "/"):
        assert "hunter2" not in visitor.get(address).html


def test_a_task_is_run_muted_and_switched_off(world, visitor):
    world.write({"Job": FINE})
    world.beat()
    listed = visitor.submit(visitor.get(TASKS), "/task/run")
    world.work()
    assert world.task("Job").state.recent == "oo"

    assert "Muted until 3 Feb, 17:00" in visitor.submit(visitor.get(PAGE), "/task/mute", {"for": "8h"}).text
    visitor.submit(visitor.get("/"), "/mutes/end")
    assert "Muted" not in visitor.get(PAGE).text

    visitor.submit(listed, "/task/disable")
    refused = visitor.submit(listed, "/task/run")
    assert refused.status == 409 and "Enable it first" in refused.text
    visitor.submit(refused, "/task/enable")
    assert not world.task("Job").overridden


def test_a_tasks_page_has_its_uptime_plot_and_history(world, visitor):
    statuses = iter(["alert", "error", *["ok"] * 19])
    world.add_type("varies", lambda config, context: Result(status := next(statuses), f"was {status}"))
    world.write({"Job": {"type": "varies"}})
    for _ in range(21):
        world.beat()
        world.clock.advance("1h")
    page = visitor.get(PAGE)
    assert "Uptime 90.476% in the last 90 days" in page.text
    strokes = re.findall(r'<path class="(.)" d="([^"]*)"', page.html)
    assert {status: path.count("M") for status, path in strokes} == {"o": 19, "a": 1, "e": 1}
    [older] = [link for link in page.links if "cursor=" in link]
    assert re.findall(r"was (ok|alert|error)", visitor.get(older).text.partition("History")[2]) == [
        *["ok"] * 4,
        "error",
        "alert",
    ]
    assert re.findall(
        r"was (ok|alert|error)", visitor.get(f"{PAGE}&status=alert").text.partition("History")[2]
    ) == ["alert"]


def test_a_task_without_results_has_no_uptime(world, visitor):
    load(world, FINE)
    assert "Uptime Unknown" in visitor.get(PAGE).text


def test_the_event_log_is_filtered(world, visitor):
    world.write({"A b": FINE, "Bad": FINE | {"status": "alert"}, "Blind": FINE | {"status": "error"}})
    world.tick()
    edit_task(world.runtime, "A b", actor="api", enabled=False)

    def listed(query):
        return sorted(names_in(visitor.get(f"/security?tab=events&{query}")))

    assert listed("show=trouble") == ["Bad", "Blind"]
    assert listed("show=errors") == ["Blind"]
    assert listed("show=other") == ["A b"]
    assert (
        listed(f"task={quote('A b')}") == ["A b"] * 3
    )  # its result, its edit, and the line that names the filter
    assert listed("task=lin") == listed("q=BLIND") == ["Blind"]


def test_run_now_is_suggested_only_while_it_can_be_pressed(world, visitor):
    load(world, {"type": "briefing", "cron": "0 7 * * *"})
    text = visitor.get(PAGE).text
    assert "No results yet." in text and "None has been sent yet." in text
    assert "Choose Run now" not in text and "Run now sends one" not in text
    visitor.submit(visitor.get(PAGE), "/task/enable")
    text = visitor.get(PAGE).text
    assert "Choose Run now" in text and "Run now sends one" in text
