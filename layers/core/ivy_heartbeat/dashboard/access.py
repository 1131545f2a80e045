"""Decides who may see a page or post a form. A route needs a sign-in unless it is marked `@public`."""

from collections.abc import Callable
from typing import TypeVar

from flask import current_app, request
from werkzeug.wrappers import Response

from ivy_heartbeat.dashboard import forms, urls
from ivy_heartbeat.dashboard.context import current
from ivy_heartbeat.dashboard.rendering import error_page, render_page
from ivy_heartbeat.dashboard.sessions import csrf_token, is_signed_in
from ivy_heartbeat.services.access import is_right_token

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
        here = urls.this_target()
        return urls.redirect_to(urls.target("/login", next="" if here == "/" else here))
    if changes_something:
        if not is_right_token(forms.field("csrf"), csrf_token()):
            message = "this form is not from your present sign-in, so nothing was changed. Open it again"
            return error_page(403, message)
        current.form_is_trusted = True
    return None


def sign_in_form(next_target: str, error: str = "") -> Response:
    status = 401 if error or not current.token else 200
    return render_page("login.html", status, next=next_target, error=error)
