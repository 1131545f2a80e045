"""Slips in a checklist that would make a task pass whatever it finds."""

import pytest


def problems(world, block):
    world.path.write_text(f"## Task\n```yaml\n{block}\n```\n")
    return [problem["message"] for problem in world.cli_json("validate")["problems"]]


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("type: custom\ncommand: echo bäu #12 && exit 1", "cuts the value off"),
        ("type: custom\ncommand: echo a # b || exit 1", "cuts the value off"),
        ("type: http\nexpect_text: Order #12", "cuts the value off"),
        ("type: http\nExpect-Text: Order #12", "cuts the value off"),
        ("type: http\nexpect_regex: Order #[0-9]+", "cuts the value off"),
        ("type: http\nreject_text:\n  - Error #12", "cuts the value off"),
        ("type: http\nreject_regex: [0-9]", "as a list"),
        ("type: http\nReject-Regex: [äöü]  # no umlauts", "as a list"),
        ("type: http\nexpect_regex: [a-z,0-9]", "as a list"),
        ("type: http\nreject_regex:\n  - fatal\n  - [0-9]", "as a list"),
        ("type: watch\ncommand: date\nignore: [0-9]", "as a list"),
        ("""type: http\nexpect_json: '{"status": "ok"}'""", "holds for any body"),
        ("type: http\nexpect_json: '[status]'", "holds for any body"),
        ("""type: http\nexpect_json: "'status == ok'" """, "holds for any body"),
    ],
)
def test_it_is_a_problem(world, block, message):
    (problem,) = problems(world, block)
    assert message in problem


@pytest.mark.parametrize("command", ["echo a  # a note", "'echo #12'  #note", "echo a#b", "|\n  echo #12"])
def test_a_plain_comment_or_a_quoted_hash_is_none(world, command):
    assert problems(world, f"type: custom\ncommand: {command}") == []


@pytest.mark.parametrize("patterns", ["'[0-9]'", "['[0-9]']", "[error, fatal]", "[]", "\n  - error"])
def test_a_quoted_pattern_or_a_clear_list_is_none(world, patterns):
    assert problems(world, f"type: http\nurl: https://a.example\nreject_regex: {patterns}") == []


@pytest.mark.parametrize("patterns", ["[Advertisement]", "[e-mail]", "'[0-9]'"])
def test_a_watch_may_ignore_a_list_of_one_word(world, patterns):
    assert problems(world, f"type: watch\ncommand: date\nignore: {patterns}") == []


def test_a_key_that_lacks_its_unit_is_pointed_to_the_one_that_has_it(world):
    assert problems(world, "type: custom\ntimeout: 1") == [
        "unknown key 'timeout'. Did you mean 'timeout_seconds'?"
    ]
