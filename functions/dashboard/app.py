"""DashboardFunction: every path outside the API."""

import functools

from ivy_heartbeat import wiring
from ivy_heartbeat.dashboard.app import Dashboard, create_dashboard
from ivy_heartbeat.lambda_handler import lambda_handler
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.services.access import StackToken


@functools.cache
def _dashboard() -> Dashboard:
    runtime = wiring.lambda_runtime()
    return create_dashboard(runtime, StackToken(runtime, wiring.given_api_token(), wiring.api_token_secret()))


@lambda_handler
def handler(event: JsonObject, context: object) -> JsonObject:
    return _dashboard()(event)
