import time

from ivy_heartbeat.model.clock import SECOND, system_clock, to_datetime
from tests.api.client import HttpClient
from tests.checks.ics import calendar, event
from tests.infra.fixtures import harness, harness_session  # noqa: F401
from tests.servers.http import HttpServer, Reply
from tests.servers.model import ModelServer
from tests.world import markdown


def put_checklist(harness, hook, tasks):  # noqa: F811
    channels = {"phone": {"webhook": hook.url("/hook")}}
    harness.put_checklist(markdown(tasks, channels=channels, defaults={"channels": ["phone"]}))


def test_a_reminder_and_a_stored_reminder_are_each_sent_once(harness, hook):  # noqa: F811
    put_checklist(harness, hook, {"Bins": {"type": "reminder", "cron": "0 19 29 2 *", "message": "Bins out"}})
    assert harness.beat()["results"] == []
    api = HttpClient(harness.api_url, harness.api_token)
    cancelled = api.create("/reminders", {"when": "in 1h", "message": "Never"})["reminder"]
    assert api.get("/reminders")["reminders"] == [cancelled]
    api.delete(f"/reminders/{cancelled['id']}")

    due_at = api.create("/reminders", {"when": "in 1s", "message": "Call"})["reminder"]["at"]
    once_at = system_clock() + 5 * SECOND
    at = f"{to_datetime(once_at):%Y-%m-%d %H:%M:%S}"
    put_checklist(harness, hook, {"Bins": {"type": "reminder", "at": at, "message": "Bins out"}})
    harness.beat()
    time.sleep(max(0, max(due_at, once_at) - system_clock()) / SECOND)
    for _ in range(2):
        harness.beat()
        harness.pump()
    assert sorted(notice["message"] for notice in hook.accepted) == ["Bins out", "Call"]
    assert api.get("/reminders")["reminders"] == []


def test_a_briefing_reads_its_calendar_and_is_worded_by_bedrock(harness, hook):  # noqa: F811
    daily = calendar(event("Harvest", ";VALUE=DATE:20260101", None, "RRULE:FREQ=DAILY"))
    with HttpServer({"*": lambda _: Reply(body=daily)}) as feed, ModelServer(write="Harvest today.") as model:
        harness.reset(BedrockModel="us.amazon.nova-lite-v1:0")
        harness.set_environment(AWS_ENDPOINT_URL_BEDROCK_RUNTIME=model.url(""))
        briefing = {"type": "briefing", "cron": "0 7 29 2 *", "prompt": "One line."}
        put_checklist(
            harness, hook, {"Farm": {"type": "calendar", "source": feed.url("/")}, "Morning": briefing}
        )
        harness.beat({"force": True})  # in the beat's function
        harness.pump()
        HttpClient(harness.api_url, harness.api_token).expect(
            202, "POST", "/brain/heartbeat/tasks/Morning/run"
        )
        harness.pump()  # in a worker's
    assert [notice["message"] for notice in hook.accepted] == ["Harvest today."] * 2
    assert "All day: Harvest" in model.calls[0].user
