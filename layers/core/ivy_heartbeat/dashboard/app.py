"""Puts the pages behind the sign-in, for `serve` and for the Lambda alike."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from werkzeug.exceptions import HTTPException
from werkzeug.routing import Map
from werkzeug.wrappers import Response

from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.dashboard.cookies import FLASH, SIGN_IN
from ivy_heartbeat.dashboard.pages import brain, human, overview, personalities, sign_in, task, task_list
from ivy_heartbeat.dashboard.proxy import Request, proxy_response, read_form, read_request
from ivy_heartbeat.dashboard.visit import Refusal, View, Visit, own_place, place
from ivy_heartbeat.model.errors import IvyError, NotFound
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.services.access import TokenSource, is_right_token
from ivy_heartbeat.services.failures import status_and_message

Dashboard = Callable[[JsonObject], JsonObject]

_PARTS = (sign_in, overview, task_list, task, personalities, human, brain)
ADDRESSES = Map([rule for part in _PARTS for rule in part.routes.rules]).bind("")
_OPEN = (sign_in.sign_in_page, sign_in.sign_in)


def create_dashboard(runtime: Runtime, token: TokenSource, *, demo: bool = False) -> Dashboard:
    """What it gives may be called from many threads at once."""

    def dashboard(event: JsonObject) -> JsonObject:
        visit = Visit(runtime=runtime, request=read_request(event), now=runtime.clock(), demo=demo)
        try:
            response = _answer(visit, token, event)
        except Exception as error:
            response = _error_page(visit, *status_and_message(error, "dashboard"))
        return proxy_response(response, visit.request)

    return dashboard


def _answer(visit: Visit, token: TokenSource, event: JsonObject) -> Response:
    request = visit.request
    view, arguments = _find(request)
    if view is sign_in.static_file:  # an error page needs its styles too
        return view(visit, **arguments)
    visit.token = token()
    visit.csrf = visit.cookies.read(SIGN_IN)
    is_action = request.method not in ("GET", "HEAD")
    if is_action:
        if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            return _error_page(visit, 403, "this form came from another site, so nothing was changed")
        visit.form = read_form(event)
    if view in _OPEN:
        return view(visit)
    if not visit.csrf:
        if is_action:
            return sign_in.ask_again(visit)
        return visit.go(place("/login", next=visit.here() if visit.here() != "/" else ""))
    return _act(visit, view, arguments) if is_action else _show(visit, view, arguments)


def _find(request: Request) -> tuple[View, dict[str, Any]]:
    try:
        view, arguments = ADDRESSES.match(request.path, request.method)
    except HTTPException:
        return _nowhere, {}
    return view, dict(arguments)


def _nowhere(visit: Visit) -> Response:
    raise NotFound("there is no page at this address")


def _show(visit: Visit, view: View, arguments: dict[str, Any]) -> Response:
    if "x-refresh" not in visit.request.headers:  # or another tab's refresh would use it up
        visit.flash = visit.cookies.read(FLASH)
    response = view(visit, **arguments)
    if visit.flash:
        visit.cookies.remove(response, FLASH)
    return response


def _act(visit: Visit, view: View, arguments: dict[str, Any]) -> Response:
    if not is_right_token(visit.field("csrf"), visit.csrf):
        return _error_page(
            visit, 403, "this form is not from your present sign-in, so nothing was changed. Open it again"
        )
    try:
        return view(visit, **arguments)
    except IvyError as error:
        return _refuse(visit, *status_and_message(error, "dashboard"))


def _refuse(visit: Visit, status: int, message: str) -> Response:
    """Shows the form's page again. Where that or the form has gone, the error page keeps what was typed."""
    path, query = own_place(visit.field("back"))
    refusal = Refusal(message, visit.form)
    again = replace(
        visit, request=replace(visit.request, method="GET", path=path, query=query), refusal=refusal
    )
    view, arguments = _find(again.request)
    with contextlib.suppress(IvyError):
        response = view(again, **arguments)
        if refusal.shown:
            response.status_code = status
            return response
    return _error_page(visit, status, message)


def _error_page(visit: Visit, status: int, message: str) -> Response:
    return visit.page("error.html", status, code=status, message=message)
