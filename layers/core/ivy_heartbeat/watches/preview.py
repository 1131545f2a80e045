"""A look that calls no model, for showing what the next real one would do."""

from msgspec import Struct, field

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.llm.completion import Prompt
from ivy_heartbeat.model.job import Finding
from ivy_heartbeat.model.record import Frozen
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.items import Item
from ivy_heartbeat.watches.judge import Asker, ItemText, build_prompt
from ivy_heartbeat.watches.look import Look
from ivy_heartbeat.watches.steps import Change, Examiner

MAX_SHOWN = 50  # items that have changed, other items, and prompts


class PreviewedItem(Frozen):
    title: str
    link: str
    change: Change
    text: str  # its start, or what has changed in it


class Preview(Struct):
    item_count: int = 0
    items: list[PreviewedItem] = field(default_factory=list)  # those that need attention come first
    findings: list[Finding] = field(default_factory=list)  # that need no model
    call_count: int = 0  # at most, since one yes settles a long item
    prompts: list[Prompt] = field(default_factory=list)
    example_prompt: Prompt | None = None  # for the first item, if nothing is to be asked
    problems: list[str] = field(default_factory=list)


class _PromptCollector(Asker):
    def __init__(self, config: WatchConfig, context: CheckContext, preview: Preview) -> None:
        super().__init__(config, context)
        self._preview = preview

    def ask(self, prompt: Prompt) -> None:
        self._preview.call_count += 1
        if len(self._preview.prompts) < MAX_SHOWN:
            self._preview.prompts.append(prompt)


def preview_look(config: WatchConfig, context: CheckContext) -> Preview:
    preview = Preview()
    changed: list[PreviewedItem] = []
    others: list[PreviewedItem] = []

    def note(examiner: Examiner, item: Item, change: Change) -> None:
        shown = others if change in ("unchanged", "baseline") else changed
        if len(shown) >= MAX_SHOWN:
            return
        evidence = examiner.sample(item, change)
        text = examiner.rules.excerpt(evidence.lines)
        shown.append(PreviewedItem(evidence.title, evidence.link, change, text))
        if config.ask and not preview.example_prompt:
            example = ItemText(config.source, evidence.title, "\n".join(evidence.lines), evidence.modified_at)
            timezone = context.task.definition.schedule.timezone
            preview.example_prompt = build_prompt(config.ask, example, context.now, timezone)

    look = Look(config, context, _PromptCollector(config, context, preview), note)
    look.run()
    preview.item_count = look.tally.items
    preview.items = changed + others
    preview.findings = look.tally.findings
    preview.example_prompt = None if preview.prompts else preview.example_prompt
    preview.problems = [context.secrets.excerpt(each, 300) for each in look.tally.unreadable[:MAX_SHOWN]]
    return preview
