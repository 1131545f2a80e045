"""The output cap, reasoning effort and headers reach each provider, and a spoilt reply is asked for again."""

import json
import re
import threading

import pytest

from ivy_heartbeat.llm.budget import model_in_effect
from ivy_heartbeat.llm.clients import ContentRefused, ModelError, ask_model
from ivy_heartbeat.llm.completion import InvalidReply, Prompt, ReplySchema
from tests.servers.http import Reply
from tests.servers.model import (
    CONTENT_REFUSALS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    REVOKED_KEY,
    CutOff,
    ModelServer,
    refusal,
    refusing_a_temperature,
)

PROMPT = Prompt(system="Answer the question.", user="Is it raining?")
SCHEMA = ReplySchema("verdict", "Say yes or no.", {"type": "object"})
YES = '{"yes": true}'

either_provider = pytest.mark.parametrize("provider", ["openai", "bedrock"])


@pytest.fixture
def model(monkeypatch):
    with ModelServer(write=YES) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", server.url(""))
        yield server


@pytest.fixture
def ask(world, model):
    """Asks the model with settings that have come through a checklist."""

    def ask(provider, seconds=60, prompt=PROMPT, **settings):
        world.write({}, model=model.settings(provider, **settings))
        assert world.tick().checklist.problems == ()
        in_effect = model_in_effect(world.board.checklist.get().settings, world.runtime.host)
        return ask_model(world.board, world.runtime.host, in_effect, prompt, SCHEMA, seconds)

    return ask


def caps(model):
    return [
        call.body.get("max_tokens") or call.body.get("inferenceConfig", {}).get("maxTokens")
        for call in model.calls
    ]


def chat_cut_off(message, **usage):
    return Reply(body={"choices": [{"message": message, "finish_reason": "length"}], "usage": usage})


def converse_reply(stop, *blocks):
    usage = {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS}
    return Reply(body={"output": {"message": {"content": blocks}}, "stopReason": stop, "usage": usage})


@either_provider
def test_the_cap_and_headers_are_sent_and_no_effort_unless_it_is_set(ask, model, provider, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "opensesame")
    ask(provider, max_output_tokens=300, headers={"X-Gateway": "Key ${env:GATEWAY_KEY}"})
    ask(provider)
    assert caps(model) == [300, 2000]
    assert [call.headers.get("X-Gateway") for call in model.calls] == ["Key opensesame", None]
    assert not {"reasoning_effort", "additionalModelRequestFields"} & model.calls[0].body.keys()


def test_a_header_takes_the_place_of_the_api_key(ask, model):
    ask("openai", api_key="unused-key", headers={"authorization": "Basic YTpi"}, reasoning_effort="Low")
    assert model.calls[0].headers.get_all("Authorization") == ["Basic YTpi"]
    assert model.calls[0].body["reasoning_effort"] == "low"


def test_each_family_on_bedrock_gets_the_effort_in_its_own_fields(ask, model):
    claude, nova = "us.anthropic.claude-sonnet-4-6", "us.amazon.nova-2-lite-v1:0"
    expected = {
        (claude, "low"): {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}},
        (claude, "none"): {"thinking": {"type": "disabled"}},
        ("openai.gpt-oss-20b-1:0", "high"): {"reasoning_effort": "high"},
        (nova, "none"): {"reasoningConfig": {"type": "disabled"}},
        (nova, "high"): {"reasoningConfig": {"type": "enabled", "maxReasoningEffort": "high"}},
    }
    for name, effort in expected:
        ask("bedrock", name=name, reasoning_effort=effort)
    assert [call.body["additionalModelRequestFields"] for call in model.calls] == list(expected.values())
    assert caps(model) == [2000, 2000, 2000, 2000, None]


def test_a_model_that_takes_no_forced_tool_while_it_thinks_is_asked_without(ask, model):
    def answer(call):
        clash = {"toolConfig", "additionalModelRequestFields"} <= call.body.keys()
        return refusal(400, "Thinking may not be enabled when tool_choice forces tool use") if clash else YES

    model.write = answer
    assert ask("bedrock").text == ask("bedrock", reasoning_effort="low").text == YES


@either_provider
@pytest.mark.parametrize("value", ["typed-in-the-file", "${env:GATEWAY_KEY}"])
def test_an_error_does_not_quote_a_header(ask, model, provider, value, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "from-the-environment")
    model.write = lambda call: refusal(403, f"{call.headers['X-Gateway']} has expired")
    with pytest.raises(ModelError, match=r"403 \(\*+ has expired\)"):
        ask(provider, headers={"X-Gateway": value})


@either_provider
def test_a_header_that_resolves_to_two_lines_is_not_sent(ask, model, provider, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "first\nsecond")
    with pytest.raises(ModelError, match="X-Gateway must be one line") as failure:
        ask(provider, headers={"X-Gateway": "${env:GATEWAY_KEY}"})
    assert (model.calls, failure.value.retryable) == ([], False)


@pytest.mark.parametrize(
    ("provider", "first"),
    [
        ("openai", CutOff("")),
        ("openai", CutOff("<think>Clouds, so")),
        ("openai", CutOff('Clouds.</think>{"ye')),
        ("openai", chat_cut_off({"content": '{"ye', "reasoning_content": "Clouds."})),
        ("openai", chat_cut_off({"content": '{"ye', "reasoning": "Clouds."})),
        ("openai", chat_cut_off({"content": '{"ye'}, completion_tokens_details={"reasoning_tokens": 1990})),
        (
            "bedrock",
            converse_reply("max_tokens", {"reasoningContent": {"redactedContent": ""}}, {"text": "{"}),
        ),
    ],
)
def test_a_reply_cut_off_by_thinking_is_asked_for_with_more_room(ask, model, provider, first):
    model.write = [first, YES]
    assert (ask(provider).whole_text(), caps(model)) == (YES, [2000, 8000])


