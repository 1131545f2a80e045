"""DashboardFunction: every path outside the API."""

import functools
from collections.abc import Callable

from ivy_heartbeat.app import wiring
from ivy_heartbeat.app.dashboard.app import create_dashboard, proxy_handler
from ivy_heartbeat.app.lambda_handler import lambda_handler
from ivy_heartbeat.app.operations.access import StackToken
from ivy_heartbeat.model.record import JsonObject


@functools.cache
def _dashboard() -> Callable[[JsonObject, object], JsonObject]:
    runtime = wiring.lambda_runtime()
    token = StackToken(runtime, wiring.given_api_token(), wiring.api_token_secret())
    return proxy_handler(create_dashboard(runtime, token))


@lambda_handler
def handler(event: JsonObject, context: object) -> JsonObject:
    return _dashboard()(event, context)
