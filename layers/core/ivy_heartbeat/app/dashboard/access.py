"""Signs a browser in and out, decides who may see a page or post a form, and shows errors as pages."""

import contextlib
import hashlib
import io
import secrets
from collections.abc import Callable
from typing import TypeVar

from flask import Blueprint, Flask, Request, current_app, g, request, session
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from itsdangerous import URLSafeTimedSerializer
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound, RequestEntityTooLarge
from werkzeug.wrappers import Response

from ivy_heartbeat.app.dashboard import context, forms
from ivy_heartbeat.app.dashboard.context import arg, csrf_token, current, is_signed_in, redirect_to
from ivy_heartbeat.app.dashboard.rendering import error_page, render_page
from ivy_heartbeat.app.operations.access import is_right_token, status_and_message
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.errors import IvyError

ViewT = TypeVar("ViewT", bound=Callable[..., object])

blueprint = Blueprint("sign_in", __name__)
_public_views: set[object] = set()

SIGN_IN_MS = 30 * DAY


class TokenSignedSessions(SecureCookieSessionInterface):
    """Flask's cookie sessions, signed with the API token, so that changing the token ends every sign-in."""

    def get_signing_serializer(self, app: Flask) -> URLSafeTimedSerializer | None:
        if not current.token:
            return None
        return URLSafeTimedSerializer(
            current.token,
            salt=self.salt,
            serializer=self.serializer,
            signer_kwargs={"key_derivation": "hmac", "digest_method": hashlib.sha256},
        )

    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        """Reads the token only if there is a cookie to check, since on AWS that can be slow or fail."""
        if request.path.startswith("/static/") or self.get_cookie_name(app) not in request.cookies:
            return self.session_class()
        try:
            opened = super().open_session(app, request)
        except Exception:  # a page that needs the token gets this error again, and shows it
            return None
        if opened and abs(current.now - opened["signed_in_at"]) >= SIGN_IN_MS:
            return self.session_class()
        return opened

    def get_cookie_name(self, app: Flask) -> str:
        """Ends with the port: browsers share cookies between ports, and two servers may run on one host."""
        name, port = super().get_cookie_name(app), request.headers.get("Host", "").rpartition(":")[2]
        return f"{name}_{port}" if port.isascii() and port.isdecimal() else name

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root or "/"

    def get_cookie_secure(self, app: Flask) -> bool:
        return _is_https() or bool(session.get("https"))


def _is_https() -> bool:
    """Behind the user's own HTTPS proxy, only the browser's Origin header shows it."""
    return request.is_secure or request.headers.get("Origin", "").startswith("https://")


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
    view = current_app.view_functions.get(request.endpoint or "")
    if request.endpoint == "static" or view in _public_views:
        return None
    # The token comes first: if it cannot be read, that is the error to show.
    if not (current.token and is_signed_in()):
        if changes_something:
            return sign_in_form(forms.field("back"), "Your sign-in has ended, so nothing was changed.")
        here = context.this_target()
        return redirect_to(context.target("/login", next="" if here == "/" else here))
    if changes_something:
        if not is_right_token(forms.field("csrf"), csrf_token()):
            message = "this form is not from your present sign-in, so nothing was changed. Open it again"
            return error_page(403, message)
        current.form_is_trusted = True
    return None


@blueprint.get("/login")
@public
def sign_in_page() -> Response:
    return redirect_to(arg("next")) if is_signed_in() else sign_in_form(arg("next"))


@blueprint.post("/login")
@public
def sign_in() -> Response:
    if not is_right_token(forms.field("token").strip(), current.token):
        return sign_in_form(forms.field("next"), "That is not the token. Copy it again, in full.")
    session.permanent = True
    session["csrf"] = csrf_token() or secrets.token_urlsafe(16)  # forms that are already open stay valid
    session["signed_in_at"] = current.now
    # A GET has no Origin header, and it too rewrites the cookie when it takes a flash message out.
    session["https"] = _is_https()
    return redirect_to(forms.field("next"))


@blueprint.post("/logout")
def sign_out() -> Response:
    session.clear()
    return redirect_to("/login")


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
    path, parameters = context.split_target(forms.field("back"))
    as_get = request.environ | {
        "REQUEST_METHOD": "GET",
        "PATH_INFO": path,
        "QUERY_STRING": context.target("", **parameters).removeprefix("?"),
        "CONTENT_LENGTH": "0",
        "wsgi.input": io.BytesIO(),
    }
    posted = context.page_context()
    form_error = posted.form_error = context.FormError.of(error, message, posted.form)
    try:
        with current_app.request_context(as_get), contextlib.suppress(IvyError, HTTPException):
            g.page_context = posted
            page = current_app.make_response(
                current_app.preprocess_request() or current_app.dispatch_request()
            )
            if form_error.shown:
                return page
    finally:
        posted.form_error = None
    return None
