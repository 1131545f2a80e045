"""`ivy-heartbeat check`."""

import contextlib
import sys
from collections.abc import Iterator

import click

from ivy_heartbeat.beat.dry_run import dry_run as run_dry
from ivy_heartbeat.beat.options import TickOptions
from ivy_heartbeat.beat.report import Progress, Report
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.cli.check_output import report_lines
from ivy_heartbeat.cli.common import Invocation, ivy_command, problem_lines, warn
from ivy_heartbeat.model.errors import IvyError, NotFound
from ivy_heartbeat.services.groups import tasks_as_saved, tasks_in
from ivy_heartbeat.services.report_json import report_json
from ivy_heartbeat.wiring import Local

_SECONDS_BETWEEN_TICKS = 60


@ivy_command(
    "check",
    "check",
    "check --dry-run",
    'check --force --only "Calendar Conflicts" --verbose',
    "check --quiet --config ~/ops/checklist.md",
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
def command(
    invocation: Invocation,
    dry_run: bool,
    verbose: bool,
    force: bool,
    only: tuple[str, ...],
    groups: tuple[str, ...],
    quiet: bool,
    adopt: bool,
) -> None:
    """Run the tasks that are due, and record their results."""
    local = invocation.open(create=not dry_run)
    if groups:
        only += _names_in(groups, local.runtime, adopt)
    with _progress_bar(wanted=not (quiet or dry_run or invocation.json)) as on_progress:
        options = TickOptions(
            dry_run=dry_run, force=force, only=only, adopt=adopt, list_all=True, on_progress=on_progress
        )
        report = (run_dry if dry_run else _tick)(local.runtime, options)

    try:
        reply = report_json(local.runtime, report) if invocation.json else {}
        invocation.show(reply, report_lines(report, verbose=verbose, quiet=quiet))
        _explain(report)
    finally:
        # Notices go out even if the output has nowhere to go.
        _wait_for_jobs(local, keep_ticking=not (only or dry_run))
    if report.failures:
        raise click.ClickException(report.failure)
    if local.message_queue.failure:
        sys.exit(1)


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


def _names_in(groups: tuple[str, ...], runtime: Runtime, adopt: bool) -> tuple[str, ...]:
    tasks = tasks_in(tasks_as_saved(runtime, adopt=adopt), groups)
    names = tuple(task.name for task in tasks if task.state.standing != "faulty")
    if not names:
        raise NotFound("a problem stops every task in the group. See `ivy-heartbeat validate`")
    return names


def _explain(report: Report) -> None:
    checklist = report.checklist
    if checklist.bundled:
        warn(f"There is no checklist at {checklist.location} yet, so the bundled one is in use.")
    if report.nothing_to_run:
        warn(report.nothing_to_run)
    for line in problem_lines(checklist.source, checklist.problems):
        warn(line)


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
