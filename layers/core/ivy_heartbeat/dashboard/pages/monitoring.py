"""The routes that need no sign-in: the status page, its badges, the health check and the metrics."""

from flask import Blueprint, current_app, request
from werkzeug.wrappers import Response

from ivy_heartbeat.dashboard import urls
from ivy_heartbeat.dashboard.access import public
from ivy_heartbeat.dashboard.context import current
from ivy_heartbeat.dashboard.rendering import static_version
from ivy_heartbeat.dashboard.status_page import badge_svg, page_html
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.model.lazy import load
from ivy_heartbeat.services.access import check_bearer
from ivy_heartbeat.services.failures import status_and_message
from ivy_heartbeat.services.public_status import KEPT_FOR, PublicStatus, PublicStatusCache
from ivy_heartbeat.services.status import tick_status

_MAY_BE_CACHED = {"Cache-Control": f"public, max-age={KEPT_FOR // SECOND}"}
_REFUSALS = {401: "Send either token as `Authorization: Bearer <token>`", 404: "Not found"}

blueprint = Blueprint("monitoring", __name__)
blueprint.record_once(lambda setup: setup.app.extensions.update(public_status=PublicStatusCache()))


@blueprint.get("/healthz")
@public
def health() -> Response:
    running = tick_status(current.board).running
    return Response("ok\n" if running else "not ticking\n", 200 if running else 503, mimetype="text/plain")


@blueprint.get("/status")
@public
def status_page() -> Response:
    files = (urls.href(f"/static/{name}", v=static_version(name)) for name in ("status.css", "status.js"))
    return Response(page_html(_public_status(), *files), mimetype="text/html", headers=_MAY_BE_CACHED)


@blueprint.get("/badge/<path:file_name>")
@public
def badge(file_name: str) -> Response:
    tasks = _public_status().tasks
    # The app has taken leading and doubled slashes out of the path, and a name may have had some.
    as_routed = (task for name, task in tasks.items() if "/" in name and _as_routed(name) == file_name)
    task = tasks.get(file_name.removesuffix(".svg")) or next(as_routed, None)
    if task is None or not file_name.endswith(".svg"):
        raise NotFound("no public task has this name")
    return Response(badge_svg(task), mimetype="image/svg+xml", headers=_MAY_BE_CACHED)


@blueprint.get("/metrics")
@public
def metrics() -> Response:
    check_bearer(request.headers.get("Authorization", ""), current.token, request.method)
    module = load("ivy_heartbeat.services.metrics")  # prometheus_client is slow to import
    return Response(module.metrics_text(current.board), content_type=module.CONTENT_TYPE)


@blueprint.errorhandler(Exception)
def refuse(error: Exception) -> Response:
    """Answers with the status alone. Anyone can read this, and an error's text may name a path or a table."""
    status, _ = status_and_message(error, f"{request.method} {request.url_rule}")
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return Response(f"{_REFUSALS.get(status, 'Unavailable')}\n", status, headers, mimetype="text/plain")


def _public_status() -> PublicStatus:
    status: PublicStatus = current_app.extensions["public_status"].get(current.board)
    if not status.tasks:
        raise NotFound("no task is public")
    return status


def _as_routed(name: str) -> str:
    return "/".join(filter(None, f"{name}.svg".split("/")))
