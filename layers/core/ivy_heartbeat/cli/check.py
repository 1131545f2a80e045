"""`ivy-heartbeat check`."""

import contextlib
import json
import sys
from collections.abc import Iterator
from typing import Any

import click
import msgspec

from ivy_heartbeat.beat.dry_run import dry_run
from ivy_heartbeat.beat.options import TickOptions
from ivy_heartbeat.beat.report import Progress, Report
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.cli.check_output import CheckFlags, Output, output_of, tick_options
from ivy_heartbeat.cli.common import Invocation, ivy_command, warn
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.wiring import BEAT_CLIENT, Local

_SECONDS_BETWEEN_TICKS = 60


@ivy_command(
    "check",
    "check",
    "check --dry-run",
    'check --force --only "Calendar Conflicts" --verbose',
    "check --quiet --config ~/ops/checklist.md",
    "check --stack ivy-heartbeat --force --only Site",
)
@click.option("--once", is_flag=True, expose_value=False, help="Run one beat and exit (the default).")
@click.option("--dry-run", is_flag=True, help="Say what would run. Evaluates and writes nothing.")
@click.option("--verbose", "-v", is_flag=True, help="Add each task's details and duration.")
@click.option("--force", is_flag=True, help="Run enabled tasks even if they are not due.")
@click.option("--only", metavar="NAME", multiple=True, help="Look at this task alone. May be repeated.")
@click.option(
    "--group", "groups", metavar="NAME", multiple=True, help="Look at this group alone. May be repeated."
)
@click.option("--quiet", "-q", is_flag=True, help="Print only trouble, for cron.")
@click.option("--adopt", is_flag=True, help="Let a blackboard that served another checklist serve this one.")
def command(invocation: Invocation, **given: Any) -> None:
    """Run the tasks that are due, and record their results. A stack's tasks run on the stack."""
    flags = CheckFlags(**given, json=invocation.json)
    if invocation.stack and (invocation.config or invocation.db):
        raise click.UsageError("--stack does not go with --config or --db: a stack runs its own checklist.")
    local = invocation.open(create=not flags.dry_run)
    output = _check_on_stack(local, flags) if invocation.stack else _check_here(local.runtime, flags)
    try:
        invocation.show(output.reply, output.lines)
        for warning in output.warnings:
            warn(warning)
    finally:
        # Notices go out even if the output has nowhere to go.
        _wait_for_jobs(local, keep_ticking=not (flags.only or flags.groups or flags.dry_run))
    if output.failure:
        raise click.ClickException(output.failure)
    if local.message_queue.failure:
        sys.exit(1)


def _check_here(runtime: Runtime, flags: CheckFlags) -> Output:
    with _progress_bar(wanted=not (flags.quiet or flags.dry_run or flags.json)) as on_progress:
        options = replace(tick_options(runtime, flags), on_progress=on_progress)
        report = (dry_run if flags.dry_run else _tick)(runtime, options)
    return output_of(runtime, report, flags)


def _check_on_stack(local: Local, flags: CheckFlags) -> Output:
    """Invokes the stack's beat, and waits for it."""
    from botocore.exceptions import BotoCoreError, ClientError

    stack, function = local.runtime.stack, local.outputs.get("BeatFunctionName", "")
    try:
        answer = local.runtime.host.aws(BEAT_CLIENT).invoke(
            FunctionName=function, Payload=msgspec.json.encode({"check": flags})
        )
        reply = json.load(answer["Payload"])
    except (BotoCoreError, ClientError) as error:
        raise IvyError(f"no answer from the beat of the stack {stack}: {error}") from None
    if "FunctionError" in answer:
        raise IvyError(f"the beat of the stack {stack} failed: {reply.get('errorMessage')}")
    if "refused" in reply:
        raise IvyError(reply["refused"])
    return msgspec.convert(reply, Output)


def _tick(runtime: Runtime, options: TickOptions) -> Report:
    from ivy_heartbeat.beat.tick import tick  # a dry run starts sooner without it

    return tick(runtime, options)


def _wait_for_jobs(local: Local, *, keep_ticking: bool) -> None:
    """Waits for the beat's jobs, and goes on ticking while a slow one, such as an agent's command, runs.

    systemd and launchd start no other `check` until this one ends, so nothing else would run tasks meanwhile.
    """
    while not local.message_queue.drain(_SECONDS_BETWEEN_TICKS if keep_ticking else None):
        try:
            if failure := _tick(local.runtime, TickOptions()).failure:
                warn(failure)
        except IvyError as error:
            warn(str(error))


@contextlib.contextmanager
def _progress_bar(*, wanted: bool) -> Iterator[Progress | None]:
    if not (wanted and sys.stdout.isatty() and sys.stderr.isatty()):
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = ("Checking", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        row = bar.add_task("", visible=False)
        yield lambda done, total: bar.update(row, completed=done, total=total, visible=True)
