"""Gathers what the gate and the prompts look at."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Final

from ivy_heartbeat.alerts.mutes import mutes_in_force
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.mutes import EVERYTHING
from ivy_heartbeat.model.checklist import ModelSettings, Settings
from ivy_heartbeat.model.clock import DAY, to_datetime
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.job import PERSONA_QUEUE
from ivy_heartbeat.model.persona import ChatMessage, Person, Persona, Topic
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.persona.data import ContextData, HeartbeatCheckData, MessageData, TraitData
from ivy_heartbeat.persona.gaps import topic_data, widest_gaps
from ivy_heartbeat.persona.gate import Circumstances
from ivy_heartbeat.persona.prompts import HISTORY

CHECK_TYPE: Final = "persona"
NO_MODEL = (
    "no model is set. In the checklist's front matter, add `model:` with provider, base_url and name; "
    "or on AWS set the stack parameter BedrockModel"
)
_RECENT = 50  # messages among which a repeat is looked for


@dataclass(frozen=True, kw_only=True)
class Situation:
    persona: Persona
    messages: Sequence[ChatMessage]  # newest first
    topics: Sequence[Topic]
    people: Sequence[Person]
    now: int
    timezone: str

    def data(self, incidents: Iterable[str] = (), knowledge: Iterable[str] = ()) -> HeartbeatCheckData:
        persona, now = self.persona, self.now
        silent_since = persona.created_at if persona.last_human_at is None else persona.last_human_at
        return {
            "persona": {
                "name": persona.name,
                "description": persona.description,
                "traits": [
                    TraitData(name=each.name, description=each.description) for each in persona.traits
                ],
                "topics": [topic_data(topic, now) for topic in persona.topics],
            },
            "human": {
                "topics": widest_gaps(topic_data(topic, now) for topic in self.topics),
                "people": widest_gaps(topic_data(person, now) for person in self.people),
            },
            "recent_history": [
                MessageData(role=message.role, content=message.content, timestamp=message.timestamp)
                for message in reversed(self.messages[:HISTORY])
            ],
            "inactive_days": max(0, now - silent_since) // DAY,
            "context": ContextData(
                now=now,
                local_time=f"{to_datetime(now, self.timezone):%A %d %B %Y, %H:%M}",
                unanswered=persona.unanswered,
                incidents=list(incidents),
                knowledge=list(knowledge),
            ),
        }


def read_situation(board: Blackboard, persona: Persona, settings: Settings) -> Situation:
    return Situation(
        persona=persona,
        messages=board.messages.page(persona.id, _RECENT).items,
        topics=board.topics.all(),
        people=board.people.all(),
        now=board.clock(),
        timezone=settings.timezone,
    )


def model_in_effect(settings: Settings, host: Host) -> ModelSettings | None:
    model = settings.model or ModelSettings(provider="bedrock")
    if model.name:
        return model
    return replace(model, name=host.bedrock_model) if host.bedrock_model else None


def local_day(settings: Settings, now: int) -> date:
    return to_datetime(now, settings.timezone).date()


def calls_left(board: Blackboard, settings: Settings) -> int:
    limit = (settings.model or ModelSettings(provider="bedrock")).daily_call_limit
    return max(0, limit - board.usage.on(local_day(settings, board.clock())).calls)


def shared_circumstances(board: Blackboard, settings: Settings, task: Task | None) -> Circumstances:
    """What holds for every persona that `task` speaks for. It leaves out whether a check is queued."""
    mutes = mutes_in_force(board)
    return Circumstances(
        now=board.clock(),
        settings=settings,
        has_task=task is not None,
        muted=EVERYTHING in mutes or (task is not None and task.name in mutes),
        calls_left=calls_left(board, settings) > 0,
    )


def circumstances_of(board: Blackboard, persona: Persona, shared: Circumstances) -> Circumstances:
    return replace(shared, check_queued=bool(board.jobs.in_queue(PERSONA_QUEUE + persona.id)))


def goes_by(persona: Persona, name: str) -> bool:
    return name == persona.id or name.strip().casefold() == persona.name.casefold()


def serves(task: Task, persona: Persona) -> bool:
    """Whether this is an enabled `persona` task that speaks for the persona."""
    if task.definition.type != CHECK_TYPE or not task.enabled or task.state.standing == "faulty":
        return False
    names = task.config.get("personas")
    return not names or any(goes_by(persona, name) for name in names)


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


def current_situation(board: Blackboard, host: Host) -> Setup:
    """By the checklist as the last tick read it."""
    return situation_under(board, host, board.checklist.get().settings, board.tasks.of_type(CHECK_TYPE))


def situation_under(board: Blackboard, host: Host, settings: Settings, tasks: Iterable[Task]) -> Setup:
    own = [task for task in tasks if task.definition.type == CHECK_TYPE]
    own.sort(key=lambda task: task.definition.position)
    return Setup(settings, own, model_in_effect(settings, host))
