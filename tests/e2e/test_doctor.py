"""Breaks a laptop's installation in each way that `doctor` knows. tests/infra does the same to a stack."""

import json
import os
import shutil
from types import SimpleNamespace

import pytest

from ivy_heartbeat.blackboard.activity import Outage
from ivy_heartbeat.llm.budget import CallBudget
from tests.servers.http import HttpServer, Reply, unused_url

SECRET = "hunter2-hunter2"
TASK = {"type": "memory_status", "interval": "5m"}
CHAT_REPLY = {"choices": [{"message": {"content": "ready"}, "finish_reason": "stop"}]}


class Laptop:
    def __init__(self, world, server, patch):
        self.world, self.server, self.patch = world, server, patch
        self.options = []
        self.model = {"base_url": server.url("/v1"), "name": "small", "api_key": "${env:KEY}"}

    def write(self, tasks=None, ops=None, **settings):
        sound = {"model": self.model, "defaults": {"channels": "ops"}}
        channels = {"ops": ops or {"webhook": self.server.url("/hook/${env:KEY}")}}
        self.world.write({"Memory": TASK} if tasks is None else tasks, channels=channels, **sound | settings)

    def fail_a_task(self):
        self.write({"Shop": {"type": "http", "url": self.server.url("/down")}})
        self.world.tick()

    def tick_later(self, duration):
        """A tick that gets nothing done."""
        self.world.clock.advance(duration)
        pulse = self.world.board.pulse
        pulse.save(type(pulse.get())(last_tick_at=self.world.clock(), revision=pulse.get().revision))

    def leave_free(self, megabytes):
        self.patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=megabytes * 10**6))

    def doctor(self):
        run = self.world.cli("doctor", "--json", *self.options)
        assert SECRET not in run.output
        return run.exit_code, json.loads(run.stdout)["items"]


@pytest.fixture
def laptop(world, monkeypatch):
    routes = {
        "/v1/models": Reply(body={"data": [{"id": "small:latest"}]}),
        "/v1/chat/completions": Reply(body=CHAT_REPLY),
        "*": Reply(503, f"no use, {SECRET}"),
    }
    monkeypatch.setenv("KEY", SECRET)
    with HttpServer(routes) as server:
        laptop = Laptop(world, server, monkeypatch)
        laptop.leave_free(10_000)
        laptop.write()
        world.beat()
        yield laptop


def test_a_sound_installation_is_left_as_it_is_and_the_model_is_not_asked(laptop):
    before = list(laptop.world.board.table.scan())

    status, items = laptop.doctor()

    areas = ("ticks", "checklist", "channels", "secrets", "model", "disk")
    assert (status, [(each["area"], each["level"]) for each in items]) == (
        0,
        [(area, "ok") for area in areas],
    )
    assert list(laptop.world.board.table.scan()) == before
    assert [(each.method, each.path) for each in laptop.server.requests] == [("GET", "/v1/models")]
    assert laptop.server.requests[0].headers["Authorization"] == f"Bearer {SECRET}"


def test_the_model_is_asked_once_on_request(laptop):
    laptop.options = ["--ask-model"]
    assert laptop.doctor()[0] == 0
    assert [each.path for each in laptop.server.requests] == ["/v1/chat/completions"]


def test_with_nothing_installed_it_says_how_to_start_and_leaves_no_file(world):
    run = world.cli("doctor", "--db", world.folder / "new" / "ivy.db")
    assert run.exit_code == 1
    assert all(
        words in run.stdout for words in ("ivy-heartbeat init", "→ Run `ivy-heartbeat serve`", "2 faults")
    )
    assert not (world.folder / "new").exists()


def with_option(laptop, option, name, content=None):
    if content is not None:
        (laptop.world.folder / name.partition("/")[0]).write_text(content)
    laptop.options = [option, str(laptop.world.folder / name)]


def fail_ticks(laptop):
    pulse = laptop.world.board.pulse
    outage = Outage(since=0, reason="the disk is full", lasting=True)
    pulse.save(type(pulse.get())(outage=outage, revision=pulse.get().revision))


def use_up_calls(laptop):
    laptop.write(model=laptop.model | {"daily_call_limit": 1})
    CallBudget(laptop.world.board, "UTC", 1).spend_call()


def answer(laptop, path, reply):
    laptop.server.routes[path] = reply


