import json

import pytest
import yaml

from ivy_heartbeat.checklist.sources import UnreadableChecklist
from ivy_heartbeat.model.record import replace
from tests.checklist.reading import names, read, task, with_settings

SAMPLE = """\
# Mine
heartbeat:
  enabled: true
  intervalMs: 900000
  timezone: Europe/Zurich
  checks:
    - name: Site
      type: http
      config:
        url: https://example.org
    - name: 007
      type: custom
      enabled: false
      intervalMs: 60000
"""
AS_MARKDOWN = with_settings(
    "interval: 15m\ntimezone: Europe/Zurich",
    task("Site", "type: http\nurl: https://example.org")
    + task("007", "type: custom\nenabled: no\ninterval: 1m"),
)


@pytest.mark.parametrize("file_name", ["heartbeat.yaml", "HEARTBEAT.YML", "IVY_HEARTBEAT.md"])
@pytest.mark.parametrize(
    "text",
    [
        SAMPLE,
        f"---\n{SAMPLE}---\n",
        "\ufeff" + SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("heartbeat:", "Heartbeat:"),
        json.dumps(yaml.load(SAMPLE, yaml.BaseLoader), indent=2),
    ],
    ids=["plain", "document marks", "Windows", "capital", "JSON"],
)
def test_the_yaml_form_holds_the_same_as_markdown_whatever_the_file_is_called(text, file_name):
    assert names(read(text, file_name)) == ["Site", "007"]
    assert read(text, file_name) == replace(read(AS_MARKDOWN), layout="yaml")


def test_markdown_that_mentions_the_yaml_form_stays_markdown():
    assert names(read("heartbeat:\n  checks: below\n\n" + task("Site"))) == ["Site"]


def test_merge_keys_share_values_and_a_tasks_own_win():
    text = """\
x-web: &web {type: http, severity: high}
heartbeat:
  checks:
    - {name: A, <<: *web}
    - {severity: low, <<: [*web], name: B}
"""
    checklist = read(text, "a.yaml")
    assert ([each.severity for each in checklist.tasks], checklist.problems) == (["high", "low"], ())


@pytest.mark.parametrize(
    ("check", "name"),
    [
        ("{name: Bad, type: nope}", "Bad"),
        ("{name: Bad, type: http, type: custom}", "Bad"),
        ("{name: Bad, type: http, url: !!python/name:os.getcwd ''}", "Bad"),
        ("{name: Bad, <<: *missing}", "Bad"),
        ("{name: Site, type: http}", "Site"),
        ("{type: http}", ""),
        ("just text", ""),
    ],
)
def test_a_faulty_check_stops_only_itself(check, name):
    checklist = read(f"{SAMPLE}    - {check}\n", "a.yaml")
    assert names(checklist) == ["Site", "007"]
    assert [(each.name, each.stops) for each in checklist.problems] == [(name, "task")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SAMPLE + "      cron: */5 * * * *\n", r'a\.yaml:15 .*cron: "\*/5'),
        (SAMPLE.replace("heartbeat:", "hartbeat:"), "starts with 'heartbeat:'"),
        (SAMPLE.replace("checks:", "cheks:"), r"a\.yaml:6 .*under 'cheks'"),
        (SAMPLE.replace("  checks:", "checks:"), "under 'heartbeat'"),
        (f"```yaml\n{SAMPLE}```\n", "Markdown fence"),
        (SAMPLE + "  checks: []\n", "given twice"),
        ("heartbeat:\n  checks:\n    Site: {type: http}\n", "must be a list"),
        (f"{SAMPLE}---\n{SAMPLE}", "second YAML document"),
    ],
)
def test_a_mistake_that_would_lose_tasks_refuses_the_file(text, message):
    with pytest.raises(UnreadableChecklist, match=message):
        read(text, "a.yaml")


def test_a_setting_outside_heartbeat_is_not_ignored_in_silence():
    [problem] = read(SAMPLE + "quiet_hours: 22:00-08:00\n", "a.yaml").problems
    assert (problem.line, problem.stops) == (15, None)


@pytest.mark.parametrize("text", ["# nothing yet\n", "heartbeat:\n", "heartbeat:\n  checks: []\n"])
def test_a_file_without_checks_offers_an_example_that_works(text):
    example = read(text, "a.yaml").why_empty.splitlines()[-1]
    assert names(read(example, "a.yaml")) == ["Site"]
