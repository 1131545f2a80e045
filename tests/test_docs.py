"""The docs' examples are run, and their links lead somewhere."""

import os
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return [token.content for token in MarkdownIt().parse(page.read_text()) if token.info == language]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings_that_exist(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


EXAMPLES = [
    (page.name, text)
    for page in PAGES
    for text in blocks(page, "markdown")
    if "type:" in text or "sync:" in text
]
EXAMPLES.append(("examples/checklist.md", (ROOT / "examples/checklist.md").read_text()))


@pytest.mark.parametrize(("page", "text"), EXAMPLES, ids=[page for page, _ in EXAMPLES])
def test_example_checklists_have_no_problems(world, page, text):
    world.path.write_text(text)
    assert world.cli_json("validate")["problems"] == []


def test_the_recipe_for_a_check_type_works(world):
    _plugin, source = blocks(ROOT / "docs/adding-a-check.md", "python")
    exec(source, module := {"__name__": __name__})
    world.runtime.checks["file_age"] = module["CHECK"]
    (world.folder / "dump").touch()
    os.utime(world.folder / "dump", (0, world.clock() / 1000 - 7200))
    configs = ({"path": "dump"}, {"path": "dump", "max_age": "1h"}, {"path": "absent"})
    assert [world.evaluate("file_age", config).status for config in configs] == ["ok", "alert", "error"]
