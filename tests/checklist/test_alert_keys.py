"""The keys that say when a failure is told: thresholds and maintenance."""

import pytest

from ivy_heartbeat.model.clock import DAY, MINUTE
from ivy_heartbeat.model.task import Hours, Window
from tests.checklist.reading import only_task, read, stopping_problem, task, with_settings
from tests.support import at


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("3", (3, None)), ("3 of 5", (3, 5)), ("3 OUT OF 30", (3, 30)), ("3/5", (3, 5)), ("3 of 3", (3, None))],
)
def test_alert_after_counts_failures_in_a_row_or_among_the_latest_runs(typed, expected):
    definition = only_task(f"alert_after: {typed}")
    assert (definition.alert_after, definition.alert_window) == expected


def test_a_task_knows_whether_alert_after_is_its_own():
    checklist = read(
        with_settings("defaults: {alert_after: 2}", task("A") + task("B", "type: http\nalert_after: 2"))
    )
    assert [each.alert_after_is_own for each in checklist.tasks] == [False, True]


def test_the_other_keys_are_read():
    site = only_task("recover_after: 2\nretry_interval: 1m\nhold_flapping: no\npublic: yes\nsend_notes: off")
    assert (site.recover_after, site.retry_interval_ms) == (2, MINUTE)
    assert (site.hold_flapping, site.public, site.send_notes) == (False, True, False)
    assert read(with_settings("keep_results: 7d")).settings.keep_results_ms == 7 * DAY


@pytest.mark.parametrize(
    ("typed", "start", "end"),
    [
        ("from: 2027-01-09 22:00, until: 2027-01-10 2:00", "2027-01-09T21:00:00", "2027-01-10T01:00:00"),
        ("From: 2027-1-9T22:00:00, UNTIL: 2027/01/09 24:00", "2027-01-09T21:00:00", "2027-01-09T23:00:00"),
        ("from: 2027-07-09, until: 2027-07-09", "2027-07-08T22:00:00", "2027-07-09T22:00:00"),
        (
            "from: 2027-01-09T22:00Z, until: 2027-01-10T02:00-05:00",
            "2027-01-09T22:00:00",
            "2027-01-10T07:00:00",
        ),
        ("from: 2027-01-09, until: 2027-01-10, timezone: UTC", "2027-01-09T00:00:00", "2027-01-11T00:00:00"),
    ],
)
def test_a_single_window_is_in_the_tasks_zone_and_a_last_day_is_inside_it(typed, start, end):
    [window] = only_task(f"timezone: Europe/Zurich\nmaintenance: [{{{typed}}}]").maintenance
    assert (window.start, window.end) == (at(start), at(end))


def test_the_settings_windows_cover_every_task_and_those_of_defaults_can_be_replaced():
    settings = (
        "timezone: Asia/Tokyo\nmaintenance: {days: sun}\ndefaults:\n  maintenance: [{hours: 23:00-01:00}]"
    )
    tasks = task("A", "type: http\ntimezone: UTC") + task("B", "type: http\nmaintenance: none")
    takes, opts_out = read(with_settings(settings, tasks)).tasks
    sunday = Window(timezone="Asia/Tokyo", days=(6,))
    assert takes.maintenance == (Window(hours=Hours(23 * 60, 60)), sunday)
    assert opts_out.maintenance == (sunday,)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("alert_after: 5 of 3", "failures first"),
        ("alert_after: 3 of 31", "at most 30"),
        ("alert_after: some", "3 of 5"),
        ("retry_interval: 5", "no unit"),
        ("maintenance: true", "expected windows"),
        ("maintenance: [{}]", "days and hours"),
        ("maintenance: [{days: sun, hours: }]", "'hours' has no value"),
        ("maintenance: [{day: sun}]", "Did you mean 'days'?"),
        ("maintenance: [{from: 2027-01-09}]", "both from and until"),
        ("maintenance: [{from: 2027-01-09, until: 2027-02-09, days: sun}]", "or else"),
        ("maintenance: [{from: 2027-01-09 10:00, until: 2027-01-09 09:00}]", "not after"),
        ("maintenance: [{from: 01/09/2027, until: 02/09/2027}]", "year first"),
        ("maintenance: [{from: 2027-02-30, until: 2027-03-09}]", "not a date"),
        ("maintenance: [{from: 2027-01-09T10:00Z, until: 2027-01-09 11:00}]", "offset"),
        ("depends_on: {name: Router}", "expected text"),
    ],
)
def test_a_bad_value_says_what_to_write(line, advice):
    problem = stopping_problem(f"type: http\n{line}")
    assert (problem.line, advice in problem.message) == (8, True), problem.message
