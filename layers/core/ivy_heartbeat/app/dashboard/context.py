"""What every view and template needs of a request: its context, its query string, links and redirects.

A *target* is a path with its query, as routes are written: `/task?name=Disk`. An *href* is a target with the
prefix that the browser sees before it, such as API Gateway's stage: `/live/task?name=Disk`.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Callable
from typing import cast
from urllib.parse import parse_qsl, quote, urlencode

from flask import current_app, flash, g, get_flashed_messages, redirect, request, session
from markupsafe import Markup
from msgspec import Struct, field
from werkzeug.datastructures import MultiDict
from werkzeug.local import LocalProxy
from werkzeug.wrappers import Response

from ivy_heartbeat.app.operations.access import TokenSource
from ivy_heartbeat.app.operations.outline import Outline, OutlineCache
from ivy_heartbeat.app.operations.status import Deliveries
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.tasks import LoadedChecklist
from ivy_heartbeat.model.errors import FieldProblem, InvalidFields, InvalidInput, Refused
from ivy_heartbeat.model.text import one_line

Form = MultiDict[str, str]

ACTOR = "dashboard"  # who the event log says made a change
_LOCAL_PATH = re.compile(r"/|(/[A-Za-z0-9_-]+)+")
_CURSOR = re.compile(r"[ -~]{1,200}")


class StaleForm(Refused):
    """Someone else changed a field after the form was opened."""

    def __init__(self, saved: dict[str, str], updates: dict[str, str]) -> None:
        super().__init__(
            "this was changed elsewhere while the form was open, so nothing was saved. "
            "Save again to keep what the form shows"
        )
        self.saved = saved  # the stored text of each field that the form would overwrite
        self.updates = updates  # what to change in the form, so that the next save goes through


class FormError(Struct):
    """A refused form. Its page is shown again, with the reason and what was typed."""

    message: str
    typed: Form
    problems: list[FieldProblem] = field(default_factory=list)
    saved: dict[str, str] = field(default_factory=dict)  # see `StaleForm`
    shown: bool = False
    _labels: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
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


class PageContext(Struct, kw_only=True, dict=True):
    """Lasts for one request."""

    runtime: Runtime
    read_token: TokenSource
    outlines: OutlineCache
    demo: bool
    now: int
    form: Form = field(default_factory=Form)  # empty until a posted form has passed its size limits
    form_is_trusted: bool = False  # it came from a signed-in page of ours
    form_error: FormError | None = None
    remark: str = ""  # added to the message that a saved form leaves

    @property
    def board(self) -> Blackboard:
        return self.runtime.board

    @functools.cached_property
    def checklist(self) -> LoadedChecklist:
        return self.board.checklist.get()

    @functools.cached_property
    def outline(self) -> Outline:
        return self.outlines.get(self.board, self.checklist)

    @functools.cached_property
    def deliveries(self) -> Deliveries:
        return Deliveries(self.board)

    @property
    def token(self) -> str:
        """The API token, or "" if none is set. It is read once, so a failure to read it is raised again."""
        if isinstance(self._token_or_error, Exception):
            raise self._token_or_error
        return self._token_or_error

    @functools.cached_property
    def _token_or_error(self) -> str | Exception:
        try:
            return self.read_token()
        except Exception as error:
            return error


def page_context() -> PageContext:
    """This request's context, made at its first use."""
    if "page_context" not in g:
        g.page_context = current_app.config["NEW_PAGE_CONTEXT"]()
    return cast(PageContext, g.page_context)


current = cast(PageContext, LocalProxy(page_context))


def csrf_token() -> str:
    """The value that this browser's forms must send back. Empty unless it is signed in."""
    return str(session.get("csrf", ""))


def is_signed_in() -> bool:
    return bool(csrf_token())


def take_flash() -> str:
    """The message that the last form left. A background refresh, maybe of another tab, does not take it."""
    if "X-Refresh" in request.headers or request.method == "POST" or current.form_error:
        return ""
    return "".join(map(str, get_flashed_messages()))


def query() -> dict[str, str]:
    """The query string. Of a repeated parameter, the last value counts."""
    return dict(request.args.items(multi=True))


def arg(name: str) -> str:
    return query().get(name, "")


def cursor(name: str = "cursor") -> str | None:
    if arg(name) and not _CURSOR.fullmatch(arg(name)):
        raise InvalidInput("this address names no place in the list. Start from its first page")
    return arg(name) or None


def page_number(name: str = "page") -> int:
    return int(arg(name)) if re.fullmatch("[1-9][0-9]{0,5}", arg(name)) else 1


def target(path: str, /, **parameters: object) -> str:
    """Joins a path and its query. Empty values are left out."""
    given = {name: value for name, value in parameters.items() if value}
    return f"{path}?{urlencode(given, quote_via=quote, errors='replace')}" if given else path


def split_target(untrusted: str) -> tuple[str, dict[str, str]]:
    """The path and query of a target that a browser sent. One that could lead off the site becomes `/`."""
    path, _, parameters = untrusted.partition("?")
    return (path, dict(parse_qsl(parameters))) if _LOCAL_PATH.fullmatch(path) else ("/", {})


def this_target(**changes: object) -> str:
    """The page being shown, with these parameters changed."""
    return target(quote(request.path), **(query() | changes))


def href(path: str, /, **parameters: object) -> str:
    return quote(request.script_root) + target(path, **parameters)


def this_href(**changes: object) -> str:
    return href(this_target(**changes))


def safe_href(untrusted: str) -> str:
    """A link to a target that a browser sent. It always stays within the dashboard."""
    path, parameters = split_target(untrusted)
    return href(path, **parameters)


def redirect_to(untrusted: str, message: str = "", anchor: str = "") -> Response:
    """Sends the browser to a page of the dashboard, which shows `message` once."""
    if message:
        get_flashed_messages()  # drops any earlier one, which keeps the cookie small
        flash(one_line(f"{message} {current.remark}", 250))
    address = safe_href(untrusted) + (f"#{quote(anchor)}" if anchor else "")
    if "X-Script" in request.headers:  # `fetch` would follow a redirect, and hide its anchor from the script
        return Response(status=204, headers={"X-Location": address})
    return redirect(address, 303)


def redirect_back(message: str, anchor: str = "", **changes: object) -> Response:
    """Sends the browser back to the page that the form was on. A form with fields closes its editor."""
    path, parameters = split_target(current.form.get("back", ""))
    closed = {"edit": ""} if "form" in current.form else {}
    return redirect_to(target(path, **(parameters | closed | changes)), message, anchor)
