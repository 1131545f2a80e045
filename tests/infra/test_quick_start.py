"""The README's steps, and what happens when one of them is left out."""

import json
import re
import shlex

from infra.harness.template import ROOT
from tests.servers.http import Reply

README = (ROOT / "README.md").read_text()


def deploy(harness):
    typed = re.search(r'make deploy PARAMETERS="(.*)"', README)[1]
    harness.reset(**dict(each.split("=") for each in typed.split()))


def run_step(harness, command, checklist=None):
    """Runs the README's line for this command. The harness gives the stack's name itself."""
    typed = re.search(rf"bin/ivy-heartbeat ({command}) --stack ivy-heartbeat([^#\n]*)", README)
    arguments = [ROOT / each if "/" in each else each for each in shlex.split(typed[2])]
    return harness.cli(command, *arguments[:-1], checklist) if checklist else harness.cli(command, *arguments)


def example_with(site, folder):
    """The example, edited as the README says."""
    text = (ROOT / "examples" / "checklist.md").read_text()
    text = text.replace("https://example.org/", site.url()).replace("enabled: false\n", "", 1)
    (folder / "checklist.md").write_text(text)
    return folder / "checklist.md"


def beat(harness, event=None):
    statuses = {each["item"]["name"]: each["status"] for each in harness.beat(event)["results"]}
    assert not [each for each in harness.pump() if each.failed]
    return statuses


def test_a_failing_site_reaches_the_subscriber_and_nothing_else_alerts(harness, site, tmp_path):
    deploy(harness)
    arrived = harness.subscribe()
    assert set(beat(harness).values()) == {"ok"}  # the bundled checklist

    assert run_step(harness, "push").stderr == ""
    assert set(beat(harness, {"force": True}).values()) == {"ok"}
    assert run_step(harness, "push", example_with(site, tmp_path)).returncode == 0
    assert beat(harness)["My site"] == "ok"
    assert arrived() == []

    site.routes["*"] = Reply(503)
    for _ in range(2):
        statuses = beat(harness, {"force": True})
        assert {name for name, status in statuses.items() if status != "ok"} == {"My site"}

    (mail,) = arrived()
    assert ("My site" in mail["Subject"], "503" in mail["Message"]) == (True, True)
    assert "0 faults" in run_step(harness, "doctor").stdout


def test_without_a_subscriber_the_alert_waits_and_push_status_and_system_health_say_why(
    harness, site, tmp_path
):
    deploy(harness)
    site.routes["*"] = Reply(503)
    remedy = "has no confirmed subscriber. Run `aws sns subscribe"

    pushed = run_step(harness, "push", example_with(site, tmp_path))
    assert (remedy in pushed.stderr, "no notice can reach a person" in pushed.stderr) == (True, True)
    beat(harness)
    status = json.loads(harness.cli("status", "--json").stdout)
    assert remedy in status["warnings"][0]
    assert remedy in harness.board().events.page(1, task="Machine").items[0].summary
    assert {each["check"] for each in status["waitingNotices"]} == {"My site", "Machine"}

    arrived = harness.subscribe()
    jobs = harness.board().jobs
    jobs.wake(jobs.in_queue("channel:email"))  # in place of waiting for the next try
    beat(harness)
    assert "My site" in arrived()[0]["Message"]
