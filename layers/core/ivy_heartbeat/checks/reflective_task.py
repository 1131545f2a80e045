"""Leaves the assistant a question to think about, as a memory that ends the Heart prompt."""

from typing import Annotated

from pydantic import StringConstraints

from ivy_heartbeat.brain.heart import MAX_REFLECTION
from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.model.brain import Memory
from ivy_heartbeat.model.config import CheckConfig, Editable
from ivy_heartbeat.model.record import new_id, replace
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.schedule import next_slot
from ivy_heartbeat.model.text import printable

Prompt = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_REFLECTION)]


class ReflectiveTaskConfig(CheckConfig):
    prompt: Editable[Prompt] = "What has changed lately, and what does it mean for what I should do next?"


def evaluate(config: ReflectiveTaskConfig, context: CheckContext) -> Result:
    now = context.now
    memory = Memory(
        id=new_id(now),
        type="episodic",
        content=printable(config.prompt),
        source="heartbeat",
        context={"task": context.task.name},
        importance=0.3,
        created_at=now,
        updated_at=now,
        routine=True,
        stands_until=next_slot(context.task.schedule, now, now),
    )
    return replace(Result.ok("reflection prompt recorded", memoryId=memory.id), memories=(memory,))


CHECK = CheckType(ReflectiveTaskConfig, evaluate)
