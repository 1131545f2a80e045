import dataclasses
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from ivy_heartbeat.beat.runtime import Budget
from ivy_heartbeat.beat.worker import handle_message
from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.model.job import Message
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.persona.check import CHECK
from ivy_heartbeat.persona.directory import PersonaChange, people, topics
from ivy_heartbeat.persona.gate import current_situation
from ivy_heartbeat.system.secrets import Secrets
from tests.servers.model import INPUT_TOKENS, NO, OUTPUT_TOKENS, yes
from tests.support import wait_until

NEW_WORDS = [
    "How was the long run?",
    "Any news from Turin?",
    "Saturn is bright tonight.",
    "Read any good books?",
]


def test_a_silent_human_gets_one_message_about_the_topic_that_the_check_chose(ivy, provider):
    ivy.configure(ivy.model.settings(provider))
    ivy.add_topic("Marathon", 0, 0.9)
    italian = ivy.add_topic("Italian", 0.2, 0.6)
    ivy.model.decide, ivy.model.write = yes("Italian", "Lessons?"), "Come vanno le lezioni?"
    ivy.say("My first lesson is tomorrow.")

    assert ivy.after("25m").summary == "Ivy: too soon (next check in 5m)"
    assert not ivy.model.calls
    assert ivy.after("5m").details == {"queued": ["Ivy"], "notQueued": []}

    check, response = ivy.model.calls
    assert (check.protocol, check.is_check, response.is_check) == (provider, True, False)
    assert 'You are "Ivy"' in response.system
    for part in ("My first lesson is tomorrow.", 'Topic: "Italian"', 'Your draft: "Lessons?"'):
        assert part in response.user
    (post,) = ivy.posts
    stored = ivy.world.cli_json("persona", "messages")["items"][0]
    assert (post["kind"], post["check"], post["topic"]) == ("message", "Personas", "Italian")
    assert (post["message"], post["personaId"], post["messageId"]) == (
        "Come vanno le lezioni?",
        ivy.id,
        stored["id"],
    )
    assert topics(ivy.world.board).get(italian.id).exposure_current == pytest.approx(0.6, abs=0.001)

    ivy.world.message_queue.send(
        [Message("jobs", queue=queue) for queue in (f"persona:{ivy.id}", "channel:phone")]
    )
    ivy.after("5m")
    assert (len(ivy.model.calls), len(ivy.posts)) == (2, 1)

    today = current_situation(ivy.world.board, ivy.world.runtime.host).usage
    assert (today.calls, today.input_tokens, today.output_tokens) == (2, 2 * INPUT_TOKENS, 2 * OUTPUT_TOKENS)


def test_with_no_topic_named_the_hint_is_the_widest_gap_and_that_persons_exposure_rises(either_ivy):
    ivy = either_ivy
    ivy.add_topic("Marathon", 0, 0.6)
    mia = ivy.add_person("Mia", exposure_desired=0.7)
    ivy.model.decide = yes()
    ivy.after("1h")
    assert 'Topic: "Mia"' in ivy.model.calls[1].user
    assert ivy.posts[0]["topic"] == "Mia"
    assert people(ivy.world.board).get(mia.id).exposure_current == 0.5


def test_a_topic_of_the_personas_own_rises_too(ivy):
    ivy.personas.update(ivy.id, PersonaChange(topics=[{"name": "Night sky"}]))
    ivy.model.decide = yes("the night sky")
    ivy.after("1h")
    assert ivy.persona.topics[0].exposure_current == 0.5


def thirty_days(ivy):
    """The check looks at all 8,640 slots. To save time, a whole beat runs only where it queues something."""
    world = ivy.world
    world.beat()
    context = CheckContext(
        task=world.task("Personas"),
        now=0,
        deadline=Deadline(0),
        host=world.runtime.host,
        secrets=Secrets(world.runtime.host),
        settings=world.board.checklist.get().settings,
        blackboard=world.board,
    )
    for _ in range(30 * 24 * 12):
        world.clock.advance("5m")
        if CHECK.evaluate(CHECK.config(), dataclasses.replace(context, now=world.clock())).jobs:
            assert world.ran() == ["Personas"]


def test_in_30_days_without_the_human_a_model_that_always_says_no_is_called_34_times(ivy):
    thirty_days(ivy)
    assert (len(ivy.model.calls), ivy.posts) == (34, [])


def test_in_30_days_without_the_human_a_model_that_always_says_yes_sends_3_messages(ivy):
    ivy.model.decide, ivy.model.write = yes(), list(NEW_WORDS)
    thirty_days(ivy)
    assert (ivy.sent, len(ivy.model.calls)) == (NEW_WORDS[:3], 6)

    ivy.say("I am back.")
    ivy.after("30m")
    assert ivy.sent == NEW_WORDS


@pytest.mark.parametrize("reply", ["HEARTBEAT_OK", "**NO_REPLY**", "So, how was the long run?!"])
def test_silence_or_a_near_repeat_is_not_sent_and_counts_as_a_no(ivy, reply):
    marathon = ivy.add_topic("Marathon")
    ivy.say("How was the long run?", role="persona")
    ivy.model.decide, ivy.model.write = yes("Marathon"), reply
    ivy.after("1h")
    assert (len(ivy.model.calls), ivy.posts, len(ivy.history), ivy.persona.declined_count) == (2, [], 1, 1)
    assert topics(ivy.world.board).get(marathon.id).exposure_current == 0
    assert "persona_withheld" in {event.type for event in ivy.world.events()}


