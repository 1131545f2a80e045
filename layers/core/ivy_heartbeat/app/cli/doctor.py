"""`ivy-heartbeat doctor`."""

import sys
from collections import Counter

import click

from ivy_heartbeat.app.cli.common import Invocation, ivy_command, marked
from ivy_heartbeat.app.doctor import diagnose
from ivy_heartbeat.model.text import counted, one_line

_MARKED_AS = {"ok": "ok", "warning": "alert", "fault": "error", "unknown": None}


@ivy_command("doctor", "doctor", "doctor --stack ivy-heartbeat", "doctor --ask-model --json")
@click.option("--ask-model", is_flag=True, help="Also make one short call to the model, which may be billed.")
def command(invocation: Invocation, ask_model: bool) -> None:
    """Say what is wrong with the installation, and how to mend it. Exits 1 if it finds a fault.

    It changes nothing, sends no notice and shows no secret.
    """
    found = diagnose(invocation.open(create=False), may_ask_model=ask_model)
    items = [
        {"area": area, "level": each.level, "message": each.text, "remedy": each.remedy or None}
        for area, diagnoses in found.items()
        for each in diagnoses
    ]
    counts = Counter(item["level"] for item in items)
    summary = f"{counted(counts['fault'], 'fault')}, {counted(counts['warning'], 'warning')}"
    summary += f", {counts['unknown']} not looked at" if counts["unknown"] else ""
    lines = []
    for area, diagnoses in found.items():
        for each in diagnoses:
            lines.append(marked(_MARKED_AS[each.level], f"{area}: {one_line(each.text, 600)}"))
            lines += [f"    → {each.remedy}"] if each.remedy else []
    invocation.show({"ok": not counts["fault"], "count": len(items), "items": items}, [*lines, "", summary])
    if counts["fault"]:
        sys.exit(1)
