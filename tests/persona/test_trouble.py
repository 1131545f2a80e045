"""A persona that cannot work says so, and one that is held up loses nothing and saves nothing up."""

import pytest

from ivy_heartbeat.app.operations.settings import saved_situation
from ivy_heartbeat.blackboard.table import Key, Put
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.notices.mutes import mute
from ivy_heartbeat.persona.directory import PersonaChange
from ivy_heartbeat.persona.preview import gate_verdict
from tests.servers.model import CONTENT_REFUSALS, NO, refusal, yes


def test_a_model_that_keeps_talking_nonsense_is_an_error_until_it_makes_sense(ivy):
    ivy.model.decide = "banana"
    ivy.after("1h")
    ivy.after("1d")
    assert [ivy.after(wait).status for wait in ("5m", "1d", "5m")] == ["error"] * 3
    ivy.model.decide = NO
    ivy.after("1d")
    assert ivy.after("5m").status == "ok"
    assert [post["kind"] for post in ivy.posts] == ["alert", "recovered"]


def test_a_key_that_is_not_set_is_an_error_before_any_call(ivy):
    ivy.configure(ivy.model.settings(api_key="${env:ABSENT_KEY}"))
    result = ivy.after("1m")
    assert (result.status, "ABSENT_KEY" in result.summary, ivy.model.calls) == ("error", True, [])


def test_a_muted_persona_is_not_asked(ivy):
    mute(ivy.world.board, "Personas", 2 * DAY)
    assert (ivy.after("1d").summary, ivy.model.calls) == ("Ivy: muted", [])
    assert ivy.after("1d").details["queued"] == ["Ivy"]


def test_a_yes_on_the_days_last_call_is_written_the_next_day(ivy):
    ivy.configure(ivy.model.settings(daily_call_limit=1))
    ivy.model.decide = yes()
    ivy.after("1h")
    ivy.after("2h")
    assert (len(ivy.model.calls), ivy.sent) == (1, [])
    ivy.after("1d")
    assert (len(ivy.model.calls), ivy.sent, ivy.persona.declined_count) == (2, ["Hello."], 0)


def damage(world, key):
    item = world.board.table.get_many([key])[key]
    world.board.commit(Put(replace(item, data="{", revision="damaged"), item.revision))


def test_a_damaged_persona_is_silent_and_an_error_until_it_is_saved_again(ivy):
    ivy.add_persona("Max")
    damage(ivy.world, ivy.world.board.personas.key(ivy.persona))
    result = ivy.after("1h")
    assert (result.status, "damaged" in result.summary, result.details["queued"]) == ("error", True, ["Max"])
    ivy.personas.update(ivy.id, PersonaChange(name="Ivy"))
    assert ivy.after("5m").status == "ok"


def test_a_damaged_topic_or_count_of_calls_does_not_stop_a_persona(ivy):
    board = ivy.world.board
    ivy.after("1h")
    damage(ivy.world, board.topics.key(ivy.add_topic("Chess")))
    damage(ivy.world, Key("model-usage", "2026-02-03"))
    ivy.model.decide = yes()
    ivy.after("2h")
    assert (ivy.sent, ivy.failures) == (["Hello."], [])


def test_a_check_in_that_the_model_refuses_for_its_content_is_an_error(ivy):
    ivy.model.decide = CONTENT_REFUSALS["openai"]["moderation"]
    ivy.after("1h")
    result = ivy.after("5m")
    assert (result.status, "Not allowed" in result.summary, len(ivy.model.calls)) == ("error", True, 1)


def failing_check_in(ivy, step, *replies):
    ivy.configure(task={"interval": "1m"})
    ivy.model.decide = yes()
    setattr(ivy.model, step, list(replies))
    ivy.after("1h")


@pytest.mark.parametrize("step", ["decide", "write"])
def test_a_check_in_that_fails_shows_its_cause_from_the_first_try_and_is_told_after_the_last(
    either_ivy, step
):
    ivy, cause = either_ivy, "the model's server answered 503 (Overloaded)"
    failing_check_in(ivy, step, refusal(503, "Overloaded"))
    assert cause in gate_verdict(ivy.world.board, saved_situation(ivy.world.runtime), ivy.persona)[1]
    for _ in range(8):
        result = ivy.after("1m")
        assert (result.status, cause in result.summary) == ("error", True)
    assert ([post["kind"] for post in ivy.posts], ivy.jobs) == (["alert"], [])


def test_the_list_of_personas_gives_the_cause_while_it_is_tried_again_and_afterwards(ivy):
    failing_check_in(ivy, "decide", refusal(503, "Overloaded"))
    for wait in ("1m", "5m", "1m"):
        assert ivy.world.cli("persona", "list").stdout.count("Overloaded") == 1
        ivy.after(wait)


@pytest.mark.parametrize(("step", "good"), [("decide", yes()), ("write", "Hello.")])
def test_a_check_in_that_works_at_its_third_try_alerts_nobody(ivy, step, good):
    failing_check_in(ivy, step, refusal(503), refusal(503), good)
    statuses = [ivy.after("1m").status for _ in range(12)]
    assert (statuses[0], statuses[-1], [post["message"] for post in ivy.posts]) == ("error", "ok", ["Hello."])
