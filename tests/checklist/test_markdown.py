import pytest

from tests.checklist.reading import names, read, task, with_settings

CLEAN = with_settings(
    "timezone: Europe/Zurich\ndefaults:\n  severity: high",
    "# Mine\n\n"
    + task("Site", "type: http\nurl: https://example.org\nheaders:\n  Accept: text/html")
    + "\nA note.\n\n"
    + task("Backup", "type: custom\ncommand: ./backup.sh\ninterval: 5m"),
)

SAVED_AS = {
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": "\ufeff" + CLEAN,
    "no final newline": CLEAN.rstrip(),
    "tildes": CLEAN.replace("```", "~~~"),
    "longer fences": CLEAN.replace("```", "````"),
    "YAML": CLEAN.replace("```yaml", "```YAML"),
    "yml": CLEAN.replace("```yaml", "``` yml"),
    "a titled fence": CLEAN.replace("```yaml", '```yaml title="x"'),
    "zero-width space after a fence": CLEAN.replace("```\n", "```\u200b\n"),
    "zero-width space before a fence": CLEAN.replace("```", "\u200b```"),
    "zero-width space after every line": CLEAN.replace("\n", "\u200b\n"),
    "no-break spaces": CLEAN.replace(" ", "\u00a0"),
    "trailing spaces": CLEAN.replace("\n", "  \n"),
    "trailing tabs": CLEAN.replace("\n", "\t\n"),
    "lines holding a tab": CLEAN.replace("\n", "\n\t\n"),
    "tabs after colons": CLEAN.replace(": ", ":\t"),
    "blank lines on top": "\n\n" + CLEAN,
    "a title on top": "# Checklist\n" + CLEAN,
    "a plain title on top": "My checklist\n\n" + CLEAN,
    "a comment on top": "<!-- mine -->\n" + CLEAN,
    "underlined headings": CLEAN.replace("## Site", "Site\n----").replace("## Backup", "Backup\n---"),
    "closed headings": CLEAN.replace("## Site", "## Site ##"),
    "no space in headings": CLEAN.replace("## ", "##"),
    "third-level headings": CLEAN.replace("## ", "### "),
    "a comment in a heading": CLEAN.replace("## Site", "## Site <!-- since May -->"),
    "rules between tasks": CLEAN.replace("A note.", "A note.\n\n---"),
    "folded in details": CLEAN.replace("## Site\n", "## Site\n<details><summary>Show</summary>\n"),
    "capital keys": CLEAN.replace("type:", "Type:").replace("url:", "URL:").replace("timezone", "TimeZone"),
    "Obsidian's keys": CLEAN.replace("timezone:", "tags: [ivy]\naliases:\ncssclasses: wide\ntimezone:"),
}


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(saved):
    clean = read(CLEAN)
    assert (names(clean), clean.problems, clean.settings.timezone) == (
        ["Site", "Backup"],
        (),
        "Europe/Zurich",
    )
    assert read(saved) == clean


@pytest.mark.parametrize(
    "notes",
    [
        "## Notes\nOnly prose.\n",
        "## Notes\nType: email from the boss\n",
        "> A quote\nthat runs on.\n",
        "```sh\n## not a heading\n```\n",
        f"<!--\n{task('Hidden')}\n-->\n",
        f"<!-- {task('Hidden')} -->\n",
        f"Paused:\n%%\n{task('Hidden')}%%\n",
        f"%% {task('Hidden').rstrip()} %%\n",
        "%% never closed, so plain text\n",
        f"````markdown\n{task('Example')}````\n",
        f"~~~\n{task('Example')}~~~\n",
        "## Notes\n```text\ntype: http\n```\n",
        "### Sample\n```yaml\nreplicas: 3\n```\n",
        "---\nNote: a rule, not front matter\n\n---\n",
    ],
)
def test_notes_are_not_tasks(notes):
    checklist = read("# Title\n" + notes + "\n" + task("Site"))
    assert (names(checklist), checklist.problems) == (["Site"], ())


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("```yaml\ntype: http\n```\n", "no heading"),
        ("# Title\n```yaml\ntype: http\n```\n", "no heading"),
        ("## Lost\n```\ntype: http\n```\n", "not in a yaml block"),
        ("## Lost\n```yamll\ntype: http\n```\n", "not in a yaml block"),
        ('## Lost\n```json\n{"type": "http"}\n```\n', "not in a yaml block"),
        ("## Lost\ntype: http\nurl: x\n", "not in a yaml block"),
        ("## Lost\n- type: http\n- url: x\n", "not in a yaml block"),
        ("## Lost\n\n    type: http\n", "not in a yaml block"),
        ("## Lost\n\n    ```yaml\n    type: http\n    ```\n", "not indented"),
        ("## Lost\n'''yaml\ntype: http\n'''\n", "not in a yaml block"),
        ("## Lost\n```yaml\n```\n", "'type' is missing"),
        ("### Lost\n```yaml\ntpye: http\nurl: x\n```\n", "Did you mean 'type'?"),
        (task(""), "no name"),
    ],
)
def test_what_looks_like_a_task_is_never_dropped_in_silence(text, advice):
    checklist = read(text + task("Site"))
    [problem] = checklist.problems
    assert (names(checklist), problem.stops) == (["Site"], "task")
    assert advice in problem.message


