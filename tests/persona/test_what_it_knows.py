"""What reaches the model from the brain, the calendar and the checks."""

import pytest

from ivy_heartbeat.brain.knowledge import KnowledgeEdit, NewKnowledge, NewMemory, edit_knowledge, teach
from ivy_heartbeat.brain.memories import add_memory
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.notices.mutes import mute
from ivy_heartbeat.persona.directory import PersonaChange
from tests.persona.test_prompts import previewed


def both_prompts(ivy, question):
    ivy.world.beat()
    ivy.say(question, reply=True)
    ivy.world.work()
    return ivy.model.calls[-1].system, "".join(previewed(ivy)["prompt"].values())


def test_a_taught_memory_needs_no_shared_word_and_a_guess_is_called_one(ivy):
    board, fact = ivy.world.board, "Likes to eat " + "slowly " * 67 + "outside"
    add_memory(board, NewMemory(type="semantic", content="Allergic to peanuts"))
    teach(board, NewKnowledge(topic="food", content="May eat sushi", confidence=0.1))
    teach(board, NewKnowledge(topic="habits", content=fact))
    for prompt in both_prompts(ivy, "Where should I eat?"):
        assert "Allergic to peanuts" in prompt
        assert "Only a guess: food: May eat sushi (confidence 0.1)" in prompt
        assert fact in prompt


@pytest.mark.parametrize("entry", ["self-identity", "hierarchy", "purpose", "interaction"])
def test_an_edit_to_a_primary_entry_reaches_the_model(ivy, entry):
    edit_knowledge(ivy.world.board, entry, KnowledgeEdit(content="Speak like a pirate"))
    for prompt in both_prompts(ivy, "Hello"):
        assert f"{entry}: Speak like a pirate" in prompt


def test_the_days_agenda_and_reminders_are_there(ivy):
    event = "UID:1\nDTSTART:20260203T102200Z\nDTEND:20260203T120000Z\nSUMMARY:Flight to Oslo"
    path = ivy.world.folder / "mine.ics"
    path.write_text(f"BEGIN:VCALENDAR\nVERSION:2.0\nBEGIN:VEVENT\n{event}\nEND:VEVENT\nEND:VCALENDAR\n")
    ivy.configure(
        tasks={"Diary": {"type": "calendar", "source": str(path)}}, defaults={"channels": ["phone"]}
    )
    ivy.world.cli("remind", "5pm", "Water the ferns")
    for prompt in both_prompts(ivy, "What is on today?"):
        assert "10:22-12:00, in 1h22m: Flight to Oslo" in prompt
        assert "17:00: Water the ferns" in prompt


@pytest.mark.parametrize(
    ("channels", "known"),
    [
        (["partner"], {"shared"}),
        (["phone", "partner"], {"shared"}),
        (["phone", "terminal"], {"shared", "private", "usual"}),
        (["terminal"], {"shared", "private", "usual"}),
    ],
)
def test_it_knows_only_the_incidents_events_and_reminders_that_go_to_all_its_channels(ivy, channels, known):
    ivy.world.add_type("full", lambda config, context: Result.alert("97%"))
    routes, tasks = {"shared": ["phone", "partner"], "private": ["phone"], "usual": []}, {}
    for name, route in routes.items():
        event = f"UID:1\nDTSTART:20260203T150000Z\nDTEND:20260203T160000Z\nSUMMARY:{name} event"
        path = ivy.world.folder / f"{name}.ics"
        path.write_text(f"BEGIN:VCALENDAR\nVERSION:2.0\nBEGIN:VEVENT\n{event}\nEND:VEVENT\nEND:VCALENDAR\n")
        own = {"channels": route} if route else {}
        tasks[f"Diary {name}"] = {"type": "calendar", "source": str(path), "channels": route}
        tasks[f"{name} disk"] = {"type": "full", **own}
        tasks[f"Pills {name}"] = {"type": "reminder", "cron": "0 18 * * *", "message": f"{name} pills", **own}
    ivy.configure(task={"channels": channels}, tasks=tasks, defaults={"channels": ["phone"]})
    for name, route in routes.items():
        options = [word for channel in route for word in ("--channel", channel)]
        assert ivy.world.cli("remind", "5pm", f"{name} errand", *options).exit_code == 0
    for prompt in both_prompts(ivy, "What is on today?"):
        for what in ("event", "disk", "pills", "errand"):
            assert {name for name in routes if f"{name} {what}" in prompt} == known, what
        assert ("not shown every calendar" in prompt) == (known == {"shared"})


def test_muted_and_silent_incidents_are_left_out_and_one_that_was_told_is_no_reason_to_write(ivy):
    ivy.world.add_type("full", lambda config, context: Result.alert("disk 97%"))
    failing = {"type": "full", "channels": ["phone"]}
    tasks = {"Loud": failing, "Muted": failing, "Silent": failing | {"channels": []}}
    ivy.configure(tasks=tasks, quiet_hours="08:00-10:00")
    mute(ivy.world.board, "Muted", DAY)
    ivy.world.beat()
    context = previewed(ivy)["data"]["context"]
    assert (context["incidents"], len(context["reasons"])) == (["Loud: alert for 0s (disk 97%)"], 1)
    ivy.after("1h")
    context = previewed(ivy)["data"]["context"]
    assert (context["incidents"], context["reasons"]) == (
        ["Loud: alert for 1h (disk 97%) [already told]"],
        [],
    )


def test_what_the_human_names_gains_exposure_with_no_call(ivy):
    board = ivy.world.board
    for name in ("Marathon training", "Art", "東京"):
        ivy.add_topic(name)
    ivy.add_person("Mia Roth")
    ivy.personas.update(ivy.id, PersonaChange(topics=[{"name": "Stars"}]))
    ivy.say("Mia's marathon training starts under the stars. 来月は東京に行く")
    everything = [*board.topics.all(), *board.people.all(), *ivy.persona.topics]
    assert [each.exposure_current for each in everything] == [0.5, 0, 0.5, 0.5, 0.5]
    assert ivy.model.calls == []


def test_the_preview_says_what_does_not_fit(ivy):
    teach(ivy.world.board, NewKnowledge(topic="soup", content="leek " * 1900))
    ivy.say("Soup?")
    assert "cut: What you know" in previewed(ivy)["warning"]


def reasons(ivy):
    return previewed(ivy)["data"]["context"]["reasons"]


def test_a_gap_is_a_reason_after_two_days(ivy):
    ivy.add_topic("Bees")
    ivy.say("Bye")
    ivy.world.clock.advance("47h")
    assert reasons(ivy) == []
    ivy.world.clock.advance("1h")
    assert reasons(ivy) == ['they would like to talk about "Bees"']


def test_an_event_that_has_passed_is_a_reason_until_it_is_asked_about(ivy):
    ivy.say("My exam is tomorrow at 10")
    ivy.world.clock.advance("26h")
    assert reasons(ivy) == []
    ivy.world.clock.advance("1h")
    assert reasons(ivy) == ['it is time to ask about "My exam is tomorrow at 10", which they wrote 1d ago']
    ivy.say("How did it go?", role="persona")
    assert reasons(ivy) == []


def test_a_birthday_is_a_reason_from_the_day_before(ivy):
    add_memory(ivy.world.board, NewMemory(type="semantic", content="Lena's birthday is 5 February"))
    assert reasons(ivy) == []
    ivy.world.clock.advance("1d")
    assert "Lena's birthday" in reasons(ivy)[0]
