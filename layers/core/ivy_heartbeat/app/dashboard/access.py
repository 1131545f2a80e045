"""Decides who may see a page or post a form, and turns any exception into a page."""

import contextlib
import io
from collections.abc import Callable
from typing import TypeVar

from flask import current_app, g, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound, RequestEntityTooLarge
from werkzeug.wrappers import Response

from ivy_heartbeat.app.dashboard import forms
from ivy_heartbeat.app.dashboard.context import (
    FormError,
    csrf_token,
    current,
    is_signed_in,
    page_context,
    redirect_to,
    split_target,
    target,
    this_target,
)
from ivy_heartbeat.app.dashboard.rendering import error_page, render_page
from ivy_heartbeat.app.operations.access import is_right_token, status_and_message
from ivy_heartbeat.model.errors import IvyError

ViewT = TypeVar("ViewT", bound=Callable[..., object])

_public_views: set[object] = set()


def public(view: ViewT) -> ViewT:
    """Opens a route to those who are not signed in."""
    _public_views.add(view)
    return view


def check_access() -> Response | None:
    """Runs before every view. Gives the response that turns the request away, or None to let it through."""
    changes_something = request.method not in ("GET", "HEAD")
    if changes_something:
        if request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
            return error_page(403, "this form came from another site, so nothing was changed")
        current.form = forms.read_form()
    if (
        request.endpoint == "static"
        or current_app.view_functions.get(request.endpoint or "") in _public_views
    ):
        return None
    # The token comes first: if it cannot be read, that is the error to show.
    if not (current.token and is_signed_in()):
        if changes_something:
            return sign_in_form(forms.field("back"), "Your sign-in has ended, so nothing was changed.")
        here = this_target()
        return redirect_to(target("/login", next="" if here == "/" else here))
    if changes_something:
        if not is_right_token(forms.field("csrf"), csrf_token()):
            message = "this form is not from your present sign-in, so nothing was changed. Open it again"
            return error_page(403, message)
        current.form_is_trusted = True
    return None


def sign_in_form(next_target: str, error: str = "") -> Response:
    status = 401 if error or not current.token else 200
    return render_page("login.html", status, next=next_target, error=error)


def show_error(error: Exception) -> Response:
    """A refused form is shown again. If it cannot be, the error page gives back what was typed."""
    if isinstance(error, NotFound | MethodNotAllowed):
        return error_page(404, "there is no page at this address")
    if isinstance(error, RequestEntityTooLarge):
        return error_page(413, forms.TOO_LARGE)
    if isinstance(error, HTTPException):
        return error_page(error.code or 400, error.description or error.name)
    status, message = status_and_message(error, f"{request.method} {request.url_rule}")
    if isinstance(error, IvyError) and current.form_is_trusted and (page := _form_page(error, message)):
        page.status_code = status
        return page
    return error_page(status, message)


def _form_page(error: IvyError, message: str) -> Response | None:
    """Renders the page that the form came from, with the message. None if the page or the form has gone."""
    path, parameters = split_target(forms.field("back"))
    as_get = request.environ | {
        "REQUEST_METHOD": "GET",
        "PATH_INFO": path,
        "QUERY_STRING": target("", **parameters).removeprefix("?"),
        "CONTENT_LENGTH": "0",
        "wsgi.input": io.BytesIO(),
    }
    context = page_context()
    form_error = context.form_error = FormError.of(error, message, context.form)
    try:
        with current_app.request_context(as_get), contextlib.suppress(IvyError, HTTPException):
            g.page_context = context
            page = current_app.make_response(
                current_app.preprocess_request() or current_app.dispatch_request()
            )
            if form_error.shown:
                return page
    finally:
        context.form_error = None
    return None
