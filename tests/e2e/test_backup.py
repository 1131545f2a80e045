import json

import pytest
from click.testing import CliRunner

from ivy_heartbeat.app.cli.main import cli
from ivy_heartbeat.app.operations.backup import restore
from ivy_heartbeat.blackboard.table import Put
from ivy_heartbeat.model.record import replace
from tests.world import World

TASKS = {
    "Up 日本語": {"type": "custom", "command": "echo 'up \u2028 here'"},
    "Down": {"type": "custom", "command": "exit 1", "channels": ["hook"]},
}


@pytest.fixture
def backup(tmp_path):
    """Of a blackboard with results, an open incident and notices that are still waiting."""
    (tmp_path / "old").mkdir()
    old = World(tmp_path / "old")
    old.write(TASKS)
    old.tick()
    assert old.cli("backup", tmp_path / "ivy.jsonl").exit_code == 0
    old.close()
    return tmp_path / "ivy.jsonl"


def records(path):
    lines = [json.loads(line) for line in path.read_bytes().splitlines()[1:-1]]
    return sorted((line for line in lines if line["key"][1] != "checklist"), key=lambda line: line["key"])


def test_a_restored_blackboard_holds_everything_and_goes_on_where_the_old_one_stopped(backup, either_world):
    world = either_world
    world.write(TASKS)
    assert world.cli("restore", backup).exit_code == 0
    world.cli("backup", world.folder / "again.jsonl")
    assert records(world.folder / "again.jsonl") == records(backup) != []

    assert world.tick().results == []
    assert "channel:hook" in [message.queue for message in world.message_queue.messages]
    assert world.task("Down").state.incident
    world.clock.advance("1h")
    assert len(world.tick().results) == 2


def test_a_blackboard_in_use_is_replaced_only_when_asked(backup, either_world):
    world = either_world
    world.write({"Mine": {"type": "custom", "command": "true"}})
    world.tick()
    before = list(world.board.table.scan())
    assert "--replace" in world.cli("restore", backup).stderr
    assert list(world.board.table.scan()) == before

    assert world.cli("restore", backup, "--replace").exit_code == 0
    assert [task.name for task in world.board.tasks.all()] == list(TASKS)
    assert world.events(task="Mine") == []


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: lines[:-1], "is not whole"),
        (lambda lines: lines[:2] + lines[3:], "is not whole"),
        (lambda lines: [*lines[:4], lines[4][:30]], "ivy.jsonl:5 is not one whole JSON value"),
        (lambda lines: [*lines[:4], b'{"key": 1}', *lines[5:]], "ivy.jsonl:5 is not a record"),
        (lambda lines: [lines[0].replace(b'"format":', b'"format":9'), *lines[1:]], "Upgrade ivy-heartbeat"),
        (lambda lines: [line.replace(b'"at":', b'"at":0.') for line in lines], "is damaged"),
        (lambda lines: [line.replace(b'"name":"Down"', b'"name":"Up"') for line in lines], "does not match"),
        (lambda lines: lines[1:], "is not a backup"),
        (lambda lines: [], "is not a backup"),
        (lambda lines: [b"\xff\xfe"], "is not UTF-8"),
    ],
)
def test_a_damaged_backup_is_refused_before_anything_is_written(backup, world, damage, message):
    backup.write_bytes(b"\n".join(damage(backup.read_bytes().splitlines())))
    run = world.cli("restore", backup)
    assert (run.exit_code, message in run.stderr, list(world.board.table.scan())) == (1, True, [])


def test_a_backup_saved_again_on_windows_still_restores(backup, world):
    backup.write_bytes(b"\xef\xbb\xbf" + backup.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert world.cli("restore", backup).exit_code == 0
    assert [task.name for task in world.board.tasks.all()] == list(TASKS)


def test_a_backup_is_private_and_overwrites_only_another_backup(backup, world):
    before = backup.read_bytes()
    assert "nothing to back up" in world.cli("backup", backup).stderr
    assert backup.read_bytes() == before

    world.write(TASKS)
    world.tick()
    assert "not overwritten" in world.cli("backup", world.path).stderr
    assert world.cli("backup", backup).exit_code == 0
    assert backup.read_bytes() != before
    assert backup.stat().st_mode & 0o777 == 0o600


def test_a_good_backup_mends_a_damaged_blackboard(backup, world):
    damaged = replace(
        world.board.checklist.put(world.board.checklist.get()).item, data='{"task_count":"n/a"}'
    )
    world.board.commit(Put(damaged, None))
    restore(world.board, backup, replace_all=True, location=None)
    assert world.board.checklist.get().task_count == 2


def test_a_blackboard_named_alone_keeps_the_backups_checklist(backup, tmp_path):
    environ = {"IVY_DB": str(tmp_path / "new.db")}
    assert CliRunner().invoke(cli, ["restore", str(backup)], env=environ).exit_code == 0
    check = CliRunner().invoke(
        cli, ["check", "--dry-run", "--config", str(tmp_path / "old/checklist.md")], env=environ
    )
    assert check.exit_code == 0
