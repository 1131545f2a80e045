import base64
import imaplib
import tracemalloc
from email.message import EmailMessage

import pytest

from ivy_heartbeat.model.clock import DAY
from tests.servers.model import refusal
from tests.watch.watching import QUESTION, item_in, says_yes_to_urgent


@pytest.fixture
def account(dovecot):
    return dovecot.account()


def send(watch, account, subject, body="", sender="Ann <ann@example.org>", **options):
    return account.deliver(f"From: {sender}\nSubject: {subject}\n\n{body}", watch.world.clock(), **options)


def unread_count(account):
    with imaplib.IMAP4("127.0.0.1", account._server.port) as client:
        client.login(account.config["imap_user"], account.config["imap_pass"])
        client.select(readonly=True)
        return len(client.search(None, "UNSEEN")[1][0].split())


def test_unread_mail_is_judged_once_and_stays_unread(watch, account):
    watch.define(mail=account.config, ask=QUESTION)
    send(watch, account, "Lunch?", "URGENT: say by noon")
    send(watch, account, "Newsletter")
    send(watch, account, "URGENT, but read", flags="S")
    result = watch.look()
    assert result.details == {"items": 2, "judged": 2, "findings": 1, "waiting": 0}
    assert result.message == "Lunch?\n> From: ann@example.org (Ann)\n> URGENT: say by noon\n> Hello"
    assert (watch.found(), watch.calls, unread_count(account)) == ([], 2, 2)


def test_mail_that_arrives_while_the_model_is_down_is_judged_later_and_told_once(watch, account):
    watch.define(mail=account.config | {"max_age_hours": 1}, ask=QUESTION, daily_calls=2)
    watch.look()
    watch.model.write = refusal(503)
    for subject in ("URGENT one", "URGENT two", None):
        if subject:
            send(watch, account, subject)
        result = watch.look("50m")
        assert (result.status, result.findings) == ("error", ())
    assert result.details["waiting"] == 2
    watch.model.write = says_yes_to_urgent
    assert (watch.found(), watch.found()) == (["URGENT one", "URGENT two"], [])
    assert len(watch.messages) == 1


def mime(*, plain=None, html=None, attachment=None, attachment_first=False, **options):
    message = EmailMessage()
    message["From"], message["Subject"] = "ann@example.org", "Grüße"
    if attachment_first:
        message.add_attachment(attachment, "application", "pdf", filename="a.pdf")
        message.add_attachment(plain, disposition="inline", **options)
        return message.as_bytes()
    message.set_content(plain or html, "plain" if plain else "html", **options)
    if plain and html:
        message.add_alternative(html, "html", **options)
    if attachment:
        message.add_attachment(attachment, "application", "pdf", filename="a.pdf")
    return message.as_bytes()


TEXT = "URGENT: bitte prüfen"
HTML = "<style>p{}</style><p>URGENT: <b>bitte</b>&nbsp;pr&uuml;fen</p><p hidden>preheader</p>"


@pytest.mark.parametrize(
    "make",
    [
        lambda: mime(html=HTML),
        lambda: mime(html=HTML + "<div>" * 50_000),
        lambda: mime(plain="See HTML", html=HTML),
        lambda: mime(plain=TEXT, cte="base64"),
        lambda: mime(plain=TEXT, cte="quoted-printable", charset="iso-8859-1"),
        lambda: mime(plain=TEXT + "\nmore" * 200_000, cte="base64"),
        lambda: mime(plain=TEXT, attachment=bytes(20_000_000)),
        lambda: mime(plain=TEXT, attachment=bytes(1_000_000), attachment_first=True, cte="base64"),
    ],
)
def test_the_text_of_any_kind_of_mail_is_read_in_bounded_memory(watch, account, make):
    watch.define(mail=account.config, ask=QUESTION)
    watch.look()
    account.deliver(make(), watch.world.clock())
    tracemalloc.start()
    found = watch.found()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    (call,) = watch.model.calls
    assert (found, unread_count(account)) == (["Grüße"], 1)
    assert TEXT in item_in(call)
    assert not any(word in call.user for word in ("preheader", "<b>", base64.b64encode(bytes(9)).decode()))
    assert peak < 16_000_000


def test_mail_that_is_marked_unread_again_or_renumbered_is_not_new(watch, account):
    watch.define(mail=account.config, ask=QUESTION)
    path = send(watch, account, "URGENT")
    assert watch.found() == ["URGENT"]
    account.mark_read(path)
    assert watch.look().details["items"] == 0
    path.with_name(f"{path.name}S").rename(path)
    assert watch.look().details == {"items": 1, "judged": 0, "findings": 0, "waiting": 0}
    path.rename(path.with_name("1999999999.moved:2,"))  # so it gets a new UID
    assert (watch.found(), watch.calls) == ([], 1)


