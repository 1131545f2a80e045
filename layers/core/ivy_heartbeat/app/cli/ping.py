"""`ivy-heartbeat ping`."""

import click

from ivy_heartbeat.app.cli.common import Invocation, ivy_command, warn
from ivy_heartbeat.app.operations.pings import ping_by_name
from ivy_heartbeat.app.operations.tasks import task_named
from ivy_heartbeat.beat.reconcile import reconcile
from ivy_heartbeat.beat.runtime import Budget
from ivy_heartbeat.checklist.sources import UnreadableChecklist
from ivy_heartbeat.checks.ping import MAX_EXIT_STATUS


@ivy_command("ping", "ping Backup", "ping Backup --start", "ping Backup --exit-status $?")
@click.argument("name")
@click.option("--exit-status", type=click.IntRange(0, MAX_EXIT_STATUS), help="The job's exit status.")
@click.option("--start", is_flag=True, help="The job has begun, and must finish within the task's grace.")
def command(invocation: Invocation, name: str, exit_status: int | None, start: bool) -> None:
    """Report a job to its `ping` task, with no server. Prints nothing, so that cron sends no mail."""
    if start and exit_status is not None:
        raise click.UsageError("give --start or --exit-status, not both")
    runtime = invocation.open().runtime
    try:
        reconcile(runtime, Budget())
    except UnreadableChecklist as failure:  # the task is still stored, and its ping must not be lost
        warn(str(failure))
    task = task_named(runtime.board, name)
    task = ping_by_name(runtime.board, task.name, "start" if start else exit_status or 0)
    if not task.enabled:
        warn(f"The ping is stored, but {name} is disabled, so nobody will be told of a failure.")
    invocation.show({"ok": True, "name": name}, [])
