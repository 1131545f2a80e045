"""What `check` asks of a beat, and what it prints. A stack's beat does the same for `check --stack`."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from ivy_heartbeat.beat.due_status import DueStatus
from ivy_heartbeat.beat.options import TickOptions
from ivy_heartbeat.beat.report import Report
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.cli.common import marked, problem_lines
from ivy_heartbeat.model.clock import MINUTE, SECOND, iso
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.schedule import Schedule
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.services.groups import tasks_as_saved, tasks_in
from ivy_heartbeat.services.report_json import cut_for_lambda, report_json

if TYPE_CHECKING:
    from ivy_heartbeat.beat.evaluate import Evaluated

NO_ITEMS = "No checklist items found"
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


def tick_options(runtime: Runtime, flags: CheckFlags) -> TickOptions:
    only = flags.only
    if flags.groups:
        tasks = tasks_in(tasks_as_saved(runtime, adopt=flags.adopt), flags.groups)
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
