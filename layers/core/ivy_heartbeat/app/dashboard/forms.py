"""Reads the fields of a posted form, and keeps what is needed to show a refused one again."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from urllib.parse import unquote_to_bytes

import msgspec
from flask import request
from markupsafe import Markup

from ivy_heartbeat.app.dashboard.context import Form, current
from ivy_heartbeat.model.clock import format_duration, parse_duration
from ivy_heartbeat.model.errors import FieldProblem, InvalidFields, InvalidInput, Refused, TooLarge
from ivy_heartbeat.model.text import one_line

_FRACTIONS = ("confidence", "importance", "exposure_current", "exposure_desired")
MAX_FORM_BYTES = 1_000_000
MAX_FORM_FIELDS = 500
TOO_LARGE = (
    f"the form is over the limit of {MAX_FORM_BYTES:,} bytes or {MAX_FORM_FIELDS} fields. "
    "Go back and shorten it"
)


class StaleForm(Refused):
    """Someone else changed a field after the form was opened."""

    def __init__(self, saved: dict[str, str], updates: dict[str, str]) -> None:
        super().__init__(
            "this was changed elsewhere while the form was open, so nothing was saved. "
            "Save again to keep what the form shows"
        )
        self.saved = saved  # the stored text of each field that the form would overwrite
        self.updates = updates  # what to change in the form, so that the next save goes through


class FormError(msgspec.Struct):
    """A refused form. Its page is shown again, with the reason and what was typed."""

    message: str
    typed: Form
    problems: list[FieldProblem] = msgspec.field(default_factory=list)
    saved: dict[str, str] = msgspec.field(default_factory=dict)  # see `StaleForm`
    shown: bool = False
    _labels: dict[str, list[str]] = msgspec.field(default_factory=lambda: defaultdict(list))
    _in_form: bool = False

    @classmethod
    def of(cls, error: Exception, message: str, typed: Form) -> "FormError":
        if isinstance(error, StaleForm):
            updated = typed.copy()
            for name, text in error.updates.items():
                updated[name] = text
            return cls(message, updated, saved=error.saved)
        return cls(message, typed, error.problems if isinstance(error, InvalidFields) else [])

    @property
    def form_id(self) -> str:
        return self.typed.get("form", "")

    def render_fields(self, body: Callable[[Form], Markup]) -> Markup:
        """Renders the form's fields with what was typed. Each reports its label through `add_field`."""
        self._in_form = True
        try:
            return body(self.typed)
        finally:
            self._in_form = False

    def add_field(self, name: str, label: str) -> bool:
        """Notes the label of a field that is being rendered. True if that field is at fault."""
        if not self._in_form:
            return False
        self._labels[name].append(label.striptags() if isinstance(label, Markup) else label)
        place = (name, len(self._labels[name]) - 1)
        return name in self.saved or place in map(self._place, self.problems)

    def label(self, name: str) -> str:
        return next(iter(self._labels.get(name, [])), name)

    def show(self) -> list[str]:
        """Gives a message for each problem, and notes that the page had a place for them."""
        self.shown = True
        places = [self._place(problem) for problem in self.problems]
        if not places or None in places:
            return [self.message]
        messages = []
        for problem, (name, row) in zip(self.problems, filter(None, places), strict=True):
            labels = self._labels[name]
            label = f"{labels[row]} (row {row + 1})" if len(labels) > 1 else labels[row]
            messages.append(f"“{label}”: {problem.message}")
        return messages

    def _place(self, problem: FieldProblem) -> tuple[str, int] | None:
        """Finds a problem's field and row: `("traits", 2, "name")` is the third field named `traits.name`."""
        for length in range(len(problem.path), 0, -1):
            path = problem.path[:length]
            name = ".".join(part for part in path if isinstance(part, str))
            row = next((part for part in path[:-1] if isinstance(part, int)), 0)
            if row < len(self._labels.get(name, [])):
                return name, row
        return None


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
