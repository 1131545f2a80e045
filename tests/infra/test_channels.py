from tests.world import markdown


def test_a_stack_links_to_its_own_dashboard_and_runs_an_agents_command(harness, site, tmp_path):
    harness.reset(AllowCommands="true")
    task = {"type": "http", "url": site.url("/down"), "instruction": "Fix it.", "channels": ["ops", "agent"]}
    channels = {"ops": {"webhook": site.url("/ops")}, "agent": {"command": f"cat >> {tmp_path}/prompts"}}
    harness.put_checklist(markdown({"Shop": task}, channels=channels))

    harness.beat()
    for delivery in harness.pump():
        harness.deliver(delivery.function, delivery.bodies)  # SQS may deliver a message twice

    link = f"{harness.api_url}/task?name=Shop"
    assert [request.json()["url"] for request in site.requests if request.method == "POST"] == [link]
    prompts = (tmp_path / "prompts").read_text()
    assert (prompts.count("Fix it."), link in prompts) == (1, True)
    assert harness.stack.environments["WorkerFunction"]["IVY_URL"] + "/" == harness.outputs["Url"]