def test_the_keys_of_email_choose_the_mail(watch, account):
    watch.define(mail=account.config | {"Senders": "@work.example", "folder": "Work"})
    send(watch, account, "There before", sender="boss@work.example", folder="Work")
    assert watch.found() == []
    send(watch, account, "From the boss", sender="boss@work.example", folder="Work")
    send(watch, account, "From a stranger", folder="Work")
    send(watch, account, "In the inbox", sender="boss@work.example")
    assert watch.found() == ["From the boss"]


def test_a_refused_login_is_an_error_and_the_right_password_brings_no_flood(watch, account):
    watch.define(mail=account.config, contains="hello")
    send(watch, account, "Hi")
    assert watch.found() == ["Hi"]
    watch.edit(mail=account.config | {"imap_pass": "wrong-password"})
    assert "refused the login" in watch.look().summary
    watch.edit(mail=account.config)
    assert watch.found() == []


def test_a_mail_that_quotes_the_password_shows_it_to_no_one(watch, account):
    watch.define(mail=account.config, ask=QUESTION)
    password = account.config["imap_pass"]
    send(watch, account, f"URGENT {password}", f"It is {password[:5]}\u200b{password[5:]}")
    assert watch.found() == ["URGENT ********"]
    assert password not in watch.model.calls[0].user + str(watch.messages)


@pytest.mark.parametrize("keys", [{}, {"ask": QUESTION}, {"days": "mon-fri", "contains": "urgent"}])
def test_fridays_mail_is_told_on_monday(watch, account, keys):
    watch.world.clock.set("2026-02-06T17:40:00")
    account.deliver("Subject: URGENT, but older than the first look reaches", watch.world.clock() - 3 * DAY)
    watch.define(mail=account.config, **keys)
    assert (watch.found(), watch.found()) == ([], [])
    watch.world.clock.advance("1h")
    send(watch, account, "URGENT")
    assert (watch.found("62h"), watch.found(), watch.found()) == (["URGENT"], [], [])


@pytest.mark.parametrize("fault", ["wrong password", "no password", "no model"])
def test_mail_from_before_looks_that_failed_is_told(watch, account, fault):
    keys = {"mail": account.config | {"imap_pass": "${env:PASS}"}, "ask": QUESTION}
    watch.world.set_host(environ=(sound := {"PASS": account.config["imap_pass"]}))
    watch.define(**keys)
    watch.look()
    watch.world.clock.advance("1h")
    send(watch, account, "URGENT")
    watch.world.set_host(environ={"wrong password": {"PASS": "wrong"}, "no password": {}}.get(fault, sound))
    watch.define(**keys, with_model=fault != "no model")
    assert [watch.look("20d").status for _ in range(3)] == ["error"] * 3
    watch.world.set_host(environ=sound)
    watch.define(**keys)
    assert (watch.found(), watch.found()) == (["URGENT"], [])


def test_an_urgent_mail_goes_before_2000_unread_ones(watch, account):
    watch.define(mail=account.config, ask=QUESTION)
    for number in range(2000):
        send(watch, account, f"Newsletter {number}")
    send(watch, account, "URGENT, the latest")
    assert (watch.found(), watch.calls) == (["URGENT, the latest"], 50)
    send(watch, account, "URGENT, later still")
    assert (watch.found(), watch.calls) == (["URGENT, later still"], 51)


def test_a_waiting_mail_is_named_if_it_is_taken_away_but_not_if_the_user_reads_it(watch, account):
    watch.define(mail=account.config, ask=QUESTION)
    watch.model.write = refusal(503)
    read, moved = (send(watch, account, subject) for subject in ("Read", "Moved"))
    watch.look()
    account.mark_read(read)
    moved.unlink()
    assert (watch.found(), watch.found()) == (["Moved (could not be judged)"], [])


def test_a_long_mail_is_judged_in_parts(watch, account):
    watch.define(mail=account.config, ask=QUESTION)
    send(watch, account, "Minutes", "".join(f"Point {n} was noted.\n" for n in range(900)) + "URGENT: sign")
    assert (watch.found(), watch.calls > 3) == (["Minutes"], True)


def test_a_mail_whose_text_is_too_long_to_read_is_told_as_not_judged(watch, account):
    watch.define(mail=account.config, contains="urgent")
    account.deliver(mime(plain="calm", attachment=bytes(400_000)), watch.world.clock())
    send(watch, account, "Endless", "calm words\n" * 30_000 + "URGENT")
    assert (watch.found(), watch.found()) == (["Endless (could not be judged)"], [])


def test_a_judged_mail_that_grows_old_around_an_edit_is_not_named_as_unjudged(watch, account):
    watch.define(mail=account.config, ask=QUESTION)
    send(watch, account, "Newsletter")
    assert watch.found() == watch.found("3d") == []
    watch.edit(ask="Is it pressing?")
    assert watch.found() == []