def test_more_room_is_given_once_and_both_replies_are_counted(ask, model):
    model.write = CutOff("")
    reply = ask("openai", max_output_tokens=100)
    assert caps(model) == [100, 4000]
    assert (reply.input_tokens, reply.output_tokens) == (2 * INPUT_TOKENS, 2 * OUTPUT_TOKENS)
    with pytest.raises(InvalidReply, match=r"Raise model\.max_output_tokens"):
        reply.whole_text()


def test_a_reply_that_is_simply_too_long_gets_no_more_room(ask, model):
    model.write = CutOff("Rain, rain, rain")
    assert (ask("openai").unfinished, caps(model)) == ("length", [2000])


@pytest.mark.parametrize("second", ["refused", "late"])
def test_if_the_second_request_fails_the_first_is_still_counted(ask, model, second):
    ended = threading.Event()
    late = lambda call: ended.wait(30) and YES  # noqa: E731
    model.write = [CutOff(""), late if second == "late" else refusal(400, "max_tokens is too large")]
    reply = ask("openai", seconds=2)
    ended.set()
    assert (reply.is_cut_off_by_thinking, reply.output_tokens, len(model.calls)) == (True, OUTPUT_TOKENS, 2)


@pytest.mark.parametrize("garbled", [refusal(424, "invalid sequence"), converse_reply("malformed_tool_use")])
def test_a_garbled_tool_call_is_asked_for_again_without_the_tool_that_once(ask, model, garbled):
    model.write = [garbled, YES]
    assert ask("bedrock").whole_text() == ask("bedrock").whole_text() == YES
    assert ["toolConfig" in call.body for call in model.calls] == [True, False, True]


def test_a_second_424_may_be_tried_later(ask, model):
    model.write = refusal(424)
    with pytest.raises(ModelError, match="424") as failure:
        ask("bedrock")
    assert (failure.value.retryable, len(model.calls)) == (True, 2)


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        ({"max_output_tokens": 0}, "a whole number from 1"),
        ({"reasoning_effort": "hihg"}, "Did you mean 'high'"),
        ({"headers": "X-Key hunter2"}, "expected names and values"),
        ({"headers": {f"X-{number}": "hunter2" for number in range(11)}}, "limit of 10 headers"),
    ],
)
def test_a_bad_setting_is_a_problem_that_quotes_no_secret(world, setting, advice):
    world.write({}, model={"provider": "bedrock", **setting})
    [problem] = world.cli_json("validate")["problems"]
    assert advice in problem["message"]
    assert "hunter2" not in problem["message"]


@either_provider
def test_a_temperature_is_sent_only_if_the_prompt_names_one(ask, model, provider):
    ask(provider, prompt=PROMPT | {"temperature": 0})
    ask(provider)
    assert [call.temperature for call in model.calls] == [0, None]


@either_provider
def test_a_server_that_refuses_a_temperature_is_asked_without_from_then_on(ask, model, provider):
    model.write = refusing_a_temperature(YES)
    assert [ask(provider, prompt=PROMPT | {"temperature": 0}).text for _ in range(2)] == [YES, YES]
    assert [call.temperature for call in model.calls] == [0, None, None]


@pytest.mark.parametrize(
    ("provider", "way"), [(provider, way) for provider, ways in CONTENT_REFUSALS.items() for way in ways]
)
def test_a_refusal_of_the_content_is_its_own_error(ask, model, provider, way):
    model.write = CONTENT_REFUSALS[provider][way]
    with pytest.raises(ContentRefused) as failure:
        ask(provider)
    assert (failure.value.retryable, len(model.calls)) == (False, 1)


@either_provider
@pytest.mark.parametrize(
    "reply",
    [
        REVOKED_KEY,
        refusal(403, "Your account has been flagged for review"),
        refusal(400, "Invalid content type"),
        refusal(503, "The moderation service is down"),
    ],
)
def test_a_refusal_that_does_not_blame_the_content_is_an_ordinary_error(ask, model, provider, reply):
    model.write = reply
    with pytest.raises(ModelError) as failure:
        ask(provider)
    assert not isinstance(failure.value, ContentRefused)


HALF = {"message": {"content": "Yes"}, "finish_reason": "error"}


@pytest.mark.parametrize(
    ("status", "body", "said", "retryable"),
    [
        (400, [{"error": {"code": 400, "message": "API key not valid."}}], "400 (API key not valid)", False),
        (400, {"object": "error", "message": "Too long"}, "400 (Too long)", False),
        (404, {"detail": "No such model"}, "404 (No such model)", False),
        (200, {"error": {"code": 502, "message": "Provider is down"}}, "502 (Provider is down)", True),
        (200, {"error": {"code": 402, "message": "No credits"}}, "402 (No credits). Check the credit", False),
        (200, {"error": "Model is loading"}, "(Model is loading)", True),
        (200, {"choices": [HALF | {"error": {"code": 502, "message": "Cut off"}}]}, "502 (Cut off)", True),
        (200, {"choices": [HALF]}, "broke off its reply (error)", True),
        (
            429,
            {"error": {"code": "insufficient_quota", "message": "Over quota"}},
            "(Over quota). Check",
            False,
        ),
        (429, {"error": {"code": "rate_limit_exceeded", "message": "Slow down"}}, "(Slow down)", True),
    ],
)
def test_an_error_is_given_in_the_vendors_words_wherever_it_comes(ask, model, status, body, said, retryable):
    model.write = Reply(status, json.dumps(body))
    with pytest.raises(ModelError, match=re.escape(said)) as failure:
        ask("openai")
    assert failure.value.retryable == retryable
