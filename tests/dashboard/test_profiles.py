"""The forms of personas, topics, people and knowledge, in Chromium."""

import pytest
from playwright.sync_api import expect

from ivy_heartbeat.blackboard.personas import Persona, Trait
from ivy_heartbeat.brain.knowledge import get_knowledge
from ivy_heartbeat.persona.directory import PersonaInput, TopicInput, personas, topics
from tests.dashboard.browsing import press, row, sign_in

EDITOR = "/personalities/edit/ivy"
HUMAN = "/personalities/human"


@pytest.fixture
def ivy(world):
    """Gives a function that reads the persona as it is stored."""
    traits = [{"name": "Brief", "description": "Two lines.\nNo more."}]
    personas(world.board).create(PersonaInput(id="ivy", name="Ivy", traits=traits, topics=[{"name": "Tea"}]))
    return lambda: personas(world.board).get("ivy")


def two_tabs(page, address):
    sign_in(page, address)
    other = page.context.new_page()
    other.goto(address)
    return page, other


def save(page, **fields):
    for label, text in fields.items():
        page.locator("#profile").get_by_label(label, exact=label != "Description").first.fill(text)
    press(page, "Save profile")


def both_values(page):
    return page.get_by_role("alert").get_by_role("definition")


@pytest.mark.parametrize("has_model", [False, True])
def test_an_untouched_editor_is_left_without_a_question(page, site, world, ivy, has_model):
    if has_model:  # the box "Ask for an answer" then starts ticked
        world.write({"Disk": {"type": "says"}}, model={"provider": "bedrock", "name": "never-called"})
        world.beat()
    sign_in(page, site + EDITOR)
    press(page, "Pause")
    press(page, "Save profile")
    expect(page.get_by_role("status").last).to_contain_text("Nothing was changed")
    press(page, "Delete persona", "link")
    press(page, "Cancel", "link")
    save(page, Description="Saved, so no longer a draft.")
    press(page, "Overview", "link")
    assert ivy().paused


def test_a_removed_trait_counts_as_a_draft(page, site, ivy, expected_dialogs):
    expected_dialogs.append("beforeunload")
    sign_in(page, site + EDITOR)
    page.get_by_role("button", name="Remove").first.click()
    with page.context.expect_event("dialog"):
        page.get_by_role("link", name="Overview").click(no_wait_after=True)
    save(page)
    assert ivy().traits == ()


def test_two_tabs_that_save_one_field_of_a_profile_see_both_values(page, site, ivy):
    page, other = two_tabs(page, site + EDITOR)
    save(other, Description="Theirs", Trait="Terse")
    save(page, Description="Mine")
    expect(both_values(page)).to_have_text(["Theirs", "Mine"])
    expect(page.get_by_label("Trait", exact=True)).to_have_value("Terse")
    assert ivy().description == "Theirs"
    save(page)
    assert (ivy().description, ivy().traits[0].name) == ("Mine", "Terse")


def test_two_tabs_keep_edits_of_different_fields_and_see_both_versions_of_a_list(page, site, ivy):
    page, other = two_tabs(page, site + EDITOR)
    save(other, Name="Fern")
    save(page, Topic="Coffee")
    assert (ivy().name, ivy().topics[0].name) == ("Fern", "Coffee")
    save(other, Topic="Cocoa")
    expect(other.get_by_role("alert")).to_contain_text("Topics, saved elsewhere")
    expect(both_values(other)).to_have_text(["Coffee (desired 0.5)", "Cocoa (desired 0.5)"])
    save(other)
    assert ivy().topics[0].name == "Cocoa"


