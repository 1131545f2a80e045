import os
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from ivy_heartbeat.beat.worker import handle_message
from ivy_heartbeat.blackboard.brain import SYNC_QUEUE
from ivy_heartbeat.blackboard.table import Delete, Put
from ivy_heartbeat.brain import sync as export
from ivy_heartbeat.brain.knowledge import delete_knowledge
from ivy_heartbeat.brain.memories import delete_memory
from ivy_heartbeat.brain.sync import note_of, request_sync, sync_status
from ivy_heartbeat.brain.vaults import FolderVault
from ivy_heartbeat.model.brain import Knowledge
from ivy_heartbeat.model.errors import Refused
from ivy_heartbeat.model.job import Message
from ivy_heartbeat.model.record import replace
from tests.brain.teaching import edit, remember, teach

TASKS = {"think": {"type": "reflective_task"}}


def point_at(world, path):
    world.write(TASKS, sync={"path": path})
    world.beat()


@pytest.fixture
def vault(world):
    point_at(world, "vault")
    return world.folder / "vault"


def request(world, **options):
    return request_sync(world.board, world.runtime.host, world.message_queue, **options)


def counts(result):
    return (
        result.knowledge_written,
        result.knowledge_removed,
        result.memories_written,
        result.memories_removed,
    )


def snapshot(folder):
    return {
        path: (path.read_bytes(), path.stat().st_ino, path.stat().st_mtime_ns)
        for path in folder.rglob("*")
        if path.is_file()
    }


def parsed(text):
    front_matter, body = text.removeprefix("---\n").split("\n---\n\n", 1)
    return yaml.safe_load(front_matter), body


def test_it_writes_only_what_changed_and_removes_what_was_deleted(world, vault):
    tea, cat = teach(world, "Tea", "Black"), teach(world, "Cat")
    memory = remember(world, "Met Zoë", "episodic", context={"where": "Bern"})
    assert sync_status(world.board).last_sync is None
    assert counts(request(world)) == (6, 0, 1, 0)
    (note,) = vault.glob("memories/met-zoe-*.md")
    properties, body = parsed(note.read_text())
    assert (properties["id"], properties["context"], body) == (memory.id, '{"where": "Bern"}', "Met Zoë\n")

    before = snapshot(vault)
    world.clock.advance("30d")
    world.beat()
    assert counts(request(world)) == (0, 0, 0, 0)
    assert snapshot(vault) == before
    assert sync_status(world.board).last_sync == world.clock()

    edit(world, tea.id, content="Green")
    delete_knowledge(world.board, cat.id)
    delete_memory(world.board, memory.id)
    assert counts(request(world)) == (1, 1, 0, 1)
    assert next(vault.glob("knowledge/tea-*")).read_text().endswith("\nGreen\n")
    assert len(snapshot(vault)) == 5
    assert (
        world.events()[0].summary == "Synced knowledge: 1 written, 1 removed; memories: 0 written, 1 removed"
    )


def test_a_persons_notes_are_never_touched(world, vault):
    taken, linked, edited, doomed = (teach(world, topic) for topic in ("taken", "linked", "edited", "doomed"))
    (vault / "knowledge").mkdir(parents=True)
    for name in ("diary.md", "knowledge/mine.md", note_of(taken).name):
        (vault / name).write_text("Mine")
    (vault / note_of(linked).name).symlink_to(vault / "diary.md")
    assert request(world).left_alone == 2

    (vault / "knowledge/copy.md").write_bytes(note_of(doomed).content)
    for entry in (edited, doomed):
        with (vault / note_of(entry).name).open("a") as file:
            file.write("My remark")
    before = snapshot(vault)
    edit(world, edited.id, content="Changed")
    for entry in (doomed, taken, linked):
        delete_knowledge(world.board, entry.id)
    result = request(world)
    assert (counts(result), result.left_alone) == ((0, 0, 0, 0), 2)
    assert snapshot(vault) == before


