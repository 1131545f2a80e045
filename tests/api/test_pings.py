import pytest

from tests.api.client import EventClient, task_path
from tests.support import at

PING = "/ping/nightly-7f3a9c"


@pytest.fixture
def watch(world):
    def watch(**keys):
        schedule = {} if "cron" in keys else {"interval": "1h"}
        world.write({"Backup": {"type": "ping", "token": "nightly-7f3a9c", **schedule, **keys}})
        return look(world)

    return watch


def look(world, time=None):
    """The result of a tick at that time, or None if the task was not due."""
    if time:
        world.clock.set(time if "T" in time else f"2026-02-03T{time}")
    return next((evaluated.result for evaluated in world.beat().results), None)


def ping(api, signal="", method="GET"):
    answer = api.send(method, PING + signal, headers={})
    assert (answer.status, answer.text) == (200, "OK")


def test_before_its_first_deadline_a_job_is_awaited_and_after_it_missed(world, watch):
    first = watch()
    assert (first.status, first.summary) == ("ok", "waiting for the first ping, due by Tue 03 Feb 10:05")
    assert first.details == {"lastPingAt": None}
    assert look(world, "10:04:59") is None
    missed = look(world, "10:05:00")
    assert (missed.status, missed.summary) == ("alert", "no ping yet; one was due by Tue 03 Feb 10:05")


@pytest.mark.parametrize("method", ["GET", "HEAD", "POST"])
def test_a_ping_shows_on_the_next_tick_and_moves_the_deadline(world, api, watch, method):
    watch()
    world.clock.set("2026-02-03T09:40:00")
    ping(api, method=method)
    result = look(world, "09:40:30")
    assert (result.status, result.details) == ("ok", {"lastPingAt": at("2026-02-03T09:40:00")})
    assert look(world, "10:44:30") is None
    assert look(world, "10:45:00").summary.startswith("no ping for 1h")


def test_a_silent_job_is_looked_at_each_interval_and_told_once_until_it_is_back(world, api, watch):
    watch()
    times = ["10:05:00", "10:30:00", "11:05:00", "12:05:00"]
    assert [bool(look(world, time)) for time in times] == [True, False, True, True]
    opened = world.task("Backup").state.incident
    assert opened.told_at == at("2026-02-03T10:05:00")
    ping(api)
    assert look(world, "12:05:30").status == "ok"
    assert world.task("Backup").state.incident is None


@pytest.mark.parametrize(
    ("signal", "summary"),
    [
        ("/fail", "the job reported failure"),
        ("/1", "the job reported failure (exit status 1)"),
        ("/255/", "the job reported failure (exit status 255)"),
    ],
)
def test_a_reported_failure_alerts_until_a_success(world, api, watch, signal, summary):
    watch()
    ping(api, signal)
    assert (look(world).summary, world.task("Backup").state.last_status) == (summary, "alert")
    ping(api, "/start")
    assert look(world, "09:01:00").status == "alert"
    ping(api, "/0")
    assert look(world, "09:02:00").status == "ok"


def test_a_quick_success_does_not_hide_the_failure_before_it(world, api, watch):
    watch()
    ping(api, "/2")
    ping(api)
    assert (
        look(world, "09:00:30").summary == "the job reported failure (exit status 2), and has succeeded since"
    )
    assert look(world, "09:01:00").status == "ok"


def test_a_job_that_starts_must_finish_within_its_grace(world, api, watch):
    watch(grace="10m")
    ping(api, "/start")
    assert look(world).status == "ok"
    assert look(world, "09:09:30") is None
    assert look(world, "09:10:00").summary == "started 10m ago and has not finished (grace: 10m)"


def test_one_failed_run_counts_once_toward_alert_after(world, api, watch):
    watch(alert_after=2)
    for time, signal in [("09:10", "/1"), ("10:09", "/start"), ("10:11", "/0")]:
        look(world, f"{time}:00")
        ping(api, signal)
        look(world, f"{time}:30")
        assert world.task("Backup").state.incident is None


@pytest.mark.parametrize(
    ("keys", "pinged", "deadline"),
    [
        ({"cron": "0 2 * * *"}, "2026-02-04T02:03:00", "2026-02-05T02:05:00"),
        ({"cron": "0 2 * * *", "timezone": "Europe/Zurich"}, "2026-02-04T01:03:00", "2026-02-05T01:05:00"),
        ({"cron": "0 2 * * 1-5"}, "2026-02-06T02:03:00", "2026-02-09T02:05:00"),
        ({"interval": "1d", "days": "mon-fri"}, "2026-02-06T02:00:00", "2026-02-09T02:05:00"),
        ({"active_hours": "08:00-18:00"}, "2026-02-03T17:30:00", "2026-02-04T08:35:00"),
        ({"interval": "1d", "active_hours": "08:00-18:00"}, "2026-02-04T02:00:00", "2026-02-05T08:00:00"),
    ],
)
def test_the_deadline_follows_the_jobs_own_schedule(world, api, watch, keys, pinged, deadline):
    watch(**keys)
    world.clock.set(pinged)
    ping(api)
    while world.clock() < at(deadline):
        assert (result := look(world)) is None or result.status == "ok"
        world.clock.now = world.task("Backup").state.due_at
    assert world.clock() == at(deadline)
    assert look(world).status == "alert"


