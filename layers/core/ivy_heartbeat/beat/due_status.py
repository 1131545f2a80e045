"""Why a task runs in this beat, or does not."""

from ivy_heartbeat.model.clock import MINUTE, iso
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.schedule.due import is_due, is_running
from ivy_heartbeat.schedule.hours import is_active

NEVER_RUN = "never run"
DISABLED = "disabled"
RUN_ELSEWHERE = "taken by another beat"


class DueStatus(Frozen):
    task: Task
    due: bool
    note: str

    @property
    def disabled(self) -> bool:
        return self.note == DISABLED

    @property
    def reason(self) -> str:
        if self.note in (NEVER_RUN, DISABLED):
            return self.note
        return f"{'due' if self.due else 'not due'} ({self.note})"


def due_status(task: Task, now: int, *, force: bool = False) -> DueStatus:
    state = task.state
    if state.standing != "scheduled":
        return DueStatus(task, False, DISABLED)
    if is_running(state, now):
        return DueStatus(task, False, RUN_ELSEWHERE)
    minutes = None if state.last_run_at is None else max(0, now - state.last_run_at) // MINUTE
    if is_due(task, now):
        return DueStatus(task, True, NEVER_RUN if minutes is None else f"{minutes}m since last")
    if force:
        return DueStatus(task, True, "forced")
    if not is_active(task.schedule, now):
        return DueStatus(task, False, "outside its active hours")
    if minutes is None:
        return DueStatus(task, False, f"first run at {iso(state.due_at or now)}")
    return DueStatus(task, False, f"{minutes}m ago")
