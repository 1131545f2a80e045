"""Hands what a persona has to say to the channels of its task."""

from ivy_heartbeat.alerts.policy import delivery_jobs
from ivy_heartbeat.model.job import Job, Notice
from ivy_heartbeat.model.persona import ChatMessage, Persona
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.task import Task


def message_jobs(persona: Persona, task: Task | None, message: ChatMessage, *, asked_for: bool) -> list[Job]:
    """The jobs that deliver a message. One with no id is not part of the conversation."""
    if task is None:
        return []
    notice = Notice(
        id=new_id(message.timestamp),
        kind="message",
        task=task.name,
        title=task.name,
        status="ok",
        severity=task.definition.severity,
        message=message.content,
        created_at=message.timestamp,
        persona_id=persona.id,
        persona_name=persona.name,
        message_id=message.id or None,
        topic=message.topic,
        asked_for=asked_for,
    )
    return delivery_jobs(notice, task.definition.channels)
