"""Text set through the API must not come back in a result, where scrubbing would confirm a guess."""

import pytest

from ivy_heartbeat.app.operations.task_edits import edit_task
from tests.servers.http import HttpServer, Reply

FEED = "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nX-WR-CALNAME:Work\r\nEND:VCALENDAR\r\n"


@pytest.mark.parametrize(
    ("check_type", "key", "guess"),
    [
        ("http", "expect_text", "{}"),
        ("http", "expect_json", "status == '{}'"),
        ("http", "expect_json", "status == {}"),
        ("http", "expect_json", "{}(status)"),
        ("calendar", "calendar_name", "{}"),
    ],
)
def test_a_right_guess_at_a_secret_reads_like_a_wrong_one(world, monkeypatch, check_type, key, guess):
    monkeypatch.setenv("SECRET", "hunter2")
    summaries = set()
    with HttpServer({"*": Reply(body={"status": "up"} if check_type == "http" else FEED)}) as server:
        address = {"url" if check_type == "http" else "source": server.url("/${env:SECRET}")}
        world.write({"Task": {"type": check_type, **address}})
        assert world.beat().count("ok") == 1
        for secret in ("hunter1", "hunter2"):
            edit_task(world.runtime, "Task", actor="api", config={key: guess.format(secret)})
            (evaluated,) = world.beat(force=True).results
            assert evaluated.result.status != "ok"
            summaries.add(evaluated.result.summary)
    assert len(summaries) == 1
