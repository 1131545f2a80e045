"""Scores a model on the bundled, model-labelled items, by the steps that a watch takes with an item."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.sqlite import SqliteTable
from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.llm.clients import Completion, retrying_asker
from ivy_heartbeat.llm.completion import Prompt
from ivy_heartbeat.model.checklist import ModelSettings, Settings
from ivy_heartbeat.model.clock import DAY, to_millis
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.record import Frozen
from ivy_heartbeat.model.task import Task, TaskDefinition, TaskState
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.system.secrets import Secrets
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.decide import decide, whole_candidate
from ivy_heartbeat.watches.evidence import TextRules
from ivy_heartbeat.watches.items import Content
from ivy_heartbeat.watches.judge import Judge
from ivy_heartbeat.watches.state import Answer

HALVES = {"tuning": "labelled_items.yaml", "held-out": "labelled_items_held_out.yaml"}
_NOW = datetime(2026, 2, 3, 9, tzinfo=UTC)  # the items' dates are written for this time
_OUTCOMES = {Answer.YES: "yes", Answer.NO: "no", Answer.UNSURE: "unsure"}
# A watch must name its source. These are never read, since each item brings its text.
_PLACES = {"page": "https://site.invalid/", "mail": {"folder": "INBOX"}, "calendar": {"source": "unread.ics"}}


class LabelledItem(Frozen):
    config: WatchConfig
    content: Content
    answer: bool
    half: str


class JudgedItem(Frozen):
    labelled: LabelledItem
    outcome: str  # yes, no or unsure; `neither` if the model's reply was neither yes nor no
    why: str

    @property
    def verdict(self) -> bool | None:
        return {"yes": True, "no": False}.get(self.outcome)

    @property
    def is_right(self) -> bool:
        return self.verdict == self.labelled.answer


def labelled_items(half: str) -> list[LabelledItem]:
    """Reads one half. Each group in its file has a `source`, a watch's keys, and `items`."""
    items = []
    for group in yaml.safe_load(resources.files(__package__).joinpath(HALVES[half]).read_bytes()):
        keys = {key: value for key, value in group.items() if key not in ("source", "half", "items")}
        config = WatchConfig.model_validate(keys | {group["source"]: _PLACES.get(group["source"], "unread")})
        for each in group["items"]:
            modified_at = to_millis(_NOW) - each["days_old"] * DAY if "days_old" in each else None
            content = Content(each["title"], each["text"], modified_at=modified_at)
            items.append(LabelledItem(config, content, {"yes": True, "no": False}[each["answer"]], half))
    return items


class _PatientJudge(Judge):
    """Tries a failed call again, where a watch would leave the item for its next look."""

    def __init__(self, config: WatchConfig, context: CheckContext, ask: Callable[[Prompt], Completion]):
        super().__init__(config, context)
        self._ask = ask

    def _call(self, prompt: Prompt) -> Completion:
        return self._ask(prompt)


def judge_items(items: Iterable[LabelledItem], model: ModelSettings, host: Host) -> Iterator[JudgedItem]:
    """Gives each item to its own watch, on a scratch blackboard. Raises `IvyError` if the model fails."""
    ask, now = retrying_asker(model, host, None), to_millis(_NOW)
    with TemporaryDirectory() as folder, closing(SqliteTable(Path(folder, "scratch.db"))) as table:
        board = Blackboard(table, lambda: now)
        for number, each in enumerate(items):
            config, name = each.config, f"item {number}"
            context = CheckContext(
                task=Task(TaskDefinition(name=name, type="watch"), TaskState(name=name, first_seen_at=now)),
                now=now,
                deadline=Deadline(math.inf),
                host=host,
                secrets=Secrets(host),
                settings=Settings(model=model),
                blackboard=board,
            )
            judge, rules = _PatientJudge(config, context, ask), TextRules(config, context.secrets, 1)
            candidate = whole_candidate(rules.evidence(each.content), config, rules)
            verdict = decide(candidate, config, judge.ask, (), _NOW)
            if judge.calls.failure:
                raise IvyError(judge.calls.failure)
            yield JudgedItem(each, _OUTCOMES.get(verdict.answer, "neither"), verdict.why)


def score(judged: Sequence[JudgedItem]) -> dict[str, int]:
    """Counts the verdicts. A doubt is neither right nor missed. A true item with no verdict is missed."""
    true_items = [each for each in judged if each.labelled.answer]
    return {
        "count": len(judged),
        "right": sum(each.is_right for each in judged),
        "trueItems": len(true_items),
        "missed": sum(each.outcome in ("no", "neither") for each in true_items),
        "trueAsNo": sum(each.outcome == "no" for each in true_items),
        "falseFindings": sum(each.outcome == "yes" and not each.is_right for each in judged),
        "unsure": sum(each.outcome == "unsure" for each in judged),
        "invalid": sum(each.outcome == "neither" for each in judged),
    }
