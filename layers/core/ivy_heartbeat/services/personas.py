"""The one persona use case that needs the checklist file. The others are in `persona`."""

from ivy_heartbeat.beat.reconcile.preview import preview
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.checklist.sources import UnreadableChecklist
from ivy_heartbeat.model.errors import Refused
from ivy_heartbeat.persona.situation import Situation, current_situation, situation_under


def saved_situation(runtime: Runtime) -> Situation:
    """The personas' situation by the checklist as it is saved now, with edits that no tick has read yet."""
    try:
        loaded, tasks = preview(runtime)
    except (UnreadableChecklist, Refused):  # missing, or not the one that this blackboard serves
        return current_situation(runtime.board, runtime.host)
    return situation_under(runtime.board, runtime.host, loaded.settings, tasks)
