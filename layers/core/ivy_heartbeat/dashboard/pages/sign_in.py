"""Signing in and out, and the static files."""

import secrets

from werkzeug.wrappers import Response

from ivy_heartbeat.dashboard.cookies import SIGN_IN
from ivy_heartbeat.dashboard.rendering import STATIC_TYPES, static_text, static_version
from ivy_heartbeat.dashboard.routes import Routes
from ivy_heartbeat.dashboard.visit import Visit
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.services.access import is_right_token

routes = Routes()


@routes.page("/login")
def sign_in_page(visit: Visit) -> Response:
    return visit.go(visit.arg("next")) if visit.csrf else _ask(visit, visit.arg("next"))


@routes.action("/login")
def sign_in(visit: Visit) -> Response:
    if not is_right_token(visit.field("token").strip(), visit.token):
        return _ask(visit, visit.field("next"), "That is not the token. Copy it again, in full.")
    response = visit.go(visit.field("next"))
    visit.cookies.write(response, SIGN_IN, visit.csrf or secrets.token_urlsafe(16))
    return response


@routes.action("/logout")
def sign_out(visit: Visit) -> Response:
    response = visit.go("/login")
    visit.cookies.remove(response, SIGN_IN)
    return response


@routes.page("/static/<name>")
def static_file(visit: Visit, name: str) -> Response:
    if name not in STATIC_TYPES:
        raise NotFound("there is no such file")
    caching = "public, max-age=31536000, immutable" if visit.arg("v") == static_version(name) else "no-cache"
    return Response(static_text(name), mimetype=STATIC_TYPES[name], headers={"Cache-Control": caching})


def ask_again(visit: Visit) -> Response:
    return _ask(visit, visit.field("back"), "Your sign-in has ended, so nothing was changed.")


def _ask(visit: Visit, next_place: str, trouble: str = "") -> Response:
    status = 401 if trouble or not visit.token else 200
    return visit.page("login.html", status, next=next_place, trouble=trouble)
