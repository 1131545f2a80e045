"""A conversation with a persona, in Chromium at the size of a phone."""

import pytest
from playwright.sync_api import expect

from ivy_heartbeat.blackboard.personas import Note
from ivy_heartbeat.persona.directory import list_notes
from tests.dashboard.browsing import press, row, sign_in
from tests.persona.conftest import hook, ivy, model  # noqa: F401
from tests.servers.model import refusal

MARKUP = "<img src=x class=planted> **Well** done"


@pytest.fixture
def talk(page, site, ivy):  # noqa: F811
    """The conversation is open, as by the link in a persona's message. The page's clock stands still."""
    ivy.world.tick()
    for number in range(8):
        ivy.say(f"An earlier message, number {number}.", "persona")
    page.set_viewport_size({"width": 375, "height": 667})
    sign_in(page, site)
    page.clock.install(time=0)
    page.clock.pause_at(60)
    page.goto(f"{site}/personalities/edit/{ivy.id}#conversation")
    return ivy


def newest(page):
    return page.locator("#messages li").last


def send(page, text):
    page.get_by_label("Your message").fill(text)
    press(page, "Send")


def test_an_answer_shows_as_on_its_way_arrives_in_a_second_and_spares_a_draft(page, talk):
    box, talk.model.write = page.get_by_label("Your message"), MARKUP
    box.fill("I ran 10 km.")
    box.press("Control+Enter")
    expect(newest(page)).to_contain_text("Ivy’s answer is on its way")
    expect(box).to_have_value("")
    page.keyboard.type("And tomorrow")
    talk.world.work()
    page.clock.run_for(1000)
    expect(newest(page)).to_contain_text(MARKUP)
    expect(page.locator("#voice")).to_have_text(MARKUP)
    expect(box).to_have_value("And tomorrow")
    expect(box).to_be_focused()
    for part in (newest(page), box, page.get_by_role("button", name="Send")):
        expect(part).to_be_in_viewport(ratio=0.9)


@pytest.mark.parametrize(
    ("status", "told", "button"),
    [(404, "could not answer.", "Ask again"), (503, "could not answer yet.", "Try now")],
)
def test_a_failed_answer_gives_its_cause_and_is_asked_for_again(page, talk, status, told, button):
    talk.model.write = [refusal(status), "Here I am."]
    send(page, "Are you there?")
    talk.world.work()
    page.clock.run_for(1000)
    expect(newest(page)).to_contain_text(told)
    expect(newest(page)).to_contain_text(str(status))
    press(page, button)
    expect(newest(page)).to_contain_text("on its way")
    talk.world.work()
    page.clock.run_for(1000)
    expect(newest(page)).to_contain_text("Here I am.")
    assert talk.history[-2:] == [("human", "Are you there?"), ("persona", "Here I am.")]


def test_an_idle_page_asks_seldom_and_gets_nothing_until_there_is_news(page, talk):
    asked = []
    page.on("request", lambda request: "x-refresh" in request.headers and asked.append(request))

    def next_refresh():
        with page.expect_response(lambda reply: "x-refresh" in reply.request.headers) as reply:
            page.clock.run_for(15_000)
        while page.evaluate("refreshing"):
            pass
        return reply.value

    assert next_refresh().status == 204
    talk.say("How was the run?", "persona")
    assert "self-identity" not in next_refresh().text()  # neither the prompt nor the knowledge
    expect(newest(page)).to_contain_text("How was the run?")
    assert next_refresh().status == 204
    assert len(asked) == 3


def test_what_a_persona_has_learned_is_shown_and_forgotten(page, talk):
    board = talk.world.board
    note = Note(id="n1", persona_id=talk.id, kind="avoid", about="work", quote=MARKUP, said_at=board.clock())
    board.notes.save(note)
    page.reload()
    expect(row(page, "Avoid work")).to_contain_text(MARKUP)
    press(row(page, "Avoid work"), "Forget", "link")
    assert list_notes(board, talk.id) == [note]
    press(page, "Forget")
    expect(page.locator("#learned li")).to_have_count(0)
    assert list_notes(board, talk.id) == []
