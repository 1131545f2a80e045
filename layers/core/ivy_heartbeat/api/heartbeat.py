"""The routes that show the heartbeat and change its tasks."""

from functools import partial
from typing import Annotated

from pydantic import Field

from ivy_heartbeat.api.schemas import (
    ACTOR,
    PAGE_SIZE,
    Body,
    Changes,
    Cursor,
    Done,
    Group,
    Limit,
    Listing,
    Reply,
    Served,
    UndeliveredView,
    new_router,
    paged,
)
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.brain.heart import heart_prompt
from ivy_heartbeat.history.spans import is_resting
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.result import Status
from ivy_heartbeat.model.schedule import MAX_INTERVAL, MIN_INTERVAL
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import Severity, Task
from ivy_heartbeat.schedule.maintenance import maintenance_until
from ivy_heartbeat.secrets import masked_config
from ivy_heartbeat.services import task_edits, task_pages
from ivy_heartbeat.services.acknowledgements import acknowledge
from ivy_heartbeat.services.deliveries import Deliveries
from ivy_heartbeat.services.failures import status_and_message
from ivy_heartbeat.services.status import heartbeat_status

router = new_router()


class TaskView(Reply):
    name: str
    type: str
    description: str
    group: str | None = Field(description="The innermost group that it is in, or null.")
    severity: Severity
    enabled: bool
    faulty: bool = Field(description="A problem in the checklist keeps it from running.")
    interval_ms: int | None = Field(description="The interval in effect, or null if `cron` applies.")
    cron: str | None
    last_run_at: int | None
    next_run_at: int | None
    last_status: Status | None
    last_summary: str
    undelivered: list[UndeliveredView] = Field(description="Its messages that have not reached a channel.")
    maintenance_until: int | None = Field(description="The end of the maintenance that it is in, or null.")
    incident_opened_at: int | None = Field(description="Of its open incident, which can outlast a pass.")
    acknowledged_at: int | None = Field(description="When its open incident was acknowledged, or null.")
    config: JsonObject = Field(description="With secrets masked and references unresolved.")
    editable: list[str] = Field(description="The keys of `config` that a PUT may change.")
    overridden: bool
    problem: str | None = Field(description="Why some of these fields could not be read, or null.")


class TaskChanges(Changes):
    interval_ms: Annotated[int, Field(ge=MIN_INTERVAL, le=MAX_INTERVAL)] | None = None
    enabled: bool | None = None
    config: JsonObject | None = None


class Acknowledgement(Body):
    note: str = ""


class OneTask(Reply):
    task: TaskView


class TaskList(Listing):
    tasks: list[TaskView]


class ProblemView(Reply):
    name: str
    line: int
    message: str


class StatusView(TaskList):
    running: bool
    failure: str | None = Field(description="Why ticks keep failing, or null. If set, `running` is false.")
    enabled: bool
    interval_ms: int = Field(description="The period of the tick.")
    beat_count: int
    last_beat: int | None
    task_count: int
    enabled_count: int
    problems: list[ProblemView]
    checklist_source: str


class Prompt(Reply):
    prompt: str


@router.get("/brain/heartbeat/status", summary="How the heartbeat is doing, with its tasks trouble first")
def get_status(
    runtime: Served, group: Group = "", limit: Limit = PAGE_SIZE, cursor: Cursor = ""
) -> StatusView:
    status = heartbeat_status(runtime.board)
    status = replace(status, ranked=task_pages.within(runtime.board, status.ranked, group))
    read = partial(task_pages.trouble_first, runtime.board, status.ranked)
    tasks, next_cursor = paged(
        read, partial(_task_view, runtime, deliveries=Deliveries(runtime.board)), limit, cursor
    )
    return StatusView(
        running=status.running,
        failure=status.failure or None,
        enabled=status.checklist.settings.enabled,
        interval_ms=status.checklist.settings.tick_ms,
        beat_count=status.pulse.beat_count,
        last_beat=status.pulse.last_beat_at,
        tasks=tasks,
        next_cursor=next_cursor,
        task_count=status.task_count,
        enabled_count=status.enabled_count,
        problems=[ProblemView.model_validate(problem) for problem in status.checklist.all_problems],
        checklist_source=status.checklist.source,
    )


