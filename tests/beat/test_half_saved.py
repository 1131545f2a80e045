"""A tick reads the checklist while an editor is still writing it."""

import textwrap

import pytest

from ivy_heartbeat.checks import CheckConfig, Result

FIRST = "## First\n```yaml\ntype: words\ntext: fine\n```\n"
BACKUP = "## Backup\n```yaml\ntype: words\ntext: start; fail\n```\n"
LAST = "## Last\n```yaml\ntype: words\ntext: fail\n```\n"
TYPO = "## Typo\n```yaml\ntype: wrods\n```\n"
WHOLE = FIRST + BACKUP + TYPO + LAST
AS_YAML = "heartbeat:\n  checks:\n    - name: Backup\n      type: words\n      text: start; fail\n"


class Words(CheckConfig):
    text: str = ""


@pytest.fixture(autouse=True)
def words(world):
    world.add_type(
        "words", lambda config, _: (Result.alert if "fail" in config.text else Result.ok)(config.text), Words
    )


def tick(world, text):
    """Gives each result's summary by its task. Notices stay in the queue."""
    world.path.write_text(text)
    world.clock.advance("30s")
    return {each.claim.task.name: each.result.summary for each in world.tick(force=True).results}


def told(world):
    return sorted((job.notice.kind, job.notice.title) for job in world.board.jobs.waiting(100).items)


def test_wherever_the_file_is_cut_nothing_is_lost_told_twice_or_run_in_part(world):
    whole = tick(world, WHOLE)
    at_first = told(world)
    assert at_first == [("alert", "Backup"), ("alert", "Last"), ("alert", "checklist")]

    for end in range(len(FIRST), len(WHOLE)):
        assert tick(world, WHOLE[:end]).items() <= whole.items(), WHOLE[:end]
        assert tick(world, WHOLE) == whole
        assert told(world) == at_first, WHOLE[:end]


def test_a_task_that_recovers_while_it_is_cut_off_is_told_as_recovered(world):
    tick(world, FIRST + LAST)
    assert tick(world, FIRST) == {"First": "fine"}
    tick(world, FIRST + LAST.replace("fail", "fine"))
    assert told(world) == [("alert", "Last"), ("recovered", "Last")]


def test_a_block_left_open_runs_once_a_second_tick_reads_the_same_text(world):
    left_open = FIRST + BACKUP.removesuffix("```\n")
    world.path.write_text(left_open)
    assert [each.task.name for each in world.tick(dry_run=True).decisions] == ["First"]
    assert tick(world, left_open) == {"First": "fine"}
    assert tick(world, left_open) == {"First": "fine", "Backup": "start; fail"}

    world.set_host(timezone="Asia/Tokyo")  # has the same text parsed again
    world.tick()
    assert world.task("Backup").schedule.timezone == "Asia/Tokyo"


def test_two_different_cuts_do_not_confirm_each_other(world):
    tick(world, BACKUP)
    for cut in ("sta", "start"):
        assert tick(world, BACKUP[: BACKUP.index("start")] + cut) == {"Backup": "start; fail"}


def test_a_mistake_in_a_block_left_open_is_told_at_the_second_tick(world):
    left_open = FIRST + TYPO.removesuffix("```\n")
    tick(world, left_open)
    assert told(world) == []
    tick(world, left_open)
    assert told(world) == [("alert", "checklist")]


def test_a_yaml_file_cut_inside_its_last_line_waits_for_a_second_tick(world):
    tick(world, AS_YAML)
    cut = AS_YAML.removesuffix("; fail\n")
    assert tick(world, cut) == {"Backup": "start; fail"}
    assert tick(world, cut) == {"Backup": "start"}


def test_a_yaml_file_that_never_ends_its_last_line_does_not_wait(world):
    assert tick(world, AS_YAML.rstrip()) == {"Backup": "start; fail"}
    assert tick(world, AS_YAML.rstrip() + "ed") == {"Backup": "start; failed"}


def test_a_file_cut_before_a_parent_leaves_its_dependents_linked(world):
    jobs = {
        "Site": {"type": "ping", "depends_on": "Router"},
        "Disk": {"type": "ping"},
        "Router": {"type": "ping"},
    }
    world.write(jobs)
    world.beat()
    text = world.path.read_text()
    world.path.write_text(text[: text.index("```\n\n## Router")])
    world.beat()
    assert world.task("Site").definition.depends_on == ("Router",)


SETTINGS = "timezone: Asia/Tokyo\nchannels:\n  phone:\n    webhook: http://127.0.0.1/hook\n"
TO_PHONE = "defaults:\n  channels: [phone]\n"


@pytest.mark.parametrize("form", ["markdown", "yaml"])
def test_a_file_read_empty_or_cut_in_its_settings_for_one_tick_tells_and_changes_nothing(world, form):
    settings = SETTINGS + TO_PHONE
    if form == "markdown":
        whole, last_cut = f"---\n{settings}---\n{FIRST}", len(settings) + 8
    else:
        top = "heartbeat:\n" + textwrap.indent(settings, "  ")
        whole, last_cut = top + "  checks:\n    - {name: First, type: words, text: fine}\n", len(top)
    assert tick(world, whole) == {"First": "fine"}
    stored = world.board.checklist.get().settings
    assert stored.default_channels == ("phone",)
    for end in range(last_cut + 1):
        tick(world, whole[:end])
        assert (told(world), world.board.checklist.get().settings) == ([], stored), whole[:end]
        assert tick(world, whole) == {"First": "fine"}


@pytest.mark.parametrize(
    ("texts", "notices"),
    [
        (["", "", ""], [0, 1, 1]),
        (["---\ntimezone: UTC\n"] * 3, [0, 1, 1]),
        (["", "---\ntimezone: UTC\n", "", "\0"], [0, 0, 1, 1]),
        (["", FIRST, "", FIRST], [0, 0, 0, 0]),
    ],
)
def test_a_file_that_stays_unreadable_is_told_once(world, texts, notices):
    tick(world, FIRST)
    assert [(tick(world, text), len(told(world)))[1] for text in texts] == notices


def test_settings_without_a_task_are_taken_at_the_second_tick(world):
    tick(world, FIRST)
    assert [tick(world, f"---\n{SETTINGS}---\n") for _ in range(2)] == [{"First": "fine"}, {}]
    assert world.board.checklist.get().settings.timezone == "Asia/Tokyo"
