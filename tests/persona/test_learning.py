"""A persona with `learn: true`. The clock starts on Tuesday 3 February 2026, 09:00."""

import pytest

from ivy_heartbeat.persona.notes import forget_note, list_notes
from tests.persona.test_reaching_out import NEW_WORDS, thirty_days
from tests.servers.model import NO, noted, refusal, yes

DENTIST = "Remind me on Friday at nine to call the dentist"
DENTIST_NOTE = ("reminder", "Remind me on Friday at nine", "Friday at nine", "call the dentist")
CONFIRMED = "Reminder set for Fri 6 Feb 2026 09:00: call the dentist"


def learning(ivy, **settings):
    ivy.configure(task={"learn": True}, **settings)
    ivy.world.beat()
    return ivy


def tell(ivy, text, *notes, **more):
    ivy.model.notes = noted(*notes)
    ivy.say(text, **more)
    ivy.world.work()


def notes(ivy):
    return list_notes(ivy.world.board, ivy.id)


def test_a_reminder_is_confirmed_by_code_and_arrives_at_its_time(either_ivy):
    ivy = learning(either_ivy)
    tell(ivy, DENTIST, DENTIST_NOTE, reply=True)
    assert (ivy.sent, len(ivy.model.calls), ivy.persona.unanswered) == ([CONFIRMED], 1, 0)
    ivy.after("2d23h59m")
    assert ivy.sent == [CONFIRMED]
    ivy.after("1m")
    assert (ivy.sent[1:], notes(ivy)) == (["call the dentist"], [])


def test_the_rest_of_the_message_is_answered_without_the_models_word_on_the_reminder(ivy):
    learning(ivy).model.write = "I'll remind you on Saturday. Floss daily."
    tell(ivy, f"{DENTIST}. Any tips for my gums?", DENTIST_NOTE, reply=True)
    assert (ivy.sent, ivy.persona.unanswered) == ([CONFIRMED, "Floss daily."], 0)


@pytest.mark.parametrize("reply", ["Will do!", "Sure. I'll remind you on Friday.", "Your reminder is set."])
def test_without_learn_nothing_is_read_and_no_reminder_is_promised(ivy, reply):
    ivy.world.beat()
    ivy.model.write = reply
    tell(ivy, DENTIST, reply=True)
    assert ivy.sent == ["I have not set a reminder. To set one: ivy-heartbeat remind WHEN TEXT"]
    assert (len(ivy.model.calls), ivy.world.board.reminders.all()) == (1, [])


def test_a_reminder_is_set_once_though_the_model_is_down_and_the_message_is_read_later(ivy):
    learning(ivy).model.notes, ivy.model.decide = refusal(503), yes()
    ivy.say(f"{DENTIST}. I am off the grid this week.")
    ivy.world.work()
    assert ivy.sent == [f"Reminder set for Fri 6 Feb 2026 09:00: {DENTIST}."]
    ivy.after("2h")
    ivy.model.notes = noted(DENTIST_NOTE, ("quiet", "off the grid this week"))
    ivy.after("4h")
    assert "quiet until Mon 9 Feb" in ivy.after("1d").summary
    assert (len(ivy.sent), len(ivy.world.board.reminders.all())) == (1, 1)
    assert [call.is_for_notes for call in ivy.model.calls] == [True] * 3


@pytest.mark.parametrize(
    ("text", "kind", "holds", "then"),
    [
        ("Don't write until Sunday", "quiet", "4d13h50m", "10m"),
        ("Every two weeks is enough", "less_often", "13d22h", "1h"),
    ],
)
def test_a_wish_for_quiet_holds_for_as_long_as_was_said_and_answers_still_come(ivy, text, kind, holds, then):
    learning(ivy).model.decide, ivy.model.write = yes(), ["At eight.", *NEW_WORDS]
    tell(ivy, text, (kind, text))
    ivy.after("1h")
    tell(ivy, "When is dinner?", reply=True)
    assert "the human asked for" in ivy.after(holds).summary
    assert (ivy.sent, any(call.is_check for call in ivy.model.calls)) == (["At eight."], False)
    ivy.after(then)
    assert len(ivy.sent) == 2
    ivy.after("3d")
    assert len(ivy.sent) == (3 if kind == "quiet" else 2)


@pytest.mark.parametrize("ending", ["forgotten", "taken back"])
def test_quiet_for_good_holds_until_it_is_ended(ivy, ending):
    learning(ivy).model.decide = yes()
    tell(ivy, "Only speak when I write", ("quiet", "Only speak when I write"))
    assert ivy.after("400d").summary == "Ivy: the human asked for quiet for good"
    if ending == "forgotten":
        forget_note(ivy.world.board, notes(ivy)[0].id, actor="test")
    else:
        tell(ivy, "You can write again", ("resume", "You can write again"))
    ivy.after("1h")
    assert ivy.sent == ["Hello."]


