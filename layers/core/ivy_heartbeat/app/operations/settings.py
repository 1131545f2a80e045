"""The personas' situation, for a caller that is not a tick."""

from ivy_heartbeat.beat.loading import as_saved
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.persona.gate import Situation, situation_under


def saved_situation(runtime: Runtime) -> Situation:
    """The personas' situation by the checklist as it is saved now, with edits that no tick has read yet."""
    checklist, tasks, _ = as_saved(runtime)
    return situation_under(runtime.board, runtime.host, checklist.settings, tasks)
