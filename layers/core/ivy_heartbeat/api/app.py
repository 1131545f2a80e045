"""Checks a request's token and hands it to its route, under `serve` and on Lambda."""

import functools
import json
import queue
from collections.abc import Iterable, Mapping
from re import Match
from typing import Any
from urllib.parse import unquote

from aws_lambda_powertools.event_handler import APIGatewayRestResolver, Response
from aws_lambda_powertools.event_handler.api_gateway import ResponseBuilder, Route, Router
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEvent

from ivy_heartbeat import wiring
from ivy_heartbeat.api import request
from ivy_heartbeat.api.errors import error_response
from ivy_heartbeat.api.schemas import PREFIX, served_runtime
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.lambda_handler import Handler, lambda_handler
from ivy_heartbeat.model.errors import IvyError, NotFound
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.services.access import StackToken, TokenSource, check_bearer, require_token

PING_PATHS = f"{PREFIX}/ping/"  # every other path needs the token, even an unknown one

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class Resolver(APIGatewayRestResolver):
    """Powertools' resolver with our errors and path decoding. Each one serves one request at a time."""

    def __init__(self, routers: Iterable[Router]) -> None:
        super().__init__(
            debug=False,  # it would print each event
            enable_validation=True,
            response_validation_error_http_code=500,
            serializer=functools.partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
        )
        for router in routers:
            self.include_router(router, PREFIX)
        self.exception_handler(Exception)(self._failed)
        self.not_found(lambda _: self._failed(NotFound(f"no such route. {PREFIX}/openapi.json lists them")))

    def resolve(self, event: Mapping[str, Any], context: Any) -> JsonObject:
        self.context.clear()  # left over from a refused request, or brought along by a shared router
        # Powertools keeps the event in a class attribute, which threads share. Shadow it on this instance.
        self.current_event = APIGatewayProxyEvent(dict(event), request.parse_json)
        return super().resolve(event, context)

    def _convert_matches_into_route_keys(self, match: Match[str]) -> dict[str, str]:
        return {name: unquote(value) for name, value in match.groupdict().items()}

    def _call_route(self, route: Route, route_arguments: dict[str, str]) -> ResponseBuilder[Any]:
        """Checks the query first. A middleware would be too late: Powertools' validation runs before it."""
        if route in self._static_routes or route in self._dynamic_routes:  # else it is a 404
            known = [parameter.alias for parameter in route.dependant.query_params]
            request.check_query(self.current_event.multi_value_query_string_parameters, known)
        return super()._call_route(route, route_arguments)

    def _failed(self, error: Exception) -> Response[str]:
        route = self.context["_route"]
        return error_response(error, f"{route.method} {route.openapi_path}")


class Api:
    """Answers proxy events. Many threads may call it at once: each borrows a resolver from a pool."""

    def __init__(self, runtime: Runtime, token: TokenSource, routers: Iterable[Router]) -> None:
        self._runtime = runtime
        self._token = token
        self._routers = list(routers)
        self._idle: queue.LifoQueue[Resolver] = queue.LifoQueue()

    def __call__(self, event: JsonObject) -> JsonObject:
        try:
            is_ping = request.route_path(event).startswith(PING_PATHS)
            self._check_token(event, is_ping)
            # Other people's tools call the ping URLs. No ping is lost over a query or body that they add.
            response = self._resolve(request.normalized_event(event, path_only=is_ping))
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

    def _check_token(self, event: JsonObject, is_ping: bool) -> None:
        if not is_ping:
            return check_bearer(request.authorization(event), self._token(), event.get("httpMethod") or "")
        try:
            token = self._token()
        except IvyError:  # a ping has a token of its own, and is not lost because the API's cannot be read
            return None
        return require_token(token)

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
    """A Lambda handler for these routers. It reads the environment when first invoked, not at import."""

    @functools.cache
    def api() -> Api:
        runtime = wiring.lambda_runtime()
        return Api(runtime, StackToken(runtime, wiring.given_api_token(), wiring.api_token_secret()), routers)

    @lambda_handler
    def handler(event: JsonObject, context: object) -> JsonObject:
        return api()(event)

    return handler
