"""The notes under a task's heading."""

import pytest

from tests.checklist.reading import read, task


def notes(text):
    return [each.notes for each in read(text).tasks]


def test_notes_are_the_text_around_the_block_as_it_was_typed():
    text = (
        "Intro\n\n## Site\nAsk **Sam**.\n```yaml\ntype: http\n```\n\n1. Look\n   - twice\n\n> Then restart\n"
    )
    assert notes(text + task("Next")) == ["Ask **Sam**.\n\n1. Look\n   - twice\n\n> Then restart", ""]


@pytest.mark.parametrize(
    "hidden",
    [
        "<!-- hunter2 -->",
        "<!--\nhunter2\n\nhunter2\n-->",
        "%% hunter2 %%",
        "%%\nhunter2\n\nhunter2\n%%",
        "```sh\nhunter2\n```",
        "~~~\nhunter2\n~~~",
        "    hunter2",
        "> ```\n> hunter2\n> ```",
        "- ```\n  hunter2\n  ```",
        "<pre>\nhunter2\n</pre>",
    ],
)
def test_comments_and_code_blocks_are_left_out(hidden):
    assert notes(f"{task('Site')}Before\n\n{hidden}\n\nAfter\n") == ["Before\n\nAfter"]


@pytest.mark.parametrize("hidden", ["<!-- hunter2 -->", "<!-- a\n\nhunter2 -->", "%% hunter2 %%"])
def test_so_is_a_comment_that_opens_inside_a_line(hidden):
    assert notes(f"{task('Site')}Call{hidden} Sam\n") == ["Call Sam"]


@pytest.mark.parametrize("heading", ["## Next", "Next\n----", "##Next", "# Next", "### Next"])
def test_notes_end_at_the_next_task_however_its_heading_is_typed(heading):
    assert notes(f"{task('Site')}Mine\n\n{heading}\n\nIts own\n```yaml\ntype: http\n```\n")[0] == "Mine"


def test_a_deeper_heading_that_is_no_task_belongs_to_the_notes():
    checklist = read(task("Site") + "### If it fails\n- Restart it\n\n## Other things\nNot mine\n")
    assert (checklist.tasks[0].notes, checklist.warnings) == ("### If it fails\n- Restart it", ())


def test_notes_are_cut_at_their_limit():
    [cut] = notes(task("Site") + "word \x1b[31m" * 5000)
    assert (len(cut), cut[-1], "\x1b" in cut) == (2000, "…", False)


def test_the_yaml_form_has_a_key_for_them():
    checklist = read("heartbeat: {checks: [{name: Site, type: http, notes: Call Sam}]}", "a.yaml")
    assert checklist.tasks[0].notes == "Call Sam"


@pytest.mark.parametrize("edit", [("Old", "New"), ("grace: 1m", "grace: 1m\ngroup: Jobs\npublic: true")])
def test_editing_notes_or_the_group_neither_reschedules_nor_reruns_a_task(world, edit):
    text = task("Job", "type: ping\ninterval: 1d\ngrace: 1m") + "Old notes\n"
    world.path.write_text(text)
    assert world.ran() == ["Job"]
    before = world.task("Job")
    world.path.write_text(text.replace(*edit))
    world.clock.advance("1m")
    assert world.ran() == []
    after = world.task("Job")
    assert after.definition != before.definition
    assert after.state.revision == before.state.revision
