"""What goes to a chat reaches only the chat that the user named, and shows each link as what it is."""

import pytest
import requests
from markdown_it import MarkdownIt

from ivy_heartbeat.model.record import replace
from tests.alerts.test_channels import ALERT, send
from tests.servers.http import HttpServer, Reply, unused_url


@pytest.fixture
def service(monkeypatch):
    """Stands in for every service: whatever Apprise sends comes here."""
    with HttpServer({"*": Reply(body={"ok": True, "result": []})}) as server:
        send_prepared = requests.Session.send

        def to_the_stand_in(session, request, **more):
            request.url = server.url()
            return send_prepared(session, request, **more | {"proxies": {}})

        monkeypatch.setattr(requests.Session, "send", to_the_stand_in)
        yield server


@pytest.mark.parametrize(("chat", "sent"), [("", 0), ("?detect=yes", 0), ("42", 1)])
def test_telegram_gets_nothing_until_the_address_names_a_chat(world, service, monkeypatch, chat, sent):
    monkeypatch.setenv("PHONE", f"tgram://123456789:AAH4x9vQm2LkP0zr7TtY/{chat}")
    failure = send(world, "apprise", "${env:PHONE}")
    assert len(service.requests) == sent
    assert failure is None if sent else "tgram://TOKEN/ID" in failure.reason


@pytest.mark.parametrize(
    ("url", "key"), [(f"discord://{'1' * 18}/{'t' * 64}", "content"), ("mmost://127.0.0.1/token", "text")]
)
@pytest.mark.parametrize(
    "disguised",
    [
        "[Your bank](https://evil.example)",
        "[https://bank.example](https://evil.example)",
        "![Your bank](https://evil.example/a.png)",
        "[Your bank]\n\n[Your bank]: https://evil.example",
        '<a href="https://evil.example">Your bank</a>',
        "<https://evil.example|Your bank>",
    ],
)
def test_a_disguised_link_stays_text(world, service, url, key, disguised):
    notice = replace(ALERT, kind="message", message=f"{disguised}\n\nSee http://[::1]:8080/a_(b)?c[]=1")
    assert send(world, "apprise", url, notice) is None

    text = service.requests[0].json()[key]
    shown = MarkdownIt().render(text)
    assert not [markup for markup in ("<a ", "<img ", "|Your bank") if markup in shown + text]
    assert "evil.example" in shown
    assert "http://[::1]:8080/a_(b)?c[]=1" in text


@pytest.mark.parametrize(
    ("scheme", "rest"), [("json", "/"), ("mailto", "?from=a@example.org&to=b@example.org")]
)
def test_a_service_that_takes_no_connection_is_offline(world, scheme, rest):
    assert send(world, "apprise", unused_url(rest).replace("http", scheme, 1)).is_offline


def test_a_service_that_answers_with_an_error_is_not_offline(world):
    with HttpServer({"*": Reply(503)}) as server:
        assert not send(world, "apprise", server.url().replace("http", "json", 1)).is_offline
