"""What the user is told by these two check types, through the beat and the command line."""

import os
import subprocess
import sys
from base64 import b64encode

import pytest

from tests.checks.ics import calendar, event
from tests.servers.dovecot import Dovecot
from tests.servers.http import HttpServer, Reply, unused_url
from tests.servers.radicale import Radicale
from tests.support import free_port


@pytest.fixture(scope="module")
def dovecot():
    with Dovecot() as server:
        yield server


@pytest.fixture
def hook():
    with HttpServer({"/": Reply()}) as server:
        yield server


@pytest.fixture
def told(world, hook):
    """Runs the task once more, and gives the messages that this sent."""

    def told(task):
        world.write({"Task": task | {"channels": ["hook"]}}, channels={"hook": {"webhook": hook.url()}})
        hook.requests.clear()
        world.clock.advance("1m")
        assert world.ran(force=True) == ["Task"]
        return [request.json()["message"] for request in hook.requests]

    return told


def test_a_new_conflict_is_news_and_one_that_has_passed_is_not(world, told):
    def with_pairs_at(*hours):
        # With fresh UIDs each time, as some feeds have.
        events = [event(f"{name}{hour}", f"{hour}:00", f"{hour}:45") for hour in hours for name in "AB"]
        (world.folder / "a.ics").write_text(calendar(*events))
        return told({"type": "calendar", "source": "a.ics"})

    assert len(with_pairs_at(10, 12, 14)) == 1
    assert with_pairs_at(10, 12, 14) == []
    [news] = with_pairs_at(10, 12, 14, 16)
    assert news.startswith('4 conflicts: "A16"')
    world.clock.set("2026-02-03T11:00")
    assert with_pairs_at(10, 12, 14, 16) == []
    assert with_pairs_at(10, 16) == []
    assert with_pairs_at(10) == ["no conflicts found"]


def test_a_new_mail_from_a_listed_sender_is_news_and_one_that_was_read_is_not(world, dovecot, told):
    account = dovecot.account()
    task = {"type": "email", "senders": ["boss@example.org"], **account.config}
    mails = [account.deliver(f"From: boss@example.org\nSubject: No. {n}", world.clock()) for n in range(5)]
    assert len(told(task)) == 1
    account.mark_read(mails.pop())
    account.deliver("From: other@example.org", world.clock())
    assert told(task) == []
    mails.append(account.deliver("From: boss@example.org\nSubject: Urgent", world.clock()))
    [news] = told(task)
    assert news.startswith('5 unread from listed senders: boss@example.org "Urgent"')
    for mail in mails:
        account.mark_read(mail)
    assert told(task) == ["0 unread from listed senders"]


def forget_check_state(world):
    """Leaves the task as format 1 stored it: an incident with the same causes, and no check state."""
    states = world.board.check_states
    world.board.commit(states.delete(states.of(world.task("Task"))))


@pytest.mark.parametrize("upgraded", [False, True])
def test_reading_the_newer_of_two_mails_a_day_later_is_not_news(world, dovecot, told, upgraded):
    account = dovecot.account()
    task = {"type": "email", "senders": ["boss@example.org"], **account.config}
    mails = [account.deliver("From: boss@example.org", world.clock()) for _ in range(2)]
    assert len(told(task)) == 1
    stored = world.board.check_states.of(world.task("Task"))
    world.clock.advance("26h")
    assert told(task) == []
    assert world.board.check_states.of(world.task("Task")).revision == stored.revision
    if upgraded:
        forget_check_state(world)
    account.mark_read(mails[1])
    assert told(task) == []
    if upgraded:
        forget_check_state(world)
    account.deliver("From: boss@example.org", world.clock())
    assert len(told(task)) == 1


def test_mail_in_another_mailbox_is_news_although_its_uids_are_lower(world, dovecot, told):
    first, second = dovecot.account(), dovecot.account()
    for _ in range(5):
        first.deliver("From: boss@example.org", world.clock())
    for account in (first, second, second):
        account.deliver("From: boss@example.org", world.clock())
        assert len(told({"type": "email", "senders": ["boss@example.org"], **account.config})) == 1


