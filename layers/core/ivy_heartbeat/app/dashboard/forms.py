"""Reads the fields of a posted form."""

import re
from collections.abc import Mapping
from urllib.parse import unquote_to_bytes

from flask import request

from ivy_heartbeat.app.dashboard.context import Form, FormError, StaleForm, current
from ivy_heartbeat.model.clock import format_duration, parse_duration
from ivy_heartbeat.model.errors import FieldProblem, InvalidFields, InvalidInput, TooLarge
from ivy_heartbeat.model.text import one_line

_FRACTIONS = ("confidence", "importance", "exposure_current", "exposure_desired")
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


def invalid(name: str, message: str) -> InvalidFields:
    """The error to raise for one field. The form shows the message after that field's label."""
    return InvalidFields(f"{name}: {message}", [FieldProblem((name,), message)])


def duration(name: str, *, shortest: int = 0, longest: int | None = None) -> int:
    """A field like `5m`, in milliseconds."""
    try:
        span = parse_duration(with_decimal_point(one_line(field(name), 60)))
    except ValueError as error:
        raise invalid(name, str(error)) from None
    if span < shortest:
        raise invalid(name, f"should be at least {format_duration(shortest)}")
    if longest is not None and span > longest:
        raise invalid(name, f"should be at most {format_duration(longest)}")
    return span


def with_decimal_point(number: str) -> str:
    """Reads `0,5` as `0.5`, since many phones offer only a comma. `1,000` could mean either, and is left."""
    return re.sub(r"^(\s*\d*),(\d{1,2}(?![\d,.]))", r"\1.\2", number)


def with_decimal_points(typed: Mapping[str, str]) -> dict[str, str]:
    """Applies `with_decimal_point` to the fields that hold a fraction."""
    return {name: with_decimal_point(text) if name in _FRACTIONS else text for name, text in typed.items()}


def fields(*names: str) -> dict[str, str]:
    return with_decimal_points({name: field(name) for name in names})


def changed_fields(stored: Mapping[str, str] | None = None) -> dict[str, str]:
    """The fields that the user changed. Saving only these keeps someone else's edit of another field.

    The form carries each field's first value in a hidden field named `was.<name>` (the macro `ui.was`).
    `stored` is the text that a form opened now would show. With it, `StaleForm` is raised if a save would
    overwrite someone else's edit, or if the user saves an untouched form whose values are out of date.
    """
    first = {name[4:]: text for name, text in current.form.items() if name.startswith("was.")}
    changed = {name: field(name) for name, text in first.items() if field(name) != text}
    now = {name: text.replace("\r\n", "\n") for name, text in (stored or {}).items() if name in first}
    outdated = {name: text for name, text in now.items() if text not in (first[name], field(name))}
    contested = {name: text for name, text in outdated.items() if name in changed or not changed}
    if contested:
        untouched = {name: text for name, text in outdated.items() if name not in contested}
        raise StaleForm(contested, untouched | {f"was.{name}": text for name, text in outdated.items()})
    if outdated:
        current.remark = "Another field was changed elsewhere meanwhile, and keeps that change."
    return changed


def is_at_fault(name: str, label: str) -> bool:
    """For the macros that render a field: reports its label, and tells whether to mark it."""
    return current.form_error is not None and current.form_error.add_field(name, label)


def error_for(form_id: str) -> FormError | None:
    """Why the form with this id was just refused, if it was."""
    error = current.form_error
    return error if error and error.form_id == form_id else None
