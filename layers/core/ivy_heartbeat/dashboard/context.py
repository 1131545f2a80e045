"""What every view and template needs besides Flask's `request`. Import `current` to get it."""

import functools
from typing import cast

from flask import current_app, g
from msgspec import Struct, field
from werkzeug.local import LocalProxy

from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.checklist import LoadedChecklist
from ivy_heartbeat.dashboard.form_errors import Form, FormError
from ivy_heartbeat.services.access import TokenSource
from ivy_heartbeat.services.deliveries import Deliveries
from ivy_heartbeat.services.outline import Outline, OutlineCache

ACTOR = "dashboard"  # who the event log says made a change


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
