"""Uptime is by time, and counts only time that something looked at. The clock starts on Tuesday at 09:00."""

import csv
import io
from datetime import UTC, date, datetime
from urllib.parse import urlsplit

import pytest

from ivy_heartbeat.blackboard.history import Uptime, uptime_by_day
from ivy_heartbeat.model.clock import HOUR
from ivy_heartbeat.model.result import Result
from tests.api.client import HEARTBEAT, task_path
from tests.history.site import DOWN, UP
from tests.servers.http import HttpServer, Reply
from tests.support import at

NIGHTLY = {"maintenance": [{"hours": "10:00-11:00"}]}


def test_uptime_follows_time_and_not_the_number_of_results(either_site):
    site = either_site
    site.write(Shop={"interval": "1h"}, Blog={"interval": "1h"})
    site.run("3h", "1h")
    site.results["Shop"] = DOWN
    for _ in range(3):
        site.world.beat(force=True)
        site.world.clock.advance("20m")
    line = {
        "name": "Shop",
        "uptimePercent": 75,
        "incidents": 1,
        "downMs": HOUR,
        "upMs": 3 * HOUR,
        "group": "",
    }
    assert site.report()["Shop"] == site.api.get(f"{HEARTBEAT}/uptime")["items"][0] == line
    assert [
        [each["name"] for each in page] for page in site.api.pages(f"{HEARTBEAT}/uptime", "items", limit=1)
    ] == [
        ["Blog"],
        ["Shop"],
    ]
    cut = site.api.get(f"{HEARTBEAT}/uptime", **{"from": at("2026-02-03T11:30"), "to": "2026-02-03T12:30"})
    assert cut["items"][0]["uptimePercent"] == 50


@pytest.mark.parametrize(("result", "minutes"), [(UP, (60, 0)), (DOWN, (0, 60))])
def test_time_in_which_the_machine_was_off_is_left_out(site, result, minutes):
    site.write(Shop={})
    site.run("30m", Shop=result)
    site.world.clock.advance("9h")
    assert sum(site.minutes()) == 30
    site.api.expect(202, "POST", task_path("Shop") + "/run")  # this moves the due time
    site.run("30m")
    assert site.minutes() == minutes


def test_a_run_that_is_a_little_late_leaves_no_gap(site):
    site.write(Shop={})
    site.run("24m", "12m")
    assert site.minutes() == (24, 0)


@pytest.mark.parametrize("how", ["api", "disabled", "typo", "removed"])
def test_time_in_which_a_task_was_stopped_is_left_out(site, how):
    daily = {"interval": "1d"}
    site.write(Shop=daily, Blog={})
    site.run("1h", "1h", Shop=DOWN)
    if how == "api":
        site.api.put(task_path("Shop"), {"enabled": False})
    else:
        shop = {"disabled": {"Shop": daily | {"enabled": False}}, "typo": {"Shop": {"interval": "dayly"}}}
        site.write(**shop.get(how, {}), Blog={})
    site.run("5h", "1h")
    assert site.minutes() == (0, 60)
    site.write(Shop=daily, Blog={})
    site.world.beat()
    site.api.put(task_path("Shop"), {"enabled": True})
    site.world.beat(force=True)
    site.world.clock.advance("1h")
    assert site.minutes() == (0, 120)


def test_time_outside_a_tasks_hours_and_days_is_left_out(site):
    site.write(Shop={"interval": "1h", "active_hours": "09:00-12:00", "days": ["tue", "thu"]})
    site.run("1d", "1h", Shop=DOWN)
    site.run("2d", "1h", Shop=UP)
    assert site.minutes() == (180, 180)


def test_maintenance_is_left_out_and_its_failures_do_not_count_after_it(site):
    site.write(Shop=NIGHTLY, Slow=NIGHTLY | {"interval": "90m"})
    site.run("1h")
    site.run("1h", Shop=DOWN, Slow=DOWN)
    site.run("2h", Shop=UP, Slow=UP)
    assert (site.minutes(), site.minutes(name="Slow")) == ((180, 0), (180, 0))


@pytest.mark.parametrize("interval", ["10m", "1d"])
@pytest.mark.parametrize(("before", "after", "minutes"), [(NIGHTLY, {}, 180), ({}, NIGHTLY, 240)])
def test_an_edit_of_the_maintenance_windows_does_not_rewrite_the_past(site, interval, before, after, minutes):
    site.write(Shop=before | {"interval": interval})
    site.run("3h", Shop=DOWN)
    site.write(Shop=after | {"interval": interval})
    site.run("1h")
    assert site.minutes() == (0, minutes)


def test_a_warning_is_an_incident_but_not_downtime_and_an_error_is_both(site):
    site.write(Shop={}, Blog={})
    site.run("1h", Shop=DOWN.as_warning(), Blog=Result.error("could not look"))
    figures = [(line["uptimePercent"], line["incidents"]) for line in site.report().values()]
    assert figures == [(100, 1), (0, 1)]


@pytest.mark.parametrize("type", ["http", "tcp"])
def test_a_site_that_answers_with_a_nine_day_certificate_is_up(site, type):
    expiry = datetime(2060, 1, 10, tzinfo=UTC)
    site.world.clock.set("2060-01-01T00:00")
    with HttpServer({"/": Reply()}, tls=True, certificate={"not_after": expiry}) as server:
        url = urlsplit(server.url())
        where = (
            {"url": url.geturl()} if type == "http" else {"host": url.hostname, "port": url.port, "tls": True}
        )
        site.write(Shop={"type": type, "ca_file": str(server.ca_file), "min_cert_days": 14} | where)
        site.run("20m")
    site.run("10m")
    assert site.incidents()[0]["summary"] == "the certificate expires in 9 days"
    assert site.minutes() == (20, 10)


