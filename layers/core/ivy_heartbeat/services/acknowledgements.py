"""Acknowledges an incident: someone knows of it, so its reminders stop. Its end is still told."""

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.history.changes import Change, with_history
from ivy_heartbeat.model.activity import new_event
from ivy_heartbeat.model.errors import InvalidInput, Refused
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.model.text import one_line

MAX_NOTE_LENGTH = 500  # it is part of the task's state, which every result writes again


def acknowledge(board: Blackboard, name: str, *, actor: str, note: str = "", incident_id: str = "") -> Task:
    """Marks the task's open incident. Doing so again changes nothing, unless it comes with a new note.

    With `incident_id`, any other incident is refused: a page may still show one that has ended.
    """
    if len(note) > MAX_NOTE_LENGTH:
        raise InvalidInput(f"the note is over the limit of {MAX_NOTE_LENGTH} characters. Shorten it")
    note = one_line(note, MAX_NOTE_LENGTH)

    def change(task: Task) -> Change:
        incident, now = task.state.incident, board.clock()
        if incident is None:
            raise Refused(f"{name!r} has no open incident, so there is nothing to acknowledge")
        if incident_id not in ("", task.state.incident_id):
            raise Refused(f"that incident of {name!r} has ended, and another has opened. Look at it first")
        if incident.acknowledged_at is not None and note in ("", incident.acknowledged_note):
            return Change(task.state, [])
        incident = replace(incident, acknowledged_at=now, acknowledged_note=note)
        state, history = with_history(board, task, replace(task.state, incident=incident), now)
        summary = f"{name}: acknowledged" + (f" ({note})" if note else "")
        event = new_event("incident_acknowledged", summary, now, actor=actor, task=name, checkName=name)
        return Change(state, [*history, board.events.put(event)])

    return board.tasks.update(name, change)