@pytest.mark.parametrize("upgraded", [False, True])
def test_known_conflicts_cost_no_write_and_a_new_one_is_named_first(world, told, upgraded):
    def with_pairs_at(*hours):
        events = [event(f"{name}{hour}", f"{hour}:00", f"{hour}:45") for hour in hours for name in "AB"]
        (world.folder / "a.ics").write_text(calendar(*events))
        return told({"type": "calendar", "source": "a.ics"})

    assert len(with_pairs_at(10, 12)) == 1
    if upgraded:
        forget_check_state(world)
    assert with_pairs_at(10, 12) == []
    revision = world.board.check_states.of(world.task("Task")).revision
    assert with_pairs_at(10, 12) == []
    assert revision and world.board.check_states.of(world.task("Task")).revision == revision
    if upgraded:
        forget_check_state(world)
    assert with_pairs_at(10, 12, 14)[0].startswith('3 conflicts: "A14"')


def test_a_growing_count_of_unread_mail_is_told_once(world, dovecot, told):
    account = dovecot.account()
    notices = []
    for _ in range(3):
        account.deliver("From: a@example.org", world.clock())
        notices += told({"type": "email", "max_unread": 0, **account.config})
    assert notices == ["1 unread"]


def test_each_failure_to_look_is_an_error_with_its_cause_and_shows_no_secret(world, dovecot, hook):
    typed, from_environment, token = "typed-Pa55word", "environment-Pa55word", "private-9f8e7d6c5b4a"
    feed = f"/{token}/basic.ics"
    login_page = Reply(body=f"<!DOCTYPE html><html><form action='{feed}'>Sign in</form></html>")
    with Radicale() as radicale, HttpServer({"*": login_page}) as web, HttpServer(tls=True) as untrusted:
        mail = {"type": "email", **dovecot.account().config, "imap_pass": typed}
        caldav = {"type": "calendar", **radicale.account().config, "password": typed}
        cases = [
            (mail, "refused the login"),
            (mail | {"imap_pass": ""}, "refused the login"),
            (mail | {"imap_port": free_port()}, "refused the connection"),
            (mail | {"ca_file": str(untrusted.ca_file)}, "is not valid"),
            (caldav, "refused the login"),
            (caldav | {"caldav_url": unused_url()}, "refused the connection"),
            (caldav | {"caldav_url": web.url()}, "login page"),
            (caldav | {"caldav_url": untrusted.url()}, "is not valid"),
            ({"type": "calendar", "source": unused_url(feed)}, "refused the connection"),
            ({"type": "calendar", "source": "${env:FEED}"}, "login page"),
            ({"type": "calendar", "source": untrusted.url(feed)}, "is not valid"),
            ({"type": "calendar", "source": f"calendar.example.org{feed}"}, "cannot read the file"),
        ]
        world.write(
            {f"Task {number}": task for number, (task, _) in enumerate(cases)},
            defaults={"channels": ["terminal", "hook"]},
            channels={"hook": {"webhook": hook.url()}},
        )
        command = [sys.executable, "-m", "ivy_heartbeat", "--config", world.path, "--db", world.db]
        environ = os.environ | {"IMAP_PASS": from_environment, "FEED": web.url(feed)}
        run = subprocess.run(
            [*command, "check", "--verbose"], env=environ, capture_output=True, text=True, check=True
        )

    for number, (_, cause) in enumerate(cases):
        [line] = [line for line in run.stdout.splitlines() if f"✗ Task {number}: error (" in line]
        assert cause in line
    assert len(hook.requests) == len(cases)
    views = (["observe", "--limit", "100"], ["observe", "--heartbeats"], ["status"], ["check", "--dry-run"])
    shown = [run.stdout, run.stderr, *(request.body.decode() for request in hook.requests)]
    shown += [world.cli(*view, "--json").output for view in views]
    assert "refused the login" in shown[-4]
    basic = b64encode(f"{caldav['username']}:{typed}".encode()).decode()
    for secret in (typed, from_environment, token, basic):
        assert secret not in "".join(shown)
