"""What a person does, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from ivy_heartbeat.persona.directory import PersonaInput, personas
from tests.dashboard.browsing import press, row, sign_in
from tests.dashboard.visitor import TASKS, TOKEN


def from_api(page, site, path, token=TOKEN):
    return page.request.get(f"{site}/api/v1/brain{path}", headers={"Authorization": f"Bearer {token}"}).json()


def topics_known(page, site):
    return [entry["topic"] for entry in from_api(page, site, "/knowledge")["knowledge"]]


def go_from_the_card_to_a_new_interval(page, site, token):
    card = page.locator("#heartbeat-card")
    expect(card).to_contain_text(
        re.compile(r"Running.*1 beat\s*1/2 tasks enabled", re.S), use_inner_text=True
    )
    card.click()
    expect(page).to_have_url(site + TASKS)
    press(row(page, "Disk"), "Edit", "link")
    page.get_by_label("Interval").fill("10m")
    press(page, "Save")
    expect(row(page, "Disk")).to_contain_text("every 10m")
    task = from_api(page, site, "/heartbeat/tasks", token)["tasks"][0]
    assert (task["name"], task["intervalMs"], task["overridden"]) == ("Disk", 600_000, True)


def teach(page, topic, content):
    page.locator("#teach").get_by_label("Topic").fill(topic)
    page.locator("#teach").get_by_label("Content").fill(content)
    press(page, "Teach")


def test_the_card_leads_to_the_open_section_where_a_changed_interval_reaches_the_api(page, site):
    sign_in(page, f"{site}/security?tab=tasks")
    expect(page.get_by_role("heading", name="Heartbeat Tasks")).to_be_visible()
    expect(page.get_by_text("Disk", exact=True)).to_be_hidden()
    page.goto(site)
    go_from_the_card_to_a_new_interval(page, site, TOKEN)


def test_knowledge_is_taught_edited_and_deleted_in_a_personas_editor(page, site, world):
    personas(world.board).create(PersonaInput(id="ivy", name="Ivy"))
    sign_in(page, f"{site}/personalities/edit/ivy")
    teach(page, "tea", "Green.")
    press(row(page, "tea"), "Edit", "link")
    row(page, "tea").get_by_label("Content").fill("Black.\nNo milk.")
    row(page, "tea").get_by_label("Confidence").fill("0")
    press(page, "Save")
    [entry] = from_api(page, site, "/knowledge?topic=tea")["knowledge"]
    assert (entry["content"], entry["confidence"]) == ("Black.\nNo milk.", 0)

    press(row(page, "tea"), "Delete", "link")
    press(page, "Delete")
    expect(page.get_by_role("heading", name="Ivy")).to_be_visible()
    assert "tea" not in topics_known(page, site)


def test_a_primary_entry_goes_only_after_a_second_warning(page, site):
    def reach_the_second_warning():
        expect(row(page, "purpose")).to_contain_text("PRIMARY")
        press(row(page, "purpose"), "Delete", "link")
        press(page, "Delete")
        expect(page.get_by_role("heading", name="This is PRIMARY knowledge")).to_be_visible()

    sign_in(page, f"{site}/brain")
    reach_the_second_warning()
    press(page, "Cancel", "link")
    reach_the_second_warning()
    page.get_by_label("Type “purpose” to confirm").fill("yes")
    press(page, "Delete for good")
    expect(page.get_by_role("alert")).to_contain_text("nothing was deleted")
    assert "purpose" in topics_known(page, site)

    page.get_by_label("Type “purpose” to confirm").fill("purpose")
    press(page, "Delete for good")
    assert topics_known(page, site) == ["self-identity", "hierarchy", "interaction"]


def test_sync_now_appears_once_configured_and_writes_files(page, site, world):
    sign_in(page, f"{site}/brain")
    expect(page.locator("#sync")).to_contain_text(re.compile("Not configured.*path: ", re.S))
    expect(page.get_by_role("button", name="Sync Now")).to_have_count(0)
    world.write({"Disk": {"type": "says"}}, sync={"path": "vault"})
    world.beat()
    teach(page, "tea", "Green, never black.")
    press(page, "Sync Now")
    expect(page.locator("#sync")).to_contain_text("5 written")
    notes = [path.read_text() for path in (world.folder / "vault" / "knowledge").iterdir()]
    assert len(notes) == 5 and any("Green, never black." in note for note in notes)


@pytest.mark.parametrize(("width", "columns"), [(1280, 2), (375, 1)])
def test_personas_stand_in_two_columns_and_in_one_on_a_phone(page, site, world, width, columns):
    for name in ("Ash", "Birch", "Cedar"):
        personas(world.board).create(PersonaInput(name=name))
    page.set_viewport_size({"width": width, "height": 800})
    sign_in(page, f"{site}/personalities")
    lefts = [card.bounding_box()["x"] for card in page.locator("#personas > li").all()]
    assert (len(lefts), len(set(lefts))) == (3, columns)


def test_traits_are_added_and_removed_in_the_editor(page, site, world):
    sign_in(page, f"{site}/personalities/new")
    page.get_by_label("Name", exact=True).fill("Ivy")
    for trait in ("Brief", "Loud", "Kind"):
        page.get_by_role("button", name="Add a trait").click()
        page.keyboard.type(trait)
    page.get_by_role("button", name="Remove").nth(1).click()
    press(page, "Create")
    [persona] = personas(world.board).roster.all()
    assert [trait.name for trait in persona.traits] == ["Brief", "Kind"]


def test_the_open_overview_turns_to_stopped_after_ticks_cease(page, site, world):
    page.clock.install()
    sign_in(page, site)
    card = page.locator("#heartbeat-card")
    _, green, _ = colour_of(card.get_by_text("Running"))
    assert green == max(colour_of(card.get_by_text("Running")))
    world.clock.advance("4m")
    page.clock.fast_forward(15_000)
    expect(card.get_by_text("Stopped")).to_be_visible()
    red, green, _ = colour_of(card.get_by_text("Stopped"))
    assert red > 2 * green


def colour_of(element):
    return [
        int(part) for part in re.findall(r"\d+", element.evaluate("each => getComputedStyle(each).color"))
    ]


def test_a_page_that_cannot_refresh_stops_saying_running(page, site):
    page.clock.install()
    sign_in(page, site)
    page.context.set_offline(True)
    page.clock.fast_forward(15_000)
    expect(page.get_by_role("alert")).to_contain_text("out of date")
    expect(page.get_by_text("Running", exact=True)).to_be_hidden()
    expect(page.get_by_text("No task is failing")).to_be_hidden()
    page.context.set_offline(False)
    page.clock.fast_forward(15_000)
    expect(page.get_by_text("Running", exact=True)).to_be_visible()


def test_a_hidden_page_asks_for_nothing_until_it_is_seen_again(page, site):
    page.clock.install()
    sign_in(page, site)
    page.evaluate("() => { window.asked = 0; window.fetch = () => new Promise(() => window.asked++); }")
    page.evaluate("() => { Object.defineProperty(document, 'hidden', {value: true, configurable: true}); }")
    page.clock.fast_forward(60_000)
    assert page.evaluate("asked") == 0
    page.evaluate("() => { delete document.hidden; document.dispatchEvent(new Event('visibilitychange')); }")
    assert page.evaluate("asked") == 1


def test_forms_work_without_javascript(chromium, site, world):
    with chromium.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        sign_in(page, f"{site}/personalities/new")
        page.locator("[name=name]").fill("Ivy")
        page.locator("[name='traits.name']").fill("Brief")
        press(page, "Create")
    [persona] = personas(world.board).roster.all()
    assert ([trait.name for trait in persona.traits], persona.topics) == (["Brief"], ())


def test_a_refresh_keeps_the_focus_and_what_is_being_typed(page, site, world):
    page.clock.install()
    sign_in(page, f"{site}/task?name=Disk")
    page.get_by_label("Interval").fill("half typed")
    page.get_by_role("switch").focus()
    world.clock.advance("5m")
    world.beat()
    page.clock.fast_forward(15_000)
    expect(page.locator("#history li")).to_have_count(2)
    expect(page.get_by_label("Interval")).to_have_value("half typed")
    page.keyboard.press("Space")
    expect(page.get_by_role("switch")).not_to_be_checked()
    assert not world.task("Disk").enabled


def test_it_asks_before_another_action_throws_a_draft_away(page, site, expected_dialogs):
    expected_dialogs.append("beforeunload")
    sign_in(page, f"{site}/brain")
    page.locator("#teach").get_by_label("Content").press_sequentially("Half a thought")
    with page.context.expect_event("dialog"):
        page.get_by_role("button", name="Search").click(no_wait_after=True)
    expect(page.locator("#teach").get_by_label("Content")).to_have_value("Half a thought")

    teach(page, "coffee", "Takes it black")
    assert "coffee" in topics_known(page, site)
