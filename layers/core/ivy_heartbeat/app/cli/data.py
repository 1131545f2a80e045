"""The commands that copy stored data out and in."""

import os
import tempfile
from pathlib import Path

import click

from ivy_heartbeat.app.cli.common import Invocation, ivy_command, marked, problem_lines, warn
from ivy_heartbeat.app.operations.backup import is_backup, restore, write_backup
from ivy_heartbeat.beat.loading import as_saved
from ivy_heartbeat.brain.heart import heart_prompt
from ivy_heartbeat.brain.sync import describe, result_json, sync_now
from ivy_heartbeat.model.errors import IvyError, Refused
from ivy_heartbeat.model.text import counted


@ivy_command("backup", "backup ivy.jsonl", "backup ivy.jsonl --stack ivy-heartbeat")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup_command(invocation: Invocation, file: Path) -> None:
    """Write everything stored to FILE, as JSON Lines."""
    local = invocation.open(create=False)
    try:
        if file.exists() and not (file.is_file() and (is_backup(file) or not file.stat().st_size)):
            raise Refused(f"{file} is not a backup, so it was not overwritten. Choose another name")
        # Written beside it and then renamed, so that a failure leaves the last backup whole.
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            draft = Path(folder, file.name)
            draft.touch(mode=0o600)
            with draft.open("w", encoding="utf-8") as output:
                count = write_backup(local.runtime.board, output)
                output.flush()
                os.fsync(output.fileno())
            if not count:
                raise Refused(f"{local.db} holds nothing to back up. Check --db and --config")
            draft.replace(file)
    except OSError as error:
        raise IvyError(f"cannot write {file}: {error.strerror}") from None
    invocation.show(
        {"ok": True, "path": str(file), "count": count}, [f"Wrote {counted(count, 'record')} to {file}"]
    )


@ivy_command("restore", "restore ivy.jsonl", "restore ivy.jsonl --stack ivy-heartbeat --replace")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", "replace_all", is_flag=True, help="Drop whatever the blackboard holds now.")
def restore_command(invocation: Invocation, file: Path, replace_all: bool) -> None:
    """Load a backup into a blackboard, of either kind."""
    local = invocation.open()
    location = None if local.db_alone else local.runtime.source.location
    count = restore(local.runtime.board, file, replace_all=replace_all, location=location)
    invocation.show({"ok": True, "count": count}, [f"Restored {counted(count, 'record')} to {local.db}"])


@ivy_command("sync", "sync", "sync --stack ivy --json")
def sync_command(invocation: Invocation) -> None:
    """Export knowledge and memories as Markdown, to the checklist's sync path."""
    runtime = invocation.open().runtime
    checklist = as_saved(runtime).or_raise().checklist
    path = checklist.settings.sync_path
    if not path:  # show mistakes in the settings, which may be why there is no path
        for line in problem_lines(checklist.source, (each for each in checklist.problems if not each.name)):
            warn(line)
    result = sync_now(runtime.board, runtime.host, path, actor="cli")
    line = marked("alert" if result.left_alone else "ok", f"{path}: {describe(result)}")
    invocation.show({"ok": True, "result": result_json(result)}, [line])


@ivy_command("heart", "heart", "heart --json")
def heart_command(invocation: Invocation) -> None:
    """Print the Heart prompt, for an assistant's system prompt."""
    board = invocation.read_board()
    if board.checklist.get().loaded_at is None:
        warn("No checklist has been loaded yet. Run `ivy-heartbeat check` first.")
    prompt = heart_prompt(board)
    invocation.show({"ok": True, "prompt": prompt}, [prompt])
