"""A source that cannot be read is an `error` at once, but is told only if that lasts or cannot pass."""

import pytest

from tests.checks.ics import calendar
from tests.support import free_port
from tests.watch.watching import rss

BODIES = {"page": "Hello", "feed": rss(), "calendar": calendar()}


def define(watch, source, url, **keys):
    watch.define(**{source: {"source": url} if source == "calendar" else url}, interval="1d", **keys)


@pytest.mark.parametrize("source", BODIES)
@pytest.mark.parametrize(("statuses", "notices"), [([503, 200], 0), ([429, 200], 0), ([503, 502], 1)])
def test_a_busy_server_is_told_only_if_a_look_five_minutes_later_fails_too(watch, source, statuses, notices):
    define(watch, source, watch.url)
    watch.serve(BODIES[source], statuses[0])
    assert (watch.look().status, watch.look("4m"), watch.notices) == ("error", None, [])
    watch.serve(BODIES[source], statuses[1])
    assert (watch.look("1m").status, len(watch.notices)) == ("error" if notices else "ok", notices)


@pytest.mark.parametrize("source", BODIES)
@pytest.mark.parametrize(("status", "keys"), [(404, {}), (401, {}), (503, {"alert_after": 1})])
def test_a_fault_that_will_not_pass_is_told_at_once_as_is_any_under_alert_after(watch, source, status, keys):
    define(watch, source, watch.url, **keys)
    watch.serve("", status)
    assert (watch.look().status, len(watch.notices)) == ("error", 1)


@pytest.mark.parametrize("source", [*BODIES, "mail"])
def test_a_source_that_takes_no_connection_gets_a_second_look_and_counts_as_offline(watch, source):
    mail = {"imap_host": "127.0.0.1", "imap_port": free_port(), "imap_user": "me", "imap_pass": "password"}
    define(watch, source, mail if source == "mail" else f"http://127.0.0.1:{free_port()}/")
    assert (watch.look().is_offline, watch.notices) == (True, [])
    assert (watch.look("5m").status, len(watch.notices)) == ("error", 1)


def test_a_wrong_password_is_told_at_once(watch, dovecot):
    watch.define(mail=dovecot.account().config | {"imap_pass": "wrong-password"})
    assert (watch.look().is_offline, len(watch.notices)) == (False, 1)
