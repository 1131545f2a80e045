"""A beat's report as text."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from ivy_heartbeat.beat.due_status import DueStatus
from ivy_heartbeat.beat.report import Report
from ivy_heartbeat.cli.common import marked
from ivy_heartbeat.model.clock import MINUTE, SECOND, iso
from ivy_heartbeat.model.schedule import Schedule
from ivy_heartbeat.model.text import counted

if TYPE_CHECKING:
    from ivy_heartbeat.beat.evaluate import Evaluated

NO_ITEMS = "No checklist items found"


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
        elif not decision.disabled:
            yield "  " + marked(None, f"{name}: skipped (not due, {decision.note})")
        elif verbose:
            yield "  " + marked(None, f"{name}: disabled")
    for evaluated in results.values():  # parents and dependents of the tasks that were asked for
        yield from _result_lines(evaluated, verbose)
    counts = [f"{len(report.results)} checked", counted(report.count("alert"), "alert")]
    if errors := report.count("error"):
        counts.append(counted(errors, "error"))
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
