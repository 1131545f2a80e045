"""A watch's verdicts, and the way from a wrong one to a better question, in Chromium."""

import pytest
from playwright.sync_api import expect

from ivy_heartbeat.model.record import replace
from tests.dashboard.browsing import load, press, sign_in
from tests.servers.model import ModelServer
from tests.watch.test_kept import CRYPTO, LINES, answers
from tests.watch.watching import QUESTION

WATCH = {"type": "watch", "file": "lines.txt", "each": "line", "channels": ["terminal"]}


@pytest.fixture
def watch_page(page, site, world):
    (world.folder / "lines.txt").write_text(LINES)
    with ModelServer(write=answers) as model:
        load(world, {"Mail": WATCH | {"ask": QUESTION}}, model=model.settings())
        page.set_viewport_size({"width": 375, "height": 800})
        sign_in(page, f"{site}/task?name=Mail")
        yield page


def item(page, words):
    return page.locator("#verdicts").get_by_role("listitem").filter(has_text=words)


def test_wrong_leads_through_a_replay_to_a_saved_unless(watch_page, world):
    page = watch_page
    press(item(page, "crypto tip"), "Wrong")
    expect(page.get_by_text("You said no.")).to_be_visible()
    expect(page.get_by_role("button", name="Save")).to_have_count(0)
    page.get_by_label("unless").fill("Is it about stamps?")
    press(page, "Replay")
    expect(page.locator("#replay")).to_contain_text("Waiting for a worker")
    world.work()
    expect(page.locator("#replay")).to_contain_text("2 of 3 kept items would change")

    page.get_by_label("unless").fill(CRYPTO)
    press(page, "Save")  # this draft has not been replayed
    world.work()
    expect(page.locator("#replay")).to_contain_text("1 of 3 kept items would change")
    expect(page.locator("#replay")).to_contain_text("agrees with 1 of your 1 correction")
    expect(page.locator("#replay").get_by_role("listitem")).to_contain_text("yes becomes no")
    assert not world.task("Mail").overridden

    press(page, "Save")
    expect(page.get_by_text("“Mail” is saved.")).to_be_visible()
    assert world.task("Mail").state.overrides.config == {"unless": [CRYPTO]}
    (world.folder / "lines.txt").write_text(f"{LINES}URGENT crypto again\nURGENT call home\n")
    (ran,) = world.beat(force=True).results
    assert ["call home" in f"{each.title} {each.excerpt}" for each in ran.result.findings] == [True]


def test_a_search_finds_a_declined_item_and_a_doubt_is_answered_in_place(watch_page, world):
    page = watch_page
    (declined,) = (each for each in world.board.kept_items.of("Mail") if each.verdict == "no")
    world.board.kept_items.save(replace(declined, verdict="unsure"))
    page.get_by_label("Why was I told of it, or not?").fill("landlord")
    press(page, "Search")
    expect(item(page, "")).to_have_count(1)
    expect(item(page, "landlord")).to_contain_text(QUESTION)
    expect(item(page, "landlord").get_by_role("button")).to_have_text(["Yes", "No"])
    press(item(page, "landlord"), "Yes")
    expect(item(page, "landlord")).to_contain_text("You said yes.")
    assert len(world.board.jobs.in_queue("channel:terminal")) == 1


def test_the_settings_take_lists_of_questions_numbers_and_periods(page, site, world):
    keys = {"ask": "Is it\nurgent?", "below": 300, "due_within": "2d"}
    load(world, {"Mail": WATCH | keys})
    sign_in(page, f"{site}/task?name=Mail")
    field = lambda key: page.locator(f"[name='config.{key}']")  # noqa: E731
    assert [field(key).input_value() for key in keys] == ["Is it urgent?", "300", "2d"]
    for key, typed in {"ask": "One?\nTwo?", "below": "", "above": "9,5", "due_within": "3d"}.items():
        field(key).fill(typed)
    press(page, "Save")
    assert [field(key).input_value() for key in (*keys, "above")] == ["One?\nTwo?", "", "3d", "9.5"]
    config = world.task("Mail").config
    assert (config["ask"], config["below"], config["above"]) == (["One?", "Two?"], None, 9.5)
