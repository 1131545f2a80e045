"""A beat's report as `check --json` prints it and the beat Lambda returns it."""

import json

from ivy_heartbeat.beat.report import Report
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.model.checklist import Checklist, Problem
from ivy_heartbeat.model.clock import iso
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.system.secrets import masked_config

_LISTS = ("results", "dueResults")
_LAMBDA_LIST_BYTES = 2_000_000  # each; a reply may have 6 MB


def report_json(runtime: Runtime, report: Report) -> JsonObject:
    reply: JsonObject = {
        "ok": not report.failures,
        "timestamp": iso(report.at),
        "checked": len(report.results),
        "alerts": report.count("alert"),
        "errors": report.count("error"),
        "skipped": report.skipped,
        "disabled": report.disabled,
        "results": [
            {
                "item": _item(runtime, evaluated.claim.task),
                "status": evaluated.result.status,
                "summary": evaluated.result.summary,
                "details": evaluated.result.details,
                "durationMs": evaluated.duration_ms,
            }
            for evaluated in report.results
        ],
        "dueResults": [
            {
                "item": _item(runtime, decision.task),
                "isDue": decision.due,
                "lastRun": optional_iso(decision.task.state.last_run_at),
                "reason": decision.reason,
            }
            for decision in report.decisions
        ],
        "problems": [problem_json(problem) for problem in report.checklist.problems],
    }
    extras = {"queued": len(report.queued), "error": report.failure}
    return reply | {key: value for key, value in extras.items() if value}


def lambda_reply(runtime: Runtime, report: Report) -> JsonObject:
    """Gives the report cut to Lambda's size limit. Only a dry run lists the tasks that are not due."""
    reply = report_json(runtime, report)
    if not report.dry_run:
        reply["dueResults"] = [each for each in reply["dueResults"] if each["isDue"]]
    return cut_for_lambda(reply)


def cut_for_lambda(report: JsonObject) -> JsonObject:
    reply = dict(report)
    for name in _LISTS:
        # Trouble is the last to be cut.
        by_worth = sorted(enumerate(reply[name]), key=lambda entry: entry[1].get("status") == "ok")
        size, kept = 0, set()
        for index, entry in by_worth:
            size += len(json.dumps(entry))
            if size > _LAMBDA_LIST_BYTES:
                reply["truncated"] = True
                break
            kept.add(index)
        reply[name] = [entry for index, entry in enumerate(reply[name]) if index in kept]
    return reply


def verdict_json(checklist: Checklist) -> JsonObject:
    """Says whether a parsed checklist is valid: it has a task, and no problem."""
    return {
        "ok": bool(checklist.tasks) and not checklist.problems,
        "taskCount": len(checklist.tasks),
        "problems": [problem_json(problem) for problem in checklist.problems],
        "warnings": [problem_json(warning) for warning in checklist.warnings],
        "whyEmpty": checklist.why_empty or None,
    }


def problem_json(problem: Problem) -> JsonObject:
    return {"name": problem.name, "line": problem.line, "message": problem.message}


def optional_iso(at: int | None) -> str | None:
    return None if at is None else iso(at)


def shown_config(runtime: Runtime, task: Task) -> JsonObject:
    return masked_config(runtime.checks[task.definition.type].config, task.config)


def _item(runtime: Runtime, task: Task) -> JsonObject:
    definition = task.definition
    return {
        "name": definition.name,
        "type": definition.type,
        "severity": definition.severity,
        "channels": list(definition.channels),
        "enabled": task.enabled,
        "description": definition.description,
        "config": shown_config(runtime, task),
    }
