import pytest

from ivy_heartbeat.checklist.sources import UnreadableChecklist
from ivy_heartbeat.model.checklist import Channel, ModelSettings, Settings
from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.task import Hours, Schedule
from tests.checklist.reading import names, read, task, with_settings

EVERY_SETTING = """\
timezone: Europe/Zurich
interval: 15m
tick: 1m
quiet_hours: 22:00-08:00
defaults:
  channels: [terminal, Phone]
channels:
  ops:
    webhook: https://example.org/hook
  phone:
    apprise: ${env:NTFY_URL}
  email: {sns: "arn:aws:sns:eu-west-1:123456789012:alerts"}
model:
  provider: OpenAI
  base_url: http://127.0.0.1:11434/v1
  name: some-model
  api_key: 012345
  daily_call_limit: 0
  timeout_seconds: 60
sync:
  path: ~/vault/ivy"""


def test_every_setting_is_read():
    checklist = read(with_settings(EVERY_SETTING))
    assert checklist.problems == ()
    assert checklist.settings == Settings(
        timezone="Europe/Zurich",
        interval_ms=15 * MINUTE,
        tick_ms=MINUTE,
        quiet_hours=Hours(1320, 480),
        default_channels=("terminal", "phone"),
        channels={
            "ops": Channel(kind="webhook", target="https://example.org/hook"),
            "phone": Channel(kind="apprise", target="${env:NTFY_URL}"),
            "email": Channel(kind="sns", target="arn:aws:sns:eu-west-1:123456789012:alerts"),
        },
        model=ModelSettings(
            provider="openai",
            base_url="http://127.0.0.1:11434/v1",
            name="some-model",
            api_key="012345",
            daily_call_limit=0,
            timeout_ms=MINUTE,
        ),
        sync_path="~/vault/ivy",
    )
    assert checklist.tasks[0].schedule == Schedule(interval_ms=15 * MINUTE, timezone="Europe/Zurich")
    assert checklist.tasks[0].channels == ("terminal", "phone")


def test_without_a_zone_tasks_take_the_machines():
    assert read(task("Site"), timezone="Asia/Tokyo").tasks[0].schedule.timezone == "Asia/Tokyo"


def test_sections_left_empty_are_not_set():
    checklist = read(with_settings("channels:\nmodel:\nsync: null\ndefaults:\nquiet_hours: none"))
    assert (checklist.settings, checklist.problems) == (Settings(), ())


def test_a_task_takes_the_defaults_and_may_override_each():
    defaults = "defaults: {type: http, cron: 0 9 * * *, days: weekdays, active_hours: 8-18, verify_tls: no}"
    own = "interval: 5m\ndays: all\nactive_hours: always\nverify_tls: yes"
    checklist = read(
        with_settings(defaults, task("A", "url: a") + task("B", own) + task("C", "type: custom"))
    )
    takes, overrides, other_type = checklist.tasks
    assert takes.schedule == Schedule(cron="0 9 * * *", days=(0, 1, 2, 3, 4), active_hours=Hours(480, 1080))
    assert takes.config == {"url": "a", "verify_tls": False}
    assert (overrides.schedule, overrides.config) == (Schedule(interval_ms=5 * MINUTE), {"verify_tls": True})
    assert (other_type.config, checklist.problems) == ({}, ())


def test_a_disabled_checklist_disables_every_task():
    checklist = read(with_settings("enabled: false", task("Site", "type: http\nenabled: true")))
    assert (checklist.settings.enabled, checklist.tasks[0].enabled) == (False, False)


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        ("timezone: Mars/Olympus", "not a time zone"),
        ("timezon: UTC", "Did you mean 'timezone'?"),
        ("interval: 5", "has no unit"),
        ("interval: 5m\nintervalMs: 60000", "Keep one"),
        ("timezone: Asia/Tokyo\ntimezone: Asia/Seoul", "given twice"),
        ("quiet_hours: at night", "one range"),
        ("defaults: high", "indented keys"),
        ("defaults: {severity: loud}", "not a known severity"),
        ("defaults: {severty: high}", "Did you mean 'severity'?"),
        ("defaults: {interval: 5m, cron: 0 * * * *}", "Keep one"),
        ("channels: [terminal]", "use 'defaults'"),
        ("model: some-model", "indented keys"),
        ("model: {name: m}", "'provider' is missing"),
        ("model: {provider: openai, name: m}", "'base_url' is missing"),
        ("model: {provider: bedrok}", "Did you mean 'bedrock'?"),
        ("model: {base_url: localhost, name: m}", "starts with http"),
        ("sync: {path: ~}", "'path' is missing"),
        ("sync: {path: 'ftp://host/x'}", "a folder or s3://"),
    ],
)
def test_a_bad_setting_is_one_problem_and_the_rest_goes_on(setting, advice):
    checklist = read(with_settings(f"tick: 1m\n{setting}"))
    [problem] = checklist.problems
    assert (names(checklist), checklist.settings) == (["Site"], Settings(tick_ms=MINUTE))
    assert (problem.name, problem.line) == ("", 3 + setting.count("\n"))
    assert advice in problem.message


@pytest.mark.parametrize(
    "channel",
    [
        "ops:",
        "ops: https://example.org/hunter2",
        "ops: {webhook: }",
        "ops: {webhook: example.org/hunter2}",
        "ops: {webhook: 'https://example.org/hunter2', apprise: 'ntfy://hunter2'}",
        "ops: {apprise: '${ENV:hunter2}'}",
        "ops: {sns: hunter2}",
        "ops: {apprise: 'ntfy://a'}\n  Ops: {apprise: 'ntfy://b'}",
    ],
)
def test_a_faulty_channel_is_one_problem_and_its_tasks_run(channel):
    checklist = read(with_settings(f"channels:\n  {channel}", task("Site", "type: http\nchannels: [ops]")))
    [problem] = checklist.problems
    assert (names(checklist), checklist.settings.channels, problem.stops) == (["Site"], {}, "channel")
    assert "hunter2" not in problem.message


def test_a_channel_that_is_not_set_is_reported_once_however_many_tasks_use_it():
    checklist = read("".join(task(name, "type: http\nchannels: [terminal, voice]") for name in "ABC"))
    assert [each.channels for each in checklist.tasks] == [("terminal", "voice")] * 3
    assert [(each.name, each.line, each.stops) for each in checklist.problems] == [("A", 4, "channel")]


def test_a_built_in_channel_need_not_be_set():
    text = task("Site", "type: http\nchannels: email")
    assert read(text, builtin_channels=("terminal", "email")).problems == ()
    assert len(read(text).problems) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("---\ninterval: 5m\n" + task("Site") + "---\n", r"\.md:1 .*not closed"),
        (with_settings("tick: 1m\nmodel:\n  api_key: @hunter2"), r'\.md:4 .*api_key: "…"$'),
        (with_settings("timezone:UTC"), r"\.md:2 .*key: value"),
        (task("Site") + "<!-- off for now\n" + task("Other"), r"\.md:5 .*never closed"),
        ("<!-- a note\n" + task("Site") + "<!-- another -->\n", r"\.md:1 .*never closed"),
    ],
)
def test_a_checklist_whose_frame_is_broken_is_refused_whole(text, message):
    with pytest.raises(UnreadableChecklist, match=message):
        read(text)
