"""The routes that a monitored job calls. Its token is in the path. A query or a body is ignored."""

from typing import Annotated

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.params import Path

from ivy_heartbeat.api.schemas import Served, new_router
from ivy_heartbeat.checks.ping import FAILED, MAX_EXIT_STATUS
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.services.pings import Signal, ping_by_token

router = new_router()

_METHODS = ["GET", "HEAD", "POST"]
_SIGNALS: dict[str, Signal] = {"start": "start", "fail": FAILED}
_SIGNALS |= {str(status): status for status in range(MAX_EXIT_STATUS + 1)}


@router.route("/ping/<token>", _METHODS, summary="Report that a job succeeded")
def ping(runtime: Served, token: str) -> Response[str]:
    ping_by_token(runtime.board, token, 0)
    return Response(200, "text/plain", "OK")


@router.route("/ping/<token>/<signal>", _METHODS, summary="Report a job's start, failure or exit status")
def ping_with_signal(
    runtime: Served, token: str, signal: Annotated[str, Path(description="`start`, `fail`, or 0 to 255.")]
) -> Response[str]:
    if signal not in _SIGNALS:
        raise InvalidInput(
            f"after the token comes start, fail, or an exit status from 0 to {MAX_EXIT_STATUS}"
        )
    ping_by_token(runtime.board, token, _SIGNALS[signal])
    return Response(200, "text/plain", "OK")
