"""What code makes of a model's notes. It is Tuesday 3 February 2026, 10:30."""

import pytest

from ivy_heartbeat.blackboard.personas import ChatMessage
from ivy_heartbeat.persona.directory import note_summary
from ivy_heartbeat.persona.learning.checking import Talk, check_claims
from ivy_heartbeat.persona.learning.prompt import Claim, read_claims
from tests.support import at


def checked(text, *claims):
    message = ChatMessage(
        id="1", persona_id="ivy", role="human", content=text, timestamp=at("2026-02-03T10:30:00")
    )
    before = ChatMessage(
        id="0", persona_id="ivy", role="persona", content="Well?", timestamp=0, topic="Chess"
    )
    return check_claims(claims, Talk(message, "UTC", [before]))


def summaries(text, *claims):
    return [note_summary(note, "UTC").replace(" 2026", "") for note in checked(text, *claims).notes]


@pytest.mark.parametrize(
    ("text", "kind", "summary"),
    [
        ("Don't write until Sunday", "quiet", "quiet until Sun 8 Feb 00:00"),
        ("Busy all day", "quiet", "quiet until Wed 4 Feb 00:00"),
        ("Esta semana no me escribas", "quiet", "quiet until Mon 9 Feb 00:00"),
        ("On a ten-day retreat", "quiet", "quiet until Fri 13 Feb 10:30"),
        ("I'm away next week", "quiet", "quiet from Mon 9 Feb 00:00 until Mon 16 Feb 00:00"),
        ("Away from the 10th to the 20th", "quiet", "quiet from Tue 10 Feb 00:00 until Sat 21 Feb 00:00"),
        ("No messages until after my exams on the 12th", "quiet", "quiet until Fri 13 Feb 00:00"),
        ("Only speak when I write", "quiet", "quiet for good"),
        ("Only speak when I write", "less_often", "quiet for good"),
        ("I need a break", "quiet", "quiet until they write"),
        ("Stop writing for now", "quiet", "quiet until they write"),
        ("No messages on weekends", "quiet", "quiet on Sat, Sun"),
        ("Every two weeks is enough", "less_often", "at most one message in 14d"),
        ("Only write once a week", "quiet", "at most one message in 7d"),
        ("My exam is on Friday", "follow_up", "follow up on Fri 6 Feb 18:00"),
        ("My exam is on Friday at 10", "reminder", "follow up on Fri 6 Feb 12:00"),
        ("Tournament this weekend!", "topic", "follow up on Sun 8 Feb 18:00"),
        ("Talk at 11, ask me tonight how it went", "follow_up", "follow up on Tue 3 Feb 18:00"),
        ("I am allergic to peanuts", "fact", "fact"),
    ],
)
def test_code_works_out_what_a_note_means(text, kind, summary):
    assert summaries(text, Claim(text, kind)) == [summary]


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        ("Swamped. Don’t write until Sunday.", "quiet until Sun 8 Feb 00:00"),
        ("Please stop messaging me.", "quiet for good"),
        ("Never bring up Italian again", "avoid italian"),
        ("Never bring this up again.", "avoid Chess"),
        ("Don't ask about the exam until Friday", "avoid the exam until Fri 6 Feb 00:00"),
        ("Remind me at 5pm to stretch", "reminder on Tue 3 Feb 17:00: Remind me at 5pm to stretch"),
    ],
)
def test_a_wish_in_so_many_words_holds_though_the_model_misses_or_misreads_it(text, summary):
    assert summaries(text) == summaries(text, Claim(text, "follow_up")) == [summary]


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("Lovely weather", Claim("never write again", "quiet")),
        ("Lovely weather", Claim("", "fact")),
        ("Thanks, that is better.", Claim("Thanks, that is better", "quiet")),
        ("Have a nice week.", Claim("Have a nice week", "quiet")),
        ("Convert 70 F to Celsius", Claim("Convert 70 F", "avoid", about="Celsius")),
        ("What is a haiku?", Claim("a haiku", "topic", about="haiku")),
        ("I saw my sister", Claim("my sister", "person", about="Mia")),
        ("I have an exam", Claim("an exam", "follow_up", "2026-02-05")),
        ("Don't remind me tomorrow", Claim("remind me tomorrow", "fact!")),
        ("Remind me what a haiku is", Claim("Remind me", "reminder", "tomorrow")),
        ("I don't write much poetry", Claim("poetry", "topic")),
    ],
)
def test_a_note_that_the_message_does_not_bear_out_is_dropped(text, claim):
    assert summaries(text, claim) == []


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("Remind me 2 hours before my flight on Friday at 3pm", "Fri 6 Feb 13:00"),
        ("Remind me a day before the 20th", "Thu 19 Feb 09:00"),
        ("Remind me to buy 2 days of food tomorrow", "Wed 4 Feb 09:00"),
        ("Remind me tomorrow at 5 to order a cake for Friday", "Wed 4 Feb 17:00"),
        ("I don't want to forget, so remind me in 1h30m", "Tue 3 Feb 12:00"),
    ],
)
def test_other_times_in_the_sentence_do_not_mislead_a_reminder(text, due):
    assert summaries(text) == [f"reminder on {due}: {text}"]


@pytest.mark.parametrize("text", ["Songs like that remind me of Friday", "I asked Tom to remind me tomorrow"])
def test_not_every_remind_me_asks_for_a_reminder(text):
    assert (checked(text).notes, checked(text).unset_reminders) == ([], [])


def test_a_date_that_the_model_has_worked_out_is_ignored():
    claim = Claim("remind me on Friday at nine", "reminder", "2026-02-07 21:00", "call the dentist")
    assert summaries("Remind me on Friday at nine to call the dentist", claim) == [
        "reminder on Fri 6 Feb 09:00: call the dentist"
    ]


@pytest.mark.parametrize(
    ("text", "why"),
    [("Remind me to stretch", "could not tell when"), ("Remind me every Monday at 9", "repeats")],
)
def test_a_reminder_with_no_single_time_is_refused(text, why):
    result = checked(text)
    assert (result.notes, why in result.unset_reminders[0]) == ([], True)


def test_notes_of_an_unknown_shape_are_left_out():
    reply = (
        'Sure: {"notes": [7, {"kind": "order", "quote": "x"}, {"kind": "fact", "quote": "y", "when": null}]}'
    )
    assert read_claims(reply) == [Claim("y", "fact")]
