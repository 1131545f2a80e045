"""Each wish and time is read from its own clause, and confirmed. It is Tuesday 3 February 2026, 09:00."""

import pytest

from ivy_heartbeat.brain.knowledge import NewKnowledge, teach
from tests.persona.test_learning import CONFIRMED, DENTIST, DENTIST_NOTE, learning, notes, tell
from tests.persona.test_prompts import previewed
from tests.servers.http import unused_url
from tests.servers.model import noted, refusal, yes

FOR_GOOD = "Understood: quiet for good."


@pytest.fixture
def ivy(ivy):
    return learning(ivy)


def tell_while_down(ivy, text, **more):
    ivy.model.notes = refusal(503)
    ivy.say(text, **more)
    ivy.world.work()


def waiting(ivy):
    return [each.message for each in ivy.world.board.reminders.all()]


@pytest.mark.parametrize(
    "quote", ["don't write until Wednesday", "do not write until Wednesday", "whole", ""]
)
def test_a_reminder_and_a_wish_in_one_sentence_both_hold(ivy, quote):
    text = f"{DENTIST}, and don't write until Wednesday."
    tell(ivy, text, DENTIST_NOTE, ("quiet", text if quote == "whole" else quote, "Friday"))
    assert ivy.sent == [f"{CONFIRMED}\nUnderstood: quiet until Wed 4 Feb 2026 00:00."]
    assert "the human asked for quiet" in ivy.after("2h").summary


@pytest.mark.parametrize(
    "question", [", and what is the capital of Peru?", " and tell me the capital of Peru"]
)
def test_a_question_in_the_same_sentence_is_answered(ivy, question):
    ivy.model.write = "Lima."
    tell(ivy, DENTIST + question, DENTIST_NOTE, reply=True)
    assert ivy.sent == [CONFIRMED, "Lima."]


@pytest.mark.parametrize(
    "text",
    [
        "I had a bad day today. Stop messaging me.",
        "I had a bad day today, so stop messaging me",
        "Stop messaging me, I have an exam on Friday",
        "As I said, stop messaging me.",
    ],
)
def test_a_time_elsewhere_in_the_message_does_not_end_a_wish(ivy, text):
    tell(ivy, text, ("quiet", text, "today"))
    assert ivy.sent == [FOR_GOOD]
    assert "quiet for good" in ivy.after("30d").summary


@pytest.mark.parametrize(
    ("text", "due"),
    [
        (
            "The party is on Saturday, so remind me on Thursday at 5pm to buy a present",
            "Thu 5 Feb 2026 17:00",
        ),
        ("Remind me to take the 2nd dose tomorrow", "Wed 4 Feb 2026 09:00"),
        ("Remind me to prepare Monday's talk on Friday", "Fri 6 Feb 2026 09:00"),
        ("Remind me to buy eggs, milk and bread tomorrow", "Wed 4 Feb 2026 09:00"),
        ("On Friday, could you remind me at 8 to call Ana?", "Fri 6 Feb 2026 08:00"),
        ("The vet said it is fine, so remind me on the 20th to pay", "Fri 20 Feb 2026 09:00"),
        ("The vet says it is fine, and remind me tomorrow to pay", "Wed 4 Feb 2026 09:00"),
        ("Remind me tomorrow to tell Tom: stop messaging me", "Wed 4 Feb 2026 09:00"),
        ("Remind me tonight at 12 to lock up", "Wed 4 Feb 2026 00:00"),
        ("Remind me tomorrow night at 1 to look up", "Thu 5 Feb 2026 01:00"),
        ("Remind me on Friday night at 11:30 to leave", "Fri 6 Feb 2026 23:30"),
        ("Remind me in a month to water the cactus", "Tue 3 Mar 2026 09:00"),
    ],
)
def test_a_reminder_takes_the_time_of_its_own_clause_while_the_model_is_down(ivy, text, due):
    tell_while_down(ivy, text)
    assert ivy.sent == [f"Reminder set for {due}: {text}"]


def test_a_plain_wish_holds_at_once_while_the_model_is_down_and_is_confirmed_once(ivy):
    tell_while_down(ivy, "Stop messaging me")
    assert "quiet for good" in ivy.world.cli("persona", "list").stdout
    tell(ivy, "Good morning", ("quiet", "Stop messaging me"))
    assert (ivy.sent, len(notes(ivy)), ivy.persona.unread) == ([FOR_GOOD], 1, ())
    tell_while_down(ivy, "You can write to me again")
    assert notes(ivy) == []