@pytest.mark.parametrize(
    ("address", "entry", "label"),
    [
        (f"{HUMAN}?edit=topics-tea", "#entry-topics-tea", "Description"),
        ("/brain?edit=purpose", "#entry-purpose", "Content"),
    ],
)
def test_two_tabs_that_save_one_field_of_an_entry_see_both_values(page, site, world, address, entry, label):
    topics(world.board).create(TopicInput(id="tea", name="Tea"))
    page, other = two_tabs(page, site + address)
    for tab, text in ((other, "Theirs"), (page, "Mine")):
        tab.locator(entry).get_by_label(label).fill(text)
        press(tab, "Save")
    expect(both_values(page)).to_have_text(["Theirs", "Mine"])
    press(page, "Save")
    expect(page.locator(entry)).to_contain_text("Mine")


def test_an_exposure_that_has_only_faded_is_no_one_elses_edit(page, site, world):
    topics(world.board).create(TopicInput(id="tea", name="Tea", exposure_current=0.8))
    sign_in(page, f"{site}{HUMAN}?edit=topics-tea")
    world.clock.advance("2d")
    row(page, "Tea").get_by_label("Exposure now").fill("0,25")
    press(page, "Save")
    expect(row(page, "Tea")).to_contain_text("Now 0.25")


def test_mistakes_in_a_profile_are_told_in_the_forms_words(page, site, ivy):
    sign_in(page, site + EDITOR)
    for wait, told in (("400d", "should be at most 366d."), ("0s", "should be at least 1ms.")):
        page.get_by_label("Check in after").fill(wait)
        save(page)
        expect(page.get_by_role("alert")).to_have_text(f"“Check in after”: {told}")
    page.get_by_label("Check in after").fill("1,5h")
    page.get_by_role("button", name="Add a trait").click()
    page.get_by_label("What it means").nth(1).fill("Nameless.")
    save(page, Desired="much")
    expect(page.get_by_role("alert").get_by_role("paragraph")).to_have_text(
        ["“Trait (row 2)”: is empty. Fill it in.", "“Desired (row 1)”: should be a number, like 3 or 0.5."]
    )
    page.get_by_label("Trait", exact=True).nth(1).fill("brief")
    save(page, Desired="0,7")
    expect(page.get_by_role("alert")).to_have_text("“Trait (row 2)”: 'brief' is listed twice. Keep one.")
    page.get_by_label("Trait", exact=True).nth(1).fill("Kind")
    save(page)
    assert (ivy().heartbeat_delay_ms, ivy().topics[0].exposure_desired) == (5_400_000, 0.7)
    assert ivy().traits[1] == Trait(name="Kind", description="Nameless.")


def test_a_confidence_takes_a_decimal_comma(page, site, world):
    sign_in(page, f"{site}/brain?edit=purpose")
    row(page, "purpose").get_by_label("Confidence").fill("0,5")
    press(page, "Save")
    assert get_knowledge(world.board, "purpose").confidence == 0.5


def test_a_second_of_one_name_is_refused_and_the_text_kept(page, site, world, ivy):
    topics(world.board).create(TopicInput(name="Marathon"))
    sign_in(page, site + HUMAN)
    page.get_by_text("Add a topic", exact=True).click()
    page.locator("#topics").get_by_label("Name").fill("marathon")
    press(page.locator("#topics"), "Add")
    expect(page.get_by_role("alert")).to_contain_text("There is already a topic named 'Marathon'")
    expect(page.locator("#topics").get_by_label("Name")).to_have_value("marathon")

    other = page.context.new_page()
    other.goto(f"{site}/personalities/new")
    other.get_by_label("Name", exact=True).fill("Ivy")
    press(other, "Create")
    expect(other.get_by_role("alert")).to_contain_text("There is already a persona named 'Ivy'")
    assert (len(world.board.topics.all()), len(world.board.personas.all())) == (1, 1)


def test_a_duplicate_that_is_already_stored_opens_and_is_edited(page, site, world, ivy):
    world.board.personas.save(Persona(id="twin", name="Ivy", traits=(Trait(name="Dry"), Trait(name="dry"))))
    sign_in(page, f"{site}/personalities/edit/twin")
    page.get_by_label("What it means").first.fill("No jokes.")
    save(page)
    assert world.board.personas.get("twin").traits[0].description == "No jokes."
