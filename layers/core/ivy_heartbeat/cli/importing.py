"""`ivy-heartbeat import`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ivy_heartbeat.cli.common import Invocation, ivy_command, warn, with_common_options
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.text import counted, one_line

if TYPE_CHECKING:
    from ivy_heartbeat.gatus.importing import Imported


@with_common_options
@click.group("import", epilog="\b\nExamples:\n  ivy-heartbeat import gatus config.yaml > checklist.md")
def command() -> None:
    """Print a checklist that does what another tool's configuration does."""


@command.add_command
@ivy_command("gatus", "import gatus config.yaml > checklist.md", "import gatus ./config/ --json")
@click.argument("file", type=click.Path(path_type=Path))
def gatus(invocation: Invocation, file: Path) -> None:
    """Print a checklist for a Gatus file, or a folder of them. It runs nothing and writes no file."""
    from ivy_heartbeat.gatus.importing import import_gatus

    imported = import_gatus(file)
    losses = _losses(imported)
    complete = sum(task.has_all_conditions for task in imported.tasks)
    disabled = [task.name for task in imported.tasks if task.held_back]
    reply = {
        "ok": True,
        "checklist": imported.checklist,
        "taskCount": len(imported.tasks),
        "withAllConditions": complete,
        "disabled": disabled,
        "notPorted": losses,
    }
    invocation.show(reply, [imported.checklist.removesuffix("\n")])
    for loss in losses:
        place = f'"{loss["task"]}"' if loss["task"] else "Settings"
        warn(one_line(f"{place}: not ported: {loss['what']}: {loss['why']}", 1000))
    for name in disabled:
        warn(f'"{name}": disabled until you have completed it')
    conditions = sum(loss["kind"] == "condition" for loss in losses)
    click.echo(
        f"{counted(len(imported.tasks), 'endpoint')}, {complete} with all their conditions. Not ported: "
        f"{counted(conditions, 'condition')} and {counted(len(losses) - conditions, 'option')}",
        err=True,
    )


def _losses(imported: "Imported") -> list[JsonObject]:
    of_tasks = [(task.name, note) for task in imported.tasks for note in task.losses]
    return [
        {"task": name, **note._asdict()}
        for name, note in [*((None, each) for each in imported.notes), *of_tasks]
    ]
