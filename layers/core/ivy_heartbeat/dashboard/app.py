"""The dashboard as a Flask app. `serve` runs it directly, and Lambda through `api_gateway.py`.

To add pages, write a module with a `blueprint` in `pages/` and list it in `_PAGES`.
"""

from collections.abc import Iterable
from datetime import timedelta
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, request
from werkzeug.wrappers import Response

from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.dashboard.access import check_access
from ivy_heartbeat.dashboard.context import PageContext
from ivy_heartbeat.dashboard.errors import show_error
from ivy_heartbeat.dashboard.forms import MAX_FORM_BYTES
from ivy_heartbeat.dashboard.pages import (
    brain,
    human,
    incidents,
    memories,
    monitoring,
    mutes,
    overview,
    persona,
    personalities,
    reminders,
    sign_in,
    task,
    task_actions,
    task_list,
)
from ivy_heartbeat.dashboard.rendering import static_version
from ivy_heartbeat.dashboard.sessions import SIGN_IN_MS, TokenSignedSessions
from ivy_heartbeat.services.access import TokenSource
from ivy_heartbeat.services.outline import OutlineCache

_PAGES = (
    sign_in,
    overview,
    task_list,
    task,
    task_actions,
    incidents,
    reminders,
    mutes,
    personalities,
    persona,
    human,
    brain,
    memories,
    monitoring,
)

_DEFAULT_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Dashboard(Flask):
    session_interface = TokenSignedSessions()

    def wsgi_app(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        """Ignores doubled and trailing slashes. Flask would redirect, to a host that a proxy may hide."""
        environ["PATH_INFO"] = "/" + "/".join(filter(None, environ["PATH_INFO"].split("/")))
        return super().wsgi_app(environ, start_response)


def create_dashboard(runtime: Runtime, token: TokenSource, *, demo: bool = False) -> Flask:
    app, outlines = _Dashboard(__name__), OutlineCache()
    app.config.update(
        DEBUG=False,  # whatever FLASK_DEBUG says
        MAX_CONTENT_LENGTH=MAX_FORM_BYTES,
        MAX_FORM_MEMORY_SIZE=MAX_FORM_BYTES,
        NEW_PAGE_CONTEXT=lambda: PageContext(
            runtime=runtime, read_token=token, outlines=outlines, demo=demo, now=runtime.clock()
        ),
        PERMANENT_SESSION_LIFETIME=timedelta(milliseconds=SIGN_IN_MS),
        PROVIDE_AUTOMATIC_OPTIONS=False,
        SESSION_COOKIE_NAME="ivy_sign_in",
        SESSION_COOKIE_SAMESITE="Lax",  # sent with a link from another site, but not with its forms
        SESSION_REFRESH_EACH_REQUEST=False,
    )
    app.before_request(check_access)
    app.after_request(_add_headers)
    app.register_error_handler(Exception, show_error)
    for module in _PAGES:
        app.register_blueprint(module.blueprint)
    return app


def _add_headers(response: Response) -> Response:
    """Adds the security headers. A static file may be cached for good if its link names its version."""
    is_file = request.endpoint == "static" and response.status_code == 200
    if is_file and request.args.get("v") == static_version(request.path.rpartition("/")[2]):
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
    for name, value in _DEFAULT_HEADERS.items():
        response.headers.setdefault(name, value)
    return response
