"""Brings what a watch remembers into line with its keys, after they have been edited."""

import json

from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.items import digest
from ivy_heartbeat.watches.state import (
    AFTER_EDIT,
    ANY_TEXT,
    NO,
    TOLD,
    UNJUDGED,
    YES,
    Seen,
    SeenItems,
    WatchState,
)

# The keys of a section that say which mailbox or calendar it is. A new password changes nothing.
_IDENTIFYING = {
    "mail": ("imap_host", "imap_user", "folder"),
    "calendar": ("source", "caldav_url", "username"),
}


def state_under(config: WatchConfig, task: Task, stored: WatchState) -> WatchState:
    """Gives the state to start a look from. It is a copy of `stored` if no key that matters has changed."""
    state = replace(
        stored,
        source=_source_digest(config, task),
        view=_digest_of(config.select, config.ignore, config.ignore_order),
        ask=config.ask and digest(*config.ask.split()),
        contains=sorted({digest(phrase.casefold()) for phrase in config.contains}),
    )
    if state.source != stored.source:
        # What waited gets a key that no item has, so that the look names it as having left.
        waiting = SeenItems(stored.items, {}).waiting()
        state.items = {
            f"~{key}": Seen(answer=each.answer, waits=each.waits).encode() for key, each in waiting.items()
        }
        state.labels = {f"~{key}": label for key, label in stored.labels.items()}
        return replace(state, started=False, behind_since=0, read_until=0, destination="")
    if (state.view, state.ask, state.contains) != (stored.view, stored.ask, stored.contains):
        state.items = {
            key: _after_edit(Seen.decode(text), config, stored, state).encode()
            for key, text in stored.items.items()
        }
    return state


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
        seen = replace(seen, digest=ANY_TEXT, lines="")
    if config.follows_lines:  # each line is judged once, under the question of its time
        return seen
    if old.ask != new.ask:
        seen = replace(seen, parts="")
    if config.has_entries and seen.answer == YES:  # it has been told, whatever a new question would say
        return seen
    if not config.has_question:
        return replace(seen, answer=seen.answer and UNJUDGED)
    if seen.answer == UNJUDGED and config.starts_silently:
        return seen
    answer = seen.answer
    if answer == YES and old.ask != new.ask:
        answer = TOLD
    elif answer == UNJUDGED or (answer == YES and not new.ask and set(old.contains).isdisjoint(new.contains)):
        answer = NO  # other phrases find other lines
    return replace(seen, waits=seen.waits or AFTER_EDIT, answer=answer)


def _source_digest(config: WatchConfig, task: Task) -> str:
    """Digests the source as it is typed, so that a reference whose value changes is the same source."""
    typed = task.config[config.source]
    if config.source in _IDENTIFYING:
        typed = [typed.get(key) for key in _IDENTIFYING[config.source]]
    return _digest_of(config.source, typed, config.only_added)


def _digest_of(*values: object) -> str:
    return digest(json.dumps(values, sort_keys=True))
