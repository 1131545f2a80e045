"""Programs written from the docs of a release keep working."""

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
    assert (outcome.job.next_step, outcome.job.queue) == ("HandlePersonaResponse", "persona:ivy")
