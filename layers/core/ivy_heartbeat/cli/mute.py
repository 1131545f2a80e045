"""`ivy-heartbeat mute`."""

from difflib import get_close_matches

import click

from ivy_heartbeat.alerts.mutes import MAX_MUTE, mute, mutes_in_force, unmute
from ivy_heartbeat.beat.reconcile.store import preview
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.mutes import EVERYTHING
from ivy_heartbeat.cli.common import Invocation, ivy_command
from ivy_heartbeat.model.clock import SECOND, format_duration, iso, parse_duration
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.task import MAX_NAME_LENGTH
from ivy_heartbeat.model.text import one_line


def _duration(_context: click.Context, _option: click.Parameter, typed: str | None) -> int | None:
    if typed is None:
        return None
    try:
        duration = parse_duration(typed)
    except ValueError as error:
        raise click.BadParameter(one_line(str(error))) from None
    if not SECOND <= duration <= MAX_MUTE:
        raise click.BadParameter(f"give between 1s and {format_duration(MAX_MUTE)}. To end a mute, use --off")
    return duration


@ivy_command("mute", 'mute "Site" --for 2h', "mute --all --for 30m", 'mute "Site" --off', "mute")
@click.argument("name", required=False)
@click.option("--all", "everything", is_flag=True, help="Every task. With --off, every mute.")
@click.option("--for", "duration", metavar="DURATION", callback=_duration, help="Like 30m, 2h or 1d.")
@click.option("--off", is_flag=True, help="End the mute. Its notices go out at the next tick.")
def command(
    invocation: Invocation, name: str | None, everything: bool, duration: int | None, off: bool
) -> None:
    """Hold back notices for a while; checks go on. With no arguments, list the mutes."""
    changing = name is not None or everything or off or duration is not None
    if changing and bool(name) == everything:
        raise click.UsageError("give either a task's name or --all")
    if changing and off == (duration is not None):
        raise click.UsageError("give either --for, like --for 2h, or --off")

    runtime = invocation.open(create=duration is not None).runtime
    if name and name not in mutes_in_force(runtime.board):
        _require_task(runtime, name)
    if duration is not None:
        mute(runtime.board, name or EVERYTHING, duration)
    elif off:
        unmute(runtime.board, name or EVERYTHING)
    items, lines = describe_mutes(runtime.board)
    invocation.show_list(items, lines or ["Nothing is muted"])


def describe_mutes(board: Blackboard) -> tuple[list[JsonObject], list[str]]:
    """The mutes in force, as JSON and as lines."""
    mutes = mutes_in_force(board).items()
    return (
        [{"name": name or None, "until": iso(until)} for name, until in mutes],
        [f"{name or 'All tasks'}: muted until {iso(until)}" for name, until in mutes],
    )


def _require_task(runtime: Runtime, name: str) -> None:
    names = [task.name for task in preview(runtime)[1]]
    if name not in names:
        close = get_close_matches(name[:MAX_NAME_LENGTH], names, n=1)
        remedy = f"Did you mean {close[0]!r}?" if close else "`ivy-heartbeat status` lists the tasks"
        raise NotFound(f"there is no task named {name[:MAX_NAME_LENGTH]!r}. {remedy}")
