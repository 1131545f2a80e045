"""Reads the fields of a posted form."""

from urllib.parse import unquote_to_bytes

from flask import request

from ivy_heartbeat.dashboard.context import Form, FormError, current
from ivy_heartbeat.model.clock import parse_duration
from ivy_heartbeat.model.errors import InvalidInput, TooLarge
from ivy_heartbeat.model.text import one_line

MAX_FORM_BYTES = 1_000_000
MAX_FORM_FIELDS = 500
TOO_LARGE = (
    f"the form is over the limit of {MAX_FORM_BYTES:,} bytes or {MAX_FORM_FIELDS} fields. "
    "Go back and shorten it"
)


def read_form() -> Form:
    """Flask's form, with Unix line ends. Flask itself neither counts the fields nor refuses bad UTF-8."""
    body = request.get_data()
    if body.count(b"&") >= MAX_FORM_FIELDS:
        raise TooLarge(TOO_LARGE)
    try:
        unquote_to_bytes(body).decode()
    except UnicodeDecodeError:
        raise InvalidInput("the form is not UTF-8") from None
    return Form((name, value.replace("\r\n", "\n")) for name, value in request.form.items(multi=True))


def field(name: str) -> str:
    return current.form.get(name, "")


def duration(name: str) -> int:
    """A field like `5m`, in milliseconds."""
    try:
        return parse_duration(one_line(field(name), 60))
    except ValueError as error:
        raise InvalidInput(str(error)) from None


def changed_fields() -> dict[str, str]:
    """The fields that the user changed. Saving only these keeps someone else's edit of another field.

    The form carries each field's first value in a hidden field named `was.<name>`.
    """
    names = [name.removeprefix("was.") for name in current.form if name.startswith("was.")]
    return {name: field(name) for name in names if field(name) != field(f"was.{name}")}


def error_for(form_id: str) -> FormError | None:
    """Why the form with this id was just refused, if it was."""
    error = current.form_error
    return error if error and error.form_id == form_id else None
