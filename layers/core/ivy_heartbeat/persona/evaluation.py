"""Scores a model's choice between speaking and silence, on the bundled situations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import yaml

from ivy_heartbeat.llm.clients import Completion
from ivy_heartbeat.llm.prompt import Prompt
from ivy_heartbeat.llm.replies import InvalidReply
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.clock import DAY, parse_duration, to_millis
from ivy_heartbeat.model.persona import ChatMessage, Person, Persona, Topic, Trait
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.schedule import Hours
from ivy_heartbeat.model.task import Task, TaskDefinition, TaskState
from ivy_heartbeat.persona.context import prompt_data
from ivy_heartbeat.persona.decide import read_decision
from ivy_heartbeat.persona.gate import why_silent
from ivy_heartbeat.persona.prompts import build_heartbeat_check_prompt
from ivy_heartbeat.persona.situation import CHECK_TYPE, Situation
from ivy_heartbeat.persona.turns import after_message

T = TypeVar("T", bound=Topic)

_SETTINGS = Settings(quiet_hours=Hours(22 * 60, 8 * 60))
_TASK = Task(TaskDefinition(name="Personas", type=CHECK_TYPE), TaskState(name="Personas", first_seen_at=0))


@dataclass(frozen=True)
class Case:
    name: str
    should_speak: bool
    prompt: Prompt
    gate: str | None  # why the gate would not ask the model


@dataclass(frozen=True)
class Judged:
    case: Case
    speaks: bool
    invalid: str  # why the reply could not be read; it then counts as silence, as in a real check
    tokens: int

    @property
    def speaks_with_gate(self) -> bool:
        return self.speaks and self.case.gate is None


def cases() -> list[Case]:
    text = Path(__file__).with_name("situations.yaml").read_text(encoding="utf-8")
    return [_case(entry) for entry in yaml.safe_load(text)]


def judge(chosen: Sequence[Case], ask: Callable[[Prompt], Completion]) -> Iterator[Judged]:
    """Asks the model once for each case. That reply is scored both with and without the gate."""
    for case in chosen:
        reply = ask(case.prompt)
        try:
            speaks, invalid = read_decision(reply.whole_text()).should_respond, ""
        except InvalidReply as error:
            speaks, invalid = False, str(error)
        yield Judged(case, speaks, invalid, reply.input_tokens + reply.output_tokens)


def score(judged: Sequence[Judged], *, with_gate: bool) -> dict[str, int]:
    pairs = [(each.case.should_speak, each.speaks_with_gate if with_gate else each.speaks) for each in judged]
    asked = [each for each in judged if not (with_gate and each.case.gate)]
    return {
        "right": sum(wanted == spoke for wanted, spoke in pairs),
        "unwanted": pairs.count((False, True)),
        "missed": pairs.count((True, False)),
        "invalid": sum(bool(each.invalid) for each in asked),
        "calls": len(asked),
        "tokens": sum(each.tokens for each in asked),
    }


def _case(entry: JsonObject) -> Case:
    now = to_millis(datetime.fromisoformat(f"2026-02-03T{entry.get('time', '10:30')}Z"))
    messages = [
        ChatMessage(id="", persona_id="", role=role, content=content, timestamp=now - parse_duration(ago))
        for ago, role, content in entry.get("messages", ())
    ]
    persona = Persona(
        id="",
        name="Ivy",
        description="A personal assistant and companion.",
        traits=(Trait(name="Warm"), Trait(name="Brief")),
        created_at=now - 20 * DAY,
    )
    for message in messages:
        persona = after_message(persona, message)

    def interests(model: type[T], key: str) -> list[T]:
        return [
            model(id="", name=name, description=description, exposure_desired=gap, exposure_at=now)
            for name, description, gap in entry.get(key, ())
        ]

    situation = Situation(now=now, settings=_SETTINGS, tasks=[_TASK])
    data = prompt_data(
        situation, persona, messages[::-1], interests(Topic, "topics"), interests(Person, "people")
    )
    data["context"]["incidents"] = entry.get("incidents", [])
    data["context"]["knowledge"] = entry.get("knowledge", [])
    gate = why_silent(persona, situation)
    return Case(entry["name"], entry["label"] == "speak", build_heartbeat_check_prompt(data), gate)
