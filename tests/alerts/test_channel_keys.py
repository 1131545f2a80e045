"""The keys of a channel, and the settings that bear on notices."""

import pytest

from ivy_heartbeat.beat.loading import parse
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.notices.policy import accepts, channel_digest
from tests.alerts.test_channels import ALERT
from tests.servers.http import Reply

HOOK = {"webhook": "https://example.org/hook"}
SECRET = "s3cret-t0ken"


def read(world, channel, **settings):
    world.write({}, channels={"out": channel}, **settings)
    return parse(world.runtime, world.runtime.source.read())


@pytest.mark.parametrize(
    ("keys", "changes", "taken"),
    [
        ({}, {"kind": "closed"}, True),
        ({"kinds": ["Alert", "message"]}, {}, True),
        ({"kinds": "alert, message"}, {"kind": "recovered"}, False),
        ({"Min-Severity": "HIGH"}, {"severity": "medium"}, False),
        ({"min_severity": "high"}, {"severity": "medium", "kind": "recovered"}, False),
        ({"min_severity": "high"}, {"severity": "high"}, True),
        ({"min_severity": "high"}, {"kind": "message"}, True),
        ({"format": "agent"}, {}, False),
        ({"format": "agent"}, {"instruction": "Fix it"}, True),
        ({"format": "agent"}, {"instruction": "Fix it", "kind": "message", "persona_id": "p"}, False),
    ],
)
def test_which_notices_a_channel_takes(world, keys, changes, taken):
    checklist = read(world, HOOK | keys)
    assert checklist.problems == ()
    assert accepts("OUT", checklist.settings, replace(ALERT, **changes)) is taken


@pytest.mark.parametrize(
    ("channel", "words"),
    [
        (HOOK | {"command": "agent"}, "exactly one of"),
        (HOOK | {"kinds": ["alerts"]}, "Did you mean 'alert'?"),
        (HOOK | {"kinds": []}, "is empty"),
        (HOOK | {"min_severity": None}, "has no value"),
        (HOOK | {"format": "agnet"}, "Did you mean 'agent'?"),
        (HOOK | {"timeout_seconds": 5}, "only for a command"),
        (HOOK | {"headers": f"Authorization: {SECRET}"}, "expected names and values"),
        (HOOK | {"headers": {f"Authorization:{SECRET}": None}}, "not a header's name"),
        (HOOK | {"headers": {"X-Key": f"{SECRET}\nX-Other: 1"}}, "line break"),
        (HOOK | {"headers": {"X-Key": SECRET, "x-key": SECRET}}, "twice"),
        (HOOK | {"headers": {"X-Key": [SECRET]}}, "needs text"),
        (HOOK | {"headers": {"X-Key": "${TOKEN}"}}, "mistyped reference"),
        (HOOK | {"headers": {"Content-Length": 1}}, "set for each request"),
        ({"apprise": "ntfy://host/topic", "headers": {"X-Key": SECRET}}, "only for a webhook"),
        ({"command": []}, "names no program"),
        ({"command": ["agent", {"a": "b"}]}, "list of arguments"),
        ({"command": "agent", "timeout_seconds": 601}, "out of range"),
        ({"command": "agent", "format": "notice"}, "always gets an agent's prompt"),
    ],
)
def test_a_mistake_stops_its_channel_and_shows_no_secret(world, channel, words):
    checklist = read(world, channel)
    [problem] = checklist.problems
    assert (problem.stops, checklist.settings.channels) == ("channel", {})
    assert words in problem.message
    assert SECRET not in problem.message


@pytest.mark.parametrize(
    "url", ["ivy.example.org", "https://me:pw@ivy.example.org", "https://a/?t=1", "${env:U}"]
)
def test_the_dashboards_address_must_be_fit_to_show(world, url):
    checklist = read(world, HOOK, url=url)
    assert (checklist.settings.url, checklist.problems[0].message[:4]) == ("", "url:")


@pytest.mark.parametrize(("typed", "words"), [("Use ${env:KEY}", "reference"), ("é" * 4001, "8,000 bytes")])
def test_an_instruction_holds_no_secret_and_is_never_cut(world, typed, words):
    world.write({"Site": {"type": "custom", "command": "true", "instruction": typed}})
    assert words in world.cli("validate").output


def test_a_channels_digest_follows_each_part_of_its_definition(world):
    changes = [
        {},
        {"kinds": ["alert"]},
        {"headers": {"A": "1"}},
        {"headers": {"A": "2"}},
        {"format": "agent"},
    ]
    digests = [channel_digest("out", read(world, HOOK | keys).settings) for keys in [*changes, {}]]
    assert (len(set(digests)), digests[0]) == (len(changes), digests[-1])


def test_headers_reach_only_their_webhook(scene, hook, other_hook, monkeypatch, caplog):
    monkeypatch.setenv("TOKEN", SECRET)
    hook.routes["*"] = Reply(307, headers={"Location": other_hook.url()})
    headers = {"Authorization": "Bearer ${env:TOKEN}", "X-Team": "typed-s3cret"}
    scene.write({"Site": {}}, {"out": {"webhook": hook.url(), "headers": headers}})
    scene.trouble["Site"] = "down"
    scene.beats()

    sent = hook.requests[0].headers
    assert (sent["Authorization"], sent["X-Team"], other_hook.requests) == (
        f"Bearer {SECRET}",
        "typed-s3cret",
        [],
    )
    shown = [scene.world.cli(command, "--json").output for command in ("status", "observe", "notify-test")]
    assert "s3cret" not in "".join([*shown, caplog.text, repr(scene.world.board.checklist.get())])
    assert SECRET not in "".join(item.data for item in scene.world.board.table.scan())
