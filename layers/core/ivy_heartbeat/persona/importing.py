"""Stores a file of personas, topics and people. Importing it again updates what it lists."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.commit_size import in_commits, packed
from ivy_heartbeat.blackboard.records import retry_on_conflict
from ivy_heartbeat.model.errors import Refused
from ivy_heartbeat.model.persona import ChatMessage
from ivy_heartbeat.model.record import time_key
from ivy_heartbeat.model.structs import Frozen, replace
from ivy_heartbeat.persona.conversation import new_message, with_message
from ivy_heartbeat.persona.directory import Directory, Given, R, people, personas, topics
from ivy_heartbeat.persona.import_file import PersonaEntry, read_file

_BATCH = 90  # records that are read and written together


class Imported(Frozen):
    personas: int
    topics: int
    people: int
    messages: int  # only the new ones


def import_file(board: Blackboard, path: Path) -> Imported:
    """Imports the file. Nothing is stored unless all of it is valid, and nothing is ever deleted."""
    content = read_file(path)
    persona_ids = _ids(personas(board), content.personas)
    topic_ids = _ids(topics(board), content.human.topics)
    person_ids = _ids(people(board), content.human.people)
    histories = [_history(*pair, board.clock()) for pair in zip(persona_ids, content.personas, strict=True)]

    _store(personas(board), persona_ids, content.personas)
    _store(topics(board), topic_ids, content.human.topics)
    _store(people(board), person_ids, content.human.people)
    messages = sum(
        retry_on_conflict(partial(_store_messages, board, batch))
        for history in histories
        for batch in in_commits(history, lambda message: [board.messages.put(message)], spare=1)
    )
    return Imported(len(persona_ids), len(topic_ids), len(person_ids), messages)


def _ids(directory: Directory[R, Given], entries: Sequence[Given]) -> list[str]:
    """For each entry, the id of the stored record that it matches, or else a new id."""
    stored = directory.roster.all()
    by_name: dict[str, list[str]] = {}
    for record in stored:
        by_name.setdefault(record.name.casefold(), []).append(record.id)
    ids = []
    for entry in entries:
        known = [entry.id] if entry.id else by_name.get(entry.name.casefold(), [])
        if len(known) > 1:
            raise Refused(
                f"several are named {entry.name!r}. Give that entry an id: {' or '.join(known[:5])}"
            )
        ids.append(known[0] if known else directory.new(entry).id)
    if twice := [id for id, count in Counter(ids).items() if count > 1]:
        raise Refused(f"two entries stand for the {directory.roster.noun} {twice[0]!r}. Give each its own id")
    directory.require_room(len({*ids, *(record.id for record in stored)}))
    return ids


def _store(directory: Directory[R, Given], ids: Sequence[str], entries: Sequence[Given]) -> None:
    def attempt(batch: slice) -> None:
        stored = {record.id: record for record in directory.roster.get_many(ids[batch])}
        records = [
            directory.changed(stored[id], entry) if id in stored else replace(directory.new(entry), id=id)
            for id, entry in zip(ids[batch], entries[batch], strict=True)
        ]
        for writes in packed([directory.roster.put(record)] for record in records):
            directory.board.commit(*writes)

    for start in range(0, len(ids), _BATCH):
        retry_on_conflict(partial(attempt, slice(start, start + _BATCH)))


def _history(persona_id: str, entry: PersonaEntry, now: int) -> list[ChatMessage]:
    """The entry's messages, oldest first.

    Their ids are the same at each import, so that none is stored twice. Equal times keep the file's order.
    """
    earlier: Counter[int] = Counter()
    history = []
    for given in entry.messages:
        message = new_message(persona_id, given, now)
        digest = hashlib.blake2s(f"{message.role}:{message.content}".encode(), digest_size=4).hexdigest()
        history.append(
            replace(message, id=f"{time_key(message.timestamp)}-{earlier[message.timestamp]:06x}{digest}")
        )
        earlier[message.timestamp] += 1
    return sorted(history, key=lambda message: message.id)


def _store_messages(board: Blackboard, batch: Sequence[ChatMessage]) -> int:
    messages, roster = board.messages, personas(board).roster
    persona = roster.get(batch[0].persona_id)
    stored = board.table.get_many([messages.key(message) for message in batch])
    new = [message for message in batch if messages.key(message) not in stored]
    for message in new:
        persona = with_message(persona, message, is_backdated=True)
    board.commit(roster.put(persona), *map(messages.put, new))
    return len(new)
