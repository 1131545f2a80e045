"""Brings what a watch remembers into line with its keys, after they have been edited."""

import json

from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.items import digest
from ivy_heartbeat.watches.state import ANY_TEXT, Answer, Seen, Wait, WatchState

# The keys of a section that say which mailbox or calendar it is. A new password changes nothing.
_IDENTIFYING = {
    "mail": ("imap_host", "imap_user", "folder"),
    "calendar": ("source", "caldav_url", "username"),
}


def starting_state(config: WatchConfig, task: Task, stored: WatchState) -> tuple[WatchState, dict[str, Seen]]:
    """Gives the state and the items to start a look from. They are as stored, unless keys were edited."""
    state = replace(
        stored,
        source=_source_digest(config, task),
        view=_digest_of(config.select, config.ignore, config.ignore_order),
        ask=_questions_digest(config),
        contains=sorted({digest(phrase.casefold()) for phrase in config.contains}),
    )
    items = stored.seen_items()
    if state.source != stored.source:
        # What waited gets a key that no item has, so that the look names it as having left.
        return replace(state, started=False, behind_since=0, read_until=0, destination=""), {
            f"~{key}": Seen(answer=seen.answer, waits=seen.waits, label=seen.label)
            for key, seen in items.items()
            if seen.waits and not seen.left_minute
        }
    if (state.view, state.ask, state.contains) != (stored.view, stored.ask, stored.contains):
        items = {key: _after_edit(seen, config, stored, state) for key, seen in items.items()}
    return state, items


def definition_digest(task: Task) -> str:
    """Changes when the user edits what the task does, but not its description or its place in the file."""
    definition, schedule = task.definition, task.schedule
    return _digest_of(
        task.config,
        [schedule.interval_ms, schedule.cron, str(schedule.active_hours), schedule.days],
        [definition.instruction, definition.channels, definition.severity],
    )


def _after_edit(seen: Seen, config: WatchConfig, old: WatchState, new: WatchState) -> Seen:
    if old.view != new.view and seen.digest:  # its text will differ, though the source has not changed
        seen = replace(seen, digest=ANY_TEXT, lines=())
    if config.follows_lines:  # a line is judged only once, whatever the question becomes
        return seen
    if old.ask != new.ask:
        seen = replace(seen, parts=())
    if (
        config.has_entries and seen.answer == Answer.YES
    ):  # it has been told, whatever a new question would say
        return seen
    if not config.has_question:
        return replace(seen, answer=seen.answer and Answer.UNJUDGED)
    if seen.answer == Answer.UNJUDGED and config.starts_silently:
        return seen
    answer, was_yes = seen.answer, seen.answer == Answer.YES
    has_other_phrases = not new.ask and set(old.contains).isdisjoint(new.contains)
    if was_yes and old.ask != new.ask:
        answer = Answer.TOLD
    elif answer == Answer.UNJUDGED or (was_yes and has_other_phrases):
        answer = Answer.NO  # so a yes will be told
    return replace(seen, waits=seen.waits or Wait.AFTER_EDIT, answer=answer)


def _questions_digest(config: WatchConfig) -> str:
    questions = [f"{key}: {each}" for key in ("unless", "also") for each in getattr(config, key)]
    words = " & ".join([*config.ask, *questions]).split()
    return digest(*words) if words else ""


def _source_digest(config: WatchConfig, task: Task) -> str:
    """Digests the source as it is typed, so that a reference whose value changes is the same source."""
    typed = task.config[config.source]
    if config.source in _IDENTIFYING:
        typed = [typed.get(key) for key in _IDENTIFYING[config.source]]
    return _digest_of(config.source, typed, config.only_added)


def _digest_of(*values: object) -> str:
    return digest(json.dumps(values, sort_keys=True))