def test_a_shorter_interval_or_grace_brings_the_deadline_forward(world, api, watch):
    watch()
    api.put(task_path("Backup"), {"intervalMs": 600_000, "config": {"grace": "1m"}})
    assert look(world, "09:00:30").summary.endswith("due by Tue 03 Feb 09:11")
    assert look(world, "09:11:00").status == "alert"


def test_a_ping_from_a_clock_that_ran_ahead_does_not_vouch_for_the_years_between(world, api, watch):
    watch()
    world.clock.set("2030-01-01T00:00:00")
    ping(api)
    look(world)
    assert look(world, "09:30:00").status == "error"
    ping(api)
    assert look(world, "09:31:00").status == "ok"


@pytest.mark.parametrize(
    ("path", "status"),
    [("/ping/other", 404), ("/ping/other/fail", 404), (PING + "/256", 400), (PING + "/stop", 400)],
)
def test_an_unknown_token_or_signal_is_refused_and_writes_nothing(world, api, watch, path, status):
    watch()
    before = list(world.board.table.scan())
    assert "nightly" not in api.send("POST", path, headers={}).refusal(status)
    assert list(world.board.table.scan()) == before


def test_a_jobs_output_in_the_body_is_ignored_however_long(world, api, watch):
    watch()
    assert api.send("POST", PING, "log line\n" * 100_000, headers={}).text == "OK"


def test_a_token_may_be_a_reference_and_is_stored_only_as_a_hash(world, api, watch, monkeypatch):
    monkeypatch.setenv("BACKUP_TOKEN", "nightly-7f3a9c")
    watch(token="${env:BACKUP_TOKEN}")
    ping(api)
    assert look(world).details["lastPingAt"] == world.clock()
    assert "nightly-7f3a9c" not in repr(list(world.board.table.scan()))


def test_a_replaced_token_stops_working_even_while_the_index_lags(world, api, watch, monkeypatch):
    watch()
    watch(token="another-token")
    api.send("GET", PING, headers={}).refusal(404)
    monkeypatch.setattr(world.board.tasks, "names_with_token", lambda token_hash: ["Backup"])
    api.send("GET", PING, headers={}).refusal(404)


def test_a_ping_reaches_every_task_with_its_token(either_world):
    task = {"type": "ping", "token": "nightly-7f3a9c"}
    either_world.write(
        {"Warn": task, "Wake me": task | {"grace": "3h"}, "Other": task | {"token": "second-token"}}
    )
    either_world.beat()
    ping(EventClient(either_world.runtime))
    assert either_world.ran() == ["Warn", "Wake me"]


def test_the_command_reports_a_local_job_with_no_token_server_or_earlier_beat(world):
    world.write({"Backup": {"type": "ping"}})
    done = world.cli("ping", "Backup", "--exit-status", 3)
    assert (done.exit_code, done.output) == (0, "")
    assert look(world).summary == "the job reported failure (exit status 3)"
    assert world.cli_json("ping", "Backup") == {"ok": True, "name": "Backup"}
    assert look(world).status == "ok"
    world.cli("ping", "Backup", "--start")
    assert look(world).summary.startswith("started Tue 03 Feb")


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        (["backup"], 1, "no task named 'backup'"),
        (["Script"], 1, "Only `type: ping` takes pings"),
        (["Backup", "--exit-status", "256"], 2, "--exit-status"),
        (["Backup", "--start", "--exit-status", "0"], 2, "not both"),
    ],
)
def test_the_command_says_why_it_took_no_ping(world, arguments, exit_code, message):
    world.write({"Backup": {"type": "ping"}, "Script": {"type": "custom", "command": "true"}})
    failed = world.cli("ping", *arguments)
    assert failed.exit_code == exit_code
    assert message in failed.stderr


@pytest.mark.parametrize("meanwhile", ["", "# Nothing for now"])
def test_a_missed_job_is_not_made_ok_by_leaving_the_checklist_and_coming_back(world, watch, meanwhile):
    watch()
    assert look(world, "10:05:00").status == "alert"
    world.path.write_text(meanwhile)
    look(world, "10:06:00")
    watch()
    assert world.task("Backup").state.last_status == "alert"


def test_a_token_whose_variable_has_changed_works_from_the_next_tick(world, api, watch, monkeypatch):
    assert watch(token="${env:PING_TOKEN}").status == "error"
    for token, answer in (("old-token", 404), ("nightly-7f3a9c", 200), ("new-token", 404)):
        monkeypatch.setenv("PING_TOKEN", token)
        assert look(world).status == "ok"
        assert api.send("GET", PING, headers={}).status == answer


def test_a_missed_job_that_starts_at_last_has_its_grace_to_finish(world, api, watch):
    watch()
    look(world, "10:05:00")
    world.clock.set("2026-02-03T10:20:00")
    ping(api, "/start")
    assert look(world, "10:21:00").causes == ("silent",)
    assert look(world, "10:25:00").causes == ("unfinished",)
