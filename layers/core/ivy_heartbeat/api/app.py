"""Puts routers behind the token, for `serve` and for a Lambda alike."""

import contextlib
import functools
import json
import queue
from collections.abc import Iterable, Mapping
from re import Match
from typing import Any
from urllib.parse import unquote

from aws_lambda_powertools.event_handler import APIGatewayRestResolver, Response
from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEvent

from ivy_heartbeat import wiring
from ivy_heartbeat.api import request
from ivy_heartbeat.api.errors import error_response
from ivy_heartbeat.api.schemas import PREFIX, served_runtime
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.lambda_handler import Handler, lambda_handler
from ivy_heartbeat.model.errors import IvyError, NotFound
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.services.access import StackToken, TokenSource, is_right_token
from ivy_heartbeat.services.failures import Unauthorized

OPEN_PATHS = f"{PREFIX}/ping/"  # all else needs the token, whether or not it is a route

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class Resolver(APIGatewayRestResolver):
    """Serves one request at a time."""

    def __init__(self, routers: Iterable[Router]) -> None:
        super().__init__(
            debug=False,  # it would print each event
            enable_validation=True,
            response_validation_error_http_code=500,
            serializer=functools.partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
        )
        for router in routers:
            self.include_router(router, PREFIX)
        self.context.clear()  # a router brings along that of the last resolver to include it
        self.exception_handler(Exception)(self._failed)
        self.not_found(lambda _: self._failed(NotFound(f"no such route. {PREFIX}/openapi.json lists them")))

    def resolve(self, event: Mapping[str, Any], context: Any) -> JsonObject:
        # Powertools keeps the event on a class that all threads share. This one hides it.
        self.current_event = APIGatewayProxyEvent(dict(event), request.parse_json)
        return super().resolve(event, context)

    def _convert_matches_into_route_keys(self, match: Match[str]) -> dict[str, str]:
        return {name: unquote(value) for name, value in match.groupdict().items()}

    def _failed(self, error: Exception) -> Response[str]:
        route = self.context["_route"]
        return error_response(error, f"{route.method} {route.openapi_path}")


class Api:
    """May be called from many threads at once."""

    def __init__(self, runtime: Runtime, token: TokenSource, routers: Iterable[Router]) -> None:
        self._runtime = runtime
        self._token = token
        self._routers = list(routers)
        self._idle: queue.LifoQueue[Resolver] = queue.LifoQueue()

    def __call__(self, event: JsonObject) -> JsonObject:
        try:
            is_open = request.route_path(event).startswith(OPEN_PATHS)
            self._admit(event, is_open)
            response = self._resolve(request.plain_event(event, with_body=not is_open))
        except Exception as error:
            failure = error_response(error, "before routing")
            response = {"statusCode": failure.status_code, "headers": failure.headers, "body": failure.body}
        routed = {name: values[0] for name, values in response.get("multiValueHeaders", {}).items()}
        return {
            "statusCode": int(response["statusCode"]),
            "headers": response.get("headers", routed) | _HEADERS,
            "body": response["body"],
            "isBase64Encoded": False,
        }

    def _admit(self, event: JsonObject, is_open: bool) -> None:
        expected = None
        # A ping has a token of its own, and is not lost just because the API's cannot be read.
        with contextlib.suppress(IvyError) if is_open else contextlib.nullcontext():
            expected = self._token()
        if expected == "":
            raise Unauthorized("no API token is set, so nothing is served. Set IVY_API_TOKEN")
        if not (is_open or is_right_token(request.bearer_token(event), expected or "")):
            raise Unauthorized("the token is missing or wrong. Send `Authorization: Bearer <token>`")

    def _resolve(self, event: JsonObject) -> JsonObject:
        try:
            resolver = self._idle.get_nowait()
        except queue.Empty:
            resolver = Resolver(self._routers)
            resolver.dependency_overrides[served_runtime] = lambda: self._runtime
        try:
            return resolver.resolve(event, None)
        finally:
            self._idle.put(resolver)


def api_handler(*routers: Router) -> Handler:
    """Reads the environment at the first invocation, not at import."""

    @functools.cache
    def api() -> Api:
        runtime = wiring.lambda_runtime()
        return Api(runtime, StackToken(runtime, wiring.given_api_token(), wiring.api_token_secret()), routers)

    @lambda_handler
    def handler(event: JsonObject, context: object) -> JsonObject:
        return api()(event)

    return handler
