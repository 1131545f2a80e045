"""Finds the tasks of a YAML checklist: `heartbeat:` with the settings and a list of `checks`."""

import re

from ivy_heartbeat.checklist.keys import Keys, as_key_map, report_unknown
from ivy_heartbeat.checklist.outline import Outline
from ivy_heartbeat.checklist.problems import ParseError, Problems, shown_key
from ivy_heartbeat.checklist.settings import SETTING_KEYS
from ivy_heartbeat.checklist.tree import KeyMap, Located, TreeReader, Value, plain

_ROOT_KEYS = Keys(["heartbeat"])
_KEYS = Keys((*SETTING_KEYS.names, "checks"))
_NAME = Keys(["name"])
_EXAMPLE = "heartbeat: {checks: [{name: Site, type: http, url: https://example.org}]}"
_OPENING = re.compile(r"""^[ {]*["']?heartbeat["']? *:[ \t]*(?:\{|(?:[&#].*)?$)""", re.I | re.M)
_CHECKS = re.compile(r"""(?:^[ \t]+|[{,] *)["']?checks["']? *:""", re.I | re.M)
_MARKDOWN_TASK = re.compile(r"^ {0,3}(?:```|~~~)", re.M)


def is_yaml_form(file_name: str, text: str) -> bool:
    """True if the checklist is YAML. It looks at the text too, since `push` stores both forms as .md."""
    if file_name.lower().endswith((".yaml", ".yml")):
        return True
    opening = None if _MARKDOWN_TASK.search(text) else _OPENING.search(text)
    # "Heartbeat:" above a list of bullets is prose.
    return opening is not None and ("heartbeat" in opening[0] or _CHECKS.search(text) is not None)


def outline_yaml(text: str, problems: Problems) -> Outline:
    outline = Outline(why_empty=f"it lists no checks. Write them like this:\n\n{_EXAMPLE}")
    root = TreeReader().read(text)
    if root is None:
        return outline
    top, beside = _ROOT_KEYS.split(root if isinstance(root, dict) else {})
    if not top:
        raise ParseError(1, f"a YAML checklist starts with 'heartbeat:', like `{_EXAMPLE}`")
    outline.settings, unknown = _KEYS.split(as_key_map("heartbeat", top["heartbeat"], "checks:"))
    checks = outline.settings.pop("checks", None)
    for key, entry in _without_anchors(beside).items():
        problems.add(
            "", entry.line, f"{shown_key(key)} is ignored, since it is not indented under 'heartbeat'"
        )
    report_unknown(_without_anchors(unknown), _KEYS.names, problems)
    if checks is None or checks.value is None:
        _refuse_misplaced_checks(_without_anchors(unknown | beside))
    elif isinstance(checks.value, list):
        for check in checks.value:
            _add(outline, check, checks.line)
    else:
        plain(checks.value)
        raise ParseError(checks.line, "'checks' must be a list. Start each task with `- name:`")
    return outline


def _without_anchors(table: KeyMap) -> KeyMap:
    """Drops the keys that start with x-. As in Docker Compose files, they only hold anchors."""
    return {key: entry for key, entry in table.items() if not key.startswith("x-")}


def _refuse_misplaced_checks(others: KeyMap) -> None:
    """Raises `ParseError` for a list under an unknown key. Otherwise a typo would remove all tasks."""
    for key, entry in others.items():
        if isinstance(entry.value, list):
            raise ParseError(
                entry.line, f"the tasks are under {shown_key(key)}. Put them in 'checks' under 'heartbeat'"
            )


def _add(outline: Outline, check: Value, list_line: int) -> None:
    if not isinstance(check, dict) or not check:
        error = ParseError(list_line, "an item of 'checks' is not a task. Give it a 'name' and a 'type'")
        outline.add("", list_line, check if isinstance(check, ParseError) else error)
        return
    named, body = _NAME.split(check)
    line, name = named.get("name") or Located(next(iter(check.values())).line, None)
    if isinstance(name, str):
        outline.add(name, line, body)
    else:
        outline.add("", line, name if isinstance(name, ParseError) else body)
