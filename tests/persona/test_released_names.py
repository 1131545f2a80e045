"""Programs written against release 0.1 keep working."""

from dataclasses import replace

from ivy_heartbeat import persona as api


def test_every_released_name_is_exported():
    functions = {"build_heartbeat_check_prompt", "handle_heartbeat_check"}
    types = {"HeartbeatCheckData", "HeartbeatOutcome", "Job", "ModelRequest", "Persona", "Prompt"}
    assert functions | types <= set(api.__all__) <= vars(api).keys()


def test_the_released_example_runs():
    marathon = {"name": "Marathon", "exposure_current": 0.1, "exposure_desired": 0.9}
    data = api.HeartbeatCheckData(
        persona={"name": "Ivy", "traits": [], "topics": []},
        human={
            "topics": [marathon],
            "people": [],
        },
        recent_history=[{"role": "human", "content": "Long run on Sunday"}],
        inactive_days=3,
    )
    prompt = api.build_heartbeat_check_prompt(data)
    assert ("Ivy" in prompt["system"], "Marathon" in prompt["user"]) == (True, True)

    reply = '{"should_respond": true, "topic": "Marathon"}'
    outcome = api.handle_heartbeat_check(reply, api.Persona(id="ivy", name="Ivy"), now=1770109200000)
    assert outcome.persona.last_heartbeat == 1770109200000
    assert (outcome.job.next_step, outcome.job.lane) == ("HandlePersonaResponse", "persona:ivy")


def test_renamed_fields_can_be_given_and_read_by_their_released_names():
    job = api.Job(id="1", lane="persona:ivy", next_step="HandleHeartbeatCheck", created_at=0)
    assert (job.lane, job.queue, replace(job, lane="sync").queue) == ("persona:ivy", "persona:ivy", "sync")

    persona = api.Persona(id="ivy", name="Ivy", noes=2)
    declined = api.handle_heartbeat_check({"should_respond": False}, persona, now=0).persona
    assert (declined.noes, declined.declined_count, replace(declined, noes=0).declined_count) == (3, 3, 0)
