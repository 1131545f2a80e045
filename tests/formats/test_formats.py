"""What an earlier version stored must open, whole. Add samples for each new format, and never edit one."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

from ivy_heartbeat.blackboard.catalog import REPOSITORIES, record_in, repository_of
from ivy_heartbeat.blackboard.table import FORMAT_VERSION
from ivy_heartbeat.model.result import Result
from tests.world import World

SAMPLES = Path(__file__).parent
STORED_AT = "2026-02-03T10:00:00"


@pytest.fixture(params=["a SQLite file", "a backup into SQLite", "a backup into DynamoDB"])
def opened(request, tmp_path):
    if request.param == "a SQLite file":
        with contextlib.closing(sqlite3.connect(tmp_path / "old.db")) as old:
            old.executescript((SAMPLES / "1.sql").read_text(encoding="utf-8"))
        world = World(tmp_path, str(tmp_path / "old.db"))
        request.addfinalizer(world.close)
    else:
        world = request.getfixturevalue("dynamodb_world" if "DynamoDB" in request.param else "world")
        assert world.cli("restore", SAMPLES / "1.jsonl").exit_code == 0
    world.clock.set(STORED_AT)
    return world


def test_the_present_format_has_samples():
    assert {path.suffix for path in SAMPLES.glob(f"{FORMAT_VERSION}.*")} == {".jsonl", ".sql"}


def test_every_record_of_format_1_is_read_with_nothing_lost_and_is_where_it_would_be_put(opened):
    items = list(opened.board.table.scan())
    assert len(items) == json.loads((SAMPLES / "1.jsonl").read_bytes().splitlines()[-1])["count"]
    assert len({type(repository_of(opened.board, item)) for item in items}) == 20 <= len(REPOSITORIES)
    for item in items:
        again = repository_of(opened.board, item).put(record_in(opened.board, item)).item
        assert (json.loads(again.data), again.indexes) == (json.loads(item.data), item.indexes)


def test_format_1_still_means_what_it_meant(opened):
    disk, reflection = opened.task("Disk 日本語"), opened.task("Reflection")
    assert (disk.state.failures, disk.state.last_summary, disk.definition.severity) == (2, "92% full", "high")
    assert (str(disk.schedule), disk.definition.timeout_ms, disk.definition.alert_after) == (
        "every 1h",
        30_000,
        1,
    )
    assert (str(reflection.schedule), reflection.config) == ("every 2m", {"prompt": "What is next?"})
    assert [job.notice.kind for job in opened.board.jobs.in_queue("channel:ops")] == ["alert", "message"]
    assert [item["content"] for item in opened.cli_json("persona", "messages", "Ivy")["items"]] == [
        "How was the long run?",
        "Long run on Sunday",
    ]


def test_an_incident_from_format_1_is_listed_at_once_and_closes_under_the_same_id(opened):
    [listed] = opened.cli_json("incidents")["items"]
    assert listed | {"id": ""} == {
        "id": "",
        "check": "Disk 日本語",
        "openedAt": "2026-02-03T09:00:00Z",
        "closedAt": None,
        "summary": "92% full",
    }
    opened.write({"Disk 日本語": {"type": "probe"}})
    for result, closed_at in ((Result.alert("95% full"), None), (Result.ok("fine"), "2026-02-03T12:00:00Z")):
        opened.add_type("probe", lambda config, context, result=result: result)
        opened.clock.advance("1h")
        assert not opened.tick(adopt=True).errors
        assert opened.cli_json("incidents")["items"] == [listed | {"closedAt": closed_at}]
    [line] = opened.cli_json("report")["items"]
    assert (line["incidents"], line["downMs"]) == (1, 3_600_000)


@pytest.mark.parametrize(
    "tasks", [{"Disk 日本語": {"type": "ping", "enabled": False}}, {"Other": {"type": "ping"}}]
)
def test_an_incident_from_format_1_ends_when_its_task_is_disabled_or_removed(opened, tasks):
    [listed] = opened.cli_json("incidents")["items"]
    opened.write(tasks)
    for _ in range(2):
        assert not opened.tick(adopt=True).errors
        opened.clock.advance("11m")
    [ended] = opened.cli_json("incidents", "--check", listed["check"])["items"]
    assert ended["closedAt"] and ended == listed | {"closedAt": ended["closedAt"]}
