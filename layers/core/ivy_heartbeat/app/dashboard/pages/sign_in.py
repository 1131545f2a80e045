"""Signing in and out."""

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.app.dashboard import forms
from ivy_heartbeat.app.dashboard.access import public, sign_in_form
from ivy_heartbeat.app.dashboard.context import (
    arg,
    current,
    end_session,
    is_signed_in,
    redirect_to,
    start_session,
)
from ivy_heartbeat.app.operations.access import is_right_token

blueprint = Blueprint("sign_in", __name__)


@blueprint.get("/login")
@public
def sign_in_page() -> Response:
    return redirect_to(arg("next")) if is_signed_in() else sign_in_form(arg("next"))


@blueprint.post("/login")
@public
def sign_in() -> Response:
    if not is_right_token(forms.field("token").strip(), current.token):
        return sign_in_form(forms.field("next"), "That is not the token. Copy it again, in full.")
    start_session()
    return redirect_to(forms.field("next"))


@blueprint.post("/logout")
def sign_out() -> Response:
    end_session()
    return redirect_to("/login")
