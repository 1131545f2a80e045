import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ivy_heartbeat.blackboard.personas import Topic
from ivy_heartbeat.llm.completion import InvalidReply
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.persona import Persona, handle_heartbeat_check
from ivy_heartbeat.persona.data import find_by_name
from ivy_heartbeat.persona.steps import is_near_repeat, read_message

IVY = Persona(id="ivy", name="Ivy")
NOW = 1_770_000_000_000
YES = '{"should_respond": true, "topic": "Marathon", "message": "How was the run?"}'


@pytest.mark.parametrize(
    "reply",
    [
        '{"should_respond": false}',
        {"should_respond": False},
        '{"should_respond": "false", "topic": "Marathon", "message": "Hi"}',
        '{"should_respond": "No", "topic": 3}',
        '<think>{"should_respond": true}</think>{"should_respond": false}',
        '{"should_respond": true}</think>{"should_respond": false}',
        '<THINKING>{"should_respond": true}</THINKING>\n```json\n{"should_respond": false}\n```',
    ],
)
def test_a_no_sets_the_last_heartbeat_and_stops(reply):
    outcome = handle_heartbeat_check(reply, IVY, NOW)
    assert (outcome.persona, outcome.job, outcome.error) == (
        replace(IVY, last_heartbeat=NOW, declined_count=1),
        None,
        "",
    )


@pytest.mark.parametrize(
    "reply",
    [
        YES,
        json.loads(YES),
        f"```json\r\n{YES}\r\n```",
        f'\ufeffLet me see {{so to speak}} and {{"this": 1}}. Here it is: {YES} I hope that helps.',
        YES.replace("true", '"True"'),
    ],
)
def test_a_yes_sets_the_last_heartbeat_and_queues_the_request_for_a_message(reply):
    outcome = handle_heartbeat_check(reply, IVY, NOW)
    request = outcome.job.request
    assert outcome.persona == replace(IVY, last_heartbeat=NOW)
    assert (outcome.job.next_step, outcome.job.queue) == ("HandlePersonaResponse", "persona:ivy")
    assert (request.persona_id, request.topic, request.draft) == ("ivy", "Marathon", "How was the run?")


@pytest.mark.parametrize(
    "message", ["Run ```ls``` now", 'Is {"should_respond": false} valid?', "A } and a {"]
)
def test_the_draft_may_hold_backticks_and_braces(message):
    reply = f"```json\n{json.dumps({'should_respond': True, 'message': message})}\n```"
    assert handle_heartbeat_check(reply, IVY, NOW).job.request.draft == message


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Yes, I should.",
        YES[:-5],
        f"<think>Perhaps {YES}",
        f"Let me see. <think>Perhaps {YES}",
        f"<think>{YES}</think>",
        '{"should_respond": "maybe"}',
        '{"should_respond": null}',
        '{"should_respond": true, "message": ["Hi"]}',
        YES + '{"should_respond": false}',
        {"topic": "Marathon"},
        pytest.param('{"a":' * 3900, id="deep"),
        pytest.param(YES + " x" * 20_000, id="long"),
    ],
)
def test_an_invalid_reply_counts_as_a_no_and_says_why(reply):
    outcome = handle_heartbeat_check(reply, IVY, NOW)
    assert (outcome.job, outcome.persona.declined_count, outcome.persona.last_heartbeat) == (None, 1, NOW)
    assert "model's reply" in outcome.error


@given(
    st.lists(st.sampled_from([*'{}[]":,\\', '"should_respond"', "true", "</think>", "\ud800"]) | st.text())
)
def test_no_reply_breaks_the_handler(pieces):
    assert handle_heartbeat_check("".join(pieces), IVY, NOW).persona.last_heartbeat == NOW


@pytest.mark.parametrize(
    "reply",
    ["HEARTBEAT_OK", "**NO_REPLY**", "`no_reply`.", "[No reply]", "All is quiet. HEARTBEAT_OK", "NO\\_REPLY"],
)
def test_another_assistants_word_for_silence_is_no_message(reply):
    assert read_message(reply) is None


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ('"How was it?"', "How was it?"),
        ("<think>Be brief.</think>\n\nHow was it?", "How was it?"),
        ('"Dune" or "Emma"', '"Dune" or "Emma"'),
        ("Still no reply from Mia?", "Still no reply from Mia?"),
        ("\x1b[31mTwo\r\nlines", "Two\nlines"),
        ("🌱", "🌱"),
    ],
)
def test_a_message_is_the_plain_text_of_the_reply(reply, message):
    assert read_message(reply) == message


@pytest.mark.parametrize("reply", [" ", '""', YES, '{"message": "Hi"}', pytest.param("x" * 4001, id="long")])
def test_a_message_that_is_empty_json_or_endless_is_invalid(reply):
    with pytest.raises(InvalidReply):
        read_message(reply)


@pytest.mark.parametrize(
    ("earlier", "new", "repeats"),
    [
        ("Hey! How is the marathon training going?", "Hi, how's the marathon training going? 🏃", True),
        ("Good morning. Did you call Mia?", "Did you call Mia? Good morning!", True),
        (
            "How is the marathon training going?",
            "Just a thought over lunch today: how is the marathon training going?",
            True,
        ),
        ("マラソンの練習は順調ですか", "マラソンの練習は順調ですかね", True),
        ("👋", "👋", True),
        ("How is the marathon going?", "How is the garden going?", False),
        ("How is the marathon training going?", "Did your knee hold up on Sunday's marathon run?", False),
        ("OK.", "OK, how was the interview?", False),
    ],
)
def test_a_near_repeat_is_told_from_new_words(earlier, new, repeats):
    assert is_near_repeat(new, [earlier]) is repeats


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("marathon training", "Marathon training"),
        ("Marathon", "Marathon training"),
        ("Mia's new job", "Mia"),
        ("Miami", None),
        ("C", "C"),
        ("c++", "C++"),
        ("", None),
    ],
)
def test_the_models_words_for_a_topic_find_its_record(words, meant):
    topics = [Topic(id=name, name=name, exposure_at=0) for name in ("Marathon training", "Mia", "C++", "C")]
    assert getattr(find_by_name(topics, words), "name", None) == meant


def test_the_manuals_python_example_runs():
    manual = (Path(__file__).parents[2] / "docs/personas.md").read_text(encoding="utf-8")
    names = {}
    exec(manual.split("```python\n")[1].split("```")[0], names)
    assert '"Marathon" (gap 0.80)' in names["prompt"]["user"]
    assert names["outcome"].job.request.topic == "Marathon"