def test_a_note_that_was_deleted_or_only_given_other_line_ends_is_still_syncs_own(world, vault):
    lost, converted = teach(world, "lost"), teach(world, "converted")
    request(world)
    (vault / note_of(lost).name).unlink()
    (vault / note_of(converted).name).write_bytes(note_of(converted).content.replace(b"\n", b"\r\n"))
    edit(world, converted.id, confidence=0)
    assert counts(request(world)) == (2, 0, 0, 0)


def test_any_topic_gives_a_file_of_its_own_inside_the_folder(world, vault):
    odd = [
        "../../x",
        "/etc/x",
        "a: #b",
        "..",
        "CON",
        "Same",
        "same",
        "a\\b*?",
        "𠮷" * 200,
        "한국어",
        "ﷺ" * 99,
    ]
    for topic in odd:
        teach(world, topic, "---\nnot: front matter\n---")
    request(world)
    files = [path for path in snapshot(world.folder) if path.suffix == ".md" and path != world.path]
    assert {path.parent for path in files} == {vault / "knowledge"}
    assert len({path.name.lower() for path in files}) == len(odd) + 4
    assert {parsed(path.read_text())[0]["topic"] for path in files} >= set(odd)
    assert counts(request(world)) == (0, 0, 0, 0)


@given(st.text(), st.floats(0, 1))
@example("no", 1e-05)
@example('"\\ \x85\u2028\uffff😀\n---\n', 0.0001)
def test_front_matter_parses_to_what_was_stored(text, confidence):
    entry = Knowledge(
        id="1", topic=text, content="x", source=text, confidence=confidence, created_at=0, updated_at=0
    )
    properties, _ = parsed(note_of(entry).content.decode())
    assert (properties["topic"], properties["source"]) == (text, text)
    assert properties["confidence"] == pytest.approx(confidence, abs=1e-4)


def test_a_file_written_just_before_a_crash_is_still_syncs_own(world, vault, monkeypatch):
    request(world)
    entry, write = teach(world, "tea"), FolderVault.write

    def write_and_die(*arguments):
        write(*arguments)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(FolderVault, "write", write_and_die)
        request(world)
    delete_knowledge(world.board, entry.id)
    assert counts(request(world)) == (0, 1, 0, 0)


def test_a_new_path_gets_everything_and_the_old_one_is_left(world, vault):
    request(world)
    before = snapshot(vault)
    point_at(world, "other")
    assert sync_status(world.board).last_sync is None
    assert counts(request(world)) == (4, 0, 0, 0)
    assert snapshot(vault) == before


def test_a_sync_that_does_not_fit_is_finished_by_a_job_even_if_its_message_is_lost(world, vault, monkeypatch):
    monkeypatch.setattr(export, "BATCH", 2)
    for number in range(3):
        remember(world, str(number))
    assert request(world, seconds=0) is None
    world.message_queue.messages.clear()

    until_a_file_is_written = SimpleNamespace(remaining=lambda: 0 if snapshot(vault) else 60)
    handle_message(world.runtime, Message("jobs", queue=SYNC_QUEUE), until_a_file_is_written)
    status = sync_status(world.board)
    assert (status.pending, status.last, len(snapshot(vault))) == (True, None, 2)

    world.beat()
    status = sync_status(world.board)
    assert (status.pending, counts(status.last), len(snapshot(vault))) == (False, (4, 0, 3, 0), 7)


def test_one_sync_runs_at_a_time(world, vault):
    with world.board.jobs.hold(SYNC_QUEUE):
        assert request(world) is None
        assert "another sync is under way" in world.cli("sync").stderr
    assert not vault.exists()
    world.work()
    assert len(snapshot(vault)) == 4


def test_it_syncs_to_s3(dynamodb_world, aws):
    world, s3 = dynamodb_world, aws("s3")
    s3.create_bucket(Bucket="notes")
    s3.put_object(Bucket="notes", Key="ivy/knowledge/mine.md", Body=b"Mine")
    point_at(world, "s3://notes/ivy/")
    gone, edited, memory = teach(world, "Gone"), teach(world, "日本"), remember(world, "Tea")
    assert counts(request(world)) == (6, 0, 1, 0)
    assert counts(request(world)) == (0, 0, 0, 0)

    s3.put_object(Bucket="notes", Key=f"ivy/{note_of(edited).name}", Body=b"Edited")
    edit(world, "purpose", content="New")
    delete_memory(world.board, memory.id)
    for entry in (gone, edited):
        delete_knowledge(world.board, entry.id)
    assert counts(request(world)) == (1, 1, 0, 1)
    keys = [each["Key"] for each in s3.list_objects_v2(Bucket="notes")["Contents"]]
    assert len(keys) == 6
    assert {"ivy/knowledge/mine.md", f"ivy/{note_of(edited).name}"} <= set(keys)


