import json

import pytest

from infra.harness.emulator import FunctionError
from infra.harness.template import ROOT
from ivy_heartbeat.blackboard.activity import RESULT_EVENT
from ivy_heartbeat.checklist.sources import S3Source
from ivy_heartbeat.model.clock import MINUTE, iso, start_of_minute, system_clock
from tests.support import wait_until
from tests.world import markdown


def names(reply):
    return [result["item"]["name"] for result in reply["results"]]


def sample(name):
    return json.loads((ROOT / "infra" / "events" / f"{name}.json").read_text())


def log_lines(harness):
    return [json.loads(line) for line in harness.logs("BeatFunction").splitlines() if line.startswith("{")]


def test_a_scheduled_event_runs_the_checklist_in_s3_and_the_same_event_again_runs_nothing(harness, site):
    harness.put_checklist(markdown({"Site": {"type": "http", "url": site.url("/health")}}))

    first = harness.beat()
    calls_of_the_first = len(harness.calls())
    second = harness.beat()

    assert (names(first), first["results"][0]["status"]) == (["Site"], "ok")
    assert (second["ok"], second["checked"], second["skipped"]) == (True, 0, 1)
    assert [request.path for request in site.requests] == ["/health"]
    board = harness.board()
    (event,) = board.events.page(10, task="Site").items
    (session,) = board.sessions.page(10).items
    assert (event.type, event.metadata["statusCode"], event.actor_id) == (RESULT_EVENT, 200, session.id)
    assert session.status == "completed"
    assert len(harness.calls()) - calls_of_the_first <= 6

    # Only the beat that ran something logged, and paid for metrics.
    logged, metrics = log_lines(harness)
    assert (logged["message"], logged["function"], logged["checked"]) == ("beat", "BeatFunction", 1)
    (declared,) = metrics["_aws"]["CloudWatchMetrics"]
    assert [metric["Name"] for metric in declared["Metrics"]] == ["Results", "ResultsNotOk"]
    assert (metrics["service"], metrics["Results"], metrics["ResultsNotOk"]) == ("ivy-heartbeat", [1], [0])


def test_a_new_stack_runs_the_bundled_checklist_but_a_checklist_that_goes_missing_fails_the_beat(
    harness, site
):
    bundled = harness.beat()
    assert names(bundled) == ["system_health", "memory_status", "log_anomalies", "self_reflection"]
    assert bundled["errors"] == 0

    harness.put_checklist(markdown({"Site": {"type": "http", "url": site.url()}}))
    assert names(harness.beat()) == ["Site"]

    harness.aws("s3").delete_object(**S3Source(harness.outputs["ChecklistUri"], harness.aws)._object)
    with pytest.raises(FunctionError, match="there is no checklist at s3://"):
        harness.beat()
    assert log_lines(harness)[-1]["level"] == "ERROR"


def test_the_beat_takes_dry_run_force_and_only_and_refuses_any_other_event(harness, site):
    harness.put_checklist(markdown({name: {"type": "http", "url": site.url(f"/{name}")} for name in "AB"}))
    for event, complaint in [
        ({"dryrun": True}, "'dryrun' is not known"),
        ({"dryRun": "false"}, "'dryRun' has a value of the wrong type"),
        ({"only": ["A"]}, "'only' has a value of the wrong type"),
        (["force"], "not a JSON object"),
    ]:
        with pytest.raises(FunctionError, match=complaint):
            harness.invoke("BeatFunction", event)

    assert [each["reason"] for each in harness.beat(sample("dry-run"))["dueResults"]] == ["never run"] * 2
    assert not site.requests
    assert not list(harness.board().table.scan())

    assert names(harness.beat({"only": "B"})) == ["B"]
    assert names(harness.beat({})) == ["A"]
    assert names(harness.beat(sample("force"))) == ["A", "B"]
    with pytest.raises(FunctionError, match="no task named 'C'"):
        harness.beat({"only": "C"})


def test_the_scripts_folder_is_on_the_path_once_commands_are_allowed(harness, site):
    checklist = markdown({"Port": {"type": "custom", "command": f"port-open {site.host} {site.port}"}})
    harness.put_checklist(checklist)
    assert "AllowCommands=true" in harness.beat()["results"][0]["summary"]

    harness.reset(AllowCommands="true")
    harness.put_checklist(checklist)
    assert harness.beat()["results"][0]["summary"] == f"{site.host}:{site.port} is open"


def test_a_tick_that_starts_after_its_minute_has_ended_goes_by_the_event_s_time(harness):
    harness.put_checklist(markdown({"Memory": {"type": "memory_status", "interval": "1m"}}))
    harness.beat()  # so that the function is warm
    wait_until(lambda: system_clock() % MINUTE < 45_000)
    last_minute = start_of_minute(system_clock()) - 1

    reply = harness.beat(sample("scheduled") | {"time": iso(last_minute - 999)})

    assert reply["timestamp"] == iso(last_minute)
