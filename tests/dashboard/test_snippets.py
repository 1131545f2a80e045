"""What a page offers to paste into the checklist works when it is pasted where the page says, in Chromium."""

import pytest
from playwright.sync_api import expect

from ivy_heartbeat.model.record import replace
from ivy_heartbeat.persona.directory import PersonaInput, personas
from tests.dashboard.browsing import sign_in
from tests.dashboard.visitor import Visitor

TASK = "## Disk\n```yaml\ntype: says\n```\n"
WITH_FRONT_MATTER = f"---\ntimezone: Asia/Tokyo\n---\n{TASK}"
YAML = "heartbeat:\n  timezone: Asia/Tokyo\n  checks:\n    - name: Disk\n      type: says\n"
# For each instruction, the text after which to paste. The end of the file is None.
PLACES = {
    "between its two lines of ---": "---\n",
    "at the very top": "",
    "on the line below heartbeat:": "heartbeat:\n",
    "at the end": None,
    "Add this to checks:": None,
}


def paste(world, snippet):
    said, text = snippet.locator("p").first.inner_text(), snippet.locator("pre").text_content() + "\n"
    assert str(world.path) in said
    [after] = [place for words, place in PLACES.items() if words in said]
    before = world.path.read_text()
    world.path.write_text(before + text if after is None else before.replace(after, after + text, 1))
    world.tick()


@pytest.mark.parametrize(
    ("text", "timezone"),
    [
        (WITH_FRONT_MATTER, "Asia/Tokyo"),
        (f"---\ntags: [ops]\n---\n{TASK}", "UTC"),
        (TASK, "UTC"),
        (YAML, "Asia/Tokyo"),
    ],
    ids=["front matter", "a note's front matter", "no front matter", "yaml"],
)
def test_each_snippet_works_and_keeps_the_other_settings(page, site, world, text, timezone):
    personas(world.board).create(PersonaInput(name="Ivy"))
    world.path.write_text(text)
    world.tick()
    sign_in(page, f"{site}/brain")
    paste(world, page.locator("#sync .snippet"))
    for _ in ("the model", "the persona task"):
        page.goto(f"{site}/personalities")
        paste(world, page.locator("#setup .snippet").last)
    page.reload()
    expect(page.locator("#setup")).to_have_count(0)
    loaded = world.board.checklist.get()
    settings = loaded.settings
    assert (settings.sync_path, settings.model.name, settings.timezone) == (
        "~/vault/ivy",
        "llama3.1",
        timezone,
    )
    assert (loaded.all_problems, loaded.task_count) == ((), 2)


def test_on_lambda_the_snippet_names_the_bucket_and_how_to_send_the_checklist(world):
    world.path.write_text(WITH_FRONT_MATTER)
    world.tick()
    world.board.checklist.save(replace(world.board.checklist.get(), location="s3://ivy-1/IVY_HEARTBEAT.md"))
    world.set_host(on_lambda=True)
    text = Visitor(world).sign_in().get("/brain").text
    assert "path: s3://ivy-1/sync" in text and "ivy-heartbeat push" in text
