import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ivy_heartbeat.checklist.sources import UnreadableChecklist
from ivy_heartbeat.model.record import as_dict
from tests.checklist.reading import names, read, stopping_problem, task, with_settings
from tests.checklist.test_markdown import CLEAN
from tests.checklist.test_settings import EVERY_SETTING
from tests.checklist.test_yaml_form import SAMPLE

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 40))


def test_ten_thousand_tasks_load_and_one_more_is_refused():
    text = "".join(task(f"Site {number}") for number in range(10_000))
    assert len(read(text).tasks) == 10_000
    with pytest.raises(UnreadableChecklist, match="10,000 tasks"):
        read(text + task("One more"))


def test_a_name_may_have_200_characters_in_any_script():
    checklist = read(task("語" * 200) + task("x" * 201))
    assert names(checklist) == ["語" * 200]
    assert "200 characters" in checklist.problems[0].message


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(b"x" * 5_000_001, "5 MB", id="size"),
        pytest.param(b"\n" * 500_001, "500,000 lines", id="lines"),
        pytest.param(task("A").encode() + task("Café").encode("cp1252"), r":5 .*UTF-8", id="cp1252"),
        pytest.param(task("Site").encode("utf-16"), "UTF-8", id="UTF-16"),
        pytest.param(task("Site").encode("utf-16-le"), "UTF-8", id="UTF-16 without a BOM"),
        pytest.param("- " * 100 + "x\n" + task("Site"), "25 levels", id="nested lists"),
        pytest.param("heartbeat:\n  checks: " + "[" * 1_000_000, "20 levels", id="nested YAML"),
    ],
)
def test_a_refusal_names_the_limit(content, message):
    with pytest.raises(UnreadableChecklist, match=message):
        read(content)


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        pytest.param(LAUGHS, "aliases expand", id="aliases"),
        pytest.param("url: " + "[" * 100_000, "20 levels", id="nesting"),
        pytest.param(
            "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 2000)),
            "20 levels",
            id="nesting by alias",
        ),
        pytest.param("url: " + "x" * 64_000, "64,000 bytes", id="config"),
        pytest.param(f"channels: {list(range(21))}", "20 channels", id="channels"),
    ],
)
def test_a_task_past_a_limit_stops_only_itself(body, limit):
    assert limit in stopping_problem(f"type: http\n{body}").message


def test_stored_settings_stay_small_however_many_channels_are_set():
    channels = "".join(f"\n  c{n}: {{webhook: 'https://example.org/{'x' * 3000}'}}" for n in range(200))
    checklist = read(with_settings(f"channels:{channels}"))
    assert len(json.dumps(as_dict(checklist.settings))) < 100_000
    assert len(checklist.settings.channels) + len(checklist.problems) == 200


def test_a_flood_of_unknown_keys_is_cut_short_but_a_stopped_task_is_still_named():
    flood = "".join(f"\n{'k' * 300}{n}: 1" for n in range(3000))
    problems = read(task("Noisy", f"type: http{flood}") + task("Stopped", "type: nope")).problems
    assert len(problems) == 1002
    assert [each.name for each in problems if each.stops] == ["Stopped"]
    assert max(len(each.message) for each in problems) <= 400


PIECES = [*"\n\t :-#[]{},&*!|>'\"%@`?\x85\u2028\u00a0é", "```", "---\n", "<<: ", "null", "${", "## ", "<!--"]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from([CLEAN, SAMPLE, with_settings(EVERY_SETTING)]),
    st.lists(st.tuples(st.integers(0, 500), st.integers(0, 12), st.sampled_from(PIECES)), max_size=4),
)
def test_any_slip_of_the_keys_gives_tasks_or_a_reason_and_never_a_crash(text, slips):
    for place, removed, piece in slips:
        place %= len(text)
        text = text[:place] + piece + text[place + removed :]
    with contextlib.suppress(UnreadableChecklist):
        checklist = read(text)
        assert bool(checklist.tasks) != bool(checklist.why_empty)
