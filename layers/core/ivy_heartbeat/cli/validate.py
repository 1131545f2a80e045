"""`ivy-heartbeat validate`."""

import sys

from ivy_heartbeat.beat.reconcile.loading import parse
from ivy_heartbeat.checks.registry import Registry
from ivy_heartbeat.cli.common import Invocation, ivy_command, marked, problem_lines, warn
from ivy_heartbeat.model.checklist import Checklist, Problem
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.services.report_json import verdict_json


@ivy_command("validate", "validate", "validate --config checklist.md --json")
def command(invocation: Invocation) -> None:
    """Read the checklist and list its problems. Exits 1 if it has any, or has no task."""
    runtime = invocation.open(create=False).runtime
    document = runtime.source.read()
    assert document
    checklist = parse(runtime, document)
    ignored = [Problem(name="", line=0, message=message) for message in Registry().ignored_plugins()]
    checklist = replace(checklist, warnings=(*checklist.warnings, *ignored))
    show_verdict(invocation, runtime.source.location, checklist)
    if not verdict_json(checklist)["ok"]:
        sys.exit(1)


def show_verdict(invocation: Invocation, location: str, checklist: Checklist) -> None:
    """Prints the problems and a closing line. Warnings go to standard error."""
    problems = checklist.problems
    reply = verdict_json(checklist) | {"checklist": location}
    counts = f"{counted(len(checklist.tasks), 'task')}, {counted(len(problems), 'problem')}"
    verdict = marked("ok" if reply["ok"] else "error", f"{location}: {counts}")
    invocation.show(reply, [*problem_lines(location, problems), verdict])
    for line in problem_lines(location, checklist.warnings):
        warn(f"Warning: {line}")
    if checklist.why_empty:
        warn(f"{location}: {checklist.why_empty}")