def test_a_model_that_takes_longer_than_several_ticks_gets_one_check(ivy):
    answer = threading.Event()
    ivy.model.decide = lambda call: answer.wait(60) and NO
    ivy.configure(ivy.model.settings(timeout_seconds=600), task={"interval": "1m"})
    ivy.queue_check()
    with ThreadPoolExecutor() as pool:
        working = pool.submit(ivy.world.work)
        wait_until(lambda: ivy.model.calls)
        summaries = {ivy.after("1m").summary for _ in range(8)}
        answer.set()
        working.result()
    assert summaries == {"Ivy: a check is already queued"}
    assert (len(ivy.model.calls), ivy.persona.declined_count, ivy.jobs) == (1, 1, [])


INTERRUPTIONS = {
    "the human writes": lambda ivy: ivy.say("Hello again"),
    "it is paused": lambda ivy: ivy.personas.update(ivy.id, PersonaChange(paused=True)),
    "it is deleted": lambda ivy: ivy.personas.delete(ivy.id),
}


@pytest.mark.parametrize("moment", ["queued", "decide", "write"])
@pytest.mark.parametrize("interruption", INTERRUPTIONS)
def test_no_check_in_arrives_when_something_comes_between(ivy, interruption, moment):
    def interrupt(reply):
        INTERRUPTIONS[interruption](ivy)
        return reply

    ivy.model.decide = yes()
    ivy.queue_check()
    if moment == "queued":
        interrupt(None)
    else:
        reply = getattr(ivy.model, moment)
        setattr(ivy.model, moment, lambda call: interrupt(reply))
    ivy.world.work()
    assert (ivy.posts, ivy.jobs) == ([], [])
    assert len(ivy.model.calls) == ["queued", "decide", "write"].index(moment)


def test_a_check_that_is_committed_just_after_the_human_wrote_is_dropped(ivy):
    ivy.queue_check()
    (job,) = ivy.jobs
    ivy.say("Hello again")
    ivy.world.board.commit(ivy.world.board.jobs.put(replace(job, revision=None)))
    ivy.world.clock.advance("1h")
    ivy.world.work()
    assert (ivy.model.calls, ivy.jobs) == ([], [])


def test_an_edit_during_the_call_is_kept_and_costs_no_second_call(ivy):
    ivy.model.decide = yes()
    ivy.model.write = lambda call: ivy.personas.update(ivy.id, PersonaChange(description="New")) and "Hi."
    ivy.after("1h")
    assert (ivy.persona.description, ivy.sent, len(ivy.model.calls)) == ("New", ["Hi."], 2)


def test_a_worker_whose_lease_ran_out_sends_nothing_beside_its_successor(ivy):
    def overtaken(call):
        ivy.after("5m")
        return "From the first worker."

    ivy.model.decide, ivy.model.write = yes(), [overtaken, "Saturn is bright tonight."]
    ivy.after("1h")
    assert ivy.sent == ["Saturn is bright tonight."]
    assert ivy.history == [("persona", "Saturn is bright tonight.")]


def test_two_tasks_for_one_persona_make_one_check(ivy):
    ivy.configure(tasks={"Again": {"type": "persona"}})
    ivy.after("1h")
    assert len(ivy.model.calls) == 1


def test_a_worker_that_is_short_of_time_leaves_the_job_for_the_next_tick(ivy):
    ivy.queue_check()
    handle_message(ivy.world.runtime, ivy.world.message_queue.messages.pop(), Budget(10))
    assert (ivy.model.calls, len(ivy.jobs)) == ([], 1)
    ivy.after("1m")
    assert (len(ivy.model.calls), ivy.jobs) == (1, [])


def test_workers_side_by_side_stop_at_the_daily_limit_with_one_notice(either_ivy):
    ivy = either_ivy
    ivy.configure(ivy.model.settings(daily_call_limit=3))
    for n in range(7):
        ivy.add_persona(f"Persona {n}")
    ivy.queue_check()
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda each: handle_message(ivy.world.runtime, each, Budget()),
                ivy.world.message_queue.messages[:],
            )
        )

    result = ivy.after("2h")
    assert len(ivy.model.calls) == 3
    assert {each["reason"] for each in result.details["notQueued"]} == {"the daily call limit is reached"}
    assert [(post["kind"], "limit of 3 model calls" in post["message"]) for post in ivy.posts] == [
        ("alert", True)
    ]
    assert Counter(each.declined_count for each in ivy.personas.roster.all()) == {1: 3, 0: 5}
    ivy.after("1d")
    assert len(ivy.model.calls) == 6


def test_the_human_can_ask_for_an_answer_which_is_no_check_in(ivy):
    ivy.world.beat()
    ivy.personas.update(ivy.id, PersonaChange(paused=True))
    ivy.model.write = "At eight."
    ivy.say("When is dinner?", reply=True)
    ivy.say("Today, I mean", reply=True)
    ivy.say("No hurry")
    ivy.world.work()
    (call,) = ivy.model.calls
    assert call.turns == [("user", "When is dinner?\n\nToday, I mean\n\nNo hurry")]
    assert (ivy.sent, ivy.persona.unanswered, ivy.persona.last_heartbeat) == (["At eight."], 0, None)

    ivy.say("When, again?", reply=True)
    ivy.world.work()
    assert ivy.sent == ["At eight."] * 2


def test_an_answer_that_was_asked_for_does_not_wait_for_the_morning(ivy):
    ivy.configure(quiet_hours="08:00-12:00")
    ivy.world.beat()
    ivy.say("Are you there?", reply=True)
    ivy.world.work()
    assert ivy.sent == ["Hello."]
