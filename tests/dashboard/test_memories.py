"""Memories are listed, added, found and forgotten, in Chromium."""

from playwright.sync_api import expect

from ivy_heartbeat.brain.knowledge import MemoryQuery, NewMemory
from ivy_heartbeat.brain.memories import add_memory, list_memories
from tests.dashboard.browsing import press, row, sign_in


def taught(world):
    return list_memories(world.board, MemoryQuery(routine=False)).items


def test_a_memory_is_added_and_forgotten_from_the_brain(page, site, world):
    sign_in(page, f"{site}/brain")
    press(page, "Memories", "link")
    expect(page.locator("#memories")).to_contain_text("None has been taught yet")
    page.get_by_label("What to remember").fill("No milk")
    page.get_by_label("Type").select_option("preference")
    page.get_by_label("Importance").fill("0,9")
    press(page, "Remember")
    assert [(each.content, each.type, each.importance) for each in taught(world)] == [
        ("No milk", "preference", 0.9)
    ]

    press(row(page, "No milk"), "Forget", "link")
    assert taught(world)
    press(page, "Forget")
    expect(page.locator("#memories li")).to_have_count(0)
    assert not taught(world)


def test_memories_are_paged_and_searched_and_routine_ones_stand_apart(page, site, world):
    for number in range(21):
        world.clock.advance("1s")
        add_memory(world.board, NewMemory(type="semantic", content=f"Fact {number:02}"))
    sign_in(page, f"{site}/brain/memories")
    shown = page.locator("#memories .prose")
    press(page, "Older", "link")
    expect(shown).to_have_text(["Fact 00"])
    page.get_by_label("Words to find").fill("fact 17")
    press(page, "Search")
    expect(shown).to_have_text(["Fact 17"])
    press(page, "Routine", "link")
    press(page, "Show all", "link")
    [routine] = list_memories(world.board, MemoryQuery(routine=True)).items
    expect(shown).to_have_text([routine.content])
