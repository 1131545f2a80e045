import pytest

from ivy_heartbeat.beat.runtime import Budget
from ivy_heartbeat.checklist.sources import FileSource, S3Source
from ivy_heartbeat.model.errors import Refused
from ivy_heartbeat.model.record import replace
from tests.world import markdown

FINE, FAILING = {"type": "fine"}, {"type": "failing"}


def notices(world):
    return [job.notice for job in world.board.jobs.waiting(100).items]


def test_names_that_look_alike_are_separate_tasks_and_each_is_remembered(either_world):
    names = ["Backup", "backup", "Backup Photos", "db_1", "db-1", "Disk 90%", 'Say "hi"', "a/b #1", "日本語"]
    either_world.write(dict.fromkeys([*names, "𠮷" * 200], FINE))
    assert either_world.ran() == [*names, "𠮷" * 200]
    assert either_world.ran() == []
    assert [len(either_world.events(task=name)) for name in names] == [1] * 9


def test_a_removed_task_leaves_the_schedule_and_keeps_its_state_and_its_incident(either_world):
    world = either_world
    world.write({"Gone": FAILING, "Stays": FINE})
    world.beat()
    world.write({"Stays": FINE})
    assert world.ran(force=True) == ["Stays"]
    assert [each.name for each in world.board.tasks.ranked()] == ["Stays"]

    world.write({"Gone": FAILING, "Stays": FINE})
    assert world.ran() == []
    state = world.task("Gone").state
    assert (state.recent, state.failures, state.incident is not None) == ("a", 1, True)


def test_a_typo_stops_its_task_removes_nothing_and_is_told_once(either_world):
    world = either_world
    world.write({"Site": FAILING, "Other": FINE})
    world.beat()
    incident = world.task("Site").state.incident

    world.clock.advance("1h")
    world.write({"Site": {"type": "failling"}, "Other": FINE})
    assert [each.claim.task.name for each in world.tick().results] == ["Other"]
    world.write({"Other": FINE, "Site": {"type": "failling"}})
    world.tick()
    assert [(notice.title, '"Site"' in notice.message) for notice in notices(world)] == [("checklist", True)]

    world.write({"Site": FAILING, "Other": FINE})
    assert world.ran() == ["Site"]
    assert world.task("Site").state.incident.opened_at == incident.opened_at


def test_an_unreadable_checklist_fails_the_run_is_told_once_and_the_stored_tasks_go_on(world):
    world.write({"Site": FINE})
    world.beat()
    world.path.write_bytes(b"\xff\xfe#\x00")
    for _ in range(2):
        world.clock.advance("1h")
        report = world.tick()
        assert (len(report.results), "UTF-8" in report.failure) == (1, True)
    assert len(notices(world)) == 1

    world.write({"Site": FINE})
    assert not world.tick().failures
    assert world.board.checklist.get().failure == ""


def test_a_blackboard_serves_another_checklist_only_when_told_to_adopt_it(world):
    world.write({"Old": FINE})
    world.beat()
    other = world.folder / "other.md"
    other.write_text(markdown({"New": FINE}))
    world.runtime = replace(world.runtime, source=FileSource(other))
    with pytest.raises(Refused, match="--adopt"):
        world.beat()
    assert world.ran(adopt=True) == ["New"]
    assert world.ran() == []


def test_a_step_that_runs_out_of_time_is_resumed_by_the_next_ticks(world):
    world.write({f"Task {number}": FINE | {"timeout_seconds": 1} for number in range(120)})
    counts = [len(world.ran(budget=Budget(9))) for _ in range(4)]
    assert counts == [49, 49, 22, 0]


def test_a_change_of_the_default_zone_is_read_though_the_text_is_the_same(world):
    world.write({"Task": FINE})
    world.beat()
    world.set_host(timezone="Asia/Tokyo")
    world.beat()
    assert world.task("Task").schedule.timezone == "Asia/Tokyo"


@pytest.fixture
def s3(dynamodb_world, aws):
    aws("s3").create_bucket(Bucket="lists")
    source = S3Source("s3://lists/IVY_HEARTBEAT.md", aws)
    dynamodb_world.runtime = replace(dynamodb_world.runtime, source=source)
    return source


def test_the_bundled_checklist_stands_in_only_until_one_has_come_from_s3(dynamodb_world, s3, aws):
    world = dynamodb_world
    assert "system_health" in world.ran()
    assert world.board.checklist.get().source == "bundled"

    s3.write(markdown({"Mine": FINE}).encode())
    assert world.ran() == ["Mine"]
    assert world.board.checklist.get().source == s3.location

    aws("s3").delete_object(Bucket="lists", Key="IVY_HEARTBEAT.md")
    assert "there is no checklist at s3://lists/IVY_HEARTBEAT.md" in world.beat().failure
    assert [task.name for task in world.board.tasks.all()] == ["Mine"]


def test_a_missing_bucket_is_a_failure_and_no_reason_to_use_the_bundled_checklist(dynamodb_world, s3, aws):
    aws("s3").delete_bucket(Bucket="lists")
    report = dynamodb_world.beat()
    assert ("NoSuchBucket" in report.failure, report.results) == (True, [])


def test_a_file_caught_empty_while_it_is_saved_closes_no_incident(world):
    world.write({"Site": FAILING})
    world.beat()
    world.path.write_text("")
    assert "is empty" in world.beat().nothing_to_run
    world.write({"Site": FAILING})
    world.tick(force=True)
    assert (world.task("Site").state.failures, notices(world)) == (2, [])


def test_a_typo_in_a_heading_keeps_the_tasks_incident(world):
    world.write({"Site": FAILING, "Other": FINE})
    world.beat()
    world.path.write_text(world.path.read_text().replace("## Site", "# Site"))
    world.beat()
    world.write({"Site": FINE, "Other": FINE})
    world.tick(force=True)
    assert [notice.kind for notice in notices(world)] == ["recovered"]
