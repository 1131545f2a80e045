"""Does for `serve` what API Gateway does on AWS: sends `/api/` to the API, and the rest to the dashboard."""

import base64
from collections.abc import Callable, Iterable
from urllib.parse import quote, urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wrappers import Request, Response

from ivy_heartbeat.model.record import JsonObject


class Gateway:
    """A WSGI app. The API takes API Gateway's proxy events, so its requests are turned into those."""

    def __init__(self, api: Callable[[JsonObject], JsonObject], dashboard: WSGIApplication) -> None:
        self._api = api
        self._dashboard = dashboard

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = _encoded_path(environ)
        if not path.startswith("/api/"):
            return self._dashboard(environ, start_response)
        reply = self._api(_proxy_event(Request(environ), path))
        return Response(reply["body"], reply["statusCode"], reply["headers"])(environ, start_response)


def _encoded_path(environ: WSGIEnvironment) -> str:
    """The path as it was sent. PATH_INFO is decoded, so a / in a task's name would look like a separator."""
    target = environ["REQUEST_URI"]
    path = target.partition("?")[0] if target.startswith("/") else urlsplit(target).path
    return quote(path, safe="/%", encoding="latin-1")


def _proxy_event(request: Request, path: str) -> JsonObject:
    return {
        "path": path,
        "httpMethod": request.method,
        "headers": dict(request.headers),
        "multiValueQueryStringParameters": request.args.to_dict(flat=False),
        "requestContext": {"path": path, "stage": "$default"},
        "body": base64.b64encode(request.get_data()).decode(),
        "isBase64Encoded": True,
    }
