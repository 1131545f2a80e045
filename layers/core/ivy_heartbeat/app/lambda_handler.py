"""What all Lambda handlers share: logs, metrics and the time that is left."""

import functools
import logging
import math
import traceback
from collections.abc import Callable
from typing import Any

from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit
from aws_lambda_powertools.utilities.typing import LambdaContext

from ivy_heartbeat.beat.report import Report
from ivy_heartbeat.beat.runtime import Budget
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.errors import IvyError, safe_text
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.system.logs import PACKAGE, log_through

CLOSING_SECONDS = 20  # before Lambda's timeout, to record the last results and hand over their jobs

Handler = Callable[[Any, LambdaContext], JsonObject]

logger = logging.getLogger(__name__)


def lambda_handler(handle: Handler) -> Handler:
    """Sends the package's logs out as JSON. Events are never logged: they hold tokens."""

    @functools.wraps(handle)
    def handler(event: Any, context: LambdaContext) -> JsonObject:
        _package_logger().append_keys(function=context.function_name, request_id=context.aws_request_id)
        try:
            return handle(event, context)
        except Exception as error:
            failure = IvyError(log_failure(error))
        raise failure  # outside `except`, or Lambda would print the original error, unscrubbed

    return handler


def log_failure(error: Exception) -> str:
    """Logs an error, and gives a text for it that holds no secret.

    A bug is logged with its stack but not its text, which may quote a token from the event.
    """
    stack = "".join(traceback.format_tb(error.__traceback__)).splitlines()
    logger.error("%s", safe_text(error), extra={} if isinstance(error, IvyError) else {"stack": stack})
    return safe_text(error)


def budget_for(context: LambdaContext, at_most_seconds: float = math.inf) -> Budget:
    return Budget(min(at_most_seconds, context.get_remaining_time_in_millis() / SECOND - CLOSING_SECONDS))


def log_report(report: Report) -> None:
    """Logs a beat's counts and sends them as metrics. An idle tick sends nothing, since both cost money."""
    if not report.results and not report.queued:
        return
    checked, alerts, errors = len(report.results), report.count("alert"), report.count("error")
    counts = {"checked": checked, "alerts": alerts, "errors": errors, "queued": len(report.queued)}
    logger.info("beat", extra=counts | {"late_ms": report.late_ms})
    metrics = EphemeralMetrics(namespace="IvyHeartbeat")
    metrics.add_metric("Results", MetricUnit.Count, checked)
    metrics.add_metric("ResultsNotOk", MetricUnit.Count, alerts + errors)
    metrics.flush_metrics()


@functools.cache
def _package_logger() -> Logger:
    # Powertools formats the standard logger of this name, and so those of all our modules.
    json_logger = Logger(service=PACKAGE)
    log_through(json_logger.registered_handler, logging.INFO)
    return json_logger
