"""A persona with `learn: true`. The clock starts on Tuesday 3 February 2026, 09:00."""

import pytest

from ivy_heartbeat.persona.conversation import MAX_UNREAD
from ivy_heartbeat.persona.directory import forget_note, list_notes
from tests.persona.test_reaching_out import NEW_WORDS, thirty_days
from tests.servers.model import CONTENT_REFUSALS, NO, noted, refusal, refusing_a_temperature, yes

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
    assert ivy.sent[1:] == ["Understood: quiet until Mon 9 Feb 2026 00:00."]
    assert len(ivy.world.board.reminders.all()) == 1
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
    assert (ivy.sent[1:], any(call.is_check for call in ivy.model.calls)) == (["At eight."], False)
    ivy.after(then)
    assert len(ivy.sent) == 3
    ivy.after("3d")
    assert len(ivy.sent) == (4 if kind == "quiet" else 3)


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
    ended = ["Understood: I may write to you again."] * (ending == "taken back")
    assert ivy.sent == ["Understood: quiet for good.", *ended, "Hello."]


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
    assert ivy.sent[0].startswith('I could not read "Good morning" for notes')
    assert (ivy.sent[1:], len(ivy.model.calls)) == (["Hello."], 4)


@pytest.mark.parametrize(("decision", "messages"), [(NO, 0), (yes(), 3)])
def test_30_idle_days_cost_at_most_36_calls_and_3_messages(ivy, decision, messages):
    learning(ivy).model.decide, ivy.model.write = decision, list(NEW_WORDS)
    tell(ivy, "My exam is on the 20th", ("follow_up", "exam is on the 20th"))
    thirty_days(ivy)
    assert (len(ivy.model.calls) <= 36, len(ivy.sent)) == (True, messages)


def test_notes_and_decisions_are_asked_at_temperature_0_and_messages_are_not(ivy, provider):
    learning(ivy, model=ivy.model.settings(provider)).model.decide = yes()
    tell(ivy, "Good morning")
    ivy.after("1h")
    assert [call.temperature for call in ivy.model.calls] == [0, 0, None]


def test_a_server_that_refuses_a_temperature_still_takes_notes(ivy):
    learning(ivy).model.notes = refusing_a_temperature(noted(("fact", "I am vegan")))
    ivy.say("I am vegan")
    ivy.world.work()
    assert [note.quote for note in notes(ivy)] == ["I am vegan"]


@pytest.mark.parametrize("reply", [CONTENT_REFUSALS["openai"]["moderation"], refusal(400), "banana"])
def test_of_a_message_that_the_model_will_never_read_the_human_hears_and_its_plain_wishes_hold(ivy, reply):
    learning(ivy).model.notes = reply
    ivy.say("Don't write until Sunday")
    ivy.world.work()
    confirmed, told = ivy.sent
    assert confirmed == "Understood: quiet until Sun 8 Feb 2026 00:00."
    assert told.startswith('I could not read "Don\'t write until Sunday" for notes: the model')
    assert "the human asked for quiet" in ivy.world.cli("persona", "list").stdout
    tell(ivy, "I am vegan", ("fact", "I am vegan"))
    assert ([note.kind for note in notes(ivy)], len(ivy.sent)) == (["fact", "quiet"], 2)


@pytest.mark.parametrize(
    ("provider", "way"), [(provider, way) for provider, ways in CONTENT_REFUSALS.items() for way in ways]
)
def test_one_refused_message_blocks_no_later_note_answer_or_check_in(ivy, provider, way):
    def unless_refused(reply):
        return lambda call: CONTENT_REFUSALS[provider][way] if "hemlock" in str(call.body) else reply

    model = learning(ivy, model=ivy.model.settings(provider)).model
    model.notes, model.write = unless_refused(noted(("fact", "I am vegan"))), unless_refused("At eight.")
    ivy.say("Never mention hemlock again", reply=True)
    ivy.world.work()
    assert [text[:18] for text in ivy.sent] == ['I could not read "', "I could not answer"]
    assert (len(model.calls), ivy.after("5m").status) == (3, "ok")

    ivy.say("I am vegan. When is dinner today?", reply=True)
    ivy.world.work()
    assert (ivy.sent[2:], [note.kind for note in notes(ivy)]) == (["At eight."], ["fact", "avoid"])
    model.decide, model.write = unless_refused(yes()), unless_refused("How was it?")
    ivy.after("1d")
    assert (ivy.sent[3:], ivy.after("5m").status) == (["How was it?"], "ok")


def test_a_message_that_makes_room_for_later_unread_ones_is_named(ivy):
    learning(ivy)
    for number in range(MAX_UNREAD + 1):
        ivy.say(f"Thought {number}")
    ivy.world.work()
    (told,) = ivy.sent
    assert told.startswith('I could not read "Thought 0" for notes: 20 later messages wait')


def test_a_reminder_whose_time_passed_before_any_worker_ran_is_not_dropped_in_silence(ivy):
    learning(ivy).say("Remind me at 5pm to call the dentist")
    ivy.world.clock.advance("3d")
    ivy.world.work()
    assert ivy.sent == ["I have not set a reminder: Tue 3 Feb 2026 17:00 has passed."]


def test_reminders_beyond_the_limit_of_one_message_are_said_to_be_unset(either_ivy):
    ivy = learning(either_ivy)
    tell(ivy, " ".join(f"Remind me on Friday to water {plant}{plant}." for plant in "abcdefghijklm"))
    assert len(ivy.world.board.reminders.all()) == 12
    assert "I read only 12 in one message" in ivy.sent[0]
