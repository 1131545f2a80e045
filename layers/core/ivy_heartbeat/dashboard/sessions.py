"""The sign-in, kept in Flask's session cookie.

The cookie is signed with the API token, so changing the token ends every sign-in.
"""

import hashlib
import secrets

from flask import Flask, Request, flash, get_flashed_messages, request, session
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from itsdangerous import URLSafeTimedSerializer

from ivy_heartbeat.dashboard.context import current
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.text import one_line

SIGN_IN_MS = 30 * DAY


class TokenSignedSessions(SecureCookieSessionInterface):
    """Flask's cookie sessions, with the key and the cookie's attributes worked out for each request."""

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


def start_session() -> None:
    """Signs this browser in. Forms that it already has open stay valid."""
    session.permanent = True
    session["csrf"] = csrf_token() or secrets.token_urlsafe(16)
    session["signed_in_at"] = current.now
    # A GET has no Origin header, and it too rewrites the cookie when it takes a flash message out.
    session["https"] = _is_https()


def end_session() -> None:
    session.clear()


def csrf_token() -> str:
    """The value that this browser's forms must send back. Empty unless it is signed in."""
    return str(session.get("csrf", ""))


def is_signed_in() -> bool:
    return bool(csrf_token())


def set_flash(message: str) -> None:
    """Leaves a message for the next page. It replaces any earlier one, which keeps the cookie small."""
    get_flashed_messages()
    flash(one_line(message, 250))


def take_flash() -> str:
    """The message that the last form left. A background refresh, maybe of another tab, does not take it."""
    if "X-Refresh" in request.headers or request.method == "POST" or current.form_error:
        return ""
    return "".join(map(str, get_flashed_messages()))


def _is_https() -> bool:
    """Behind the user's own HTTPS proxy, only the browser's Origin header shows it."""
    return request.is_secure or request.headers.get("Origin", "").startswith("https://")
