"""`ivy-heartbeat mute`."""

from collections.abc import Sequence

import click

from ivy_heartbeat.alerts.mutes import MAX_MUTE, Target, end_every_mute
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.cli.common import Invocation, ivy_command
from ivy_heartbeat.model.clock import SECOND, format_duration, iso, parse_duration
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.task import TaskDefinition
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.services.groups import tasks_as_saved
from ivy_heartbeat.services.mutes import end_mute, list_mutes, set_mute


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


@ivy_command(
    "mute",
    'mute "Site" --for 2h',
    "mute --group Shop --for 1h",
    "mute --all --for 30m",
    'mute "Site" --off',
    "mute",
)
@click.argument("name", required=False)
@click.option("--group", metavar="NAME", help="Every task in this group.")
@click.option("--all", "everything", is_flag=True, help="Every task. With --off, every mute.")
@click.option("--for", "duration", metavar="DURATION", callback=_duration, help="Like 30m, 2h or 1d.")
@click.option("--off", is_flag=True, help="End the mute. Its notices go out at the next tick.")
@click.option("--keep-others", is_flag=True, help="With --all --off: the mutes of tasks and groups go on.")
def command(
    invocation: Invocation,
    name: str | None,
    group: str | None,
    everything: bool,
    duration: int | None,
    off: bool,
    keep_others: bool,
) -> None:
    """Hold back notices for a while; checks go on. With no arguments, list the mutes."""
    targets = [each for each in (name, group, everything or None) if each is not None]
    changing = bool(targets) or off or duration is not None
    if changing and not (len(targets) == 1 and targets[0]):
        raise click.UsageError("give either a task's name or --all, or else --group NAME")
    if changing and off == (duration is not None):
        raise click.UsageError("give either --for, like --for 2h, or --off")
    if keep_others and not (everything and off):
        raise click.UsageError("--keep-others goes with --all --off")

    runtime = invocation.open(create=duration is not None).runtime
    target = Target(name or "", group or "")

    def as_saved() -> list[TaskDefinition]:
        return [task.definition for task in tasks_as_saved(runtime)]

    if duration is not None:
        set_mute(runtime.board, target, duration, actor="cli", among=as_saved)
    elif everything and not keep_others:
        end_every_mute(runtime.board, actor="cli")
    elif off:
        end_mute(runtime.board, target, actor="cli", among=as_saved)
    items, lines = describe_mutes(runtime.board)
    invocation.show_list(items, lines or ["Nothing is muted"])


def describe_mutes(
    board: Blackboard, covering: Sequence[TaskDefinition] | None = None
) -> tuple[list[JsonObject], list[str]]:
    """The mutes in force, as JSON and as lines. With `covering`, only those that hold one of these tasks."""
    mutes = list_mutes(board, covering).items()
    return (
        [
            {"name": each.task or None, "until": iso(until)} | ({"group": each.group} if each.group else {})
            for each, until in mutes
        ],
        [f"{each}: muted until {iso(until)}" for each, until in mutes],
    )