@router.get("/brain/heartbeat/tasks", summary="List the tasks")
def list_tasks(runtime: Served, group: Group = "", limit: Limit = PAGE_SIZE, cursor: Cursor = "") -> TaskList:
    read = partial(task_pages.every_task, runtime.board, group=group)
    tasks, next_cursor = paged(
        read, partial(_task_view, runtime, deliveries=Deliveries(runtime.board)), limit, cursor
    )
    return TaskList(tasks=tasks, next_cursor=next_cursor)


@router.get("/brain/heartbeat/tasks/<name>", summary="Get a task")
def get_task(runtime: Served, name: str) -> OneTask:
    return OneTask(task=_task_view(runtime, runtime.board.tasks.get(name)))


@router.put("/brain/heartbeat/tasks/<name>", summary="Override a task's interval, switch or config")
def edit_task(runtime: Served, name: str, body: TaskChanges) -> OneTask:
    task = task_edits.edit_task(
        runtime, name, actor=ACTOR, interval_ms=body.interval_ms, enabled=body.enabled, config=body.config
    )
    return OneTask(task=_task_view(runtime, task))


@router.delete("/brain/heartbeat/tasks/<name>/overrides", summary="Go back to what the checklist says")
def reset_task(runtime: Served, name: str) -> OneTask:
    return OneTask(task=_task_view(runtime, task_edits.reset_task(runtime, name, actor=ACTOR)))


@router.post("/brain/heartbeat/tasks/<name>/run", summary="Run a task now, due or not", status_code=202)
def run_task(runtime: Served, name: str) -> Done:
    task_edits.run_now(runtime, name, actor=ACTOR)
    return Done(message=f"{name} is queued")


@router.post("/brain/heartbeat/tasks/<name>/ack", summary="Stop the reminders of a task's open incident")
def acknowledge_incident(runtime: Served, name: str, body: Acknowledgement | None = None) -> OneTask:
    task = acknowledge(runtime.board, name, actor=ACTOR, note=body.note if body else "")
    return OneTask(task=_task_view(runtime, task))


@router.post("/brain/heartbeat/beat", summary="Run what is due now", status_code=202)
def beat(runtime: Served) -> Done:
    task_edits.beat_now(runtime)
    return Done(message="a beat is queued")


@router.get("/brain/heartbeat/prompt", summary="The Heart prompt, for an assistant's system prompt")
def get_prompt(runtime: Served) -> Prompt:
    return Prompt(prompt=heart_prompt(runtime.board))


def _task_view(runtime: Runtime, task: Task, deliveries: Deliveries | None = None) -> TaskView:
    deliveries = deliveries or Deliveries(runtime.board)
    definition, state, schedule = task.definition, task.state, task.schedule
    problem = "the task's stored record is damaged" if task.damaged else None
    try:
        config = masked_config(task_edits.config_model(runtime, task), task.config)
        editable = task_edits.editable_keys(runtime, task)
    except Exception as error:  # one broken check type must not fail a whole list
        config, editable = {}, []
        _, problem = status_and_message(error, f"showing the task {task.name!r}")
    return TaskView(
        name=task.name,
        type=definition.type,
        description=definition.description,
        group=definition.group or None,
        severity=definition.severity,
        enabled=task.enabled,
        faulty=state.standing == "faulty",
        interval_ms=schedule.interval_ms if schedule.has_interval else None,
        cron=schedule.cron,
        last_run_at=state.last_run_at,
        next_run_at=None if is_resting(task) else state.due_at,
        last_status=state.last_status,
        last_summary=deliveries.summary(task),
        undelivered=[UndeliveredView.model_validate(each) for each in deliveries.of_task(task)],
        maintenance_until=maintenance_until(definition.maintenance, runtime.clock()),
        incident_opened_at=state.incident.opened_at if state.incident else None,
        acknowledged_at=state.incident.acknowledged_at if state.incident else None,
        config=config,
        editable=editable,
        overridden=task.overridden,
        problem=problem,
    )
