"""Signing in and out."""

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.dashboard import forms, urls
from ivy_heartbeat.dashboard.access import public, sign_in_form
from ivy_heartbeat.dashboard.context import current
from ivy_heartbeat.dashboard.sessions import end_session, is_signed_in, start_session
from ivy_heartbeat.services.access import is_right_token

blueprint = Blueprint("sign_in", __name__)


@blueprint.get("/login")
@public
def sign_in_page() -> Response:
    return urls.redirect_to(urls.arg("next")) if is_signed_in() else sign_in_form(urls.arg("next"))


@blueprint.post("/login")
@public
def sign_in() -> Response:
    if not is_right_token(forms.field("token").strip(), current.token):
        return sign_in_form(forms.field("next"), "That is not the token. Copy it again, in full.")
    start_session()
    return urls.redirect_to(forms.field("next"))


@blueprint.post("/logout")
def sign_out() -> Response:
    end_session()
    return urls.redirect_to("/login")
