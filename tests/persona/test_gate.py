import pytest

from ivy_heartbeat.blackboard.llm import ModelUsage
from ivy_heartbeat.blackboard.personas import Persona
from ivy_heartbeat.model.checklist import ModelSettings, Settings
from ivy_heartbeat.model.clock import DAY, HOUR, MINUTE
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.task import Hours, Task, TaskDefinition, TaskState
from ivy_heartbeat.persona.gate import Situation, wait, why_silent
from ivy_heartbeat.persona.steps import model_job
from tests.servers.model import yes
from tests.support import at

NOW = at("2026-02-03T14:00:00")
IVY = Persona(id="ivy", name="Ivy", created_at=NOW - DAY)
TOKYO_NIGHTS = Settings(timezone="Asia/Tokyo", quiet_hours=Hours(22 * 60, 8 * 60))


@pytest.mark.parametrize(
    ("persona", "circumstances", "reason"),
    [
        ({}, {}, None),
        ({"paused": True}, {}, "paused"),
        ({}, {"tasks": []}, "no enabled persona task"),
        ({"created_at": NOW}, {}, "too soon (next check in 30m)"),
        ({"last_message_at": NOW - 29 * MINUTE}, {}, "too soon (next check in 1m)"),
        ({"last_message_at": NOW - 30 * MINUTE}, {}, None),
        (
            {"last_message_at": NOW - DAY, "last_heartbeat": NOW, "declined_count": 2},
            {},
            "too soon (next check in 2h)",
        ),
        ({"last_heartbeat": NOW + 400 * DAY}, {}, None),
        ({"unanswered": 3}, {}, "3 messages are unanswered; it waits for the human"),
        ({}, {"queued": [model_job("HandleHeartbeatCheck", IVY, NOW)]}, "a check is already queued"),
        ({}, {"settings": TOKYO_NIGHTS}, "quiet hours (until 08:00)"),
        (
            {},
            {"model": ModelSettings(provider="openai"), "usage": ModelUsage(day="", calls=50)},
            "the daily call limit is reached",
        ),
    ],
)
def test_the_gate_gives_its_reason(persona, circumstances, reason):
    task = Task(TaskDefinition(name="Personas", type="persona"), TaskState(name="Personas", first_seen_at=0))
    facts = {"now": NOW, "settings": Settings(), "tasks": [task]} | circumstances
    queued = facts.pop("queued", [])
    assert why_silent(replace(IVY, **persona), Situation(**facts), queued=queued) == reason


def test_the_wait_doubles_with_each_no_and_each_unanswered_message_up_to_a_day():
    assert [wait(replace(IVY, declined_count=declined_count)) / HOUR for declined_count in range(8)] == [
        0.5,
        1,
        2,
        4,
        8,
        16,
        24,
        24,
    ]
    assert wait(replace(IVY, declined_count=1, unanswered=2)) == 4 * HOUR
    assert wait(replace(IVY, declined_count=10_000, heartbeat_delay_ms=7 * DAY)) == 7 * DAY


def test_a_message_from_the_human_resets_the_wait_but_an_old_one_filled_in_does_not(ivy):
    ivy.model.decide = yes()
    ivy.after("1h")
    ivy.say("From last week", timestamp=ivy.world.clock() - 7 * DAY)
    assert ivy.persona.unanswered == 1
    ivy.say("Now")
    assert (ivy.persona.unanswered, ivy.persona.declined_count) == (0, 0)


def test_a_check_that_waited_into_the_quiet_hours_calls_no_model(ivy):
    ivy.configure(quiet_hours="22:00-08:00")
    ivy.queue_check()
    ivy.world.clock.advance("14h")
    ivy.world.work()
    assert (ivy.model.calls, ivy.jobs) == ([], [])


def test_with_no_model_the_task_is_an_error_that_says_what_to_set(world):
    result = world.evaluate("persona", {})
    assert result.status == "error"
    assert "`model:`" in result.summary
    assert "BedrockModel" in result.summary


def test_the_stacks_model_is_used_when_the_checklist_names_none(ivy):
    ivy.world.write({"Personas": {"type": "persona"}})
    ivy.world.set_host(bedrock_model="vendor.model-v1")
    assert ivy.after("1h").status == "ok"
    assert [request.path for request in ivy.model.requests] == ["/model/vendor.model-v1/converse"]


def test_a_task_speaks_only_for_the_personas_it_lists_and_names_one_that_is_not_there(ivy):
    ivy.add_persona("Sage")
    ivy.configure(task={"personas": "sage"})
    assert ivy.after("1h").details["queued"] == ["Sage"]

    ivy.configure(task={"personas": [ivy.id, "Sgae"]})
    result = ivy.after("5m")
    assert (result.status, result.details["queued"]) == ("error", ["Ivy"])
    assert "no persona named 'Sgae'" in result.summary


def test_more_personas_than_fit_in_one_commit_take_turns(ivy):
    for n in range(119):
        ivy.add_persona(f"Persona {n}")
    ivy.world.clock.advance("1h")
    summaries = []
    for _ in range(3):
        summaries.append(ivy.world.tick().results[0].result.summary)
        ivy.world.clock.advance("5m")
    assert summaries == ["50 checks queued, 70 silent"] * 2 + ["20 checks queued, 100 silent"]
