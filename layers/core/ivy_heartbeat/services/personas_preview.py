"""Whether the checklist lets personas speak, and what one would be asked now. Calls no model."""

from dataclasses import dataclass

from ivy_heartbeat.beat.reconcile.store import preview as checklist_as_saved
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.checklist.sources import UnreadableChecklist
from ivy_heartbeat.model.checklist import ModelSettings, Settings
from ivy_heartbeat.model.errors import Refused
from ivy_heartbeat.model.persona import Persona
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.persona.context import data_in_context
from ivy_heartbeat.persona.gate import why_silent
from ivy_heartbeat.persona.prompts import build_heartbeat_check_prompt
from ivy_heartbeat.persona.situation import (
    CHECK_TYPE,
    NO_MODEL,
    circumstances_of,
    model_in_effect,
    read_situation,
    serves,
    shared_circumstances,
)

TASK_BLOCK = "## Personas\n```yaml\ntype: persona\ninterval: 5m\nchannels: [terminal]\n```"


@dataclass(frozen=True)
class Setup:
    settings: Settings
    tasks: list[Task]  # of the type `persona`, in checklist order
    model: ModelSettings | None

    def task_for(self, persona: Persona) -> Task | None:
        return next((task for task in self.tasks if self.settings.enabled and serves(task, persona)), None)

    def warning(self, persona: Persona | None = None) -> str:
        """What keeps this persona, or every persona, from ever reaching out. Empty when nothing does."""
        warnings = [self._task_warning(persona), "" if self.model else NO_MODEL.replace("no", "No", 1)]
        return "\n\n".join(filter(None, warnings))

    def _task_warning(self, persona: Persona | None) -> str:
        if not self.tasks:
            return f"The checklist has no persona task, so no persona reaches out. Add this:\n\n{TASK_BLOCK}"
        if not self.settings.enabled:
            return "The checklist is switched off by `enabled: false`, so no persona reaches out"
        if not any(task.enabled and task.state.standing != "faulty" for task in self.tasks):
            return f"The persona task {self.tasks[0].name!r} is disabled or faulty, so no persona reaches out"
        if persona and not self.task_for(persona):
            return f"No enabled persona task lists {persona.name}. Add the name to a task's `personas`"
        return ""


def stored_setup(runtime: Runtime) -> Setup:
    """As the last tick read the checklist."""
    return _setup(runtime, runtime.board.checklist.get().settings, runtime.board.tasks.of_type("persona"))


def saved_setup(runtime: Runtime) -> Setup:
    """With the edits that no tick has read yet."""
    try:
        loaded, tasks = checklist_as_saved(runtime)
    except (UnreadableChecklist, Refused):  # missing, or not the one that this blackboard serves
        return stored_setup(runtime)
    return _setup(runtime, loaded.settings, [task for task in tasks if task.definition.type == CHECK_TYPE])


def _setup(runtime: Runtime, settings: Settings, tasks: list[Task]) -> Setup:
    in_order = sorted(tasks, key=lambda task: task.definition.position)
    return Setup(settings, in_order, model_in_effect(settings, runtime.host))


def gate_verdict(board: Blackboard, setup: Setup, persona: Persona) -> tuple[bool, str]:
    shared = shared_circumstances(board, setup.settings, setup.task_for(persona))
    reason = why_silent(persona, circumstances_of(board, persona, shared))
    if reason is None and setup.model is None:
        reason = "no model is set"
    return reason is None, reason or "may speak"


def preview(board: Blackboard, setup: Setup, persona_id: str) -> JsonObject:
    persona = board.personas.get(persona_id)
    allowed, reason = gate_verdict(board, setup, persona)
    data = data_in_context(board, read_situation(board, persona, setup.settings))
    reply = {"allowed": allowed, "reason": reason, "data": data, "prompt": build_heartbeat_check_prompt(data)}
    return with_warning(reply, setup.warning(persona))


def with_warning(reply: JsonObject, warning: str) -> JsonObject:
    return reply | {"warning": warning} if warning else reply
