"""`ivy-heartbeat ack`."""

import click

from ivy_heartbeat.cli.common import Invocation, ivy_command
from ivy_heartbeat.services.acknowledgements import acknowledge
from ivy_heartbeat.services.groups import task_named
from ivy_heartbeat.services.report_json import optional_iso


@ivy_command("ack", 'ack "Site"', 'ack "Site" --note "The provider is on it"')
@click.argument("name")
@click.option("--note", metavar="TEXT", default="", help="Kept with the incident, and in the event log.")
def command(invocation: Invocation, name: str, note: str) -> None:
    """Say that you know of a task's open incident. Its reminders stop, and its recovery is still told."""
    board = invocation.open(create=False).runtime.board
    incident = acknowledge(board, task_named(board, name).name, actor="cli", note=note).state.incident
    assert incident
    reply = {
        "ok": True,
        "name": name,
        "acknowledgedAt": optional_iso(incident.acknowledged_at),
        "note": incident.acknowledged_note,
    }
    invocation.show(reply, [f"{name}: acknowledged. There will be no more reminders of this incident"])
