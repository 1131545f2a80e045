"""Decides which older notes a message's notes replace or take back. Pure."""

from collections.abc import Sequence

from ivy_heartbeat.model.persona import ChatMessage, Note
from ivy_heartbeat.persona.learning.checking import Checked
from ivy_heartbeat.persona.learning.cues import is_about_contact
from ivy_heartbeat.persona.subjects import key_words, spaced_words, touches
from ivy_heartbeat.persona.wishes import is_ended_by_message

MAX_NOTES = 200  # of facts, topics and people for one persona, and as many again of the other kinds


def ended_notes(older: Sequence[Note], checked: Checked, message: ChatMessage) -> list[Note]:
    """The older notes that end with this message. Past `MAX_NOTES`, the oldest make room."""
    earlier = [note for note in older if note.said_at <= message.timestamp]
    ended = [
        note
        for note in earlier
        if is_ended_by_message(note, message.timestamp) or any(_replaces(new, note) for new in checked.notes)
    ]
    for sentence in checked.resumed:
        subjects = [note for note in earlier if note.kind == "avoid" and touches(sentence, note.about)]
        quiet = [
            note for note in earlier if note.kind in ("quiet", "less_often") and is_about_contact(sentence)
        ]
        ended += subjects or quiet
    for is_knowledge in (True, False):
        kept = [note for note in older if note.is_knowledge == is_knowledge and note not in ended]
        over = len(kept) + sum(note.is_knowledge == is_knowledge for note in checked.notes) - MAX_NOTES
        # A wish outlasts the reminders and follow-ups.
        ended += sorted(kept, key=lambda note: note.kind not in ("reminder", "follow_up"))[: max(0, over)]
    return list(dict.fromkeys(ended))


def _replaces(new: Note, old: Note) -> bool:
    if new.kind == old.kind == "less_often":
        return True
    if new.kind != old.kind or new.kind == "reminder":
        return False
    if new.kind == "quiet":  # a second wish adds to the first: the longer one holds
        return (new.at, new.until, new.hours, new.days, new.until_they_write) == (
            (old.at, old.until, old.hours, old.days, old.until_they_write)
        )
    if new.about and old.about:
        return key_words(new.about) == key_words(old.about)
    return spaced_words(new.quote) == spaced_words(old.quote)
