"""Turns any exception into an HTTP status and `{"error": "what and why"}`."""

import json
from typing import Any

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.exceptions import RequestValidationError

from ivy_heartbeat.model.config import explain
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.services.failures import status_and_message


def error_response(error: Exception, route: str) -> Response[str]:
    if isinstance(error, RequestValidationError):
        error = InvalidInput("; ".join(map(_explain, error.errors()[:5])))
    status, message = status_and_message(error, route)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return Response(status, "application/json", json.dumps({"error": message}), headers)


def _explain(error: Any) -> str:
    source, *path = error["loc"]
    if not path and error["type"] == "missing":
        return f"the {source} is empty. Send a JSON object"
    if error["type"] == "extra_forbidden":
        error = error | {"msg": "is not a field that can be set here"}
    return explain(error | {"loc": [one_line(str(part), 60) for part in path]})