def test_a_second_task_under_one_heading_is_a_problem_and_the_first_runs():
    checklist = read(task("Site") + "```yaml\ntype: custom\n```\n")
    assert [each.type for each in checklist.tasks] == ["http"]
    assert [(each.line, each.stops) for each in checklist.problems] == [(5, "task")]


def test_keys_in_a_second_block_are_not_ignored_in_silence():
    [problem] = read(task("Site") + "```yaml\nexpect_text: ok\n```\n").problems
    assert (problem.name, problem.line, problem.stops) == ("Site", 5, None)


@pytest.mark.parametrize(
    "left_open", ["```yaml\ntype: http\n", "~~~yaml\ntype: http\n", "````yaml\ntype: http\n"]
)
def test_a_fence_left_open_does_not_swallow_the_tasks_below(left_open):
    checklist = read(f"## Open\n{left_open}\n" + task("Next", "type: http\nulr: x") + task("Last"))
    assert names(checklist) == ["Open", "Next", "Last"]
    assert [(each.name, each.line) for each in checklist.problems] == [("Open", 2), ("Next", 8)]
    assert "not closed" in checklist.problems[0].message


@pytest.mark.parametrize("notes", ["```sh\nls\n", "```\n"])
def test_a_stray_fence_in_the_notes_does_not_swallow_a_task(notes):
    checklist = read(task("First") + notes + task("Next") + task("Last"))
    assert names(checklist) == ["First", "Next", "Last"]
    assert [each.line for each in checklist.problems] == [5]


def test_a_task_may_stand_in_a_list_or_a_callout():
    text = (
        "## A\n- Config:\n  ```yaml\n  type: http\n  ```\n## B\n> [!note]\n> ```yaml\n> type: http\n> ```\n"
    )
    assert (names(read(text)), read(text).problems) == (["A", "B"], ())


def test_names_that_differ_at_all_are_separate_tasks():
    typed = ["Backup", "backup", "Backup Photos", "db_1", "db-1", "Disk 90%", 'Say "hi"', "a/b #1", "日本語"]
    assert names(read("".join(map(task, typed)))) == typed


@pytest.mark.parametrize(
    "typed", ["Café  _1", "Cafe\u0301 _1", "Caf\u200bé _1", "\x1b[31mCafé\x07 _1", "Café \\_1"]
)
def test_an_invisible_change_does_not_rename_a_task(typed):
    assert names(read(task(typed))) == ["Café _1"]


def test_of_two_tasks_with_one_name_the_first_runs():
    checklist = read(task("Site") + task("Site", "type: custom"))
    assert [each.type for each in checklist.tasks] == ["http"]
    assert [(each.name, each.line, each.stops) for each in checklist.problems] == [("Site", 5, "task")]


@pytest.mark.parametrize(
    "text", ["timezone: Asia/Tokyo\n---\n" + task("Site"), task("Site") + "---\ntimezone: Asia/Tokyo\n---\n"]
)
def test_settings_outside_the_front_matter_are_a_problem(text):
    [problem] = read(text).problems
    assert "top of the file" in problem.message


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (" \n\n", "the file is empty"),
        ("---\ninterval: 5m\n---\n", "only settings"),
        ("# Heartbeat\nSome prose.\n", "only notes"),
        ("Heartbeat:\n- [ ] Check mail\n- Look at the calendar\n", "only bullets"),
        (task("Site", "type: nope"), "has a problem"),
    ],
)
def test_a_checklist_without_tasks_says_why(text, reason):
    checklist = read(text)
    assert checklist.tasks == ()
    assert reason in checklist.why_empty


def test_the_example_offered_for_a_list_of_bullets_is_a_task():
    checklist = read(read("- [ ] Check mail\n").why_empty)
    assert (names(checklist), checklist.problems, checklist.why_empty) == (["Website"], (), "")
