"""How log-probabilities are asked for and read, and what servers without them get."""

import math

import pytest

from tests.servers.http import Reply
from tests.servers.model import Leaning, refusal
from tests.watch.watching import QUESTION


def token(text, **chances):
    top = [{"token": word, "logprob": math.log(chance)} for word, chance in chances.items()]
    return {"token": text, "top_logprobs": top}


def with_logprobs(text, content):
    choice = {"message": {"content": text}, "finish_reason": "stop", "logprobs": {"content": content}}
    return Reply(body={"choices": [choice]})


@pytest.fixture
def verdict_on(watch):
    watch.define(file="note.txt", ask=QUESTION, every_change=True)

    def verdict_on(reply):
        watch.model.write = reply
        watch.append("note.txt", "more\n")
        watch.found()
        return watch.world.cli_json("watch", "items", "Watch")["items"][0]["verdict"]

    return verdict_on


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        (Leaning(0.05), "no"),
        (Leaning(0.2), "unsure"),  # though neither spelling of yes is likely enough alone
        (Leaning(0.6), "unsure"),
        (Leaning(0.8), "unsure"),
        (Leaning(0.9), "yes"),
        (
            with_logprobs("**No**", [token("**", Yes=0.01), token("No", No=0.6, Yes=0.4), token("**")]),
            "unsure",
        ),
        (
            with_logprobs(
                "<think>No</think>No.",
                [
                    token("<think>"),
                    token("No", No=0.5, Yes=0.5),
                    token("</think>"),
                    token("No", No=1),
                    token("."),
                ],
            ),
            "no",
        ),
        (
            with_logprobs("No", [token("No", No=0.6, Yes=0.4), *[token("", **{"x" * 500: 1})] * 3000]),
            "unsure",
        ),
        (with_logprobs("Yes", [token("Yes")]), "yes"),
        (with_logprobs("No", None), "no"),
        (with_logprobs("No", [{"token": "No", "top_logprobs": [{"token": "Yes", "logprob": None}]}]), "no"),
        ("No", "no"),
    ],
)
def test_one_call_gives_a_verdict_and_a_close_call_is_unsure(watch, verdict_on, reply, verdict):
    assert (verdict_on(reply), watch.calls) == (verdict, 1)


@pytest.mark.parametrize(
    "refused",
    [
        refusal(400, "Logprobs is not enabled for this model"),
        refusal(403, "You are not allowed to request logprobs from this model"),
        refusal(500, "logprobs is not supported for models created with logits_all=False"),
        refusal(400, "Request contains an invalid argument."),
    ],
)
def test_a_server_that_refuses_log_probabilities_is_asked_without_from_then_on(watch, verdict_on, refused):
    assert [verdict_on(lambda call: refused if "logprobs" in call.body else "Yes") for _ in "12"] == [
        "yes"
    ] * 2
    assert ["top_logprobs" in call.body for call in watch.model.calls] == [True, False, False]


def test_a_model_is_asked_not_to_think_since_that_hides_its_doubts(verdict_on):
    assert verdict_on(lambda call: Leaning(0.3) if "/no_think" in call.system else "No") == "unsure"


def test_a_passing_refusal_does_not_end_the_doubts(watch, verdict_on):
    assert verdict_on(Leaning(0.3)) == "unsure"
    watch.model.write = [refusal(400, "The model is not loaded"), "No"]
    watch.append("note.txt", "more\n")
    watch.look()
    assert verdict_on(Leaning(0.4)) == "unsure"
