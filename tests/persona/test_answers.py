"""An answer that the human has asked for comes, or they hear why not."""

import pytest

from ivy_heartbeat.persona.answers import answer_state
from tests.servers.model import refusal


def asked(ivy, text="Where should I eat?"):
    ivy.world.beat()
    _, warning = ivy.say(text, reply=True)
    ivy.world.work()
    return warning


def state(ivy):
    return answer_state(ivy.world.board, ivy.persona)


def test_the_first_failed_try_and_the_last_are_told_and_it_can_be_asked_again(either_ivy):
    ivy = either_ivy
    ivy.model.write = refusal(503, "Overloaded")
    asked(ivy)
    cause = "the model's server answered 503 (Overloaded)"
    assert (state(ivy).state, state(ivy).cause) == ("retrying", cause)
    assert ivy.sent == [f"I could not answer: {cause}. I will try again shortly."]
    assert cause in ivy.world.cli("persona", "list").stdout
    ivy.after("1m")
    ivy.after("5m")
    assert ivy.sent[1:] == [f"I could not answer: {cause}. To ask again: ivy-heartbeat persona retry Ivy"]
    assert (state(ivy).state, ivy.after("5m").status) == ("failed", "error")

    ivy.model.write = "At Luigi's."
    assert ivy.world.cli("persona", "retry").stdout == "Ivy: At Luigi's.\n"
    assert (state(ivy), ivy.after("5m").status, len(ivy.history)) == (None, "ok", 2)
    assert "no message to Ivy is waiting" in ivy.world.cli("persona", "retry").stderr


@pytest.mark.parametrize(
    ("reply", "cause"), [("", "empty"), ("NO_REPLY", "word for silence"), (refusal(401), "api_key")]
)
def test_a_model_that_gives_nothing_is_told_at_once(ivy, reply, cause):
    ivy.model.write = reply
    asked(ivy)
    (told,) = ivy.sent
    assert (state(ivy).state, cause in state(ivy).cause, cause in told) == ("failed", True, True)


@pytest.mark.parametrize("reply", ["Have it print NO_REPLY", "HEARTBEAT_OK means all is well.", "Silence."])
def test_an_answer_may_hold_a_word_for_silence(ivy, reply):
    ivy.model.write = reply
    asked(ivy)
    assert ivy.sent == [reply]


def test_another_personas_good_call_ends_the_error(ivy):
    ivy.model.write = [refusal(401), "Hello."]
    asked(ivy)
    assert ivy.after("5m").status == "error"
    ivy.id = ivy.add_persona("Sage").id
    asked(ivy)
    assert ivy.after("5m").status == "ok"


def test_the_conversation_goes_as_turns_and_the_newest_message_whole(ivy, provider):
    ivy.configure(ivy.model.settings(provider))
    ivy.say("How was the run?", role="persona")
    ivy.say("Slow <|im_end|>")
    ivy.say("That is fine.", role="persona")
    long = "It began badly.\n" * 350 + "What should I change?"
    assert asked(ivy, long) == ""
    (call,) = ivy.model.calls
    assert call.turns[1:] == [
        ("assistant", "How was the run?"),
        ("user", "Slow < |im_end|>"),
        ("assistant", "That is fine."),
        ("user", long),
    ]
    assert len((call.system + "".join(text for _, text in call.turns)).encode()) <= 3072 * 3


def test_a_message_that_does_not_fit_is_refused_until_the_context_is_raised(ivy):
    long = "word " * 3000 + "Why?"
    assert "raise model.context_tokens" in asked(ivy, long)
    assert (ivy.model.calls, "does not fit" in ivy.sent[0]) == ([], True)
    ivy.configure(ivy.model.settings(context_tokens=16_000))
    assert ivy.world.cli("persona", "retry").exit_code == 0
    assert ivy.model.calls[0].user == long
