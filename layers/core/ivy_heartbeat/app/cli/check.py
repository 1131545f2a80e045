"""`ivy-heartbeat check`, and the lines that it prints. A stack's beat makes the same lines for `--stack`."""

import contextlib
import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click
import msgspec

from ivy_heartbeat.app.cli.common import Invocation, ivy_command, marked, problem_lines, warn
from ivy_heartbeat.app.operations.report_json import cut_for_lambda, report_json
from ivy_heartbeat.app.operations.tasks import checklist_to_act_on, tasks_in
from ivy_heartbeat.app.wiring import BEAT_CLIENT, Local
from ivy_heartbeat.beat.report import Progress, Report, TickOptions
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.beat.selection import DueStatus
from ivy_heartbeat.beat.tick import dry_run, tick
from ivy_heartbeat.model.clock import MINUTE, SECOND, iso
from ivy_heartbeat.model.errors import IvyError, NotFound
from ivy_heartbeat.model.record import Frozen, JsonObject, replace
from ivy_heartbeat.model.task import Schedule
from ivy_heartbeat.model.text import counted

if TYPE_CHECKING:
    from ivy_heartbeat.beat.evaluate import Evaluated

NO_ITEMS = "No checklist items found"
_SECONDS_BETWEEN_TICKS = 60
_LAMBDA_TEXT_BYTES = 4_000_000  # a reply may have 6 MB


class CheckFlags(Frozen, kw_only=True, forbid_unknown_fields=True):
    dry_run: bool = False
    force: bool = False
    only: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    adopt: bool = False
    verbose: bool = False
    quiet: bool = False
    json: bool = False


class Output(Frozen):
    reply: JsonObject  # under --json
    lines: list[str]  # otherwise
    warnings: list[str]
    failure: str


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
        report = (dry_run if flags.dry_run else tick)(runtime, options)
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


def _wait_for_jobs(local: Local, *, keep_ticking: bool) -> None:
    """Waits for the beat's jobs, and goes on ticking while a slow one, such as an agent's command, runs.

    systemd and launchd start no other `check` until this one ends, so nothing else would run tasks meanwhile.
    """
    while not local.message_queue.drain(_SECONDS_BETWEEN_TICKS if keep_ticking else None):
        try:
            if failure := tick(local.runtime, TickOptions()).failure:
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


def tick_options(runtime: Runtime, flags: CheckFlags) -> TickOptions:
    only = flags.only
    if flags.groups:
        tasks = tasks_in(checklist_to_act_on(runtime, adopt=flags.adopt).tasks, flags.groups)
        names = tuple(task.name for task in tasks if task.state.standing != "faulty")
        if not names:
            raise NotFound("a problem stops every task in the group. See `ivy-heartbeat validate`")
        only += names
    return TickOptions(dry_run=flags.dry_run, force=flags.force, only=only, adopt=flags.adopt, list_all=True)


def output_of(runtime: Runtime, report: Report, flags: CheckFlags) -> Output:
    reply = report_json(runtime, report) if flags.json else {}
    lines = [] if flags.json else list(report_lines(report, verbose=flags.verbose, quiet=flags.quiet))
    if runtime.host.on_lambda:
        reply, lines = reply and cut_for_lambda(reply), _cut_for_lambda(lines)
    return Output(reply, lines, list(_warnings(report)), report.failure)


def _cut_for_lambda(lines: list[str]) -> list[str]:
    size = 0
    for count, line in enumerate(lines):
        if (size := size + len(json.dumps(line)) + 2) > _LAMBDA_TEXT_BYTES:
            return [*lines[:count], "The rest is too long for Lambda's reply. See `observe`", lines[-1]]
    return lines


def _warnings(report: Report) -> Iterator[str]:
    checklist = report.checklist
    if checklist.bundled:
        yield f"There is no checklist at {checklist.location} yet, so the bundled one is in use."
    if report.nothing_to_run:
        yield report.nothing_to_run
    yield from problem_lines(checklist.source, checklist.problems)


def report_lines(report: Report, *, verbose: bool, quiet: bool) -> Iterator[str]:
    if report.failures and not report.decisions:
        return
    if report.nothing_to_run:
        yield NO_ITEMS
    elif report.dry_run:
        yield from _dry_run_lines(report)
    elif quiet:
        for evaluated in report.results:
            if evaluated.result.status != "ok":
                yield from _result_lines(evaluated, verbose)
    else:
        yield from _beat_lines(report, verbose)


def _beat_lines(report: Report, verbose: bool) -> Iterator[str]:
    yield click.style(f"ivy-heartbeat check — {iso(report.at)}", bold=True)
    results = {evaluated.claim.task.name: evaluated for evaluated in report.results}
    for decision in report.decisions:
        name = decision.task.name
        if name in results:
            yield from _result_lines(results.pop(name), verbose)
        elif name in report.queued:
            yield f"  → {name}: handed to a worker, since it may take long. `observe` will have its result"
        elif not decision.disabled:
            yield "  " + marked(None, f"{name}: skipped (not due, {decision.note})")
        elif verbose:
            yield "  " + marked(None, f"{name}: disabled")
    for evaluated in results.values():  # parents and dependents of the tasks that were asked for
        yield from _result_lines(evaluated, verbose)
    counts = [f"{len(report.results)} checked", counted(report.count("alert"), "alert")]
    if errors := report.count("error"):
        counts.append(counted(errors, "error"))
    if report.queued:
        counts.append(f"{len(report.queued)} queued")
    yield ""
    yield ", ".join([*counts, f"{report.skipped} skipped (not due)"])


def _result_lines(evaluated: "Evaluated", verbose: bool) -> Iterator[str]:
    result = evaluated.result
    yield "  " + marked(result.status, f"{evaluated.claim.task.name}: {result.status} ({result.summary})")
    if verbose:
        for key, value in result.details.items():
            yield click.style(f"      {key}: {json.dumps(value, ensure_ascii=False)}", dim=True)
        yield click.style(f"      duration: {evaluated.duration_ms}ms", dim=True)


def _dry_run_lines(report: Report) -> Iterator[str]:
    yield click.style("ivy-heartbeat check --dry-run", bold=True)
    yield from ("  " + _dry_run_line(decision) for decision in report.decisions)
    due = sum(decision.due for decision in report.decisions)
    yield ""
    yield f"{due} would run, {report.skipped} not due, {report.disabled} disabled"


def _dry_run_line(decision: DueStatus) -> str:
    name = decision.task.name
    if decision.disabled:
        return marked(None, f"{name}: disabled")
    if decision.due:
        return f"→ {name}: {click.style('DUE', fg='green')} ({decision.note})"
    return f"→ {name}: NOT DUE ({decision.note}, {_schedule_text(decision.task.schedule)})"


def _schedule_text(schedule: Schedule) -> str:
    if schedule.at:
        return f"at: {schedule.at}"
    if schedule.cron:
        return f"cron: {schedule.cron}"
    minutes, rest = divmod(schedule.interval_ms, MINUTE)
    return f"interval: {schedule.interval_ms // SECOND}s" if rest else f"interval: {minutes}m"