@pytest.mark.parametrize(
    ("text", "quiet"),
    [
        ("From now on only speak when I write to you.", "quiet for good"),
        ("Rough week. I need some space, I'll get in touch.", "quiet until"),
        ("Give me three days of peace, then ask about the grant.", "quiet until Fri 6 Feb"),
        ("I teach all morning, so nothing before 4pm please.", "16:00"),
        ("I ate nothing before 4pm", None),
        ("I need some space on my disk", None),
        ("I need space for the new sofa", None),
    ],
)
def test_other_plain_ways_to_ask_for_quiet(ivy, text, quiet):
    tell_while_down(ivy, text)
    assert quiet in ivy.world.cli("persona", "list").stdout if quiet else notes(ivy) == []


def test_the_model_can_later_find_the_end_of_a_wish_that_was_noted_without_it(ivy):
    tell_while_down(ivy, "I'm camping until Sunday. Don't ping me.")
    ivy.model.notes = noted(("quiet", "Don't ping me", "until Sunday"))
    ivy.say("Bye")
    ivy.world.work()
    assert (ivy.sent[1:], len(notes(ivy))) == (["Understood: quiet until Sun 8 Feb 2026 00:00."], 1)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("I want an alarm clock for my birthday on Friday", "fact"),
        ("My boss said: don't contact me again.", "quiet"),
        ("My boss said don't contact me again", "quiet"),
        ("She told me to go away, and never write again", "quiet"),
        ('He wrote "It is over. Stop messaging me."', "quiet"),
        ("Stop messaging me, she said.", "quiet"),
        ("Tom texted:\nremind me tomorrow to pay", "fact"),
        ("Don't write code on weekends, they say", "fact"),
        ("Don't write this down", "fact"),
    ],
)
@pytest.mark.parametrize("is_noted", [False, True])
def test_words_that_ask_nothing_of_the_persona_set_nothing(ivy, text, kind, is_noted):
    tell(ivy, text, *[(kind, text)] * is_noted)
    assert (ivy.sent, [note for note in notes(ivy) if not note.is_knowledge]) == ([], [])


def test_a_stored_fact_is_no_wish_for_quiet(ivy):
    ivy.add_topic("Bees")
    teach(
        ivy.world.board, NewKnowledge(topic="bees", content="Does not write code on weekends"), actor="test"
    )
    ivy.world.clock.advance("4d")
    context = previewed(ivy)["data"]["context"]
    assert "weekends" in context["knowledge"][0]
    assert (context["local_time"][:3], context["reasons"]) == (
        "Sat",
        ['they would like to talk about "Bees"'],
    )


@pytest.mark.parametrize("say", [tell, tell_while_down])
@pytest.mark.parametrize(
    "text", ["Remind me to pay the rent", "It is due on Friday, so remind me to pay the rent"]
)
def test_it_asks_when_and_takes_the_next_message_as_the_answer(ivy, say, text):
    say(ivy, text)
    assert "When shall I remind you?" in ivy.sent[0]
    say(ivy, "Monday at ten")
    assert ivy.sent[1].lower() == "reminder set for mon 9 feb 2026 10:00: remind me to pay the rent"
    say(ivy, "Tuesday")
    assert len(waiting(ivy)) == 1


def test_a_next_message_about_something_else_is_no_answer(ivy):
    tell(ivy, "Remind me to pay the rent")
    tell(ivy, "The match is on Monday at ten")
    assert waiting(ivy) == []


@pytest.mark.parametrize(
    ("answer", "end"), [("Friday", "Fri 6 Feb 2026 00:00"), ("two days", "Thu 5 Feb 2026 09:00")]
)
def test_it_asks_how_long_to_be_quiet_and_takes_the_answer(ivy, answer, end):
    tell(ivy, "I need some space", ("quiet", "I need some space"))
    assert ivy.sent[0].startswith("Understood: quiet until you write. If you know how long")
    tell(ivy, answer)
    assert (ivy.sent[1:], len(notes(ivy))) == ([f"Understood: quiet until {end}."], 1)


def test_a_wish_that_only_the_model_sees_and_that_names_no_time_lasts_a_day(ivy):
    ivy.model.decide = yes()
    tell(ivy, "So many boxes", ("quiet", "So many boxes"))
    assert "the human asked for quiet" in ivy.after("23h").summary
    assert ivy.after("1h").details["queued"] == ["Ivy"]


@pytest.mark.parametrize(
    "text", ["Cancel the dentist reminder", "Please delete my reminder about the dentist"]
)
def test_code_cancels_a_reminder(either_ivy, text):
    ivy = learning(either_ivy)
    tell(ivy, f"{DENTIST}. Remind me tomorrow to pay", DENTIST_NOTE)
    tell(ivy, text, reply=True)
    assert ivy.sent[1:] == ["Reminder cancelled for Fri 6 Feb 2026 09:00: call the dentist"]
    assert waiting(ivy) == ["Remind me tomorrow to pay"]


