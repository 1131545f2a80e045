"""`ivy-heartbeat sync`."""

from ivy_heartbeat.beat.reconcile.preview import preview
from ivy_heartbeat.brain.sync import describe, result_json, sync_now
from ivy_heartbeat.cli.common import Invocation, ivy_command, marked, problem_lines, warn


@ivy_command("sync", "sync", "sync --stack ivy --json")
def command(invocation: Invocation) -> None:
    """Export knowledge and memories as Markdown, to the checklist's sync path."""
    runtime = invocation.open().runtime
    checklist, _ = preview(runtime, adopt=False)  # the file as it is now, even if no beat has loaded it
    path = checklist.settings.sync_path
    if not path:  # show mistakes in the settings, which may be why there is no path
        for line in problem_lines(checklist.source, (each for each in checklist.problems if not each.name)):
            warn(line)
    result = sync_now(runtime.board, runtime.host, path, actor="cli")
    line = marked("alert" if result.left_alone else "ok", f"{path}: {describe(result)}")
    invocation.show({"ok": True, "result": result_json(result)}, [line])