def test_a_job_that_failed_four_times_has_no_uptime(site):
    site.write(Shop={"type": "ping", "interval": "1h"})
    site.run("10m")
    for _ in range(4):
        site.world.cli("ping", "Shop", "--start")
        site.run("2m", "1m")
        assert site.world.cli("ping", "Shop", "--exit-status", "2").exit_code == 0
        site.run("10m")
    assert site.report()["Shop"]["uptimePercent"] == 0
    assert site.minutes() == (0, 46)


def test_a_first_result_counts_at_once_and_a_task_that_never_ran_has_no_figure(site):
    site.write(Shop={}, Blog={}, Spare={"enabled": False})
    site.results["Blog"] = DOWN
    site.world.beat()
    assert [line["uptimePercent"] for line in site.report().values()] == [100, 0, None]


def test_history_is_kept_for_400_days_and_a_longer_span_keeps_its_uptime(site):
    site.write(Shop={"interval": "10d"}, Blog={"interval": "10d"})
    site.run("10d", "10d", Blog=DOWN)
    site.run("390d", "10d", Blog=UP)
    assert (len(site.incidents("--since", "500d")), site.minutes("--since", "500d", name="Blog")[1]) == (
        1,
        14_400,
    )
    site.run("20d", "10d")
    assert (site.incidents("--since", "500d"), site.minutes("--since", "500d", name="Blog")[1]) == ([], 0)
    assert site.minutes("--since", "500d") == (420 * 1440, 0)


def test_months_and_days_are_those_of_the_checklists_zone(site):
    site.world.clock.set("2026-03-31T20:00")  # midnight in Zurich is at 22:00
    site.write({"timezone": "Europe/Zurich"}, Shop={"interval": "1h"})
    site.run("1h", "1h")
    site.run("4h", "1h", Shop=DOWN)
    assert (site.minutes("--month", "2026-03"), site.minutes("--month", "2026-4")) == ((60, 60), (0, 180))
    assert [site.report("--month", f"2026-0{n}")["Shop"]["incidents"] for n in (2, 3, 4, 5)] == [0, 1, 1, 0]
    days = uptime_by_day(site.world.board, site.world.task("Shop"), "Europe/Zurich")
    assert len(days) == 90
    assert list(days.items())[-2:] == [
        (date(2026, 3, 31), Uptime(HOUR, HOUR)),
        (date(2026, 4, 1), Uptime(0, 3 * HOUR)),
    ]


def test_a_clock_that_was_a_year_ahead_leaves_no_trace_in_uptime_or_the_order_of_incidents(site):
    site.write(Shop={})
    site.run("1h")
    site.world.clock.set("2027-02-03T10:00")
    site.run("10m", Shop=DOWN)
    site.run("10m", Shop=UP)
    site.world.clock.set("2026-02-03T10:20")
    site.run("1h")
    assert [each["closedAt"] for each in site.incidents()] == ["2026-02-03T10:20:00Z"]
    site.world.clock.set("2027-02-04T10:00")
    assert site.minutes("--since", "2026-01-01")[1] == 0


def test_csv_cells_stay_text_in_a_spreadsheet(site):
    names = ['=HYPERLINK("x")', "+1", "-1", "@home", "a;=1", 'Plain, "quoted" 日本語']
    site.write(**{name: {} for name in names})
    site.run("10m", **dict.fromkeys(names, Result.alert("=1+1")))
    shown = {f"'{name}" for name in names[:4]} | set(names[4:])
    for command, column in (("report", "name"), ("incidents", "check"), ("observe", "check")):
        text = site.world.cli(command, "--csv").stdout
        rows = list(csv.DictReader(io.StringIO(text)))
        assert {row[column] for row in rows} == shown
        assert {row.get("summary", "'=1+1") for row in rows} == {"'=1+1"}
        assert '"a;=1"' in text


def test_the_three_commands_and_routes_take_a_group(site):
    site.write(Shop={"group": "Web"}, Disk={})
    site.run("10m", Shop=DOWN, Disk=DOWN)
    for command in ("report", "incidents", "observe"):
        text = site.world.cli(command, "--group", "web").stdout
        assert "Shop" in text and "Disk" not in text
        assert "no group named 'Wbe'" in site.world.cli(command, "--group", "Wbe").stderr
    for route, key in (("uptime", "items"), ("incidents", "incidents"), ("log", "entries")):
        assert len(site.api.get(f"{HEARTBEAT}/{route}", group="Web")[key]) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("report --month 2026-13", "not a month"),
        ("report --month 2026-01 --since 3d", "does not go with"),
        ("report --csv --json", "does not go with"),
        ("incidents --since 30", "--since: '30' is not a time"),
        ("observe --until lately", "--until: 'lately' is not a time"),
        ("observe --since 2026-02-03 --until 2026-02-03", "A date means the start of that day"),
    ],
)
def test_a_period_that_cannot_be_read_is_refused(world, arguments, message):
    refused = world.cli(*arguments.split())
    assert refused.exit_code == 2 and message in refused.stderr
