"""Groups: by heading, by the `group` key, and in the YAML form."""

import pytest

from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.record import replace
from tests.checklist.reading import names, read, with_settings


def under(heading, body):
    return f"{heading}\n```yaml\n{body}\n```\n"


NESTED = with_settings(
    "defaults: {severity: low, alert_after: 3 of 5, verify_tls: false}",
    under("## Prod", "defaults:\n  type: http\n  severity: high\n  cron: 0 * * * *\n  expect_text: up")
    + under("### Shop", "url: a")
    + under("### Europe", "defaults: {interval: 5m, alert_after: 2, config: {expect_text: fine}}")
    + under("#### Paris", "verify_tls: true")
    + under("### Backup", "type: custom\nseverity: critical")
    + under("## Blog", "type: http"),
)
NESTED_AS_YAML = """\
heartbeat:
  defaults: {severity: low, alert_after: 3 of 5, verify_tls: false}
  checks:
    - group: Prod
      defaults: {type: http, severity: high, cron: 0 * * * *, expect_text: up}
      checks:
        - {name: Shop, url: a}
        - name: Europe
          defaults: {interval: 5m, alert_after: 2, config: {expect_text: fine}}
          checks:
            - {name: Paris, verify_tls: true}
        - {name: Backup, type: custom, severity: critical}
    - {name: Blog, type: http}
"""


def groups(checklist):
    return {each.name: each.groups for each in checklist.tasks}


def test_a_group_gives_its_defaults_to_the_deeper_headings_below_it():
    checklist = read(NESTED)
    assert (checklist.problems, checklist.warnings) == ((), ())
    assert groups(checklist) == {
        "Shop": ("Prod",),
        "Paris": ("Prod", "Europe"),
        "Backup": ("Prod",),
        "Blog": (),
    }
    shop, paris, backup, blog = checklist.tasks
    assert [each.severity for each in checklist.tasks] == ["high", "high", "critical", "low"]
    assert shop.config == {"url": "a", "expect_text": "up", "verify_tls": False}
    assert paris.config == {"expect_text": "fine", "verify_tls": True}
    assert (backup.config, blog.config) == ({}, {"verify_tls": False})
    assert (shop.schedule.cron, paris.schedule.cron, paris.schedule.interval_ms) == (
        "0 * * * *",
        None,
        5 * MINUTE,
    )
    assert (shop.alert_window, paris.alert_after, paris.alert_window) == (5, 2, None)
    assert (paris.group, paris.in_group("prod"), shop.in_group("Europe")) == ("Europe", True, False)


def test_the_yaml_form_has_the_same_groups():
    assert read(NESTED_AS_YAML, "a.yaml") == replace(read(NESTED), layout="yaml")


@pytest.mark.parametrize(
    "saved",
    [
        NESTED.replace("\n", "\r\n"),
        NESTED.replace("defaults:", "Defaults:"),
        NESTED.replace("# ", "#"),
        NESTED.replace("## Prod", "Prod\n----"),
        NESTED.replace("### ", "#### "),
    ],
)
def test_groups_as_people_save_them_read_like_the_clean_ones(saved):
    assert read(saved) == read(NESTED)


def test_a_title_may_be_a_group_and_a_heading_without_a_block_is_none():
    text = under("# Home", "defaults:") + "## Sites\n" + under("### Blog", "type: http") + "# Work\n"
    checklist = read(text + under("## Shop", "type: http"))
    assert (checklist.problems, groups(checklist)) == ((), {"Blog": ("Home",), "Shop": ()})


def test_the_group_key_joins_a_group_without_its_defaults():
    checklist = read(
        NESTED
        + under("## A", "type: http\ngroup: europe")
        + under("## B", "type: http\ngroup: Lab")
        + under("## C", "type: http\ngroup: LAB")
    )
    assert [(each.groups, each.severity) for each in checklist.tasks[-3:]] == [
        (("Prod", "Europe"), "low"),
        (("Lab",), "low"),
        (("Lab",), "low"),
    ]


def test_a_name_is_unique_across_groups():
    checklist = read(NESTED.replace("#### Paris", "#### Shop"))
    [problem] = checklist.problems
    assert "used twice" in problem.message
    assert groups(checklist)["Shop"] == ("Prod",)


def test_a_groups_parent_takes_the_parent_of_the_group_around_it():
    rack = under("## Rack", "defaults: {depends_on: Switch}") + under("### Switch", "") + under("### NAS", "")
    checklist = read(
        with_settings("defaults: {type: http, depends_on: Router}", under("## Router", "") + rack)
    )
    assert checklist.problems == ()
    assert [each.depends_on for each in checklist.tasks] == [(), ("Router",), ("Switch",)]


def test_a_group_whose_block_is_broken_stops_its_tasks_and_no_others():
    checklist = read(NESTED.replace("{interval: 5m,", "[interval: 5m,"))
    assert names(checklist) == ["Shop", "Backup", "Blog"]
    assert [(each.name, each.stops) for each in checklist.problems] == [("", None), ("Paris", "task")]
    assert "group 'Europe'" in checklist.problems[0].message


@pytest.mark.parametrize(
    ("block", "advice"),
    [
        ("defaults: {severity: loud}", "defaults of 'Prod': severity"),
        ("defaults: {severty: high}", "Did you mean 'severity'?"),
        ("defaults: high", "indented keys"),
        ("defaults:\nseverity: high", "Indent the key"),
        ("default: {severity: high}", "Did you mean 'defaults'?"),
    ],
)
def test_a_mistake_in_a_groups_defaults_is_reported_once_and_its_tasks_run(block, advice):
    checklist = read(under("## Prod", block) + under("### A", "type: http") + under("### B", "type: http"))
    [problem] = checklist.problems
    assert advice in problem.message
    assert names(checklist) == ["A", "B"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (under("## Prod", "defaults: {}") + under("## A", "type: http"), "one level deeper"),
        (under("## A", "type: http") + "## Net\n" + under("### NAS", "host: nas"), "not read"),
        (NESTED.replace("### Europe", "### prod"), "means both"),
    ],
)
def test_a_layout_that_may_not_be_meant_gets_a_warning(text, advice):
    checklist = read(text)
    [warning] = checklist.warnings
    assert (advice in warning.message, checklist.problems) == (True, ())


def test_a_group_in_the_yaml_form_needs_a_name_and_takes_no_task_keys():
    nameless = read(NESTED_AS_YAML.replace("- group: Prod\n     ", "-"), "a.yaml")
    assert names(nameless) == ["Blog"]
    [problem] = read(NESTED_AS_YAML.replace("group: Prod", "group: Prod\n      days: mon"), "a.yaml").problems
    assert (problem.line, "Indent task keys under 'defaults'" in problem.message) == (5, True)
