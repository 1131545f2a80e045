"""Lists and removes what the personas have learned."""

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.records import retry_on_conflict
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.model.persona import Note
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.persona.wishes import in_force, wish_in_words
from ivy_heartbeat.reminders.stored import event_of
from ivy_heartbeat.schedule.typed_time import full_time


def list_notes(board: Blackboard, persona_id: str) -> list[Note]:
    """Gives the persona's notes that still hold, newest first."""
    persona = board.personas.get(persona_id)
    notes = in_force(board.notes.of(persona_id), persona, board.clock())
    waiting = board.reminders.get_many([note.made_id for note in notes if note.kind == "reminder"])
    ids = {reminder.id for reminder in waiting}
    return [note for note in reversed(notes) if note.kind != "reminder" or note.made_id in ids]


def forget_note(board: Blackboard, note_id: str, *, persona_id: str | None = None, actor: str) -> Note:
    """Deletes a note, with the reminder, topic or person that was stored for it. Raises `NotFound`."""

    def attempt() -> Note:
        owners = [board.personas.get(persona_id)] if persona_id else board.personas.all()
        for note in (note for persona in owners for note in board.notes.of(persona.id)):
            if note.id == note_id.strip().lower():
                board.commit(board.notes.delete(note), *_undoing(board, note, actor))
                return note
        raise NotFound(
            f"there is no note with the id {one_line(note_id, 40)!r}. See `ivy-heartbeat persona notes`"
        )

    return retry_on_conflict(attempt)


def note_json(note: Note, timezone: str) -> JsonObject:
    return {
        "id": note.id,
        "persona_id": note.persona_id,
        "kind": note.kind,
        "summary": note_summary(note, timezone),
        "quote": note.quote,
        "about": note.about,
        "said_at": note.said_at,
        "at": note.at,
        "until": note.until,
    }


def note_summary(note: Note, timezone: str) -> str:
    """Says in a few words what the note does, with its dates."""
    at = full_time(note.at, timezone) if note.at else ""
    match note.kind:
        case "quiet" | "less_often":
            return wish_in_words(note, timezone)
        case "reminder":
            return f"reminder on {at}: {note.about}"
        case "follow_up":
            return f"follow up on {at}" + (f": {note.about}" if note.about else "")
        case "avoid":
            return f"avoid {note.about}" + (f" until {full_time(note.until, timezone)}" if note.until else "")
    return f"{note.kind}: {note.about}" if note.about else note.kind


def _undoing(board: Blackboard, note: Note, actor: str) -> list[Write]:
    ids = [note.made_id] if note.made_id else []
    if note.kind == "topic":
        return [board.topics.delete(topic) for topic in board.topics.get_many(ids)]
    if note.kind == "person":
        return [board.people.delete(person) for person in board.people.get_many(ids)]
    return [
        write
        for reminder in board.reminders.get_many(ids)
        for write in (board.reminders.delete(reminder), event_of(board, reminder, "cancelled", actor))
    ]