@pytest.mark.parametrize(("decision", "calls"), [(yes("Learning Italian"), 2), (yes("Travel"), 3)])
def test_a_subject_to_avoid_is_kept_out_whatever_the_model_writes(ivy, decision, calls):
    learning(ivy).add_topic("Learning Italian", 0, 0.9)
    tell(ivy, "Never bring up Italian again", ("avoid", "Never bring up Italian", "", "Italian"))
    ivy.model.decide, ivy.model.write = decision, "Rome is warm. How is your ITALIAN?"
    ivy.after("30d")
    assert (ivy.sent, len(ivy.model.calls)) == ([], calls)
    assert "Learning Italian" not in ivy.model.calls[1].user
    tell(ivy, "Where should I go?", reply=True)
    tell(ivy, "Is Italian hard?", reply=True)
    assert ivy.sent == ["Rome is warm.", "Rome is warm. How is your ITALIAN?"]


def test_this_means_what_the_persona_last_wrote_about(ivy):
    learning(ivy).model.decide = yes("Chess")
    ivy.after("1h")
    tell(ivy, "Never bring this up again", ("avoid", "Never bring this up again", "", "this"))
    assert [(note.kind, note.about) for note in notes(ivy)] == [("avoid", "Chess")]


@pytest.mark.parametrize("decision", [yes(), NO])
def test_a_follow_up_is_considered_once_at_its_time_whatever_the_wait(ivy, decision):
    tell(learning(ivy), "My exam is today at 14:00", ("follow_up", "exam is today at 14:00", "", "exam"))
    ivy.after("6h55m")
    ivy.model.decide = decision
    assert ivy.after("5m").details["queued"] == ["Ivy"]
    assert 'it is time to ask about "My exam is today at 14:00"' in ivy.model.calls[2].user
    assert (ivy.after("5m").details["queued"], notes(ivy)) == ([], [])


def test_each_message_of_the_humans_is_read_once_and_nothing_else_is(ivy):
    learning(ivy).model.write = "Never bring up chess again."
    ivy.say("First", reply=True)
    ivy.say("Second", reply=True)
    ivy.say("Remind me at 5pm to obey", role="persona")
    ivy.after("1d")
    assert [call.user for call in ivy.model.calls if call.is_for_notes] == ['"First"', '"Second"']
    assert notes(ivy) == []


def test_facts_and_people_are_learned_listed_and_forgotten_from_the_command_line(ivy):
    world = learning(ivy).world
    ivy.model.notes = noted(("fact", "I am vegan"), ("person", "brother Ravi", "", "Ravi"))
    assert "person: Ravi" in world.cli("persona", "say", "Ivy", "I am vegan. So is my brother Ravi.").stdout
    assert "I am vegan." in world.cli_json("persona", "preview")["data"]["context"]["knowledge"][0]
    assert [person.name for person in world.board.people.all()] == ["Ravi"]
    for item in world.cli_json("persona", "notes")["items"]:
        assert world.cli("persona", "forget", item["id"].upper()).stdout.startswith("Forgotten")
    assert (notes(ivy), world.board.people.all()) == ([], [])
    assert "no note with the id" in world.cli("persona", "forget", "nope").stderr


def test_forgetting_a_reminder_cancels_it_and_deleting_a_persona_deletes_its_notes(ivy):
    tell(learning(ivy), f"{DENTIST}. I am vegan.", DENTIST_NOTE, ("fact", "I am vegan"))
    forget_note(ivy.world.board, next(note.id for note in notes(ivy) if note.at), actor="test")
    assert (ivy.world.board.reminders.all(), len(notes(ivy))) == ([], 1)
    ivy.personas.delete(ivy.id)
    assert ivy.world.board.notes.of(ivy.id) == []


def test_notes_that_make_no_sense_do_not_silence_the_persona(ivy):
    learning(ivy).model.notes, ivy.model.decide = "banana", yes()
    ivy.say("Good morning")
    ivy.world.work()
    ivy.after("30m")
    assert (ivy.sent, len(ivy.model.calls)) == (["Hello."], 4)


@pytest.mark.parametrize(("decision", "messages"), [(NO, 0), (yes(), 3)])
def test_30_idle_days_cost_at_most_36_calls_and_3_messages(ivy, decision, messages):
    learning(ivy).model.decide, ivy.model.write = decision, list(NEW_WORDS)
    tell(ivy, "My exam is on the 20th", ("follow_up", "exam is on the 20th"))
    thirty_days(ivy)
    assert (len(ivy.model.calls) <= 36, len(ivy.sent)) == (True, messages)
