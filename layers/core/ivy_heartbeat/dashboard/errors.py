"""Turns any exception into a page."""

import contextlib
import io

from flask import current_app, g, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound, RequestEntityTooLarge
from werkzeug.wrappers import Response

from ivy_heartbeat.dashboard import forms, urls
from ivy_heartbeat.dashboard.context import current, page_context
from ivy_heartbeat.dashboard.form_errors import FormError
from ivy_heartbeat.dashboard.rendering import error_page
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.services.failures import status_and_message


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
    path, parameters = urls.split_target(forms.field("back"))
    as_get = request.environ | {
        "REQUEST_METHOD": "GET",
        "PATH_INFO": path,
        "QUERY_STRING": urls.target("", **parameters).removeprefix("?"),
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
