"""Runs the dashboard on Lambda, behind API Gateway."""

from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import unquote_to_bytes
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from apig_wsgi import make_lambda_handler

from ivy_heartbeat.model.record import JsonObject


def proxy_handler(app: WSGIApplication) -> Callable[[JsonObject, Any], JsonObject]:
    """A Lambda handler that tells the app its prefix: the stage, or a custom domain's base path.

    apig-wsgi leaves the prefix empty. It is whatever the browser's path has before the `{proxy+}` part.
    """

    def with_prefix(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        event = environ["apig_wsgi.full_event"]
        route = _segments((event.get("pathParameters") or {}).get("proxy"))
        whole = _segments((event.get("requestContext") or {}).get("path") or event["path"])
        environ["SCRIPT_NAME"] = _wsgi_path(whole[: max(0, len(whole) - len(route))])
        environ["PATH_INFO"] = _wsgi_path(route)
        environ["wsgi.url_scheme"] = environ.get("HTTP_X_FORWARDED_PROTO", "https")
        return app(environ, start_response)

    return make_lambda_handler(with_prefix)


def _segments(path: str | None) -> list[str]:
    return [segment for segment in (path or "").split("/") if segment]


def _wsgi_path(segments: list[str]) -> str:
    """WSGI wants a path percent-decoded, with each byte as one Latin-1 character."""
    return unquote_to_bytes("".join(f"/{segment}" for segment in segments)).decode("latin-1")
