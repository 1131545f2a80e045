"""BeatFunction: one tick, from the schedule, by hand or for `check --stack`."""

# ruff: noqa: E402
import gc

# Collect garbage seldom. Imports make many objects and free few, so this comes first.
gc.set_threshold(100_000)

from datetime import datetime

import msgspec
from aws_lambda_powertools.utilities.typing import LambdaContext

from ivy_heartbeat.app import wiring
from ivy_heartbeat.app.lambda_handler import budget_for, lambda_handler, log_report
from ivy_heartbeat.app.operations.report_json import lambda_reply
from ivy_heartbeat.beat.report import TickOptions
from ivy_heartbeat.beat.runtime import Budget
from ivy_heartbeat.beat.tick import tick
from ivy_heartbeat.model.clock import to_millis
from ivy_heartbeat.model.errors import InvalidInput, IvyError, NotFound, Refused
from ivy_heartbeat.model.record import JsonObject, replace

USAGE = 'Give a scheduled event, {"dryRun": true}, {"force": true} or {"only": "Name"}'


class Request(msgspec.Struct, forbid_unknown_fields=True, rename="camel"):
    """Strict, so that a misspelt dry run does not run anything."""

    dry_run: bool = False
    force: bool = False
    only: str | None = None
    adopt: bool = False


@lambda_handler
def handler(event: object, context: LambdaContext) -> JsonObject:
    budget = budget_for(context, wiring.lambda_beat_seconds())
    if isinstance(event, dict) and event.keys() == {"check"}:
        return _check(event["check"], budget)
    options = TickOptions(**_asked(event), follow_up=True, budget=budget)
    runtime = wiring.lambda_runtime()
    report = tick(runtime, options)
    log_report(report)
    if report.failures:
        raise IvyError(report.failure)  # the alarm counts failed invocations
    return lambda_reply(runtime, report)


def _check(given: object, budget: Budget) -> JsonObject:
    """Gives what `check --stack` prints. Its user sees what goes wrong, so that need not raise the alarm."""
    from ivy_heartbeat.app.cli.check import CheckFlags, output_of, tick_options  # no tick needs click

    try:
        flags = msgspec.convert(given, CheckFlags)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{error}. Deploy the stack with the command line's version") from None
    runtime = wiring.lambda_runtime()
    try:
        report = tick(runtime, replace(tick_options(runtime, flags), budget=budget))
    except (NotFound, Refused) as error:
        return {"refused": str(error)}
    log_report(report)
    return msgspec.structs.asdict(output_of(runtime, report, flags))


def _asked(event: object) -> JsonObject:
    if not isinstance(event, dict):
        raise InvalidInput(f"the event is not a JSON object. {USAGE}")
    if event.get("detail-type") == "Scheduled Event":
        return {"scheduled_at": _scheduled_at(event)}
    for key, value in event.items():
        try:
            msgspec.convert({key: value}, Request)
        except msgspec.ValidationError:
            why = (
                "has a value of the wrong type" if key in Request.__struct_encode_fields__ else "is not known"
            )
            raise InvalidInput(f"the event's key {key!r} {why}. {USAGE}") from None
    return msgspec.structs.asdict(msgspec.convert(event, Request))


def _scheduled_at(event: JsonObject) -> int | None:
    try:
        return to_millis(datetime.fromisoformat(event["time"]))
    except (KeyError, TypeError, ValueError):  # a hand-made event; the tick goes by the clock
        return None
