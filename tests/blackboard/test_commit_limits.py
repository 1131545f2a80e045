"""No commit is more than one DynamoDB transaction takes. Neither SQLite nor moto would refuse it."""

import json

import pytest

from ivy_heartbeat.blackboard.table import Put
from ivy_heartbeat.checks.base import MAX_STATE_BYTES, CheckType
from ivy_heartbeat.model.config import CheckConfig
from ivy_heartbeat.model.job import Finding
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.persona.importing import import_file
from tests.servers.http import HttpServer, Reply

WIDE = "🌿"  # four bytes
FINDINGS = tuple(
    Finding(title=WIDE * 200, excerpt=WIDE * 400, link=f"https://example.org/{number:0>980}")
    for number in range(50)
)


@pytest.fixture(autouse=True)
def sizes(world, monkeypatch):
    """The bytes of data in each commit. The test fails if one was too large."""
    sizes, counts, commit_each = [], [], world.board.table.commit_each

    def measured(commits):
        for writes in commits:
            counts.append(len(writes))
            sizes.append(sum(len(each.item.data.encode()) for each in writes if isinstance(each, Put)))
        return commit_each(commits)

    monkeypatch.setattr(world.board.table, "commit_each", measured)
    yield sizes
    assert max(counts) <= 100
    assert 1_000_000 < max(sizes) <= 4_000_000


def add_finder(world, findings=FINDINGS):
    found = replace(Result.ok("found"), message=WIDE * 8000, findings=findings)
    found = found.keeping({"seen": "x" * (MAX_STATE_BYTES - 100)})
    world.runtime.checks["finder"] = CheckType(CheckConfig, lambda *_: found, state_bytes=MAX_STATE_BYTES)


def finder(channels):
    return {"type": "finder", "channels": channels, "description": WIDE * 2000, "interval": "1m"}


def test_large_definitions_are_stored_in_several_commits(world):
    class Config(CheckConfig):
        text: str = ""

    world.add_type("large", lambda *_: Result.ok("fine"), Config)
    block = f"type: large\nenabled: false\ninstruction: {'x' * 7900}\n"
    block += f"description: {WIDE * 2000}\ntext: {'x' * 63_000}"
    tasks = (f"## Task {number}\n{WIDE * 2000}\n```yaml\n{block}\n```\n" for number in range(50))
    world.path.write_text("".join(tasks), encoding="utf-8")

    assert not world.tick().checklist.problems
    assert len(world.board.tasks.all()) == 50


@pytest.mark.parametrize(("count", "excerpt"), [(5, WIDE * 400), (20, "")])
def test_the_largest_result_reaches_every_channel_with_excerpts_if_they_fit(world, count, excerpt):
    add_finder(world)
    with HttpServer({"*": Reply()}) as hook:
        channels = {f"hook {number}": {"webhook": hook.url()} for number in range(count)}
        world.write({"Finder": finder(list(channels))}, channels=channels)
        world.beat()

    assert world.task("Finder").state.last_status == "ok"
    assert len(hook.requests) == count
    sent = hook.requests[0].json()["findings"]
    assert (len(sent), sent[0]["link"], sent[0]["excerpt"] or "") == (50, FINDINGS[0].link, excerpt)


def test_many_large_notices_are_held_moved_and_sent(world):
    add_finder(world)
    with HttpServer({"*": Reply()}) as hook:
        channels = {name: {"webhook": hook.url(f"/{name}")} for name in ("old", "new")}
        world.write({"Finder": finder(["old"])}, channels=channels)
        for _ in range(25):
            world.tick()  # no worker comes
            world.clock.advance("1m")
        assert world.cli("mute", "--all", "--for", "1h").exit_code == 0
        world.work()
        world.write({"Finder": finder(["new"]) | {"interval": "1d"}}, channels=channels)
        world.beat()
        assert not hook.requests
        world.clock.advance("61m")
        world.beat()

    assert [request.path for request in hook.requests] == ["/new"] * 25


def test_a_long_conversation_is_imported_in_several_commits(world):
    messages = [
        {"role": "human", "timestamp": "2026-01-01T09:00:00Z", "content": f"{number} {WIDE * 19_000}"}
        for number in range(60)
    ]
    path = world.folder / "personas.json"
    path.write_text(json.dumps({"personas": [{"name": "Ivy", "messages": messages}]}, ensure_ascii=False))

    assert import_file(world.board, path).messages == 60
