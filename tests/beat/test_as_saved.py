"""Commands read the checklist as it is saved, and fall back to what is stored."""

import pytest

from ivy_heartbeat.beat.loading import as_saved
from ivy_heartbeat.checklist.sources import FileSource, UnreadableChecklist
from ivy_heartbeat.model.errors import Refused
from ivy_heartbeat.model.record import replace


@pytest.fixture(autouse=True)
def edited_since_the_tick(world):
    world.write({"Stored": {"type": "memory_status"}})
    world.tick()
    world.write({"Edited": {"type": "memory_status"}})


def names(tasks):
    return [task.name for task in tasks]


def test_an_edit_shows_before_a_tick_and_is_not_stored(world):
    assert names(as_saved(world.runtime).or_raise().tasks) == ["Edited"]
    assert names(world.board.tasks.all()) == ["Stored"]


def test_a_missing_file_gives_the_stored_tasks_and_says_why(world):
    world.path.unlink()
    saved = as_saved(world.runtime)
    assert names(saved.tasks) == ["Stored"]
    with pytest.raises(UnreadableChecklist):
        saved.or_raise()


def test_another_checklist_is_read_only_if_it_is_adopted(world):
    other = replace(world.runtime, source=FileSource(world.path.rename(world.path.with_name("other.md"))))
    saved = as_saved(other)
    assert names(saved.tasks) == ["Stored"] and isinstance(saved.error, Refused)
    assert names(as_saved(other, adopt=True).tasks) == ["Edited"]
