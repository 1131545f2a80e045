"""Scores a model on the bundled, model-labelled items."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from importlib import resources

import yaml

from ivy_heartbeat.llm.clients import Completion
from ivy_heartbeat.llm.completion import Prompt
from ivy_heartbeat.model.clock import DAY, to_millis
from ivy_heartbeat.model.record import Frozen
from ivy_heartbeat.watches.judge import ItemText, build_prompt, read_verdict

HALVES = ("tuning", "held-out")
_NOW = to_millis(datetime(2026, 2, 3, 9, tzinfo=UTC))  # the items' dates are written for this time


class LabelledItem(Frozen):
    question: str
    item: ItemText
    answer: bool
    half: str


class JudgedItem(Frozen):
    labelled: LabelledItem
    verdict: bool | None  # None: the reply was neither yes nor no

    @property
    def is_right(self) -> bool:
        return self.verdict == self.labelled.answer


def labelled_items() -> list[LabelledItem]:
    text = resources.files(__package__).joinpath("labelled_items.yaml").read_text(encoding="utf-8")
    items = []
    for group in yaml.safe_load(text):
        for each in group["items"]:
            modified_at = _NOW - each["days_old"] * DAY if "days_old" in each else None
            item = ItemText(group["source"], each["title"], each["text"], modified_at)
            items.append(LabelledItem(group["ask"], item, each["answer"] == "yes", group["half"]))
    return items


def judge_items(items: Iterable[LabelledItem], ask: Callable[[Prompt], Completion]) -> Iterator[JudgedItem]:
    """Judges each item with one call, and the prompt that a watch would use."""
    for each in items:
        reply = ask(build_prompt(each.question, each.item, _NOW, "UTC"))
        yield JudgedItem(each, None if reply.unfinished else read_verdict(reply.text))


def score(judged: Sequence[JudgedItem]) -> dict[str, int]:
    """Counts the verdicts. A reply that is neither yes nor no is wrong, and a miss if the answer is yes."""
    true_items = [each for each in judged if each.labelled.answer]
    return {
        "count": len(judged),
        "right": sum(each.is_right for each in judged),
        "trueItems": len(true_items),
        "missed": sum(not each.is_right for each in true_items),
        "falseFindings": sum(each.verdict is True and not each.is_right for each in judged),
        "invalid": sum(each.verdict is None for each in judged),
    }
