"""Teaching, finding, editing and deleting knowledge. Each change is committed with its event."""

from functools import partial

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.knowledge import KnowledgeEntries
from ivy_heartbeat.blackboard.paging import every_record, full_page
from ivy_heartbeat.blackboard.records import Page, retry_on_conflict
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.brain.inputs import ID, KnowledgeEdit, KnowledgeQuery, NewKnowledge
from ivy_heartbeat.brain.primary import PRIMARY_TEXTS
from ivy_heartbeat.model.activity import new_event
from ivy_heartbeat.model.brain import Knowledge
from ivy_heartbeat.model.errors import NotFound, Refused
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.search import holds_every_word
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.text import caseless, one_line


def seeded_entries(board: Blackboard) -> KnowledgeEntries:
    """Gives the knowledge repository, after storing the PRIMARY entries if that has never been done."""
    entries, seeding = board.knowledge, board.seeding

    def seed() -> None:
        if (seeded := seeding.get()).at is not None:
            return
        now = board.clock()
        writes: list[Write] = [seeding.put(replace(seeded, at=now))]
        for topic, content in PRIMARY_TEXTS.items():
            entry = Knowledge(
                id=topic,
                topic=topic,
                content=content,
                source="system",
                confidence=1,
                primary=True,
                created_at=now,
                updated_at=now,
            )
            writes.append(entries.put(entry))
        event = new_event("knowledge_seeded", "Stored the PRIMARY knowledge", now, actor="system")
        board.commit(*writes, board.events.put(event))

    retry_on_conflict(seed)
    return entries


def list_knowledge(board: Blackboard, query: KnowledgeQuery) -> Page[Knowledge]:
    """Gives a page of matching entries: the PRIMARY ones, then the rest, newest first."""

    def matches(entry: Knowledge) -> bool:
        return entry.confidence >= query.min_confidence and holds_every_word(
            query.search, entry.topic, entry.content
        )

    read = partial(seeded_entries(board).page, topic=query.topic, keep=matches)
    return full_page(read, query.limit, query.cursor)


def get_knowledge(board: Blackboard, entry_id: str) -> Knowledge:
    return _find(seeded_entries(board), entry_id)


def teach(board: Blackboard, new: NewKnowledge, *, actor: str = "api") -> Knowledge:
    entries, now = seeded_entries(board), board.clock()
    entry = Knowledge(id=new_id(now), created_at=now, updated_at=now, **dict(new))
    board.commit(entries.put(entry), _event(board, "added", entry, actor))
    return entry


def teach_once(board: Blackboard, new: NewKnowledge, *, actor: str) -> tuple[Knowledge, bool]:
    """Stores an entry, unless one has this topic and content. Gives the entry, and true if it is new."""
    entries = seeded_entries(board)

    def words(entry: Knowledge | NewKnowledge) -> list[list[str]]:
        return [caseless(text).split() for text in (entry.topic, entry.content)]

    def attempt() -> tuple[Knowledge, bool]:
        # Each such commit also writes the seeding record, so of two at once one conflicts and looks again.
        guard = board.seeding.put(board.seeding.get())
        wanted, now = words(new), board.clock()
        if known := next((each for each in every_record(entries.page) if words(each) == wanted), None):
            return known, False
        entry = Knowledge(id=new_id(now), created_at=now, updated_at=now, **dict(new))
        board.commit(entries.put(entry), _event(board, "added", entry, actor), guard)
        return entry, True

    return retry_on_conflict(attempt)


def edit_knowledge(board: Blackboard, entry_id: str, edit: KnowledgeEdit, *, actor: str = "api") -> Knowledge:
    """Changes only the fields given, so that simultaneous edits of different fields are both kept."""
    entries = seeded_entries(board)

    def attempt() -> Knowledge:
        entry = _find(entries, entry_id)
        changes = {key: value for key, value in edit if value not in (None, getattr(entry, key))}
        if not changes:
            return entry
        edited = replace(entry, updated_at=board.clock(), **changes)
        # The event keeps the replaced values, so an edit that is overwritten can still be found.
        before = {key: getattr(entry, key) for key in changes}
        board.commit(entries.put(edited), _event(board, "updated", edited, actor, before=before))
        return edited

    return retry_on_conflict(attempt)


def delete_knowledge(
    board: Blackboard, entry_id: str, *, confirm: str | None = None, actor: str = "api"
) -> Knowledge:
    entries = seeded_entries(board)

    def attempt() -> Knowledge:
        entry = _find(entries, entry_id)
        if entry.primary and confirm != entry.topic:
            raise Refused(
                f"{entry.topic} is PRIMARY knowledge, and will not come back once deleted. "
                f"To delete it all the same, give confirm={entry.topic}"
            )
        board.commit(entries.delete(entry), _event(board, "deleted", entry, actor))
        return entry

    return retry_on_conflict(attempt)


def _find(entries: KnowledgeEntries, entry_id: str) -> Knowledge:
    if ID.fullmatch(entry_id) and (entry := entries.get(entry_id)):
        return entry
    raise NotFound(f"there is no knowledge with the id {one_line(entry_id, 60)!r}")


def _event(board: Blackboard, change: str, entry: Knowledge, actor: str, **metadata: object) -> Write:
    summary = f"Knowledge {change}: {entry.topic}"
    event = new_event(
        f"knowledge_{change}",
        summary,
        board.clock(),
        actor=actor,
        task=None,
        knowledgeId=entry.id,
        **metadata,
    )
    return board.events.put(event)
