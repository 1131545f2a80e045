"""`send_output`: what a passing command prints reaches the channel."""

import pytest

from ivy_heartbeat.model.result import MAX_MESSAGE_LENGTH
from tests.servers.http import HttpServer, Reply


@pytest.fixture
def sent(world):
    """Runs a command at two beats, and gives the kind and text of each notice."""

    def run(command, **keys):
        task = {"type": "custom", "command": command, "send_output": True, "interval": "1h"}
        world.write({"Job": task | {"channels": ["hook"]} | keys}, channels={"hook": {"webhook": hook.url()}})
        world.beat()
        world.clock.advance("1h")
        world.beat()
        return [(each.json()["kind"], each.json()["message"]) for each in hook.requests]

    with HttpServer({"/": Reply()}) as hook:
        yield run


def test_each_passing_run_sends_both_outputs_with_their_layout(sent):
    notices = sent(r"printf '  a  1\n\n  b  2\n'; echo careful >&2")
    assert notices == [("message", "  a  1\n\n  b  2\ncareful")] * 2


@pytest.mark.parametrize(
    ("command", "is_on"), [("true", True), (r"printf ' \n\n'", True), ("echo hi", False)]
)
def test_nothing_is_sent_for_no_output_or_without_the_key(sent, command, is_on):
    assert sent(command, send_output=is_on) == []


def test_a_failing_run_is_only_an_alert(sent):
    assert sent("echo broken; exit 1") == [("alert", "broken")]


def test_secrets_are_masked(sent, monkeypatch):
    monkeypatch.setenv("KEY", "a-secret-for-tests")
    (_, message), _ = sent("echo first; echo key ${env:KEY}")
    assert message.startswith("first\nkey ") and "for-tests" not in message


@pytest.mark.parametrize(("count", "rest"), [(2000, "printed 992 more"), (100_000, "printed over ")])
def test_a_long_output_says_what_was_cut(sent, count, rest):
    (_, message), _ = sent(f"seq {count}")
    assert message.startswith("1\n2\n") and len(message) <= MAX_MESSAGE_LENGTH
    assert rest in message.splitlines()[-1]
