"""A check can ask the model a question, within its deadline and on a budget of its own."""

import threading

import pytest

from ivy_heartbeat.llm.budget import CallBudget, model_in_effect
from ivy_heartbeat.llm.clients import ModelError, ask_model
from ivy_heartbeat.llm.completion import Prompt, ReplySchema, json_objects
from ivy_heartbeat.model.checklist import ModelSettings
from ivy_heartbeat.model.result import Result
from tests.servers.model import INPUT_TOKENS, CutOff, ModelServer, refusal

PROMPT = Prompt(system="Answer the question.", user="Is it raining?")
SCHEMA = ReplySchema("verdict", "Say yes or no.", {"type": "object"})
YES = '{"yes": true}'
SCHEMA_KEYS = {"response_format", "toolConfig"}


@pytest.fixture
def model():
    with ModelServer(write=YES) as server:
        yield server


def asking_check(_config, context):
    board = context.blackboard
    budget = CallBudget(board, context.settings.timezone, 2, account=context.task.name)
    if budget.spend_call() is None:
        return Result.ok("no calls left")
    model = model_in_effect(context.settings, context.host)
    reply = ask_model(board, context.host, model, PROMPT, SCHEMA, context.deadline.remaining())
    budget.add_tokens(reply.input_tokens, reply.output_tokens)
    return Result.ok(f"said {next(json_objects(reply.whole_text()))['yes']}")


def summaries(world, wait="1m"):
    world.clock.advance(wait)
    return [each.result.summary for each in world.beat().results]


def ask(world, model, seconds=5, **settings):
    settings = ModelSettings(**model.settings(**settings))
    return ask_model(world.board, world.runtime.host, settings, PROMPT, SCHEMA, seconds)


def test_each_account_has_its_own_daily_calls(world, model):
    world.add_type("asking", asking_check)
    world.write({name: {"type": "asking"} for name in "AB"}, interval="1m", model=model.settings())
    assert [summaries(world) for _ in range(3)] == [["said True"] * 2] * 2 + [["no calls left"] * 2]
    assert CallBudget(world.board, "UTC", 2, account="A").today().input_tokens == 2 * INPUT_TOKENS
    assert CallBudget(world.board, "UTC", 2).today().calls == 0
    assert (summaries(world, "1d"), len(model.calls)) == (["said True"] * 2, 6)


def test_a_reply_that_was_cut_off_is_the_checks_error(world, model):
    model.write = CutOff(YES)
    world.add_type("asking", asking_check)
    world.write({"A": {"type": "asking"}}, model=model.settings())
    assert summaries(world) == ["the model's reply was cut off (length)"]


def test_a_model_that_does_not_answer_by_the_deadline_may_be_asked_again(world, model):
    ended = threading.Event()
    model.write = lambda call: ended.wait(10) and YES
    with pytest.raises(ModelError) as failure:
        ask(world, model, seconds=0.1)
    ended.set()
    assert failure.value.retryable


def with_schema(model):
    return [bool(SCHEMA_KEYS & call.body.keys()) for call in model.calls]


def test_that_a_server_takes_no_schema_is_learned_once_for_each_model(world, model):
    model.write = lambda call: refusal(400, "no response_format") if SCHEMA_KEYS & call.body.keys() else YES
    ask(world, model)
    ask(world, model)
    assert with_schema(model) == [True, False, False]
    ask(world, model, name="another-model")
    assert with_schema(model)[3:] == [True, False]


def test_once_a_server_has_taken_the_schema_an_errors_wording_does_not_drop_it(world, model):
    model.write = [YES, refusal(400, "too long for this tool"), YES]
    ask(world, model)
    with pytest.raises(ModelError, match="too long"):
        ask(world, model)
    ask(world, model)
    assert with_schema(model) == [True, True, True]
