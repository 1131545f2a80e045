"""`ivy-heartbeat validate`."""

import sys

from ivy_heartbeat.beat.reconcile.loading import parse
from ivy_heartbeat.cli.common import Invocation, ivy_command, marked, problem_lines, warn
from ivy_heartbeat.model.checklist import Checklist
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.services.report_json import problem_json


@ivy_command("validate", "validate", "validate --config checklist.md --json")
def command(invocation: Invocation) -> None:
    """Read the checklist and list its problems. Exits 1 if it has any."""
    runtime = invocation.open(create=False).runtime
    document = runtime.source.read()
    assert document
    checklist = parse(runtime, document)
    show_verdict(invocation, runtime.source.location, checklist)
    if checklist.problems:
        sys.exit(1)


def show_verdict(invocation: Invocation, location: str, checklist: Checklist) -> None:
    problems = checklist.problems
    reply = {
        "ok": not problems,
        "checklist": location,
        "taskCount": len(checklist.tasks),
        "problems": [problem_json(problem) for problem in problems],
    }
    counts = f"{counted(len(checklist.tasks), 'task')}, {counted(len(problems), 'problem')}"
    verdict = marked("error" if problems else "ok" if checklist.tasks else "alert", f"{location}: {counts}")
    invocation.show(reply, [*problem_lines(location, problems), verdict])
    if checklist.why_empty:
        warn(f"{location}: {checklist.why_empty}")