def test_on_lambda_a_path_with_a_reference_is_left_to_the_worker(world, aws):
    aws("s3").create_bucket(Bucket="notes")
    aws("ssm").put_parameter(Name="/ivy/VAULT", Value="s3://notes", Type="SecureString")
    point_at(world, "${env:VAULT}")
    world.set_host(on_lambda=True, ssm_prefix="/ivy/")
    assert request(world) is None
    world.work()
    status = sync_status(world.board)
    assert (status.path, counts(status.last)) == ("${env:VAULT}", (4, 0, 0, 0))
    assert aws("s3").list_objects_v2(Bucket="notes", Prefix="knowledge/")["KeyCount"] == 4


@pytest.mark.parametrize(
    ("path", "on_lambda", "cause"),
    [
        ("checklist.md", False, "Not a directory"),
        ("~no-such-person/x", False, "cannot sync to"),
        ("s3://no-such-bucket/x", False, "NoSuchBucket"),
        ("vault", True, "Lambda keeps no files"),
        ("${env:NO_SUCH_VAULT}", False, "NO_SUCH_VAULT is not set"),
    ],
)
def test_a_path_that_cannot_be_written_is_refused_and_on_record(world, aws, path, on_lambda, cause):
    point_at(world, path)
    world.set_host(on_lambda=on_lambda)
    with pytest.raises(Refused, match=cause):
        request(world)
    assert cause in sync_status(world.board).failure
    assert [event.type for event in world.events(errors_only=True)] == ["sync_failed"]


def test_a_job_that_fails_ends_and_does_not_show_what_its_reference_holds(world):
    point_at(world, "${env:VAULT}")
    world.set_host(environ={**os.environ, "VAULT": "./checklist.md/hunter2/"})
    with world.board.jobs.hold(SYNC_QUEUE):
        request(world)
    world.work()
    status = sync_status(world.board)
    assert (status.pending, status.failure) == (
        False,
        "cannot sync to ********: Not a directory. Check sync.path",
    )


def test_without_a_path_it_says_what_to_set(world):
    world.write(TASKS)
    world.beat()
    assert not sync_status(world.board).configured
    with pytest.raises(Refused, match="not set up"):
        request(world)
    result = world.cli("sync")
    assert (result.exit_code, "sync: {path:" in result.stderr) == (1, True)


def test_the_command_needs_no_beat_first(world, home):
    world.write(TASKS, sync={"path": "~/vault"})
    line = "✓ ~/vault: knowledge: 4 written, 0 removed; memories: 0 written, 0 removed\n"
    assert world.cli("sync").stdout == line
    assert len(snapshot(home / "vault")) == 4
    zeros = ["knowledgeWritten", "knowledgeRemoved", "memoriesWritten", "memoriesRemoved", "leftAlone"]
    assert world.cli_json("sync")["result"] == dict.fromkeys(zeros, 0) | {"timestamp": world.clock()}


def test_the_note_of_a_damaged_record_stays_until_the_record_is_gone(either_world):
    world, board = either_world, either_world.board
    point_at(world, "vault")
    keys = [board.knowledge.key(teach(world, "Tea", "Black")), board.memories.key(remember(world, "Met Zoë"))]
    request(world)
    before = snapshot(world.folder / "vault")
    for item in board.table.get_many(keys).values():
        board.commit(Put(replace(item, data="{", revision="damaged"), item.revision))
    assert counts(request(world)) == (0, 0, 0, 0)
    assert snapshot(world.folder / "vault") == before
    board.commit(*(Delete(key, "damaged") for key in keys))
    assert counts(request(world)) == (0, 1, 0, 1)
