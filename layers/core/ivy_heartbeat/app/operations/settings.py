"""The checklist's settings, for a caller that is not a tick."""

from ivy_heartbeat.beat.loading import preview
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.checklist.sources import UnreadableChecklist
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.errors import InvalidInput, Refused
from ivy_heartbeat.persona.gate import Situation, current_situation, situation_under


def settings_as_saved(runtime: Runtime) -> Settings:
    """Gives the checklist's present settings or, while it cannot be read, those that were last stored."""
    try:
        return preview(runtime)[0].settings
    except UnreadableChecklist as error:
        stored = runtime.board.checklist.get()
        if not stored.location:
            raise InvalidInput(f"the time zone and the channels come from the checklist: {error}") from None
        return stored.settings


def saved_situation(runtime: Runtime) -> Situation:
    """The personas' situation by the checklist as it is saved now, with edits that no tick has read yet."""
    try:
        loaded, tasks = preview(runtime)
    except (UnreadableChecklist, Refused):  # missing, or not the one that this blackboard serves
        return current_situation(runtime.board, runtime.host)
    return situation_under(runtime.board, runtime.host, loaded.settings, tasks)
