"""Counts each day's model calls against the limit, and records the tokens they used."""

from dataclasses import dataclass, replace

from ivy_heartbeat.alerts.policy import delivery_jobs
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.records import retry_on_conflict
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.llm.clients import Completion
from ivy_heartbeat.model.activity import new_event
from ivy_heartbeat.model.checklist import ModelSettings, Settings
from ivy_heartbeat.model.job import Job, NextStep, Notice
from ivy_heartbeat.model.persona import Persona
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.persona.situation import local_day


@dataclass(frozen=True)
class CountedCall:
    write: Write  # conflicts if another worker has counted a call meanwhile
    notices: list[Job]


def count_call(
    board: Blackboard, settings: Settings, model: ModelSettings, task: Task | None
) -> CountedCall | None:
    """None when today's calls are used up."""
    days, now, limit = board.usage, board.clock(), model.daily_call_limit
    today = days.on(local_day(settings, now))
    if today.calls >= limit:
        return None
    today = replace(today, calls=today.calls + 1)
    if today.calls < limit or today.told:
        return CountedCall(days.put(today), [])
    notice = Notice(
        id=new_id(now),
        kind="alert",
        check=task.name if task else "personas",
        status="alert",
        severity="low",
        message=f"the daily limit of {counted(limit, 'model call')} is reached, so personas are silent until "
        "tomorrow. Raise daily_call_limit to allow more",
        created_at=now,
    )
    channels = task.definition.channels if task else settings.default_channels
    return CountedCall(days.put(replace(today, told=True)), delivery_jobs(notice, channels))


def record_tokens(
    board: Blackboard, settings: Settings, persona: Persona, step: NextStep, reply: Completion
) -> None:
    """Apart from the job's own commit, since the tokens are spent even if the job was cancelled meanwhile."""
    days, now = board.usage, board.clock()
    event = new_event(
        "model_called",
        f"{persona.name}: {step} used {reply.input_tokens} + {reply.output_tokens} tokens",
        now,
        actor="persona",
        personaId=persona.id,
        step=step,
        inputTokens=reply.input_tokens,
        outputTokens=reply.output_tokens,
    )

    def attempt() -> None:
        today = days.on(local_day(settings, now))
        today = replace(
            today,
            input_tokens=today.input_tokens + reply.input_tokens,
            output_tokens=today.output_tokens + reply.output_tokens,
        )
        board.commit(days.put(today), board.events.put(event))

    retry_on_conflict(attempt)