# By area, level and the words that name the fault.
BREAKAGES = {
    ("ticks", "fault", "no tick"): lambda it: with_option(it, "--db", "other.db"),
    ("ticks", "fault", "have stopped"): lambda it: it.world.clock.advance("1h"),
    ("ticks", "fault", "are failing: the disk is full"): fail_ticks,
    ("ticks", "fault", "in the future"): lambda it: it.world.clock.advance(-3_600_000),
    ("ticks", "fault", "1 task overdue"): lambda it: it.tick_later("20m"),
    ("ticks", "fault", "cannot be read"): lambda it: with_option(
        it, "--db", "other.db", "not a database" * 99
    ),
    ("ticks", "fault", "another checklist"): lambda it: with_option(it, "--config", "other.md", ""),
    ("checklist", "fault", "there is no checklist"): lambda it: it.world.path.unlink(),
    ("checklist", "fault", "UTF-8"): lambda it: it.world.path.write_bytes(b"caf\xe9"),
    ("checklist", "fault", "fax"): lambda it: it.write({"Memory": TASK, "Odd": {"type": "fax"}}),
    ("checklist", "warning", "quiet_hours"): lambda it: it.write(quiet_hours="at night"),
    ("checklist", "warning", "2 more problems"): lambda it: it.write(
        {f"T{n}": {"type": "fax"} for n in range(12)}
    ),
    ("checklist", "fault", "enabled: false"): lambda it: it.write(enabled=False),
    ("checklist", "fault", "no task that runs"): lambda it: it.write({"Memory": TASK | {"enabled": False}}),
    ("channels", "warning", "no notice can reach a person"): lambda it: it.write(defaults={}),
    ("channels", "warning", "(Quiet) go only to the terminal"): lambda it: it.write(
        {"Memory": TASK, "Quiet": TASK | {"channels": "terminal"}}
    ),
    ("channels", "fault", "not one for `webhook`"): lambda it: it.write(ops={"webhook": "${env:KEY}"}),
    ("channels", "fault", "not one for `apprise`"): lambda it: it.write(ops={"apprise": "fax://${env:KEY}"}),
    ("channels", "fault", "program is not found"): lambda it: it.write(ops={"command": ["./no-such-agent"]}),
    ("channels", "fault", "ops: 1 notice not delivered"): lambda it: (it.fail_a_task(), it.world.work()),
    ("channels", "fault", "no worker has taken up 1 job"): lambda it: (
        it.fail_a_task(),
        it.tick_later("11m"),
    ),
    ("channels", "warning", "muted"): lambda it: it.world.cli("mute", "--all", "--for", "1h"),
    ("secrets", "fault", "KEY is not set"): lambda it: it.patch.delenv("KEY"),
    ("secrets", "warning", "${env:KEY} is empty"): lambda it: it.patch.setenv("KEY", ""),
    ("secrets", "fault", "${file:absent}"): lambda it: it.write(ops={"webhook": "${file:absent}"}),
    ("model", "fault", '"Ivy" needs one'): lambda it: it.write({"Ivy": {"type": "persona"}}, model={}),
    ("model", "fault", "refused the connection"): lambda it: it.write(
        model=it.model | {"base_url": unused_url()}
    ),
    ("model", "fault", "api_key"): lambda it: answer(it, "/v1/models", Reply(401, SECRET)),
    ("model", "unknown", "lists no models for a bearer key"): lambda it: answer(
        it,
        "/v1/models",
        Reply(401, {"error": {"type": "authentication_error", "message": "Invalid bearer token"}}),
    ),
    ("model", "warning", "does not list large"): lambda it: it.write(model=it.model | {"name": "large"}),
    ("model", "unknown", "no list of models"): lambda it: answer(it, "/v1/models", Reply(404)),
    ("model", "unknown", "Bedrock was not asked"): lambda it: it.write(
        model={"provider": "bedrock", "name": "m"}
    ),
    ("model", "warning", "used today's 1 call"): use_up_calls,
    ("disk", "fault", "only 3 MB free"): lambda it: it.leave_free(3),
    ("disk", "warning", "only 200 MB free"): lambda it: it.leave_free(200),
    ("disk", "fault", "is a file"): lambda it: with_option(it, "--db", "file/ivy.db", "text"),
    # Permissions would not stop root, as whom tests may run.
    ("disk", "fault", "cannot be written"): lambda it: it.patch.setattr(os, "access", lambda *_: False),
}


@pytest.mark.parametrize(("area", "level", "words"), BREAKAGES)
def test_each_fault_is_named_with_a_remedy(laptop, area, level, words):
    BREAKAGES[area, level, words](laptop)

    status, items = laptop.doctor()

    named = [
        each for each in items if (each["area"], each["level"]) == (area, level) and words in each["message"]
    ]
    assert named, items
    assert all(each["remedy"] for each in items if each["level"] != "ok")
    assert status == any(each["level"] == "fault" for each in items)


def test_a_topic_of_the_user_s_own_without_a_subscriber_is_named_also_by_status(laptop, aws):
    laptop.write(ops={"sns": aws("sns").create_topic(Name="pager")["TopicArn"]})
    fault = "the topic of the channel 'ops' has no confirmed subscriber"
    assert fault in [each["message"] for each in laptop.doctor()[1] if each["level"] == "fault"]
    assert f"{fault}. Subscribe" in laptop.world.cli("status").stdout
