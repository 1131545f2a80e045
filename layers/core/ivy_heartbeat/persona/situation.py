"""The situation of the personas: everything, apart from a persona itself, that decides if it may speak."""

from collections.abc import Collection, Iterable, Sequence
from typing import Final

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.llm.budget import CallBudget
from ivy_heartbeat.llm.choice import NO_MODEL, model_in_effect
from ivy_heartbeat.model.checklist import ModelSettings, Settings
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.llm import ModelUsage
from ivy_heartbeat.model.persona import Persona
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.task import Task

CHECK_TYPE: Final = "persona"
TASK_BLOCK = "## Personas\n```yaml\ntype: persona\ninterval: 5m\nlearn: true\nchannels: [terminal]\n```"


class Situation(Frozen, kw_only=True):
    now: int
    settings: Settings
    tasks: Sequence[Task]  # of the type `persona`, in checklist order
    model: ModelSettings | None = None
    muted: Collection[str] = ()  # the names of those tasks that a mute covers
    usage: ModelUsage | None = None  # today's, if there is a model

    @property
    def has_calls_left(self) -> bool:
        return not (self.model and self.usage) or self.usage.calls < self.model.daily_call_limit

    def task_for(self, persona: Persona) -> Task | None:
        """The first enabled task that speaks for this persona."""
        return next(
            (task for task in self.tasks if self.settings.enabled and speaks_for(task, persona)), None
        )

    def warning(self, persona: Persona | None = None) -> str:
        """What keeps this persona, or every persona, from ever reaching out. Empty when nothing does."""
        warnings = [self.task_warning(persona), "" if self.model else NO_MODEL.replace("no", "No", 1)]
        return "\n\n".join(filter(None, warnings))

    def task_warning(self, persona: Persona | None) -> str:
        """The part of `warning` that is about the persona tasks."""
        if not self.tasks:
            return f"The checklist has no persona task, so no persona reaches out. Add this:\n\n{TASK_BLOCK}"
        if not self.settings.enabled:
            return "The checklist is switched off by `enabled: false`, so no persona reaches out"
        if not any(task.enabled and task.state.standing != "faulty" for task in self.tasks):
            return f"The persona task {self.tasks[0].name!r} is disabled or faulty, so no persona reaches out"
        if persona and not self.task_for(persona):
            return f"No enabled persona task lists {persona.name}. Add the name to a task's `personas`"
        return ""


def current_situation(board: Blackboard, host: Host) -> Situation:
    """The situation by the checklist as the last tick read it."""
    return situation_under(board, host, board.checklist.get().settings, board.tasks.of_type(CHECK_TYPE))


def situation_under(board: Blackboard, host: Host, settings: Settings, tasks: Iterable[Task]) -> Situation:
    """The situation with these settings and tasks. Mutes and today's calls are read from the blackboard."""
    own = [task for task in tasks if task.definition.type == CHECK_TYPE]
    model = model_in_effect(settings, host)
    now, mutes = board.clock(), board.mutes.get()
    return Situation(
        now=now,
        settings=settings,
        tasks=sorted(own, key=lambda task: task.definition.position),
        model=model,
        muted={task.name for task in own if mutes.muted_until(task.name, task.definition.groups, now)},
        usage=call_budget(board, settings, model).today() if model else None,
    )


def call_budget(board: Blackboard, settings: Settings, model: ModelSettings) -> CallBudget:
    """The daily calls that all personas share."""
    return CallBudget(board, settings.timezone, model.daily_call_limit)


def is_named(persona: Persona, name: str) -> bool:
    """Whether `name` is the persona's id or, in any letter case, its name."""
    return name == persona.id or name.strip().casefold() == persona.name.casefold()


def learns(task: Task | None) -> bool:
    """Whether this `persona` task has its personas take notes on what the human writes."""
    return task is not None and task.config.get("learn") is True


def speaks_for(task: Task, persona: Persona) -> bool:
    """Whether this is an enabled `persona` task that speaks for the persona."""
    if task.definition.type != CHECK_TYPE or not task.enabled or task.state.standing == "faulty":
        return False
    names = task.config.get("personas")
    return not names or any(is_named(persona, name) for name in names)
