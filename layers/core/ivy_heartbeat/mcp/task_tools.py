"""The tools for one task."""

from typing import Annotated

from pydantic import Field

from ivy_heartbeat.alerts.mutes import Target
from ivy_heartbeat.mcp.installation import ACTOR, Installation
from ivy_heartbeat.mcp.replies import as_data, local_time, tick_warning
from ivy_heartbeat.model.activity import RESULT_EVENT
from ivy_heartbeat.model.clock import parse_duration
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.services import runs
from ivy_heartbeat.services.activity import Filter, find_events
from ivy_heartbeat.services.groups import task_named
from ivy_heartbeat.services.mutes import end_mute, list_mutes, set_mute

WAIT_SECONDS = 35  # longer than a check's usual timeout, and shorter than clients wait for a tool

TaskName = Annotated[str, Field(description="The task's name, as `pulse` shows it.")]


class TaskTools(Frozen):
    installation: Installation

    def task_log(
        self, name: TaskName, limit: Annotated[int, Field(ge=1, le=100, description="How many results.")] = 10
    ) -> JsonObject:
        """One task's latest results, newest first, with the details of the newest.

        A status is `ok`, `alert` (something is wrong) or `error` (the check could not look).
        """
        board, timezone = self.installation.board, self.installation.timezone()
        task = task_named(board, name)
        events = find_events(board, Filter(task=task.name, type=RESULT_EVENT, limit=limit)).items
        return as_data(
            {
                "task": task.name,
                "type": task.definition.type,
                "enabled": task.enabled,
                "schedule": str(task.schedule),
                "nextRunAt": local_time(task.state.due_at, timezone),
                "results": [
                    {
                        "at": local_time(event.at, timezone),
                        "status": event.metadata.get("status"),
                        "summary": event.summary,
                    }
                    for event in events
                ],
                "latestDetails": events[0].metadata if events else {},
            }
        )

    def run_task(self, name: TaskName) -> JsonObject:
        """Runs a task of the checklist now, due or not, and records the result like any other.

        The run may send notices: a reminder or briefing is sent, and a failing check alerts. If `state` is
        `finished`, the reply has the result. Otherwise read it with `task_log` a minute later.
        """
        runtime, is_stack = self.installation.runtime, self.installation.is_stack
        run = runs.run_task(runtime, name, actor=ACTOR, is_stack=is_stack, wait_seconds=WAIT_SECONDS)
        task, state = run.task.name, run.task.state
        if run.has_finished:
            result = {"status": state.last_status, "summary": state.last_summary}
            return as_data({"task": task, "state": "finished", **result})
        if run.why_left_to_tick:
            message = f"The next tick will run it, because {run.why_left_to_tick}."
            return {"task": task, "state": "queued", "message": message, **tick_warning(runtime.board)}
        return {"task": task, "state": "running", "message": "It has not finished yet."}

    def mute(
        self,
        name: TaskName,
        duration: Annotated[str, Field(description="Like 30m, 2h or 1d. `off` ends the task's mute.")],
    ) -> JsonObject:
        """Holds back one task's notices for a while. It is still checked. Do this only if the user asks.

        It replaces the task's earlier mute. When it ends, the user hears where things stand.
        """
        board = self.installation.board
        task = task_named(board, name)
        if duration.strip().lower() == "off":
            end_mute(board, Target(task.name), actor=ACTOR)
        else:
            set_mute(board, Target(task.name), _milliseconds(duration), actor=ACTOR)
        until = max(list_mutes(board, [task.definition]).values(), default=None)  # a group's may last longer
        return {"task": task.name, "mutedUntil": local_time(until, self.installation.timezone())}


def _milliseconds(duration: str) -> int:
    try:
        return parse_duration(duration)
    except ValueError:
        raise InvalidInput("duration: give a number and a unit, like 30m, 2h or 1d, or else off") from None