@pytest.mark.parametrize(
    ("text", "learn"),
    [
        ("Cancel the reminder", True),
        ("Cancel the vet reminder", True),
        ("The dentist is off, I won't need that", True),
        ("Cancel the dentist reminder", False),
    ],
)
def test_a_cancellation_that_code_has_not_made_is_not_claimed(ivy, text, learn):
    tell(ivy, f"{DENTIST}. Remind me tomorrow to pay", DENTIST_NOTE)
    ivy.configure(task={"learn": learn})
    ivy.world.beat()
    ivy.model.write = "I have cancelled the reminder to call the dentist."
    tell(ivy, text, reply=True)
    assert ([each[:20] for each in ivy.sent[1:]], len(waiting(ivy))) == (["I have not cancelled"], 2)


def test_a_deleted_personas_reminders_do_not_come(either_ivy):
    ivy = learning(either_ivy)
    tell(ivy, DENTIST, DENTIST_NOTE)
    ivy.world.cli("remind", "fri 10:00", "My own")
    ivy.personas.delete(ivy.id)
    assert waiting(ivy) == ["My own"]


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("Remind me at 5pm to buy milk and at 7pm to phone Gran", "Tue 3"),
        ("Remind me to buy milk at 5 and to phone Gran at 7", "Tue 3"),
        ("Remind me tomorrow at 5 to buy milk and eggs, then at 7pm to phone Gran", "Wed 4"),
    ],
)
def test_two_reminders_in_one_request_are_both_set(ivy, text, day):
    tell_while_down(ivy, text)
    milk, gran = ivy.sent[0].splitlines()
    assert (f"{day} Feb 2026 17:00" in milk, "milk" in milk, "Gran" in milk) == (True, True, False)
    assert (f"{day} Feb 2026 19:00" in gran, "milk" in gran, "Gran" in gran) == (True, False, True)


def test_a_second_time_that_gets_no_reminder_is_named(ivy):
    tell_while_down(ivy, "Remind me at 5pm to buy milk and phone Gran at 7pm")
    assert 'not set a reminder: if "phone Gran at 7pm" needs' in ivy.sent[0]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Don't remind me about the dry cleaning, I already got it", 1),
        ("No need to remind me to get the dry cleaning", 1),
        ("never mind, cancel that", 1),
        ("Cancel all my reminders", 0),
    ],
)
def test_other_words_cancel_a_reminder_too(ivy, text, left):
    for each in (DENTIST, "Remind me tomorrow to get the dry cleaning", text, "Good morning"):
        tell_while_down(ivy, each)
    assert (waiting(ivy), len(ivy.sent)) == ([DENTIST] * left, 3)
    assert "Reminder cancelled for Wed 4 Feb" in ivy.sent[2]


@pytest.mark.parametrize(
    "text", ["Cancel that", "Don't remind me about my ex", "Cancel all reminders but the dentist"]
)
def test_words_about_something_else_cancel_no_reminder(ivy, text):
    for each in (DENTIST, "My gym is too dear", text):
        tell_while_down(ivy, each)
    assert waiting(ivy) == [DENTIST]


@pytest.mark.parametrize(
    ("texts", "due"),
    [
        (["I need to renew my passport. Could you remind me Thursday morning?"], "Thu 5 Feb 2026 09:00"),
        (
            ["I need to renew my passport. Remind me", "hmm, tomorrow around 8 in the evening"],
            "Wed 4 Feb 2026 20:00",
        ),
    ],
)
def test_a_reminder_with_no_subject_carries_the_sentence_before(ivy, texts, due):
    for text in texts:
        tell_while_down(ivy, text)
    assert ivy.sent[-1] == f"Reminder set for {due}: {texts[0]}"


def test_messages_to_a_model_on_a_closed_port_cost_no_calls_and_no_longer_wait(ivy, caplog):
    learning(ivy, model=ivy.model.settings(base_url=unused_url("/v1")))
    for text in ("One", "Two", "Three", DENTIST):
        ivy.world.clock.advance("1m")
        run = ivy.world.cli("persona", "say", "Ivy", text)
    _, later, confirmed = run.stdout.splitlines()
    assert ("refused the connection" in later, "Reminder set" in confirmed) == (True, True)
    assert (len(ivy.failures), "gave up" in caplog.text + run.stderr) == (4, False)
    listed = ivy.world.cli("persona", "list").stdout
    assert ("next check in 30m" in listed, "Today: 0 of 50" in listed) == (True, True)


def test_the_command_line_says_which_times_it_reads(ivy):
    assert "yesterday" in ivy.world.cli("observe", "--help").stdout
    assert "'next' could mean" in ivy.world.cli("remind", "next monday 10am", "Pay").stderr
